"""A target of several columns, which go by position."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.data import target
from weald.data.schema import listing

Checked = TypeVar("Checked")


def count_columns(y: Any) -> int:
    if isinstance(y, list | tuple):
        return len(y[0]) if len(y) and isinstance(y[0], list | np.ndarray) and np.ndim(y[0]) == 1 else 1
    shape = getattr(y, "shape", None) or np.shape(np.asarray(y) if hasattr(y, "__array__") else ())
    return int(shape[1]) if len(shape) == 2 else 1


def split_columns(y: Any) -> dict[str, Any]:
    """By name, or as y0, y1, ... Each keeps its own type."""
    if isinstance(frame := nw.from_native(y, eager_only=True, pass_through=True), nw.DataFrame):
        y = y if isinstance(y, pd.DataFrame) else frame.to_pandas()
        if not isinstance(y.columns, pd.RangeIndex) and y.columns.is_unique:
            return {str(name): column for name, column in y.items()}
        return {f"y{k}": column for k, (_, column) in enumerate(y.items())}
    values = target.as_array(y.toarray() if hasattr(y, "toarray") else y, "y")
    return {f"y{k}": column for k, column in enumerate(values.reshape(len(values), -1).T)}


def in_order(y: Any, names: Sequence[str]) -> Any:
    """As the frame of these targets. Columns that have the same names go by them."""
    return pd.DataFrame(dict(zip(names, check_each(y, names, lambda _, column: column), strict=True)))


def check_each(y: Any, names: Sequence[str], check: Callable[[int, Any], Checked]) -> list[Checked]:
    """`check` is given each column's position and values. Columns that have the same names go by them."""
    columns, checked = split_columns(y), []
    if len(columns) != len(names):
        raise ValueError(f"y has {len(columns)} columns, but there are {len(names)} targets.")
    ordered = [columns[name] for name in names] if columns.keys() == set(names) else columns.values()
    for k, column in enumerate(ordered):
        try:
            checked.append(check(k, column))
        except ValueError as error:
            raise ValueError(f"In the target {names[k]!r}: {error}") from None
    return checked


def two_values(column: Any, n_rows: int) -> NDArray[Any]:
    """Those of a label. One of 0 and 1 may be absent."""
    values = target.find_classes(target.check_labels(column, n_rows))[0]
    if values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all():
        return np.array([0, 1], values.dtype)
    if len(values) != 2:
        raise ValueError(
            "Each of several labels must have two values, such as yes and no, but this one has "
            f"{listing(values.tolist())}. For more classes, fit a model for each, as sklearn.multioutput does."
        )
    return values
