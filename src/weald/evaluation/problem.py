"""A table with its target, checked and encoded once for all the folds."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weald.data import target
from weald.data.containers import select_columns
from weald.data.schema import Schema, expecting_unseen
from weald.data.training import TrainingSet, prepare
from weald.evaluation.recoding import as_if_alone, recoded
from weald.losses.base import as_raw
from weald.methods.members import Native, answer, are_foreign, as_member, model_of
from weald.methods.samples import table_or_samples
from weald.methods.scoring import positive_of_scorer
from weald.model.committee import ForeignModel
from weald.model.model import Model
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks import Task, task_named
from weald.tasks.metrics import Answers
from weald.tasks.regression import power_of


@dataclass(frozen=True, eq=False)
class Problem:
    """Row numbers are the caller's, so rows of weight 0 are still here. They are in no fold: see `usable_rows`."""

    data: TrainingSet
    positions: IndexArray | None = None  # of these rows in the caller's table, unless they are all of it

    @property
    def task(self) -> Task:
        return self.data.task

    @property
    def is_plain(self) -> bool:
        """Whether every method, figure and measure of importance suits it."""
        return self.task.is_plain and self.data.offsets is None

    @property
    def X(self) -> Any:
        """In the caller's kind of table."""
        return self.data.given

    @property
    def y(self) -> NDArray[Any]:
        """In the caller's labels."""
        return self.task.decode(self.data.y)

    @property
    def weights(self) -> Floats | None:
        return self.data.weights

    @property
    def usable_rows(self) -> IndexArray:
        return np.arange(self.data.n_rows) if self.weights is None else np.flatnonzero(self.weights)

    def take(self, rows: IndexArray) -> "Problem":
        """These rows as a table of their own, numbered from 0."""
        positions = np.asarray(rows) if self.positions is None else self.positions[rows]
        is_whole = self.positions is None and np.array_equal(positions, np.arange(self.data.n_rows))
        return Problem(self.data.take(rows).renumbered(), None if is_whole else positions)

    def alone(self, rows: IndexArray) -> "Problem":
        """These rows to fit on, knowing nothing of the others."""
        taken = self.take(rows)
        return replace(taken, data=as_if_alone(taken.data))

    def split(self, train: IndexArray, test: IndexArray) -> tuple["Problem", "Problem"]:
        """The rows to fit on, and those to test, encoded as a model of the first would read them."""
        fitted, tested = self.alone(train), self.take(test)
        return fitted, replace(tested, data=recoded(tested.data, fitted.data.schema))

    def with_columns(self, is_kept: NDArray[np.bool_]) -> "Problem":
        """So that a model fitted on the result uses no other column, and yet can be handed the whole table."""
        data, schema = self.data, self.data.schema
        features = is_kept[schema.feature_columns]
        if not schema.named:  # columns go by position, so the others must stay, as constants
            return replace(self, data=replace(data, X=_zero_outside(data.X, features), cache={}))
        positions = np.flatnonzero(is_kept).tolist()
        narrow = Schema(tuple(schema.columns[j] for j in positions), named=True)
        given = select_columns(data.given, positions)
        return replace(self, data=replace(data, schema=narrow, X=data.X[:, features], given=given, cache={}))

    @expecting_unseen()
    def answers_of(self, estimator: Any, n_threads: int) -> Answers:
        """What a fitted estimator says of these rows."""
        member = as_member(estimator)
        if isinstance(member, ForeignModel):
            return self.task.complete(self._foreign_answers(estimator), estimator, self.X)
        if self._is_encoded_for(member):
            responses = member.task.respond(member.scorer.scores(self.data.X, n_threads))
        else:
            responses = member.responses(self.X, n_threads, self.data.offsets)
        return self.task.complete(self.answers(self.task.adopt(responses, member.task, vote=False)), estimator, self.X)

    @expecting_unseen()
    def staged_responses(self, booster: Native, n_threads: int) -> Iterator[Floats]:
        """After each round."""
        model = model_of(booster)
        if self._is_encoded_for(model):
            stages: Iterator[Floats] = map(model.task.respond, model.scorer.staged_scores(self.data.X, n_threads))
        else:
            stages = model.staged_responses(self.X, n_threads, self.data.offsets)
        return (self.task.adopt(responses, model.task, vote=False) for responses in stages)

    def answers(self, responses: Floats) -> Answers:
        if len(responses) != self.data.n_rows or not np.isfinite(responses).all():
            raise ValueError("The model does not give one finite prediction for each row.")
        return self.task.answers(self.data.y, self.weights, responses)

    def _is_encoded_for(self, model: Model) -> bool:
        return model.scorer.reads_features and not model.needs_offset and model.schema == self.data.schema

    def _foreign_answers(self, estimator: Any) -> Answers:
        """Another library's classifier may have no probabilities, and need not predict its most probable class."""
        if (offsets := self.data.offsets) is not None:
            method = estimator.predict_proba if self.task.n_classes else estimator.predict
            return self.answers(np.reshape(method(self.X, offset=as_raw(offsets.T)), (len(offsets), -1)))
        answers = self.answers(answer(estimator, self.X, self.task, vote=True))
        if answers.probabilities is None:
            return answers
        if not hasattr(estimator, "predict_proba"):
            return replace(answers, probabilities=None)
        probabilities = answer(estimator, self.X, self.task)
        if np.isnan(probabilities).any():  # which a metric of the predicted classes need not mind
            return replace(answers, probabilities=None)
        return replace(self.answers(probabilities), predicted=answers.predicted)


