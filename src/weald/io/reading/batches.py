"""Reading a table of any length in bounded memory, with each column typed as a model expects it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from weald.io.reading.cells import Array, Grid, TextColumn, column_names, tidy, tidy_cells
from weald.io.reading.columns import Typist
from weald.io.reading.frames import to_frame
from weald.io.reading.names import find_columns, positions_by_name, positions_in_order
from weald.io.reading.notation import Habits, Notation
from weald.io.reading.options import Kind, ReadOptions
from weald.io.reading.source import Source, open_grid
from weald.io.reading.totals import find_labelled_total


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
) -> Iterator[Batch]:
    """Yield the file's rows in order. Only the columns in `kinds` are typed; unless `named`, they go by position."""
    with open_grid(source, options, [tidy(name) for name in kinds], whole=False) as grid:
        names = column_names(grid.header)
        keep = find_columns(names, keep)
        typist = Typist(options, Notation(options, grid.separator, in_training or Habits()))
        if named or set(kinds) <= set(names):
            positions = positions_by_name(names, list(kinds))
        else:
            positions = positions_in_order(names, list(kinds), keep)
            typist.notes.append("The model knows no column names, so the columns are taken in their order.")
        _survey(grid, {positions[name]: kind for name, kind in kinds.items()}, typist)
        said: set[str] = set()
        for columns in _nonempty_batches(grid, [*positions.values(), *map(names.index, keep)]):
            rows = len(columns[0].cells)
            values = {name: _convert(c, kinds[name], grid, typist) for name, c in zip(kinds, columns, strict=False)}
            kept = pa.table({c.name: c.cells for c in columns[len(kinds) :]}).to_pandas(types_mapper=pd.ArrowDtype)
            remarks = [*(f"Skipped {what}." for what in grid.skipped), *typist.notes]
            remarks = [remark for remark in remarks if remark not in said]
            said.update(remarks)
            typist.notes.clear()
            yield Batch(to_frame(values, rows), kept.reindex(pd.RangeIndex(rows)), remarks)


def _survey(grid: Grid, kinds: Mapping[int, Kind], typist: Typist) -> None:
    """A first pass, so that a late 31/01/2024 decides how an early 01/02/2024 is read."""
    positions = list(kinds) if grid.is_typed else range(len(grid.header))
    for columns in _nonempty_batches(grid, positions):
        for position, column in zip(positions, columns, strict=True):
            typist.notation.observe(column, kinds.get(position, "category"))
    if not grid.is_typed and (total := find_labelled_total(columns, typist.options)):
        typist.notes.append(str(total))  # and no refusal: one prediction too many harms no other


def _nonempty_batches(grid: Grid, positions: Sequence[int]) -> Iterator[list[TextColumn]]:
    rows = 0
    for columns in grid.batches(positions):
        if len(columns[0].cells):
            rows += len(columns[0].cells)
            yield columns
    if not rows:
        raise ValueError("The file has column names but no rows of data.")


def _convert(column: TextColumn, kind: Kind, grid: Grid, typist: Typist) -> Array:
    if not grid.is_typed:
        return typist.convert(column, kind)
    if kind == "category" or not column.is_text:
        return typist.as_stored(column)
    return typist.convert(replace(column, cells=tidy_cells(column.cells)), kind)
