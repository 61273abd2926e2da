"""The checks of what comes with each row: its target, weight, group and time. All go by position."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from weald import _kernel
from weald.data import cells
from weald.runtime.notices import warn

TaskName = Literal["classification", "regression"]

MAX_CLASSES = 10_000
_FEW_CLASSES = 10  # whole numbers with no more distinct values than this are labels
_LABEL_CODES = 100  # and so are up to this many, if they count up from 0 or 1 and none is rare


def infer_task(y: Any) -> TaskName:
    """Text, booleans, categories and a few distinct whole numbers are classes. Missing values are passed over."""
    if str(getattr(y, "dtype", getattr(y, "type", ""))).lower().startswith(("categor", "enum", "dictionary")):
        return "classification"
    values = _as_target(y)
    values = _narrowed(values[~pd.isna(values)])
    if values.dtype.kind not in "iuf":
        return "regression" if values.dtype.kind in "Mm" else "classification"
    if not _is_whole(values).all():
        return "regression"
    counts = pd.Series(values).value_counts()
    if len(counts) <= 2 or len(counts) <= min(_FEW_CLASSES, len(values) / 2):
        return "classification"
    counts_up = counts.index.min() in (0, 1) and counts.index.max() - counts.index.min() + 1 == len(counts)
    # Counts and ages thin out towards their ends, whereas numbered classes are of like sizes.
    is_even = counts.min() >= max(5, counts.max() / 3)
    return "classification" if len(counts) <= _LABEL_CODES and counts_up and is_even else "regression"


def check_numbers(y: Any, n_rows: int | None = None) -> NDArray[np.float64]:
    """The target of a regression."""
    return finite_floats(_as_target(y, n_rows), "y", " Use a classifier if these are classes.")


def check_labels(y: Any, n_rows: int | None = None) -> NDArray[Any]:
    """The target of a classification, in the caller's own values."""
    labels = _as_target(y, n_rows)
    _refuse_missing(labels, "y")
    labels = _narrowed(labels)
    if labels.dtype.kind == "f":
        refuse_rows(np.isinf(labels), labels, "y contains infinity", "Drop or correct such rows.")
        refuse_rows(~_is_whole(labels), labels, "Unknown label type: continuous. y has a fraction", "Use a regressor.")
    return labels


def find_classes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted classes, and each row's position in them."""
    codes, distinct = _factorize(labels, "y")
    if len(distinct) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(distinct):,} classes, and the limit is {MAX_CLASSES:,}. Use a regressor if it is a quantity."
        )
    try:
        classes, ranks = np.unique(distinct, return_inverse=True)
    except TypeError:
        types = " and ".join(sorted({type(label).__name__ for label in distinct}))
        raise ValueError(f"Unknown label type: y mixes {types}. Give all labels one type.") from None
    return classes.astype(labels.dtype), ranks.astype(np.int32)[codes]


def encode_labels(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.int32]:
    codes, distinct = _factorize(labels, "y")
    known = {label: position for position, label in enumerate(classes)}
    positions = np.array([known.get(label, -1) for label in distinct], np.int32)[codes]
    refuse_rows(positions < 0, labels, "y has a label that was not seen in training", "Drop or correct such rows.")
    return positions


def check_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    if np.isscalar(sample_weight) and not isinstance(sample_weight, str):
        sample_weight = np.full(n_rows, sample_weight)
    weights = finite_floats(_as_vector(sample_weight, "sample_weight", n_rows), "sample_weight")
    refuse_rows(weights < 0, weights, "sample_weight is negative", "Weights must be 0 or more.")
    check_total_weight(weights)
    return weights


def check_total_weight(weights: NDArray[np.float64]) -> None:
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise ValueError("All weights are zero. At least one row needs a positive weight.")
    if not np.isfinite(total):
        raise ValueError("The weights add up to more than a float can hold. Scale them down.")