def prepare_problem(
    X: Any,
    y: Any,
    *,
    task: str = "auto",
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    exposure: Any = None,
    positive: Any = None,
    metric: Any = None,
    methods: Collection[Any] = (),
) -> Problem:
    """`methods` are the names and estimators that will be fitted on it, and `metric` is what will score them."""
    if task == "auto" and (exposure is not None or power_of(metric)):  # small counts would pass for classes
        task = "regression"
    read = partial(prepare, y=y, kind_of_task=task_named(task, y), groups=groups, time=time)
    data = table_or_samples(read, X, are_foreign(methods)).renumbered()
    data.weights = None if sample_weight is None else target.check_weights(sample_weight, data.n_rows)
    if offset is not None and exposure is not None:
        raise ValueError("Give offset or exposure, not both. An exposure is an offset of its logarithm.")
    if exposure is not None and not (data.task.is_plain and data.task.name == "regression"):
        raise ValueError(f"exposure is for a count or an amount, but this is a {data.task.description}.")
    if offset is not None or exposure is not None:
        offset = offset if exposure is None else target.log_of_exposure(exposure, data.n_rows)
        data.offsets = target.check_offsets(offset, data.n_rows)
    counted = data.y if data.weights is None else data.y[data.weights > 0]
    if (counted == counted[0]).all():
        raise ValueError("The target has only one value, so there is nothing to predict.")
    positive = positive_of_scorer(metric, data.task) if positive is None else positive
    data.task = data.task.with_positive(positive, data.y, data.weights)
    return Problem(data)


def metric_for(metric: Any, exposure: Any) -> Any:
    """An exposure multiplies the prediction, as only the loss of a deviance lets it."""
    if exposure is None:
        return metric
    if metric is not None and power_of(metric) is None:
        raise ValueError(f"With exposure, metric must be a deviance, such as 'poisson_deviance', not {metric!r}.")
    return metric or "poisson_deviance"


def _zero_outside(X: Any, is_kept: NDArray[np.bool_]) -> Any:
    if not sparse.issparse(X):
        return np.where(is_kept, X, 0)
    by_column = X.tocsc(copy=True)
    by_column.data[~np.repeat(is_kept, np.diff(by_column.indptr))] = 0
    by_column.eliminate_zeros()
    return by_column
