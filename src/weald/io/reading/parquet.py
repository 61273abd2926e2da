"""Parquet, whose columns are already typed: one file, or a folder of parts."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from weald.io.arrow_text import as_text
from weald.io.reading.cells import ROWS, Array, Grid, TextColumn, column_names
from weald.io.reading.header import check_width
from weald.io.reading.options import ReadOptions
from weald.runtime.threads import count_threads
from weald.runtime.words import listed, quoted

MAGIC = b"PAR1\x15"

_BATCH_CELLS = 2_000_000
_BATCH_BYTES = 2**27
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def open_parquet(path: Path, options: ReadOptions, expected: Sequence[str], *, whole: bool) -> Grid:
    pa.array(pd.PeriodIndex([], freq="D"))  # until pandas has told Arrow of its own types, a period is a bare number
    table, columns = (_open_folder if path.is_dir() else _open_file)(path)
    fields = [field for field in columns if field.name in expected or not _UNNAMED_INDEX.fullmatch(field.name)]
    check_width(len(fields))
    header = [field.name for field in fields]
    names = column_names(header)
    if len(set(header)) < len(header):
        twice = next(cell for cell, name in zip(header, names, strict=True) if cell and cell != name)
        raise ValueError(f"Several columns are named {quoted(twice)}. Give each a name of its own.")
    use_threads = count_threads(options.n_jobs) >= max(2, pa.cpu_count())  # Arrow takes all of its threads or none

    def batches(positions: Sequence[int]) -> Iterator[list[TextColumn]]:
        schema, start = pa.schema({at: fields[at] for at in positions}.values()), 0
        parts = (part for fragment in table.get_fragments() for part in _parts(fragment, schema, whole, use_threads))
        for part in [pa.concat_tables([schema.empty_table(), *parts])] if whole else parts:
            rows = np.arange(start, start + len(part))
            start += len(part)
            yield [TextColumn(names[at], part[header[at]], rows, ROWS) for at in positions]

    return Grid("a folder of Parquet" if path.is_dir() else "Parquet", header, batches, is_typed=True)


def _open_folder(path: Path) -> tuple[ds.Dataset, pa.Schema]:
    """As in pandas, names that start with _ or . are passed over, and a folder year=2024 gives a column."""
    try:
        table = ds.dataset(path, format="parquet", partitioning="hive")
        schemas = [fragment.physical_schema for fragment in table.get_fragments()]
    except pa.ArrowInvalid as error:
        raise ValueError(f"A folder must hold nothing but the parts of one Parquet table: {error!s:.400}") from None
    if not schemas:
        raise ValueError("The folder holds no Parquet file. Name a file, or a folder with the parts of one table.")
    if other := next((each for each in schemas if set(each.names) != set(schemas[0].names)), None):
        odd = listed(sorted(set(other.names) ^ set(schemas[0].names)))
        raise ValueError(f"The files in the folder are not parts of one table: only some have {odd}.")
    try:  # a part in which a column is empty or whole may have given it a narrower type
        return table, pa.unify_schemas([table.schema, *schemas], promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise ValueError(f"The files in the folder are not parts of one table: {error!s:.300}") from None


def _open_file(path: Path) -> tuple[ds.Dataset, pa.Schema]:
    schema = pq.read_schema(path)
    return ds.dataset(path, pa.schema([]), "parquet"), schema


def _parts(fragment: ds.Fragment, schema: pa.Schema, whole: bool, use_threads: bool) -> Iterator[pa.Table]:
    """One file's rows. Arrow's own scanner would read ahead without bound."""
    keys = ds.get_partition_keys(fragment.partition_expression)
    with pq.ParquetFile(fragment.path, buffer_size=2**16, pre_buffer=False) as file:
        stored = set(file.schema_arrow.names)
        wanted, metadata = [name for name in schema.names if name in stored], file.metadata
        if whole:
            tables = [file.read(wanted, use_threads=use_threads)]
        else:
            size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
            rows = min(_BATCH_CELLS // len(schema), _BATCH_BYTES * metadata.num_rows // max(1, size))
            tables = file.iter_batches(max(1, rows), columns=wanted, use_threads=use_threads)
        for table in tables:
            columns = [
                table[field.name] if field.name in stored else pa.repeat(keys.get(field.name), len(table))
                for field in schema
            ]
            yield pa.table(columns, schema=schema)


def is_nested(values: Array) -> bool:
    return bool(pa.types.is_nested(getattr(values.type, "storage_type", values.type))) and not _pandas_type(values)


def as_feature(values: Array) -> Array:
    """Numbers, booleans, times, text, or categories in order: the types that a model tells apart."""
    kind = values.type
    if pa.types.is_dictionary(kind) and kind.ordered:
        return values
    if pa.types.is_null(kind):
        return values.cast(pa.float64())
    if pa.types.is_decimal(kind):
        return _from_decimals(values)
    if _pandas_type(values) == "pandas.period":
        return pa.chunked_array([pa.array(values.to_pandas().dt.to_timestamp())])
    return values if pa.types.is_primitive(kind) or pa.types.is_string(kind) else as_text(values)


def periods_as_counts(values: Array) -> Array:
    """For a model that was fitted on their bare numbers, as earlier versions read them."""
    return values.cast(pa.int64()) if _pandas_type(values) == "pandas.period" else values


def _pandas_type(values: Array) -> str | None:
    name = getattr(values.type, "extension_name", "")
    return name if name.startswith("pandas.") else None


def _from_decimals(values: Array) -> Array:
    """Whole ones are often ids, which floats would merge. Beyond 64 bits they are text, as in a CSV file."""
    if values.type.scale:
        return as_text(values).cast(pa.float64())  # the direct cast does not give the nearest float
    try:
        return values.cast(pa.int64())
    except pa.ArrowInvalid:
        return as_text(values)
