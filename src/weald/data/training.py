"""The checked and encoded rows that every method is fitted on."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weald.data import target
from weald.data.containers import open_table, select_columns, select_rows
from weald.data.derived.base import Texts
from weald.data.encoding import extend_schema, learn_schema, mark_empty_columns, read_texts
from weald.data.schema import Schema
from weald.runtime.arrays import Floats, IndexArray, Matrix

if TYPE_CHECKING:  # the rows carry the task that they are given
    from weald.tasks import Task


@dataclass(eq=False)
class TrainingSet:
    schema: Schema
    task: "Task"
    X: Matrix
    y: NDArray[Any]  # as the task encodes it
    weights: Floats | None  # all positive
    n_given_rows: int
    given: Any = field(default=None, repr=False)  # the caller's table, for estimators that are not weald's
    kept: IndexArray | None = None  # these rows' positions in it, unless they are all of it
    groups: IndexArray | None = None
    times: IndexArray | None = None  # each row's rank among the distinct times
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)  # for what is derived from these rows
    class_factors: Floats | None = None  # what `class_weight` multiplied the weights of each class by
    weights_are_counts: bool = True  # so that a whole weight equals repeating the row. Otherwise they have no unit.
    offsets: Floats | None = None  # rows x raw scores: what the model's scores are added to

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def total_weight(self) -> float:
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @property
    def repeats(self) -> Floats | None:
        """How many observations each row stands for: its weight if weights are counts, and at least one."""
        return np.maximum(self.weights, 1) if self.weights is not None and self.weights_are_counts else None

    @property
    def rows_are_independent(self) -> bool:
        return self.groups is None and self.times is None

    @property
    def prior(self) -> Floats:
        return self.task.prior(self.y, self.weights)

    @property
    def strata(self) -> NDArray[Any]:
        return self.task.strata(self.y)

    def take(self, rows: ArrayLike) -> "TrainingSet":
        """Some of the rows, by position or mask, with the same schema and task."""
        positions = np.arange(self.n_rows)[np.asarray(rows)]
        by_row = {"weights": self.weights, "groups": self.groups, "times": self.times, "offsets": self.offsets}
        taken: dict[str, Any] = {name: values[positions] for name, values in by_row.items() if values is not None}
        kept = positions if self.kept is None else self.kept[positions]
        return replace(self, X=_take_rows(self.X, positions), y=self.y[positions], kept=kept, cache={}, **taken)

    def with_relative_weights(self) -> "TrainingSet":
        """For what is chosen from the data, which must not depend on the weights' unit. It shares the bins."""
        return replace(self, weights_are_counts=False)

    def without_class_weights(self) -> "TrainingSet":
        if self.class_factors is None or self.weights is None:
            return self
        weights = self.weights / self.class_factors[self.y]
        return replace(self, weights=None if (weights == 1).all() else weights, class_factors=None)

    def table(self, columns: list[int] | None = None) -> Any:
        """These rows as the caller gave them, which is how members and scorers read them."""
        table = self.schema.arrange(self.given)
        if columns is not None:
            table = select_columns(table, columns)
        return table if self.kept is None else select_rows(table, self.kept)

    def texts(self) -> Texts:
        return read_texts(self.schema, open_table(self.table())) if self.schema.text_columns else {}

    def as_read_by(self, schema: Schema) -> "TrainingSet":
        """With the derived features of a model of the same columns, as it would work them out for new rows."""
        if schema.derived == self.schema.derived:
            return self
        schema, own = self.schema.deriving(*schema.derived), self.X[:, : self.schema.n_own_features]
        return replace(
            self, schema=schema, X=schema.with_derived(own, self.texts() if schema.derived else {}), cache={}
        )

    def renumbered(self) -> "TrainingSet":
        """As if these rows were the caller's whole table."""
        return replace(self, given=self.table(), kept=None, n_given_rows=self.n_rows)


def prepare(
    X: Any,
    y: Any,
    kind_of_task: "type[Task]",
    *,
    sample_weight: Any = None,
    class_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    offset: Any = None,
    categorical_features: Any = "auto",
    text_features: Any = "auto",
    like: "tuple[Schema, Task] | None" = None,
) -> TrainingSet:
    """Check and encode the arguments of `fit`. To add to a model, they are read `like` its own rows were.

    Rows of weight 0 go before the schema is learned, so that they leave no trace but their labels among the classes.
    """
    table = open_table(X)
    n_rows = table.n_rows
    weights = None if sample_weight is None else target.check_weights(sample_weight, n_rows)
    groups = None if groups is None else target.check_groups(groups, n_rows)
    times = None if time is None else target.check_times(time, n_rows)
    task, y = (like[1], like[1].encode(y, n_rows)) if like else kind_of_task.learn(y, n_rows)
    y, offsets = task.with_groups(y, groups), None if offset is None else target.check_offsets(offset, n_rows)
    weights, factors = task.weigh_classes(class_weight, y, weights)

    kept = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        table, y, weights = table.take(kept), y[kept], weights[kept]
        groups, times = (None if values is None else values[kept] for values in (groups, times))
        offsets = None if offsets is None else offsets[kept]
    schema = extend_schema(like[0], table) if like else learn_schema(table, categorical_features, text_features)
    matrix = schema.encode(table)
    schema = mark_empty_columns(schema, matrix, like[0] if like else None)
    return TrainingSet(schema, task, matrix, y, weights, n_rows, X, kept, groups, times, {}, factors, offsets=offsets)


def prepare_validation(
    data: TrainingSet,
    X_val: Any,
    y_val: Any,
    sample_weight_val: Any,
    class_weight: Any,
    *,
    offset_val: Any = None,
    groups_val: Any = None,
) -> TrainingSet | None:
    """The rows in the schema and task of `data`, less those of weight 0. None if none were given."""
    if X_val is None and y_val is None and sample_weight_val is None and offset_val is None and groups_val is None:
        return None
    if X_val is None or y_val is None:
        raise ValueError("A validation set needs both X_val and y_val.")
    if (offset_val is None) != (data.offsets is None):
        raise ValueError("offset and offset_val go together: give both, or neither.")
    try:
        X, y = data.schema.encode(X_val), data.task.encode(y_val)
        if len(y) != X.shape[0]:
            raise ValueError(f"X_val has {X.shape[0]} rows, but y_val has {len(y)}.")
        weights = None if sample_weight_val is None else target.check_weights(sample_weight_val, len(y))
        y = data.task.with_groups(y, None if groups_val is None else target.check_groups(groups_val, len(y)))
        offsets = None if offset_val is None else target.check_offsets(offset_val, len(y), "offset_val")
        weights, factors = data.task.weigh_classes(class_weight, y, weights)
    except ValueError as error:
        raise ValueError(f"In the validation set: {error}") from None
    rows = TrainingSet(data.schema, data.task, X, y, weights, len(y), X_val, class_factors=factors, offsets=offsets)
    return rows if weights is None or weights.all() else rows.take(np.flatnonzero(weights))


def _take_rows(X: Matrix, rows: NDArray[np.intp]) -> Matrix:
    if not isinstance(X, np.ndarray):
        taken = X[rows]
        taken.sum_duplicates()  # also sorts the indices
        return taken
    if X.flags.f_contiguous:
        return X.T.take(rows, axis=1).T  # reads a column at a time, and keeps the layout
    return X[rows]
