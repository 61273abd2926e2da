"""An ensemble whose members are whole estimators, weald's or anyone's."""

from collections import deque
from collections.abc import Iterator
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.data.containers import open_table, select_columns
from weald.data.schema import REPORTED_UNSEEN, Schema
from weald.data.target import encode_labels
from weald.model.scorers import weighted_median
from weald.runtime.arrays import Floats

Rule: TypeAlias = Literal["mean", "vote", "median"]


@dataclass(frozen=True, eq=False)
class Committee:
    """The weighted mean, vote or median of fitted estimators. It reads the caller's table, not an encoded one."""

    members: tuple[Any, ...]
    weights: Floats
    rule: Rule
    classes: NDArray[Any] | None
    columns: tuple[list[int], ...] | None = None  # each member's positions in the schema; None is all of them
    divisor: float | None = None  # of the weighted sum; None is the weight of the members so far

    def scores(self, X: Any, n_threads: int) -> Floats:
        if self.rule == "median":
            return weighted_median(np.hstack(list(self._answers(X))), self._positive_weights)[:, None]
        return deque(self.staged_scores(X, n_threads), maxlen=1)[0]

    def staged_scores(self, X: Any, n_threads: int) -> Iterator[Floats]:
        """After each member of positive weight. The members use their own numbers of threads."""
        weights = self._positive_weights
        if self.rule == "median":
            answers = np.hstack(list(self._answers(X)))
            for end in range(1, len(weights) + 1):
                yield weighted_median(answers[:, :end], weights[:end])[:, None]
            return
        sums = np.zeros(())
        for answer, weight, weight_so_far in zip(self._answers(X), weights, weights.cumsum(), strict=True):
            sums = sums + weight * answer
            yield sums / (self.divisor or weight_so_far)

    @property
    def _positive_weights(self) -> Floats:
        return self.weights[self.weights > 0]

    def _answers(self, X: Any) -> Iterator[Floats]:
        context = copy_context()
        context.run(REPORTED_UNSEEN.set, REPORTED_UNSEEN.get(set()))
        for m in np.flatnonzero(self.weights).tolist():
            table = X if self.columns is None else select_columns(X, self.columns[m])
            yield context.run(answer, self.members[m], table, self.classes, vote=self.rule == "vote")


def answer(member: Any, X: Any, classes: NDArray[Any] | None, *, vote: bool = False) -> Floats:
    """A column of numbers, or a column for each of `classes`. A classifier that has no probabilities votes."""
    if classes is None:
        numbers = np.asarray(member.predict(X), np.float64).reshape(X.shape[0], -1)
        if numbers.shape[1] != 1:
            raise ValueError(f"{type(member).__name__} predicts {numbers.shape[1]} numbers a row, but a member has 1.")
        return numbers
    if vote or not hasattr(member, "predict_proba"):
        return as_votes(encode_labels(np.ravel(member.predict(X)), classes), len(classes))
    known = member.predict_proba(X)
    probabilities = np.zeros((len(known), len(classes)))
    probabilities[:, encode_labels(np.asarray(member.classes_), classes)] = known
    return probabilities


def as_votes(choices: NDArray[Any], n_classes: int) -> Floats:
    """1 for the class that each row chose, and 0 for the others."""
    return np.asarray(choices[..., None] == np.arange(n_classes), np.float64)


def as_fitted(X: Any, schema: Schema) -> Any:
    """The caller's table with just the fitted columns, in their order, and with names only if they had names."""
    table = open_table(X)
    positions = list(schema.locate(table))
    if positions != list(range(table.n_columns)):
        X = select_columns(X, positions)
    elif not isinstance(X, pd.DataFrame):
        X = nw.to_native(table.source, pass_through=True)
    if table.named == schema.named or table.is_sparse:
        return X
    frame = pd.DataFrame(X).infer_objects() if table.labels is None else nw.from_native(X, eager_only=True).to_pandas()
    return frame.set_axis([c.name for c in schema.columns] if schema.named else range(len(positions)), axis=1)
