"""Choosing the derived features that are worth boosting on."""

import numpy as np

from weald.data.folds import hold_out
from weald.losses import SquaredError
from weald.methods.boosting import recipe
from weald.methods.boosting.pilot import fly_pilot, pilot_rows
from weald.methods.boosting.plan import Plan
from weald.methods.boosting.views import Deriver, View
from weald.methods.features.cross_fits import MOST_TARGETS
from weald.methods.features.proposal import Proposal, propose
from weald.methods.fit import Context

_FEWEST_ROWS = 100
_MOST_FEATURES = 2000
_MOST_CELLS = 2**28  # in the tables of all the folds together, which is 2 GB
_TESTED = 0.2
_LEAST_GAIN = 0.001  # of all that the pilot's splits gained
_LEAST_SKILL = 6.0  # over the number of tested rows: the share of the loss that luck seldom removes
_LEAST_LEAD = 0.005  # of the loss, where the derived features cannot be blended with the plain ones


def screen(deriver: Deriver, plan: Plan, effort: recipe.Effort, context: Context) -> Proposal:
    """One pilot ranks the columns, and another ranks what is derived from the strongest of them."""
    data, schema = deriver.stand_in, deriver.data.schema
    n_cells = data.n_rows * (schema.n_features + 2 * effort.n_derived) * max(1, len(deriver.folds))
    is_too_large = schema.n_features > _MOST_FEATURES or data.task.n_classes > MOST_TARGETS or n_cells > _MOST_CELLS
    if is_too_large or data.n_rows < _FEWEST_ROWS or not isinstance(data.X, np.ndarray):
        return Proposal()
    rows = pilot_rows(data, context.seed)
    if (fold := hold_out(rows, "auto", fraction=_TESTED, seed=context.seed)) is None:
        return Proposal()

    own = View([rows])
    plain = fly_pilot(own, fold, context)
    constrained = plan.shapes[0].settings.constrains(schema)
    ranked = np.argsort(-schema.by_column(plain.gains[None])[0], kind="stable").tolist()
    free = [j for j in ranked if j not in constrained]
    n_targets = len(deriver.targets)
    proposal = propose(rows, free, effort.n_categories if n_targets < 5 else 4, effort.n_numbers)
    if not proposal or context.deadline.has_passed:
        return Proposal()

    candidates = Deriver(rows, [fold], None, SquaredError(), deriver.n_threads).derived_view(own, proposal)
    derived = fly_pilot(candidates, fold, context)
    if derived.loss > 1 - _LEAST_SKILL / len(fold[1]):  # features that are picked from noise would flatter the fit
        return Proposal()
    if effort.takes_one_view(data.n_rows) and derived.loss > (1 - _LEAST_LEAD) * plain.loss:
        return Proposal()
    n_kept = effort.n_derived // (1 + n_targets // 5)
    return proposal.strongest(derived.gains[schema.n_features :], n_targets, n_kept, _LEAST_GAIN)
