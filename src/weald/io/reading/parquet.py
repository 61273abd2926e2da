"""Parquet files, whose columns are already typed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from weald.io.reading.cells import Array, Grid, TextColumn, column_names
from weald.io.reading.header import check_width
from weald.io.reading.options import quoted

_BATCH_CELLS = 2_000_000


def open_parquet(path: Path, *, whole: bool) -> Grid:
    fields = [field for field in pq.read_schema(path) if not field.name.startswith("__index_level_")]
    check_width(len(fields))
    header = [field.name for field in fields if not pa.types.is_nested(field.type)]
    names = column_names(header)
    if len(set(header)) < len(header):
        twice = next(cell for cell, name in zip(header, names, strict=True) if cell and cell != name)
        raise ValueError(f"Several columns are named {quoted(twice)}. Give each a name of its own.")

    def batches(positions: Sequence[int]) -> Iterator[list[TextColumn]]:
        wanted, start = list({header[at]: None for at in positions}), 0
        with pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
            size = max(1, _BATCH_CELLS // max(1, len(wanted)))
            for table in [file.read(wanted)] if whole else map(pa.table, file.iter_batches(size, columns=wanted)):
                rows = np.arange(start, start + len(table))
                start += len(table)
                yield [TextColumn(names[at], _plain(table[header[at]]), rows, _place) for at in positions]

    nested = [field.name for field in fields if pa.types.is_nested(field.type)]
    skipped = [f"column {quoted(name)}, which holds lists or records" for name in nested]
    return Grid("Parquet", header, batches, skipped, is_typed=True)


def _place(row: int) -> str:
    return f"Row {row + 1}"


def _plain(values: Array) -> Array:
    if pa.types.is_dictionary(values.type):
        return values.cast(pa.string())
    if pa.types.is_decimal(values.type):
        return values.cast(pa.string()).cast(pa.float64())  # the direct cast does not give the nearest float
    if pa.types.is_null(values.type):
        return values.cast(pa.float64())
    if pa.types.is_large_string(values.type) or pa.types.is_string_view(values.type):
        return values.cast(pa.string())
    return values
