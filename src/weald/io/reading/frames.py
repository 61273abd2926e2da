"""From typed Arrow columns to pandas."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from weald.io.reading.cells import Array
from weald.io.reading.options import Kind

_NULLABLE = {pa.bool_(): pd.BooleanDtype(), pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def kind_of(values: Array) -> Kind:
    if pa.types.is_boolean(values.type):
        return "boolean"
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return "date"
    return "number" if pa.types.is_primitive(values.type) else "category"


def to_frame(columns: Mapping[str, Array]) -> pd.DataFrame:
    """NumPy's types where they lose nothing, and pandas' nullable ones elsewhere."""
    frame: pd.DataFrame = pa.table(columns).to_pandas(date_as_object=False, use_threads=False)
    for name, values in columns.items():
        if values.null_count and (pa.types.is_boolean(values.type) or _exceeds_a_float(values)):
            frame[name] = values.to_pandas(types_mapper=_NULLABLE.get).copy()
    return frame


def _exceeds_a_float(values: Array) -> bool:
    return values.type in _NULLABLE and any(abs(end or 0) > 2**53 for end in pc.min_max(values).as_py().values())
