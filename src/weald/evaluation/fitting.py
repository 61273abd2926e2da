"""Fitting an estimator on a problem's rows, so that its groups and its order in time hold in every inner split."""

from dataclasses import replace
from typing import Any

from sklearn.pipeline import make_pipeline

from weald.data.schema import expecting_unseen
from weald.data.training import TrainingSet
from weald.estimators.base import Estimator
from weald.estimators.correlation_filter import CorrelationFilter
from weald.estimators.summary import summarise
from weald.evaluation.problem import Problem
from weald.methods.blending import held_out_responses
from weald.methods.members import fit_member, is_native, model_of, seeded_clone
from weald.methods.samples import Samples
from weald.runtime.arrays import Floats
from weald.runtime.threads import allotting

_CROSS_FITTING_FOLDS = 3


def fit(estimator: Any, train: Problem, seed: int, n_threads: int) -> Any:
    """A fitted clone. The threads and splits that it is lent do not stay in its parameters."""
    with allotting(n_threads):
        return fit_member(seeded_clone(estimator, seed), train.data, fold_seed=seed, positions=train.positions)


def out_of_fold(model: Any, train: Problem, seed: int, n_threads: int) -> Floats:
    """For each of the rows that `model` was fitted on, the responses of a like model that did not see it, or NaN."""

    def fit_twin(estimator: Any, rows: TrainingSet) -> Any:
        assert rows.kept is not None
        return fit(estimator, train.alone(rows.kept), seed, n_threads)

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


@expecting_unseen()
def handed_back(model: Any, problem: Problem, targets: list[str], positive: Any, /, **known: Any) -> Any:
    """A model of all the rows, with its summary and any `positive` class that was given. `known` adds to it."""
    if not isinstance(model, Estimator) or isinstance(problem.data, Samples):
        return model
    data, own = problem.data.take(problem.usable_rows), model_of(model)
    if (schema := own.schema.deriving()) != data.schema:
        data = replace(data, schema=schema, X=schema.encode(data.table()))
    summary = replace(summarise(data, targets, own.task, model._held_out), **known)
    model.training_summary_ = summary.as_data
    return model._deciding(positive, None)
