"""The checked and encoded rows that every method is fitted on."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weald.data import target
from weald.data.containers import open_table
from weald.data.schema import Schema, learn_schema
from weald.runtime.arrays import Matrix


@dataclass(eq=False)
class TrainingSet:
    schema: Schema
    X: Matrix
    y: NDArray[Any]  # float64, or int32 positions in `classes`
    classes: NDArray[Any] | None
    weights: NDArray[np.float64] | None  # all positive
    groups: NDArray[np.intp] | None
    kept: NDArray[np.intp] | None  # these rows' positions in the caller's table, unless they are all of it
    n_given_rows: int
    given: Any = field(default=None, repr=False)  # the caller's table, for estimators that are not weald's
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)  # for what is derived from these rows

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def total_weight(self) -> float:
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @property
    def class_shares(self) -> NDArray[np.float64]:
        """Of the weight. A regression has the single entry 0."""
        if self.classes is None:
            return np.zeros(1)
        return np.asarray(np.bincount(self.y, self.weights, self.n_classes) / self.total_weight)

    @property
    def repeats(self) -> NDArray[np.float64] | None:
        """How many observations each row stands for: its weight if all weights are whole, and otherwise one."""
        return self.weights if self.weights is not None and (self.weights % 1 == 0).all() else None

    def take(self, rows: ArrayLike) -> "TrainingSet":
        """Some of the rows, by position or mask, with the same schema and classes."""
        positions = np.arange(self.n_rows)[np.asarray(rows)]
        return replace(
            self,
            X=_take_rows(self.X, positions),
            y=self.y[positions],
            weights=None if self.weights is None else self.weights[positions],
            groups=None if self.groups is None else self.groups[positions],
            kept=positions if self.kept is None else self.kept[positions],
            cache={},
        )

    def encode_target(self, y: Any) -> NDArray[Any]:
        """The target of other rows, in the form of `self.y`."""
        if self.classes is None:
            return target.check_numbers(y)
        return target.encode_labels(target.check_labels(y), self.classes)


def prepare(
    X: Any,
    y: Any,
    *,
    classify: bool,
    sample_weight: Any = None,
    class_weight: Any = None,
    groups: Any = None,
    categorical_features: Any = "auto",
) -> TrainingSet:
    """Check and encode the arguments of `fit`.

    Rows of weight 0 go before the schema is learned, so that they leave no trace but their labels in `classes`.
    """
    table = open_table(X)
    n_rows = table.n_rows
    weights = None if sample_weight is None else target.check_weights(sample_weight, n_rows)
    groups = None if groups is None else target.check_groups(groups, n_rows)
    if classify:
        classes, y = target.find_classes(target.check_labels(y, n_rows))
        if class_weight is not None:
            factors = target.weigh_classes(class_weight, classes, y, weights)[y]
            with np.errstate(over="ignore"):
                weights = factors if weights is None else weights * factors
            target.check_total_weight(weights)
    elif class_weight is not None:
        raise ValueError("class_weight is for classification. Use sample_weight to weigh the rows of a regression.")
    else:
        classes, y = None, target.check_numbers(y, n_rows)

    kept = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        table, y, weights = table.take(kept), y[kept], weights[kept]
        groups = None if groups is None else groups[kept]
    schema = learn_schema(table, categorical_features)
    return TrainingSet(schema, schema.encode(table), y, classes, weights, groups, kept, n_rows, X)


def _take_rows(X: Matrix, rows: NDArray[np.intp]) -> Matrix:
    if not isinstance(X, np.ndarray):
        taken = X[rows]
        taken.sum_duplicates()  # also sorts the indices
        return taken
    if X.flags.f_contiguous:
        return X.T.take(rows, axis=1).T  # reads a column at a time, and keeps the layout
    return X[rows]
