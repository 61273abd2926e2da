"""A table with its target, checked and encoded once for all the folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from weald.data import target
from weald.data.containers import select_columns
from weald.data.schema import Schema
from weald.data.target import Task
from weald.data.training import TrainingSet, prepare
from weald.estimators.base import Estimator
from weald.evaluation.metrics import Answers
from weald.methods.members import given_table
from weald.model.committee import Committee, answer
from weald.runtime.arrays import Floats, IndexArray


@dataclass(frozen=True, eq=False)
class Problem:
    """Row numbers are the caller's, so rows of weight 0 are still here. They are in no fold: see `usable_rows`."""

    data: TrainingSet
    times: IndexArray | None  # each row's rank among the distinct times
    positive: int | None  # a position in `classes`, where there are two

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def classes(self) -> NDArray[Any] | None:
        return self.data.classes

    @property
    def positive_label(self) -> Any:
        return None if self.classes is None or self.positive is None else self.classes.tolist()[self.positive]

    @property
    def X(self) -> Any:
        """In the caller's kind of table."""
        return self.data.given

    @property
    def y(self) -> NDArray[Any]:
        """In the caller's labels."""
        return self.data.y if self.classes is None else self.classes[self.data.y]

    @property
    def weights(self) -> Floats | None:
        return self.data.weights

    @property
    def usable_rows(self) -> IndexArray:
        return np.arange(self.data.n_rows) if self.weights is None else np.flatnonzero(self.weights)

    def take(self, rows: IndexArray) -> "Problem":
        """These rows as a table of their own, numbered from 0."""
        part = self.data.take(rows)
        data = replace(part, given=given_table(part), kept=None, n_given_rows=part.n_rows)
        return Problem(data, None if self.times is None else self.times[rows], self.positive)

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

    def answers_of(self, model: Any, n_threads: int) -> Answers:
        """What a fitted estimator says of these rows."""
        if self._is_encoded_for(model):
            return self.answers(model._model.respond(model._model.scorer.scores(self.data.X, n_threads)))
        if self.classes is None:
            return self.answers(answer(model, self.X, None)[:, 0])
        # Another library's classifier need not predict its most probable class.
        predicted = self.data.encode_target(model.predict(self.X))
        probabilities = answer(model, self.X, self.classes) if hasattr(model, "predict_proba") else None
        return self._checked(predicted, probabilities)

    def staged_responses(self, model: Any, n_threads: int) -> Iterator[Floats]:
        """After each round of one of weald's boosters."""
        if self._is_encoded_for(model):
            return map(model._model.respond, model._model.scorer.staged_scores(self.data.X, n_threads))
        if self.classes is None:
            return map(np.asarray, model.staged_predict(self.X))
        columns = pd.Index(model.classes_).get_indexer(pd.Index(self.classes))  # -1 for a class that it never saw
        return (np.where(columns < 0, 0, known[:, columns]) for known in model.staged_predict_proba(self.X))

    def answers(self, responses: Floats) -> Answers:
        """From a row of probabilities, or a number, for each row."""
        if self.classes is None:
            return self._checked(responses, None)
        return self._checked(responses.argmax(axis=1), responses)

    def _is_encoded_for(self, model: Any) -> bool:
        if not isinstance(model, Estimator) or isinstance(model._model.scorer, Committee):
            return False
        return model._model.classes is self.classes and model._model.schema == self.data.schema

    def _checked(self, predicted: NDArray[Any], probabilities: Floats | None) -> Answers:
        answers = Answers(self.data.y, self.weights, predicted, probabilities, self.data.n_classes, self.positive)
        if predicted.shape != self.data.y.shape or not np.isfinite(answers.responses).all():
            raise ValueError("The model does not give one finite prediction for each row.")
        return answers


def prepare_problem(
    X: Any,
    y: Any,
    *,
    task: str = "auto",
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> Problem:
    task = target.infer_task(y) if task == "auto" else task
    if task not in get_args(Task):
        raise ValueError(f"task must be 'auto', 'classification' or 'regression', not {task!r}.")
    data = prepare(X, y, classify=task == "classification", groups=groups)
    data.given = given_table(data)
    data.weights = None if sample_weight is None else target.check_weights(sample_weight, data.n_rows)
    if np.ptp(data.y if data.weights is None else data.y[data.weights > 0]) == 0:
        raise ValueError("The target has only one value, so there is nothing to predict.")
    times = None if time is None else _time_ranks(time, data.n_rows)
    return Problem(data, times, _positive_class(data, positive))


def _time_ranks(time: Any, n_rows: int) -> IndexArray:
    target.refuse_name(time, "time")
    if np.shape(time) != (n_rows,):
        raise ValueError(f"time must have a value for each of the {n_rows:,} rows, but its shape is {np.shape(time)}.")
    values = time if isinstance(time, pd.Series) else pd.Series(np.asarray(time))
    if values.isna().any():
        raise ValueError(f"time is missing, first in row {values.isna().argmax()} (counting from 0). Drop such rows.")
    ranks, distinct = pd.factorize(values, sort=True)
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered
    if not is_ordered and (text := next((value for value in distinct if isinstance(value, str)), None)) is not None:
        raise ValueError(f"time holds text such as {text!r}, which may sort out of order. Give dates or numbers.")
    return ranks


def _positive_class(data: TrainingSet, label: Any) -> int | None:
    """The rarer of two classes unless told, and the later in a tie."""
    if data.classes is None or data.n_classes != 2:
        if label is not None:
            raise ValueError(f"positive={label!r} needs a target with two classes.")
        return None
    if label is None:
        first, second = np.bincount(data.y, data.weights)
        return int(second <= first)
    labels: list[Any] = data.classes.tolist()
    if label not in labels:
        raise ValueError(f"positive must be one of the classes, {labels[0]!r} or {labels[1]!r}, not {label!r}.")
    return labels.index(label)


def _zero_outside(X: Any, is_kept: NDArray[np.bool_]) -> Any:
    if not sparse.issparse(X):
        return np.where(is_kept, X, 0)
    by_column = X.tocsc(copy=True)
    by_column.data[~np.repeat(is_kept, np.diff(by_column.indptr))] = 0
    by_column.eliminate_zeros()
    return by_column
