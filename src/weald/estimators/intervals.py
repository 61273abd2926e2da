"""Predictions with bounds that hold."""

import math
from typing import Any, ClassVar

from weald.data.training import TrainingSet
from weald.estimators.base import Regressor, with_parameters
from weald.estimators.boosting import GradientBoostingRegressor
from weald.estimators.parameters import CHECKED_ON_USE, PROPER_FRACTION, Parameter
from weald.methods import intervals
from weald.methods.fit import Context, Fit
from weald.methods.members import model_of
from weald.model.model import Model
from weald.runtime.arrays import Floats
from weald.runtime.notices import warn
from weald.tasks import Intervals

# One model, where the default would average fold models of several shapes: calibration, not the fit, makes bounds hold.
# Small trees leave enough rows in a leaf to place an outer quantile.
_BOOSTING: dict[str, Any] = {"n_estimators": 1000, "n_iter_no_change": 20, "learning_rate": 0.1, "max_leaf_nodes": 12}


@with_parameters
class IntervalRegressor(Regressor):
    """Boosted quantiles, with bounds that are calibrated on rows which the trees did not see.

    Attributes
    ----------
    margin_ : float
        How far calibration moved each bound outwards. It is negative if they moved in, and infinite if the rows were
        too few for any finite bounds.
    """

    coverage: float = 0.9
    cv: Any = "auto"

    _task = Intervals
    _glossary: ClassVar[dict[str, Parameter]] = {
        "coverage": Parameter([PROPER_FRACTION], "The share of new rows whose target is to fall within its interval."),
        "cv": Parameter(
            CHECKED_ON_USE,
            'Which rows calibrate: "auto" for a fifth, k for one in k, or the last test fold of a splitter or pairs.',
        ),
    }

    def predict_interval(self, X: Any) -> Floats:
        """A (low, high) row for each row of X. `predict` gives the estimated median, which lies between them."""
        bounds = model_of(self).responses(X, self.n_jobs)[:, [0, 2]]
        if math.isinf(self.margin_):
            needed = intervals.fewest_calibration_rows(self.coverage)
            warn(
                f"The intervals are infinite: a coverage of {self.coverage} needs {needed:,} rows, or groups, of even "
                "weight to calibrate on, and as many again to fit on. Fit on more rows, or lower the coverage."
            )
            bounds[:] = -math.inf, math.inf
        return bounds

    def _fit(self, data: TrainingSet, context: Context) -> Fit:
        data, seed = data.with_relative_weights(), context.seed
        split, inner_cv = intervals.split_for_calibration(data, self.cv, self.coverage, seed)
        levels = intervals.quantile_levels(self.coverage)
        booster = GradientBoostingRegressor(
            loss="quantile", quantile=levels, cv=inner_cv, random_state=seed, n_jobs=self.n_jobs, **_BOOSTING
        )
        scorer = booster._fit_prepared(data if split is None else data.take(split[0]))._trees
        schema = model_of(booster).schema
        margin = math.inf
        if split is not None:
            calibration = data.take(split[1]).as_read_by(schema)
            low, _, high = scorer.scores(calibration.X, context.n_threads).T
            margin = intervals.conformal_margin(low, high, calibration, self.coverage)
        # The model sorts the three numbers last, which can only widen an interval.
        return Fit(Model(schema, Intervals(), intervals.widened(scorer, margin)), attributes={"margin_": margin})
