"""A quick, rough booster on one split. It tells which features matter, at a small part of a fit's cost."""

from typing import NamedTuple

import numpy as np

from weald import _kernel
from weald.data.folds import Fold
from weald.data.training import TrainingSet
from weald.losses import LogLoss, SquaredError
from weald.losses.joint import SeveralSquaredErrors
from weald.methods.boosting.plan import Plan, Shape
from weald.methods.boosting.settings import BoostingSettings
from weald.methods.boosting.trainer import Trainer
from weald.methods.boosting.views import View
from weald.methods.fit import Context
from weald.methods.weights import units_of
from weald.model.anatomy import gain_shares
from weald.runtime.arrays import Floats

_MOST_ROWS = 40_000
_MOST_CELLS = 2**22
_MOST_ROUNDS = 100
_PATIENCE = 10


class Pilot(NamedTuple):
    gains: Floats  # each feature's share
    loss: float  # on the tested rows, over that of the best constant for them


def fly_pilot(view: View, fold: Fold, context: Context) -> Pilot:
    """Whatever the fit's own loss, it goes by the log loss or the squared error."""
    (data,), n_classes = view.tables, view.tables[0].task.n_classes
    has_vectors = n_classes > 2 or data.y.ndim == 2
    settings = BoostingSettings(
        learning_rate=0.2,
        max_leaf_nodes=round(12 * max(1, data.n_rows / 8000) ** 0.5) * (2 if has_vectors else 1),
        min_samples_leaf=2,
        max_features=max(1, data.schema.n_features // 2),
        subsample=0.9,
        l2_regularization=1.0,
        max_bins=63,
        vector_leaves=has_vectors,
    )
    shapes, units = (Shape(settings, _MOST_ROUNDS, _PATIENCE),), units_of(data.y) if data.y.ndim == 2 else 1.0
    loss = (
        LogLoss()
        if n_classes
        else SeveralSquaredErrors(tuple(units))
        if isinstance(units, np.ndarray)
        else SquaredError()
    )
    unwatched = Context(context.seed, context.n_threads, context.deadline)
    trainer = Trainer([View([data])], Plan(loss, "tree", shapes, True, False), unwatched, folds=[fold])
    trainer.run()
    trees = trainer.fit().model.scorer.tree_sum
    assert trees is not None
    constant = _constant_loss(data.take(fold[1]), units)
    return Pilot(gain_shares(trees, "squared_error"), trainer.runs[0].best.loss / constant if constant else 1.0)


def pilot_rows(data: TrainingSet, seed: int) -> TrainingSet:
    n_rows = min(_MOST_ROWS, _MOST_CELLS // data.schema.n_features)
    if data.n_rows <= n_rows:
        return data
    return data.take(np.sort(np.random.default_rng(seed).permutation(data.n_rows)[:n_rows]))


def _constant_loss(rows: TrainingSet, units: Floats | float) -> float:
    if rows.task.n_classes:
        shares = rows.prior[rows.prior > 0]
        return float(-(shares * _kernel.log(shares)).sum())
    deviations = (rows.y - np.average(rows.y, axis=0, weights=rows.weights)) / units
    return float(np.average(np.square(deviations), axis=0, weights=rows.weights).mean()) / 2
