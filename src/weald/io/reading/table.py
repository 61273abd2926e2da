"""Reading a whole table, with the kind of each column found from its cells."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.data.columns import from_pandas
from weald.data.factors import Factor
from weald.data.free_text import is_free_text
from weald.io.arrow_text import as_text
from weald.io.reading.cells import Array, Grid, TextColumn, column_names, count_true
from weald.io.reading.columns import Typist
from weald.io.reading.frames import kind_of, to_frame
from weald.io.reading.names import find_columns, positions_by_name
from weald.io.reading.notation import Habits, Notation
from weald.io.reading.notes import Note, sentences
from weald.io.reading.options import Kind, ReadOptions
from weald.io.reading.parquet import as_feature, is_nested
from weald.io.reading.plain_columns import find_plain_columns
from weald.io.reading.source import Source, open_grid
from weald.io.reading.totals import find_labelled_total, refuse_repeated_header, refuse_summed_row
from weald.runtime.threads import count_threads, map_in_threads
from weald.runtime.words import counted, listed, quoted

_ROWS_FOR_THREADS = 10_000


@dataclass(frozen=True)
class Reading:
    """A table, and an account of how it was read."""

    frame: pd.DataFrame
    format: str
    kinds: dict[str, Kind]
    skipped: list[str]
    notes: list[str]
    rows_without_target: int
    habits: Habits
    places: pd.Index
    """Where each row stands in the file, under the name "line" or "row"."""

    @cached_property
    def texts(self) -> list[str]:
        """The columns that a model takes as free text."""
        strings = {name: from_pandas(self.frame[name]) for name, kind in self.kinds.items() if kind == "category"}
        return [name for name, x in strings.items() if isinstance(x, Factor) and not x.categorical and is_free_text(x)]

    def summary(self) -> str:
        named = ("text" if name in self.texts else kind for name, kind in self.kinds.items())
        kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(named).most_common())
        size = f"{counted(len(self.frame), 'row')} and {counted(len(self.kinds), 'column')}"
        return f"Read {size} ({kinds}) from {self.format}."

    def remarks(self) -> list[str]:
        """Whatever makes the frame differ from what the user may see in the file, a sentence or two each."""
        remarks = [f"Skipped {what}." for what in self.skipped] + self.notes
        if self.rows_without_target:
            remarks.append(f"Left out {counted(self.rows_without_target, 'row')} with no target.")
        return remarks


def read_table(
    source: Source,
    *,
    target: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    header_line: int | None = None,
    missing: str | Sequence[str] | None = None,
    categories: str | Sequence[str] = (),
    time_zone: str | None = None,
    skip_bad_lines: bool = False,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file as people save it.

    What is skipped or interpreted is told in one warning. What is ambiguous is a ValueError that names the cell and
    the option that settles it.

    Parameters
    ----------
    source : A path, or "-" for standard input. Text may be gzipped, and Parquet may be a folder of parts.
    target : The column to be predicted. Its labels are kept as typed, and rows without one are left out.
    separator : The character between cells. Commas, semicolons, tabs and bars are found unaided.
    encoding : The text's encoding. UTF-8, UTF-16 and Windows-1252 are found unaided.
    decimal : The decimal mark, "." or ",".
    date_order : "dmy", "mdy" or "ymd", for dates like 01/02/24.
    sheet : The name of the workbook's sheet to read.
    header_line : The line that holds the column names, counted from 1, or 0 if there is none.
    missing : Cells that are missing in every column, the target too. If given, NA in text is missing only if listed.
    categories : Columns to keep as categories of text, whatever they look like.
    time_zone : A zone such as "Europe/Paris", to which times that name a zone or an offset are converted.
    skip_bad_lines : Leave out the lines of a text file that have too many or too few cells, or an unclosed quote.
    n_jobs : The number of threads. None is every core.
    """
    markers = None if missing is None else _as_list(missing)
    options = ReadOptions(separator, encoding, decimal, date_order, sheet, header_line, markers, _as_list(categories))
    options = replace(options, time_zone=time_zone, skip_bad_lines=skip_bad_lines, n_jobs=n_jobs)
    reading = read(source, options, target)
    if remarks := reading.remarks():
        warnings.warn("\n".join(remarks), stacklevel=2)
    return reading.frame


