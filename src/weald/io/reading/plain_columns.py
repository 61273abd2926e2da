"""One look at many short columns together, which finds those of nothing but plain numbers, booleans or words.

Arrow compiles a regular expression anew at each call. For a few hundred cells, that takes longer than to match them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.io.reading.cells import Array, TextColumn, any_true, blank, by_distinct, holds, matches
from weald.io.reading.dates import looks_like_date
from weald.io.reading.numbers import GAP_MARKERS, WITH_UNIT, looks_numeric
from weald.io.reading.options import ReadOptions

_MOST_ROWS = 4000  # longer columns are quicker one by one, where a sample rules out most work
_CELLS_AT_ONCE = 2**21
# Not a code with a leading zero, nor an integer that a float would round.
_PLAIN = r"-?(?:0|[1-9]\d{0,14})(?:[.,]\d+)?(?:e[-+]?\d{1,2})?"
_THOUSANDS_OR_FRACTION = r"-?[1-9]\d{0,2}[.,]\d{3}"

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class PlainNumbers:
    values: Array
    mark: str | None
    """The point or the comma that the cells hold, and which `values` take for the decimal mark."""
    shows_decimal: bool
    """Whether the mark can be nothing else, as in 1.25."""


@dataclass
class PlainColumns:
    numbers: dict[str, PlainNumbers] = field(default_factory=dict)
    booleans: dict[str, Array] = field(default_factory=dict)
    words: set[str] = field(default_factory=set)
    without_markers: set[str] = field(default_factory=set)
    """Columns in which no cell is a marker of a gap."""


def find_plain_columns(columns: Sequence[TextColumn], options: ReadOptions) -> PlainColumns:
    found = PlainColumns()
    columns = [column for column in columns if 0 < len(column.cells) <= _MOST_ROWS and column.is_text]
    step = _CELLS_AT_ONCE // len(columns[0].cells) if columns else 1
    for start in range(0, len(columns), step):
        stack = _Stack(columns[start : start + step], [*GAP_MARKERS, *(options.missing or ())])
        found.without_markers.update(stack.names(~stack.has_markers))
        _find_numbers(stack, found)
        _find_booleans_and_words(stack, found)
    return found


class _Stack:
    """The cells of columns of one length, end to end, with nulls for the gaps."""

    def __init__(self, columns: Sequence[TextColumn], markers: Sequence[str]) -> None:
        self.columns, self.n_rows = columns, len(columns[0].cells)
        cells = pa.chunked_array([chunk for column in columns for chunk in column.cells.chunks])
        cells = pa.chunked_array([cells.cast(pa.large_string()).combine_chunks()])
        is_marker = pc.is_in(cells, pa.array(markers, cells.type))
        self.cells = blank(cells, is_marker) if any_true(is_marker) else cells
        self.has_markers, self.has_values = self.any(is_marker), self.any(pc.is_valid(self.cells))
        self.is_plain = matches(self.cells, _PLAIN)

    def any(self, mask: Array) -> Flags:
        """For each column, whether any of its filled cells is so."""
        return np.asarray(np.asarray(mask.fill_null(False)).reshape(-1, self.n_rows).any(axis=1))

    def all(self, mask: Array) -> Flags:
        return self.has_values & ~self.any(pc.invert(mask))

    def only(self, chosen: Flags) -> Array:
        """The cells, with nulls for those of the other columns."""
        return self.cells if chosen.all() else blank(self.cells, pa.array(np.repeat(~chosen, self.n_rows)))

    def names(self, chosen: Flags) -> list[str]:
        return [self.columns[at].name for at in np.flatnonzero(chosen).tolist()]

    def part(self, values: Array, position: int) -> Array:
        return values.slice(position * self.n_rows, self.n_rows)


def _find_numbers(stack: _Stack, found: PlainColumns) -> None:
    if not (are_numbers := stack.all(stack.is_plain)).any():
        return
    cells = stack.only(are_numbers)

    def has(sign: str) -> Flags:
        return stack.any(pc.match_substring(cells, sign)) if holds(cells, sign.encode()) else np.zeros_like(are_numbers)

    has_point, has_comma = has("."), has(",")
    is_whole = ~(has_point | has_comma | has("e") | has("E"))
    text = pc.replace_substring(cells, ",", ".") if has_comma.any() else cells
    shows_decimal = ~is_whole
    if shows_decimal.any():
        shows_decimal = stack.any(pc.and_not(pc.match_substring(text, "."), matches(text, _THOUSANDS_OR_FRACTION)))
    floats = text.cast(pa.float64())
    integers = floats.cast(pa.int64(), safe=False)
    for at in np.flatnonzero(are_numbers & ~(has_point & has_comma)).tolist():
        column, values = stack.columns[at], stack.part(integers if is_whole[at] else floats, at)
        if column.stored is None:
            mark = "." if has_point[at] else "," if has_comma[at] else None
            found.numbers[column.name] = PlainNumbers(values, mark, bool(shows_decimal[at]))
        elif column.stored.null_count == values.null_count:  # a workbook's true numbers have no notation
            found.numbers[column.name] = PlainNumbers(values, None, False)


def _find_booleans_and_words(stack: _Stack, found: PlainColumns) -> None:
    if not (lack_numbers := stack.has_values & ~stack.any(stack.is_plain)).any():
        return
    cells = stack.only(lack_numbers)
    truths = by_distinct(cells, _truths)
    for at in np.flatnonzero(lack_numbers & ~stack.any(pc.and_(pc.is_valid(cells), pc.is_null(truths)))).tolist():
        found.booleans[stack.columns[at].name] = stack.part(truths, at)
    found.words.update(stack.names(lack_numbers & ~stack.any(by_distinct(cells, _is_no_word))))


def _truths(cells: Array) -> Array:
    lower = pc.ascii_lower(cells)
    return pc.if_else(pc.is_in(lower, pa.array(["true", "false"], cells.type)), pc.equal(lower, "true"), None)


def _is_no_word(cells: Array) -> Array:
    return pc.or_(pc.or_(looks_numeric(cells), looks_like_date(cells)), matches(cells, f"true|false|{WITH_UNIT}"))
