"""One column of any container, brought to one of two plain forms: a typed array, or a `Factor`."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

COMPLEX_REFUSAL = "Complex data not supported: give the real and imaginary parts as columns of their own"


class UnusableValueError(ValueError, TypeError):
    """A cell that cannot be a feature. Also a TypeError, which is what scikit-learn raises."""


@dataclass(frozen=True)
class Factor:
    """A column as its distinct values and a code a row, so that Python looks at each value only once."""

    codes: NDArray[np.integer[Any]]  # -1 is missing
    distinct: list[Any]
    categorical: bool = False  # the container itself calls these categories
    ordered: bool = False  # and says that `distinct` ascends
    untyped: bool = False  # from a NumPy string array, which can hold a number only as text

    def used(self) -> NDArray[np.intp]:
        """Positions in `distinct` of the values that some row holds."""
        seen = np.zeros(len(self.distinct) + 1, bool)
        seen[self.codes] = True
        return np.flatnonzero(seen[:-1])


# An array holds numbers, booleans, datetime64 in UTC or timedelta64.
Values: TypeAlias = NDArray[Any] | Factor


def factorize(values: Values) -> Factor:
    if isinstance(values, Factor):
        return values
    codes, distinct = pd.factorize(values.astype(values.dtype.newbyteorder("="), copy=False))
    return Factor(codes, list(distinct))


def from_numpy(array: NDArray[Any]) -> Values:
    if array.dtype.kind in "biufMm":
        return array
    if array.dtype.kind == "c":
        raise ValueError(COMPLEX_REFUSAL)
    if array.dtype.kind == "O" and pd.api.types.infer_dtype(array, skipna=False) == "floating":
        return array.astype(np.float64)
    try:
        codes, distinct = pd.factorize(array.astype(object, copy=False))
    except TypeError as error:
        raise UnusableValueError(f"each argument must be a string, a number or a date ({error})") from None
    return Factor(codes, distinct.tolist(), untyped=array.dtype.kind in "SUT")


def from_pandas(series: "pd.Series[Any]") -> Values:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_numpy(series.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        return Factor(
            series.cat.codes.to_numpy(), dtype.categories.tolist(), categorical=True, ordered=bool(dtype.ordered)
        )
    if isinstance(dtype, pd.SparseDtype):
        return from_numpy(np.asarray(series))
    if isinstance(dtype, pd.PeriodDtype):
        return from_numpy(series.dt.to_timestamp().to_numpy())
    if isinstance(dtype, pd.ArrowDtype) or dtype.kind in "biufM" or getattr(dtype, "storage", None) == "pyarrow":
        return from_arrow(pa.array(series))
    return from_numpy(series.to_numpy(dtype=object))


def from_arrow(array: pa.Array | pa.ChunkedArray) -> Values:
    kind = array.type
    if (
        pa.types.is_floating(kind)
        or pa.types.is_timestamp(kind)
        or pa.types.is_date(kind)
        or pa.types.is_duration(kind)
    ):
        return from_numpy(array.to_numpy(zero_copy_only=False))
    if (pa.types.is_integer(kind) or pa.types.is_boolean(kind)) and not array.null_count:
        return from_numpy(array.to_numpy(zero_copy_only=False))
    if pa.types.is_integer(kind) and _fits_a_float(array):
        return from_numpy(array.to_numpy(zero_copy_only=False))
    categorical = pa.types.is_dictionary(kind)
    try:
        coded = array if categorical else array.dictionary_encode()
        coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    except pa.ArrowNotImplementedError:
        return from_numpy(np.fromiter(array.to_pylist(), object))
    codes = coded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    return Factor(codes, coded.dictionary.to_pylist(), categorical, ordered=categorical and kind.ordered)


def _fits_a_float(integers: pa.Array | pa.ChunkedArray) -> bool:
    return all(abs(end or 0) <= 2**53 for end in pc.min_max(integers).as_py().values())
