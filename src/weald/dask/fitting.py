"""Fitting an estimator on Dask collections."""

from typing import Any, TypeVar

from weald.dask.boosting import boost
from weald.dask.connection import current_client, reporting_lost_scheduler
from weald.dask.forest import grow_forest
from weald.dask.survey import prepare
from weald.estimators.bagged import Bagged
from weald.estimators.base import Estimator
from weald.estimators.boosting import GradientBoosting
from weald.methods.fit import Fit
from weald.model.model import Model

Fitted = TypeVar("Fitted", bound=Estimator)

# The only value that each of these parameters may have, and why.
_FIXED = {
    "base_learner": ("tree", "only trees are boosted across workers"),
    "cv": ("auto", "early stopping uses one random hold-out, whose size is validation_fraction"),
    "oob_score": (False, "no worker holds every row and every tree"),
    "keep_targets": (False, "the model would hold every row's target"),
    "warm_start": (False, "each fit starts afresh"),
}


def fit(estimator: Fitted, X: Any, y: Any, sample_weight: Any = None) -> Fitted:
    """Fit an estimator on the current client's cluster, from a table that no one worker need hold.

    Parameters
    ----------
    estimator
        Gradient boosting of trees, a random forest, extra trees or bagged trees.
    X : Dask array or frame
        The table.
    y, sample_weight : Dask array or series
        They are matched with the rows of `X` by position, and may be partitioned differently.

    Returns
    -------
    estimator
        The same object, fitted. It needs no cluster to predict, explain or save.
    """
    _check(estimator)
    client, seed = current_client(), estimator._seed()
    with reporting_lost_scheduler(client):
        table = prepare(client, estimator, X, y, sample_weight)
        if isinstance(estimator, GradientBoosting):
            finished = boost(client, estimator, table, seed)
            return estimator._keep(estimator._fit_of(finished.outcome, table.outline, finished.task))
        return estimator._keep(Fit(Model(table.schema, table.task, grow_forest(client, estimator, table, seed))))


def _check(estimator: Any) -> None:
    if not isinstance(estimator, GradientBoosting | Bagged):
        raise ValueError(
            f"weald.dask.fit cannot fit a {type(estimator).__name__}. It fits weald's GradientBoosting, RandomForest, "
            "ExtraTrees and Bagging estimators."
        )
    estimator._check_parameters()
    for name, (only, reason) in _FIXED.items():
        value = getattr(estimator, name, only)
        if bool(value) if only is False else not (isinstance(value, str) and value == only):
            raise ValueError(f"weald.dask.fit needs {name}={only!r}: {reason}.")