def _as_list(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else [str(text) for text in texts]


def read(source: Source, options: ReadOptions, target: str | None = None, drop: Sequence[str] = ()) -> Reading:
    """The columns in `drop` are not typed, so nothing in them can be refused."""
    targets = [] if target is None else [target]
    with open_grid(source, options, [*targets, *options.categories], whole=True) as grid:
        names = column_names(grid.header)
        respelt = {names[at]: name for name, at in positions_by_name(names, targets).items() if names[at] != name}
        names = [respelt.get(name, name) for name in names]
        options, drop = replace(options, categories=find_columns(names, options.categories)), find_columns(names, drop)
        if target in drop:
            raise ValueError(f"The target {target!r} cannot be dropped.")
        header = [respelt.get(cell, cell) for cell in grid.header]
        if target and header.count(target) > 1:
            raise ValueError(f"Several columns are named {quoted(target)}. Give the target a name of its own.")
        (columns,) = grid.batches(range(len(grid.header)))
        if not columns or not len(columns[0].cells):
            raise ValueError("The file has column names but no rows of data.")
        columns = [replace(column, name=name) for column, name in zip(columns, names, strict=True)]
        columns, skipped, notes = _drop_unnamed(columns, header, [*targets, *options.categories, *drop])
        notes += [f"Column {quoted(cell)} is taken as the target {quoted(name)}." for cell, name in respelt.items()]
        if grid.is_typed:
            columns = _as_features([column for column in columns if column.name not in drop], target, skipped)
        else:
            refuse_repeated_header(columns)
            if total := find_labelled_total(columns, options):
                raise total
        skipped += [f"{counted(len(drop), 'column')}, as asked: {listed(drop)}"] if drop else []
        notation = Notation(options, grid.separator)
        if not (columns := [column for column in columns if column.name not in drop]):
            raise ValueError("The file has no columns of data.")
        values, numbers = _typed(columns, grid, notation, target, notes)
    rows = len(next(iter(values.values())))
    kinds = {name: kind_of(column) for name, column in values.items()}
    left_out = len(columns[0].cells) - rows
    frame = to_frame(values)
    for name in set(options.categories) & values.keys() - {target}:
        frame[name] = frame[name].astype("category")  # so that a model does not doubt them again
    places = pd.Index(numbers + columns[0].place.first, name=columns[0].place.noun)
    skipped, notes = grid.skipped + skipped, grid.notes + notes
    return Reading(frame, grid.format, kinds, skipped, notes, left_out, notation.habits(), places)


def _drop_unnamed(
    columns: list[TextColumn], header: Sequence[str], named: Sequence[str]
) -> tuple[list[TextColumn], list[str], list[str]]:
    """The columns that hold data, what was skipped, and notes on the names that had to be made up."""
    kept, skipped, renamed = [], [], []
    for column, cell in zip(columns, header, strict=True):
        if not cell and column.name not in named:
            if column.is_empty:
                continue
            if column is columns[0] and any(header) and _holds_row_numbers(column):
                skipped.append("the first column, which has no name and numbers the rows")
                continue
        kept.append(column)
        if cell != column.name and any(header):
            renamed.append(column.name)
    if not kept:
        raise ValueError("The file has no columns of data.")
    return kept, skipped, [f"Columns without a name of their own are called {listed(renamed)}."] if renamed else []


def _as_features(columns: list[TextColumn], target: str | None, skipped: list[str]) -> list[TextColumn]:
    nested = [column.name for column in columns if is_nested(column.cells)]
    if target in nested:
        raise ValueError(f"The target {target!r} holds lists or records. Choose another column.")
    if nested:
        skipped.append(f"what holds lists or records: {'column' if len(nested) == 1 else 'columns'} {listed(nested)}")
    features = []
    for column in columns:
        if column.name == target and pa.types.is_dictionary(column.cells.type):  # classes have no order
            features.append(replace(column, cells=as_text(column.cells)))
        elif column.name not in nested:
            features.append(replace(column, cells=as_feature(column.cells)))
    return features


def _holds_row_numbers(column: TextColumn) -> bool:
    rows = len(column.cells)
    return column.is_text and count_true(pc.ascii_is_decimal(column.cells)) == rows == len(pc.unique(column.cells))


def _typed(
    columns: list[TextColumn], grid: Grid, notation: Notation, target: str | None, notes: list[str]
) -> tuple[dict[str, Array], NDArray[np.int64]]:
    """Each column's values in the rows that have a target, and the numbers of those rows."""
    options = notation.options
    plain = find_plain_columns([] if grid.is_typed else columns, options)

    def observe(column: TextColumn) -> None:
        notation.observe(column, "category" if grid.is_typed or column.name in options.categories else None, plain)

    def typed(column: TextColumn) -> tuple[Array, list[Note]]:
        typist = Typist(options, notation, plain)
        method = typist.as_stored if grid.is_typed else typist.target if column.name == target else typist.guess
        return method(column), typist.notes

    # Short columns are Python's work more than Arrow's, which threads cannot share.
    n_threads = count_threads(options.n_jobs) if len(columns[0].cells) >= _ROWS_FOR_THREADS else 1
    map_in_threads(observe, columns, n_threads)
    results = {column.name: typed(column) for column in columns if column.name == target}
    if target is not None:
        labels, said = results[target]
        known = ~np.asarray(pc.is_null(labels, nan_is_null=True))
        if not known.any():
            raise ValueError(f"The target {quoted(target)} is missing in every row. Choose another column.")
        if not known.all():
            results[target] = labels.filter(known), said
            columns = [column.filter(known) for column in columns]
            plain = find_plain_columns([] if grid.is_typed else columns, options)
    features = [column for column in columns if column.name != target]
    results.update(zip((column.name for column in features), map_in_threads(typed, features, n_threads), strict=True))
    notes += sentences(note for column in columns for note in results[column.name][1])
    values = {column.name: results[column.name][0] for column in columns}
    if not grid.is_typed:
        refuse_summed_row(columns, values)
    return values, columns[0].rows
