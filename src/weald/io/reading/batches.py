"""Reading a table of any length in bounded memory, with each column typed as a model expects it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from weald.io.arrow_text import as_text
from weald.io.reading.cells import Array, Grid, TextColumn, column_names, tidy, tidy_cells
from weald.io.reading.columns import Typist
from weald.io.reading.frames import to_frame
from weald.io.reading.names import find_columns, positions_by_name, positions_in_order
from weald.io.reading.notation import Habits, Notation
from weald.io.reading.notes import sentences
from weald.io.reading.options import Kind, ReadOptions
from weald.io.reading.parquet import as_feature, is_nested, periods_as_counts
from weald.io.reading.plain_columns import PlainColumns, find_plain_columns
from weald.io.reading.source import Source, open_grid
from weald.io.reading.totals import find_labelled_total
from weald.runtime.words import quoted


@dataclass(frozen=True)
class Batch:
    frame: pd.DataFrame
    kept: pd.DataFrame
    """The columns to pass through: text from a text file or a workbook, and Parquet's own types."""
    remarks: list[str]
    """What was skipped or interpreted, unless an earlier batch has said so."""


def read_batches(
    source: Source,
    kinds: Mapping[str, Kind],
    options: ReadOptions,
    keep: Sequence[str] = (),
    *,
    named: bool = True,
    in_training: Habits | None = None,
    zones: Mapping[str, str] | None = None,
    ignored: Collection[str] = (),
) -> Iterator[Batch]:
    """Yield the file's rows in order. Only the columns in `kinds` are typed; unless `named`, they go by position.

    Times are given in the `zones` of their columns. The `ignored` columns come back empty, whatever they hold.
    """
    with open_grid(source, options, [tidy(name) for name in kinds], whole=False) as grid:
        names = column_names(grid.header)
        keep, used = find_columns(names, keep), [name for name in kinds if name not in ignored]
        notation = Notation(options, grid.separator, in_training or Habits())
        if named or set(kinds) <= set(names):
            positions = positions_by_name(names, used)
        else:
            positions = positions_in_order(names, list(kinds), keep)
            grid.notes.append("The model knows no column names, so the columns are taken in their order.")
        _survey(grid, {positions[name]: kinds[name] for name in used}, notation)
        said_of_file, said_of_columns = set[str](), set[tuple[str, str]]()
        for columns in _nonempty_batches(grid, [*map(positions.__getitem__, used), *map(names.index, keep)]):
            rows = len(columns[0].cells)
            features = columns[: len(used)]
            own_zones = {names[positions[name]]: zone for name, zone in (zones or {}).items() if name in used}
            typist = Typist(options, notation, _plain_columns(features, grid, options), own_zones)
            values = dict.fromkeys(kinds, pa.chunked_array([pa.nulls(rows, pa.float64())]))
            values |= {name: _convert(c, kinds[name], grid, typist) for name, c in zip(used, features, strict=True)}
            kept = {c.name: pd.arrays.ArrowExtensionArray(c.cells) for c in columns[len(used) :][: len(keep)]}
            remarks = [f"Skipped {what}." for what in grid.skipped] + grid.notes
            remarks = [remark for remark in remarks if remark not in said_of_file]
            notes = [note for note in typist.notes if (note.column, note.template) not in said_of_columns]
            said_of_file.update(remarks)
            said_of_columns.update((note.column, note.template) for note in notes)
            yield Batch(to_frame(values), pd.DataFrame(kept, pd.RangeIndex(rows)), remarks + sentences(notes))


def _survey(grid: Grid, kinds: Mapping[int, Kind], notation: Notation) -> None:
    """A first pass, so that a late 31/01/2024 decides how an early 01/02/2024 is read."""
    written = [at for at, kind in kinds.items() if kind in ("number", "date")]
    for columns in _nonempty_batches(grid, written if grid.is_typed else range(len(grid.header))):
        features = [_as_text_or_value(c) for c in columns] if grid.is_typed else [columns[at] for at in written]
        plain = _plain_columns(features, grid, notation.options)
        for position, column in zip(written, features, strict=False):
            notation.observe(column, kinds[position], plain)
    if not grid.is_typed and (total := find_labelled_total(columns, notation.options)):
        grid.notes.append(str(total))  # and no refusal: one prediction too many harms no other


def _plain_columns(columns: Sequence[TextColumn], grid: Grid, options: ReadOptions) -> PlainColumns:
    return find_plain_columns([] if grid.is_typed else columns, options)


def _nonempty_batches(grid: Grid, positions: Sequence[int]) -> Iterator[list[TextColumn]]:
    rows = 0
    for columns in grid.batches(positions or [0]):  # any column counts the rows
        if len(columns[0].cells):
            rows += len(columns[0].cells)
            yield columns
    if not rows:
        raise ValueError("The file has column names but no rows of data.")


def _convert(column: TextColumn, kind: Kind, grid: Grid, typist: Typist) -> Array:
    if not grid.is_typed:
        return typist.convert(column, kind)
    if is_nested(column.cells):
        raise ValueError(f"Column {quoted(column.name)} holds lists or records, but the model needs a {kind}.")
    column = _as_text_or_value(replace(column, cells=periods_as_counts(column.cells)) if kind == "number" else column)
    if kind == "category" or not column.is_text:
        return typist.as_stored(column)
    return typist.convert(replace(column, cells=tidy_cells(column.cells.cast(pa.string()))), kind)


def _as_text_or_value(column: TextColumn) -> TextColumn:
    """The order of a file's categories plays no part: the model has its own."""
    is_coded = pa.types.is_dictionary(column.cells.type)
    return replace(column, cells=as_text(column.cells) if is_coded else as_feature(column.cells))
