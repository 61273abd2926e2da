"""From typed Arrow columns to pandas."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.io.reading.cells import Array
from weald.io.reading.options import Kind


def kind_of(values: Array) -> Kind:
    if pa.types.is_boolean(values.type):
        return "boolean"
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return "date"
    return "number" if pa.types.is_primitive(values.type) else "category"


def to_frame(columns: Mapping[str, Array], rows: int) -> pd.DataFrame:
    return pd.DataFrame({name: _to_series(values) for name, values in columns.items()}, pd.RangeIndex(rows), copy=False)


def _to_series(values: Array) -> "pd.Series[Any] | NDArray[Any]":
    """NumPy's types where they lose nothing, and pandas' nullable ones elsewhere."""
    if values.type == pa.float64() or (values.type == pa.int64() and not values.null_count):
        return np.require(values.to_numpy(), requirements="W")  # making a series takes longer than to fill a short one
    nullable: dict[pa.DataType, object] = {}
    if values.null_count and pa.types.is_boolean(values.type):
        nullable = {pa.bool_(): pd.BooleanDtype()}
    elif values.null_count and pa.types.is_integer(values.type) and (pc.max(pc.abs(values)).as_py() or 0) > 2**53:
        nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    series: pd.Series[Any] = values.to_pandas(date_as_object=False, types_mapper=nullable.get)
    # Arrow lends its own memory where it can, and that is read-only.
    return series.copy() if values.num_chunks == 1 else series
