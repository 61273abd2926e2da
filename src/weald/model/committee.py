"""An ensemble whose members are whole models, weald's or anyone's."""

from collections import deque
from collections.abc import Iterator
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from weald.data.rows import Rows
from weald.data.schema import REPORTED_UNSEEN
from weald.model.model import Model
from weald.model.scorers import Scorer, weighted_median
from weald.runtime.arrays import Floats
from weald.tasks import Classification, SeveralLabels, Task

Rule: TypeAlias = Literal["mean", "vote", "median"]


@dataclass(frozen=True, eq=False)
class ForeignModel:
    """Someone else's fitted estimator, which answers as a Model does. It decides its own number of threads."""

    estimator: Any

    def answer(self, X: Any, task: Task, n_jobs: int | None, *, vote: bool = False) -> Floats:
        """A classifier that has no probabilities votes."""
        estimator, X = self.estimator, X.to_frame() if isinstance(X, Rows) else X
        if isinstance(task, SeveralLabels):
            return _chances_of_labels(estimator, X, task) if not vote else task.encode(estimator.predict(X))
        if not isinstance(task, Classification):
            numbers = np.asarray(estimator.predict(X), np.float64).reshape(X.shape[0], -1)
            if (width := numbers.shape[1]) != task.n_outputs:
                raise ValueError(
                    f"{type(estimator).__name__} predicts {width} numbers a row, but a member has {task.n_outputs}."
                )
            return numbers
        if vote or not hasattr(estimator, "predict_proba"):
            return task.as_responses(task.encode(np.ravel(estimator.predict(X))))
        own = Classification(classes=np.asarray(getattr(estimator, "classes_", task.classes)))
        return task.adopt(np.asarray(estimator.predict_proba(X)), own, False)


def _chances_of_labels(estimator: Any, X: Any, task: SeveralLabels) -> Floats:
    """Some libraries give one matrix, and others one for each label, of the classes that they saw."""
    if not hasattr(estimator, "predict_proba"):
        return task.encode(estimator.predict(X))
    if not isinstance(chances := estimator.predict_proba(X), list):
        return np.asarray(chances, np.float64)
    seen = zip(chances, estimator.classes_, task.pairs, strict=True)
    return np.column_stack([each[:, classes == pair[1]].sum(axis=1) for each, classes, pair in seen])


Member: TypeAlias = Model | ForeignModel


@dataclass(frozen=True, eq=False)
class Committee(Scorer):
    """The weighted mean, vote or median of models. Each reads the caller's table by a schema of its own."""

    members: tuple[Member, ...]
    weights: Floats
    rule: Rule
    task: Task
    columns: tuple[list[int], ...] | None = None  # each member's positions in the schema; None is all of them
    divisor: float | None = None  # of the weighted sum; None is the weight of the members so far

    reads_features = False

    @property
    def n_scores(self) -> int:
        return self.task.n_outputs

    def scores(self, X: Any, n_threads: int) -> Floats:
        if self.rule == "median":
            return weighted_median(np.hstack(list(self._answers(X, n_threads))), self._positive_weights)[:, None]
        return deque(self.staged_scores(X, n_threads), maxlen=1)[0]

    def staged_scores(self, X: Any, n_threads: int) -> Iterator[Floats]:
        """After each member of positive weight."""
        weights, answers = self._positive_weights, self._answers(X, n_threads)
        if self.rule == "median":
            numbers = np.hstack(list(answers))
            for end in range(1, len(weights) + 1):
                yield weighted_median(numbers[:, :end], weights[:end])[:, None]
            return
        sums = np.zeros(())
        for answer, weight, weight_so_far in zip(answers, weights, weights.cumsum(), strict=True):
            sums = sums + weight * answer
            yield sums / (self.divisor or weight_so_far)

    def table_of(self, m: int, X: Any) -> Any:
        """The columns that member m reads."""
        if self.columns is None:
            return X
        if isinstance(X, Rows):
            return X.select(self.columns[m])
        if type(X) is np.ndarray:
            return X[:, self.columns[m]]
        from weald.data.containers import select_columns

        return select_columns(X, self.columns[m])

    def answer_of(self, m: int, X: Any, n_threads: int) -> Floats:
        return self.members[m].answer(self.table_of(m, X), self.task, n_threads, vote=self.rule == "vote")

    @property
    def _positive_weights(self) -> Floats:
        return self.weights[self.weights > 0]

    def _answers(self, X: Any, n_threads: int) -> Iterator[Floats]:
        context = copy_context()
        context.run(REPORTED_UNSEEN.set, REPORTED_UNSEEN.get(set()))
        return (context.run(self.answer_of, m, X, n_threads) for m in np.flatnonzero(self.weights).tolist())
