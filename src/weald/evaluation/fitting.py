"""Fitting an estimator on a problem's rows, so that its groups and its order in time hold in every inner split."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from weald.data.folds import inner_folds
from weald.estimators.base import Estimator
from weald.estimators.blend import WeightedEnsembleClassifier, WeightedEnsembleRegressor
from weald.estimators.correlation_filter import CorrelationFilter
from weald.evaluation.problem import Problem
from weald.evaluation.splits import forward_folds
from weald.methods.members import fit_member, seed_parameters
from weald.runtime.arrays import Floats, IndexArray

_CROSS_FITTING_FOLDS = 3


def fit(estimator: Any, train: Problem, seed: int, n_threads: int) -> Any:
    """A fitted clone. The threads and splits that it is lent do not stay in its parameters."""
    unseeded = [name for name, value in seed_parameters(estimator).items() if value is None]
    seeded = clone(estimator).set_params(**dict.fromkeys(unseeded, seed))
    own = seeded.get_params()
    lent: dict[str, Any] = {}
    for prefix, part in _parts(seeded):
        if isinstance(part, Estimator) and part.n_jobs is None:
            lent[f"{prefix}n_jobs"] = n_threads
        if (cv := _lent_cv(part, train, seed)) is not None:
            lent[f"{prefix}cv"] = cv
    return fit_member(seeded.set_params(**lent), train.data).set_params(**{name: own[name] for name in lent})


def _parts(estimator: Any, prefix: str = "") -> list[tuple[str, Any]]:
    """The estimator and those in it that number the rows as it does, each with the prefix of its parameters."""
    inner = []
    if isinstance(estimator, Pipeline):
        inner = estimator.steps
    elif isinstance(estimator, WeightedEnsembleClassifier | WeightedEnsembleRegressor):
        inner = [(name, member) for name, member in estimator.estimators if isinstance(member, Estimator)]
    return [(prefix, estimator), *(part for name, each in inner for part in _parts(each, f"{prefix}{name}__"))]


def _lent_cv(estimator: Any, train: Problem, seed: int) -> Any:
    """Splits for an estimator that would shuffle its rows, where they are not independent."""
    cv = getattr(estimator, "cv", [])
    if rows_are_independent(train) or not (cv is None or isinstance(cv, int) or (isinstance(cv, str) and cv == "auto")):
        return None
    if train.times is not None:
        return forward_folds(train, cv) if isinstance(cv, int) else forward_folds(train)
    if isinstance(estimator, Estimator):  # which is handed the groups
        return None
    return folds_within(train, cv if isinstance(cv, int) else 5, seed)


def rows_are_independent(problem: Problem) -> bool:
    return problem.times is None and problem.data.groups is None


def folds_within(train: Problem, n_folds: int, seed: int) -> list[tuple[IndexArray, IndexArray]]:
    cv = n_folds if train.times is None else forward_folds(train, n_folds)
    return inner_folds(train.data, cv, n_folds=n_folds, seed=seed)


def held_out_responses(model: Any, train: Problem, seed: int, n_threads: int) -> Floats:
    """For each of the rows that `model` was fitted on, the response of a like model that did not see it, or NaN."""
    made: Floats | None = getattr(model, "_held_out", None)
    is_out_of_bag = not hasattr(model, "cv")
    if made is not None and len(made) == train.data.n_rows and (rows_are_independent(train) or not is_out_of_bag):
        return made
    data = train.data
    responses = np.full((data.n_rows, data.n_classes) if data.n_classes else data.n_rows, np.nan)
    for fitting, held in folds_within(train, _CROSS_FITTING_FOLDS, seed):
        twin = fit(model, train.take(fitting), seed, n_threads)
        responses[held] = train.take(held).answers_of(twin, n_threads).responses
    return responses


def filtered(cutoff: float | None, train: Problem, *others: Problem) -> list[Problem]:
    """Each without the columns that are correlated in `train`."""
    if cutoff is None:
        return [train, *others]
    is_kept = CorrelationFilter(cutoff).fit(train.X).support_
    return [problem.with_columns(is_kept) for problem in (train, *others)]


def behind_filter(estimator: Any, cutoff: float | None, problem: Problem) -> Any:
    """An estimator that cannot pass over the columns that `filtered` drops takes the filter along, in a pipeline."""
    if cutoff is None:
        return estimator
    if isinstance(estimator, Estimator):
        reads_encoded_rows = (
            getattr(estimator, "class_weight", None) is None and estimator.categorical_features == "auto"
        )
        if problem.data.schema.named or reads_encoded_rows:
            return estimator
    return make_pipeline(CorrelationFilter(cutoff), estimator)
