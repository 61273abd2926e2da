"""Reading a table of any length in bounded memory, with each column typed as a model expects it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from weald.data.reading.cells import Array, Column, Grid, column_names, plain_spelling, tidy, tidy_cells
from weald.data.reading.columns import Typist
from weald.data.reading.frames import to_frame
from weald.data.reading.notation import Notation
from weald.data.reading.options import Kind, ReadOptions
from weald.data.reading.source import Source, open_grid
from weald.data.reading.table import require_columns


@dataclass(frozen=True)
class Batch:
    frame: pd.DataFrame
    kept: pd.DataFrame
    """The columns to pass through: text from a text file or a workbook, and Parquet's own types."""
    remarks: list[str]
    """What was skipped or interpreted, unless an earlier batch has said so."""


def read_batches(
    source: Source, kinds: Mapping[str, Kind], options: ReadOptions, keep: Sequence[str] = ()
) -> Iterator[Batch]:
    """Yield the file's rows in order. Only the columns in `kinds` are typed."""
    with open_grid(source, options, [tidy(name) for name in kinds], whole=False) as grid:
        positions = _positions(column_names(grid.header), [*kinds, *keep])
        typist = Typist(options, _survey(grid, kinds, positions, options))
        typist.notes.extend(f"Skipped {what}." for what in grid.skipped)
        said: set[str] = set()
        for columns in _nonempty_batches(grid, positions):
            rows = len(next(iter(columns.values())).cells)
            values = {name: _convert(columns[name], kind, grid, typist) for name, kind in kinds.items()}
            kept = pa.table({name: columns[name].cells for name in keep}).to_pandas(types_mapper=pd.ArrowDtype)
            remarks = [note for note in typist.notes if note not in said]
            said.update(remarks)
            typist.notes.clear()
            yield Batch(to_frame(values, rows), kept.reindex(pd.RangeIndex(rows)), remarks)


def _positions(names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """Where each column is. One that is absent may stand under the same name with other spaces or letter case."""
    places = {name: position for position, name in enumerate(names)}
    spare = [(plain_spelling(name), places[name]) for name in places.keys() - set(wanted)]
    for name in set(wanted) - places.keys():
        twins = [position for spelling, position in spare if spelling == plain_spelling(name)]
        if len(twins) == 1:
            places[name] = twins[0]
            spare.remove((plain_spelling(name), twins[0]))
    require_columns(list(places), wanted)
    return {name: places[name] for name in wanted}


def _survey(grid: Grid, kinds: Mapping[str, Kind], positions: Mapping[str, int], options: ReadOptions) -> Notation:
    """A first pass, so that a late 31/01/2024 decides how an early 01/02/2024 is read."""
    notation = Notation(options, grid.separator)
    names = [name for name, kind in kinds.items() if kind in ("number", "date")]
    for columns in grid.batches([positions[name] for name in names]) if names else ():
        for name, column in zip(names, columns, strict=True):
            notation.observe(column, kinds[name])
    return notation


def _nonempty_batches(grid: Grid, positions: Mapping[str, int]) -> Iterator[dict[str, Column]]:
    rows = 0
    for columns in grid.batches(list(positions.values())):
        if len(columns[0].cells):
            rows += len(columns[0].cells)
            yield dict(zip(positions, columns, strict=True))
    if not rows:
        raise ValueError("The file has column names but no rows of data.")


def _convert(column: Column, kind: Kind, grid: Grid, typist: Typist) -> Array:
    if not grid.is_typed:
        return typist.convert(column, kind)
    if kind == "category" or not column.is_text:
        return typist.as_stored(column)
    return typist.convert(replace(column, cells=tidy_cells(column.cells)), kind)
