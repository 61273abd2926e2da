"""Fitting an estimator on a problem's rows, so that its groups and its order in time hold in every inner split."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from weald.data.folds import inner_folds, is_auto_or_count
from weald.data.training import TrainingSet
from weald.estimators.base import Estimator
from weald.estimators.blend import WeightedEnsembleClassifier, WeightedEnsembleRegressor
from weald.estimators.correlation_filter import CorrelationFilter
from weald.evaluation.problem import Problem
from weald.evaluation.recoding import as_if_alone
from weald.methods.blending import held_out_responses
from weald.methods.members import fit_member, is_native, seed_parameters
from weald.runtime.arrays import Floats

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
        if (cv := _lent_cv(part, train.data, seed)) is not None:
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


def _lent_cv(estimator: Any, data: TrainingSet, seed: int) -> Any:
    """Splits for another library's estimator that would shuffle rows which are not independent."""
    cv = getattr(estimator, "cv", [])
    if data.rows_are_independent or is_native(estimator) or not (cv is None or is_auto_or_count(cv)):
        return None
    return inner_folds(data, cv or "auto", n_folds=5, seed=seed)


def out_of_fold(model: Any, train: Problem, seed: int, n_threads: int) -> Floats:
    """For each of the rows that `model` was fitted on, the responses of a like model that did not see it, or NaN."""

    def fit_twin(estimator: Any, rows: TrainingSet) -> Any:
        return fit(estimator, Problem(as_if_alone(rows.renumbered())), seed, n_threads)

    return held_out_responses(model, train.data, "auto", n_folds=_CROSS_FITTING_FOLDS, seed=seed, fit=fit_twin)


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
    if is_native(estimator):
        reads_encoded_rows = (
            getattr(estimator, "class_weight", None) is None and estimator.categorical_features == "auto"
        )
        if problem.data.schema.named or reads_encoded_rows:
            return estimator
    return make_pipeline(CorrelationFilter(cutoff), estimator)
