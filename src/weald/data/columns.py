"""One column of any container, brought to one of two plain forms: a typed array, or a `Factor`."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.data.factors import COMPLEX_REFUSAL, Factor, UnusableValueError, Values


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
