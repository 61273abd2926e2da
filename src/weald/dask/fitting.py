"""Fitting an estimator on Dask collections."""

from typing import Any, TypeVar

import numpy as np

from weald.dask.boosting import boost
from weald.dask.connection import current_client, logger, reporting_lost_scheduler, reporting_paused_workers
from weald.dask.forest import grow_forest
from weald.dask.survey import prepare
from weald.data.folds import is_auto
from weald.estimators.bagged import Bagged
from weald.estimators.base import Estimator
from weald.estimators.boosting_base import GradientBoosting
from weald.estimators.callbacks import has_scikit_learn_callbacks
from weald.methods.fit import Fit
from weald.methods.members import overridden
from weald.model.model import Model
from weald.runtime.notices import warn

Fitted = TypeVar("Fitted", bound=Estimator)

_WITHOUT_FOLDS = "early stopping uses one random hold-out, whose size is validation_fraction"
# The only value that each of these parameters may have, and why.
_FIXED = {
    "base_learner": ("tree", "only trees are boosted across workers"),
    "cv": ("auto", _WITHOUT_FOLDS),
    "oob_score": (False, "no worker holds every row and every tree"),
    "keep_targets": (False, "the model would hold every row's target"),
    "warm_start": (False, "each fit starts afresh"),
    "scoring": ("loss", "no worker holds every row's score, so early stopping goes by the loss"),
}
_FIXED_IN_FORESTS = {
    "verbose": (0, "each worker grows its trees in one piece"),
    "bootstrap_features": (False, "only trees on shared bins are dealt out, and those draw no feature twice"),
    "time_limit": (None, "each share of the rows must get all its trees"),
}
# The arguments of an estimator's own `fit` that are refused, and why.
_NOT_TAKEN = {
    **dict.fromkeys(("groups", "time", "X_val", "y_val", "sample_weight_val"), _WITHOUT_FOLDS),
    "callbacks": "the rounds run on the workers. Set verbose to watch them, or time_limit to stop them",
    **dict.fromkeys(("offset", "offset_val", "groups_val"), "the workers' rows carry only a target and a weight"),
    "init_model": "each fit starts afresh",
}


def fit(estimator: Fitted, X: Any, y: Any, sample_weight: Any = None, **others: Any) -> Fitted:
    """Fit an estimator on the current client's cluster, from a table that no one worker need hold.

    It derives no features: it boosts as under `effort="quick"`, and takes free text as categories, with a warning.

    Parameters
    ----------
    estimator
        Gradient boosting of trees, a random forest, extra trees or bagged trees.
    X : Dask array or frame
        The table.
    y, sample_weight : Dask array or series
        They are matched with the rows of `X` by position, and may be partitioned differently.
    **others
        The other arguments of an estimator's `fit`, such as `X_val` and `callbacks`, are refused with the reason.

    Returns
    -------
    estimator
        The same object, fitted. It needs no cluster to predict, explain or save.
    """
    _check(estimator, others)
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1:
        raise ValueError("weald.dask.fit takes one target, but y has several columns. Fit several on one machine.")
    client, context = current_client(), estimator._context()
    with reporting_lost_scheduler(client), reporting_paused_workers(client):
        table = prepare(client, estimator, X, y, sample_weight)
        if isinstance(estimator, GradientBoosting):
            _tell_of_effort(estimator)
            return estimator._keep(boost(client, estimator._request(table.outline), table, context, estimator.n_jobs))
        return estimator._keep(
            Fit(Model(table.schema, table.task, grow_forest(client, estimator, table, context.seed)))
        )


def _tell_of_effort(booster: GradientBoosting) -> None:
    if is_auto(booster.n_estimators) and booster.effort != "quick":
        tell = warn if booster.effort == "best" else logger.info
        tell(f"weald.dask.fit derives no features, so it takes effort={booster.effort!r} as 'quick'.")


def _check(estimator: Any, others: dict[str, Any]) -> None:
    if not isinstance(estimator, GradientBoosting | Bagged):
        raise ValueError(
            f"weald.dask.fit cannot fit a {type(estimator).__name__}. It fits weald's GradientBoosting, RandomForest, "
            "ExtraTrees and Bagging estimators."
        )
    if estimator._task.name in ("ranking", "survival"):
        raise ValueError(
            f"weald.dask.fit cannot fit a {type(estimator).__name__}: its loss compares rows that may lie on different "
            "workers. Fit it on one machine. weald.dask.predict takes it."
        )
    if overridden(estimator, "fit"):
        raise ValueError(f"weald.dask.fit cannot call the fit of {type(estimator).__name__}, which needs all the rows.")
    estimator._check_parameters()
    for name, (only, reason) in (_FIXED | (_FIXED_IN_FORESTS if isinstance(estimator, Bagged) else {})).items():
        value = getattr(estimator, name, only)
        if value is not None and not (np.isscalar(value) and value == only):
            raise ValueError(f"weald.dask.fit needs {name}={only!r}: {reason}.")
    for name, value in others.items():
        if name not in _NOT_TAKEN:
            raise TypeError(f"weald.dask.fit got an unexpected keyword argument {name!r}")
        if value is not None:
            raise ValueError(f"weald.dask.fit takes no {name}: {_NOT_TAKEN[name]}.")
    if has_scikit_learn_callbacks(estimator):
        raise ValueError(f"weald.dask.fit calls nothing that set_callbacks has set: {_NOT_TAKEN['callbacks']}.")