def weigh_classes(
    class_weight: Any, classes: NDArray[Any], y: NDArray[np.int32], weights: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    """A factor for each class. "balanced" gives every class the same total weight.

    Bags are drawn by weight, which balances each of them too. So "balanced_subsample" is the same.
    """
    if isinstance(class_weight, str) and class_weight in ("balanced", "balanced_subsample"):
        totals = np.bincount(y, weights, len(classes))
        share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(share / np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict of label to weight, not {class_weight!r}.")
    for label, weight in class_weight.items():
        if not isinstance(weight, int | float | np.integer | np.floating) or not 0 <= weight < np.inf:
            raise ValueError(f"class_weight of {label!r} is {weight!r}, but must be a finite number, 0 or more.")
    labels = set(classes)
    strangers = [label for label in class_weight if label not in labels]
    # A fold may lack a class, so a stranger is a slip only when some class goes without a weight.
    if strangers and not labels <= set(class_weight):
        raise ValueError(f"class_weight has {strangers[0]!r}, which is not among the classes {classes}.")
    return np.array([class_weight.get(label, 1) for label in classes], np.float64)


def check_offsets(offset: Any, n_rows: int, name: str = "offset") -> NDArray[np.float64]:
    """A row for each row, and a column for each raw score."""
    if np.isscalar(offset) and not isinstance(offset, str):
        offset = np.full(n_rows, offset)
    values = as_array(offset, name)
    columns = values.T if values.ndim == 2 else [values]
    return np.column_stack([finite_floats(_as_vector(column, name, n_rows), name) for column in columns])


def log_of_exposure(exposure: Any, n_rows: int) -> NDArray[np.float64]:
    values = finite_floats(_as_vector(exposure, "exposure", n_rows), "exposure")
    refuse_rows(values <= 0, values, "exposure is not above 0", "Drop or correct such rows.")
    return _kernel.log(values)


def check_groups(groups: Any, n_rows: int) -> NDArray[np.intp]:
    """Each row's group as a number from 0, in the order of the groups' values."""
    values = _as_vector(groups, "groups", n_rows)
    _refuse_missing(values, "groups")
    return _factorize(values, "groups", sort=True)[0]


def check_times(time: Any, n_rows: int) -> NDArray[np.intp]:
    """Each row's rank among the distinct times."""
    refuse_name(time, "time")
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


def _as_target(y: Any, n_rows: int | None = None) -> NDArray[Any]:
    if y is None:
        raise ValueError("weald requires y to be passed, but the target y is None.")
    values = as_array(y, "y")
    if values.ndim == 2 and values.shape[1] > 1:
        raise ValueError(
            f"y has {values.shape[1]} columns, but here several targets at once (multi-output or multilabel) are not "
            "supported. Trees, bagging, forests and gradient boosting take them."
        )
    if values.ndim == 2 and values.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Pass it with the shape (n_samples,)."
        warn(message, DataConversionWarning)
    return _as_vector(values, "y", n_rows)


def refuse_name(given: Any, name: str) -> None:
    if isinstance(given, str):
        raise ValueError(f"{name} takes a column's values, not its name. Pass table[{given!r}], and drop it from X.")


def as_array(given: Any, name: str) -> NDArray[Any]:
    refuse_name(given, name)
    if sparse.issparse(given):
        raise ValueError(f"{name} is sparse. Pass it as a dense array with one value a row.")
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        return np.where(given.mask, None, given.data)  # type: ignore[call-overload,no-any-return]
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError(f"{name} must have one value a row, but its rows differ in length.") from None
    # Among text, NumPy would turn NaN into the label "nan".
    if array.dtype.kind == "U" and array.ndim == 1 and isinstance(given, list | tuple):
        return array if pd.api.types.infer_dtype(given, skipna=False) == "string" else np.array(given, object)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    return array


def _as_vector(given: Any, name: str, n_rows: int | None) -> NDArray[Any]:
    values = as_array(given, name)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array with one value a row, but has the shape {values.shape}.")
    if n_rows is not None and len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {len(values)}: inconsistent numbers of samples.")
    if not len(values):
        raise ValueError(f"{name} has no rows.")
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers and booleans that were held as objects, in a type of their own."""
    if values.dtype.kind != "O":
        return values
    kind = pd.api.types.infer_dtype(values)
    if kind in ("integer", "boolean"):
        return np.array(values.tolist())
    return values.astype(np.float64) if kind in ("floating", "mixed-integer-float", "decimal") else values


def finite_floats(values: NDArray[Any], name: str, hint: str = "") -> NDArray[np.float64]:
    _refuse_missing(values, name)
    values = _narrowed(values)
    if values.dtype.kind not in "biuf":
        numbers = [cells.read_text(value) for value in values]
        wrong = np.array([not isinstance(number, cells.REAL_TYPES) for number in numbers]) | (values.dtype.kind == "m")
        refuse_rows(wrong, values, f"{name} has a value that is not a number", f"Convert it to numbers.{hint}")
        values = np.array(numbers, np.float64)
    floats = np.require(values, np.float64, ["C", "A"])
    refuse_rows(~np.isfinite(floats), floats, f"{name} contains infinity or NaN", "Drop or correct such rows.")
    return floats


def _factorize(values: NDArray[Any], name: str, *, sort: bool = False) -> tuple[NDArray[np.intp], NDArray[Any]]:
    try:
        return pd.factorize(values.astype(object) if values.dtype.kind in "SUT" else values, sort=sort)
    except TypeError as error:
        raise ValueError(f"Unknown label type: {name} must hold text or numbers ({error}).") from None


def _is_whole(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(values == np.floor(values))


def _refuse_missing(values: NDArray[Any], name: str) -> None:
    refuse_rows(pd.isna(values), values, f"{name} contains NaN or a missing value", "Drop or fill such rows.")


def refuse_rows(bad: NDArray[np.bool_], values: NDArray[Any], cause: str, remedy: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        value = str(values[row]) if values.dtype.kind in "Mm" else values.item(row)
        raise ValueError(f"{cause}, first in row {row} (counting from 0): {value!r}. {remedy}")
