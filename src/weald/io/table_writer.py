"""Writing a table as CSV, TSV, Excel or Parquet, a batch of rows at a time."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from weald.io.arrow_text import as_text
from weald.io.formula_guard import guard, needs_guard
from weald.io.workbook_writer import write_workbook
from weald.io.writing import atomic_write, naming_failures
from weald.runtime.words import counted, quoted

_OTHER_FORMATS = (".xlsx.gz", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".zip", ".bz2", ".xz", ".zst")


def write_table(
    frames: Iterable[pd.DataFrame], destination: str | os.PathLike[str], *, exact_text: bool = False
) -> list[str]:
    """Write frames with the same columns one below the other, and return notes on what had to be changed.

    The name tells the format, and "-" is standard output. `exact_text` leaves out the guard for spreadsheets.
    """
    check_table_name(destination)
    name = Path(destination).name.lower()
    tables = (pa.Table.from_pandas(frame, preserve_index=False, nthreads=1) for frame in frames)
    text = _TextWriter("\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ",", exact_text)
    if os.fspath(destination) == "-":
        with naming_failures("to standard output"):
            sys.stdout.flush()
            text.write(tables, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        return text.notes()
    with atomic_write(destination) as file:
        if name.endswith((".parquet", ".pq")):
            _write_parquet(tables, file)
        elif name.endswith(".xlsx"):
            write_workbook(
                (pa.table(list(map(_meaningful_without_type, t.columns)), t.column_names) for t in tables), file
            )
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                text.write(tables, packed)
        else:
            text.write(tables, file)
    return text.notes()


def check_table_name(destination: str | os.PathLike[str]) -> None:
    name = Path(destination).name.lower()
    if name.endswith(_OTHER_FORMATS) or name.removesuffix(".gz").endswith(_OTHER_FORMATS):
        raise ValueError(f"Cannot write that format. End {os.fspath(destination)!r} in .csv, .tsv, .xlsx or .parquet.")


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    first = next(tables, pa.table({}))
    # A column of objects that starts with nothing but gaps has no type yet.
    schema = pa.schema(field.with_type(pa.string()) if field.type == pa.null() else field for field in first.schema)
    with pq.ParquetWriter(file, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


@dataclass
class _TextWriter:
    separator: str
    exact_text: bool
    n_guarded: int = 0
    first_guarded: str = ""

    def write(self, tables: Iterator[pa.Table], file: BinaryIO | BufferedIOBase) -> None:
        on_screen = not isinstance(file, gzip.GzipFile) and file.isatty()
        for number, table in enumerate(tables):
            if number == 0:
                file.write(self._lines([pa.chunked_array([[name]]) for name in table.column_names], on_screen))
            file.write(self._lines(table.columns, on_screen))

    def notes(self) -> list[str]:
        if not self.n_guarded:
            return []
        return [
            f"Put an apostrophe before {counted(self.n_guarded, 'cell')} that a spreadsheet would run as a formula, "
            f"such as {quoted(self.first_guarded)}. weald takes it off when it reads the file. For other programs, "
            "pass --exact-text or write Parquet."
        ]

    def _lines(self, columns: list[pa.ChunkedArray], on_screen: bool) -> bytes:
        gap = '""' if len(columns) == 1 else ""  # an empty line would not count as a row
        lines = _joined(*(self._cells(column).fill_null(gap) for column in columns), separator=self.separator)
        if on_screen:  # where a control character is a command
            lines = pc.replace_substring_regex(lines, r"[^\PC\t]", "\N{REPLACEMENT CHARACTER}")
        return "\n".join([*lines.to_pylist(), ""]).encode()

    def _cells(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        values = _meaningful_without_type(values)
        text = as_text(values)
        if pa.types.is_boolean(values.type):
            return pc.ascii_capitalize(text)
        if pa.types.is_floating(values.type):  # a label 1.0 is not to come back as 1
            return pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")), _joined(text, ".0"), text)
        if pa.types.is_primitive(values.type):
            return text
        if not self.exact_text and len(formulas := text.filter(needs_guard(text))):
            self.n_guarded += len(formulas)
            self.first_guarded = self.first_guarded or formulas[0].as_py()
            text = guard(text)
        # Any separator is quoted: a spreadsheet that splits at another one must not find a formula behind it.
        in_quotes = _joined('"', pc.replace_substring(text, '"', '""'), '"')
        return pc.if_else(pc.match_substring_regex(text, '[",;\t\r\n]'), in_quotes, text)


def _meaningful_without_type(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow stores a duration as a count of any unit, and a period as a count from 1970."""
    if pa.types.is_duration(values.type):
        in_a_second = pd.Timedelta(seconds=1) / pd.Timedelta(1, values.type.unit)
        return pc.divide(values.cast(pa.int64()).cast(pa.float64(), safe=False), in_a_second)
    if getattr(values.type, "extension_name", "").startswith("pandas."):
        return pa.chunked_array([pa.array(values.to_pandas().astype("string"))])
    return values


def _joined(*parts: pa.ChunkedArray | str, separator: str = "") -> pa.ChunkedArray:
    large = (pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*large)
