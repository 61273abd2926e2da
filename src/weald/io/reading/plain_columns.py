"""One look at many short columns together, which finds those that hold only plain numbers or only words.

Arrow compiles a regular expression anew at each call. For a few hundred cells, that takes longer than to match them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.io.reading.cells import Array, TextColumn, blank, by_distinct, holds, matches
from weald.io.reading.dates import looks_like_date
from weald.io.reading.numbers import GAP_MARKERS, WITH_UNIT, looks_numeric
from weald.io.reading.options import ReadOptions

_MOST_ROWS = 20_000
_CELLS_AT_ONCE = 2**21
# Not a code with a leading zero, nor an integer that a float would round.
_PLAIN = r"-?(?:0|[1-9]\d{0,14})(?:[.,]\d+)?(?:e[-+]?\d{1,2})?"
_THOUSANDS_OR_FRACTION = r"-?[1-9]\d{0,2}[.,]\d{3}"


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
    words: set[str] = field(default_factory=set)


def find_plain_columns(columns: Sequence[TextColumn], options: ReadOptions) -> PlainColumns:
    found = PlainColumns()
    columns = [column for column in columns if 0 < len(column.cells) <= _MOST_ROWS and column.is_text]
    step = _CELLS_AT_ONCE // len(columns[0].cells) if columns else 1
    for start in range(0, len(columns), step):
        _look_at(columns[start : start + step], [*GAP_MARKERS, *(options.missing or ())], found)
    return found


def _look_at(columns: Sequence[TextColumn], gap_markers: Sequence[str], found: PlainColumns) -> None:
    def by_column(mask: Array) -> NDArray[np.bool_]:
        return np.asarray(mask.fill_null(False)).reshape(len(columns), -1)

    def cells_with(signs: str) -> NDArray[np.bool_]:
        masks = [by_column(pc.match_substring(cells, sign)) for sign in signs if holds(cells, sign.encode())]
        return np.asarray(np.any([np.zeros_like(is_plain), *masks], axis=0))

    chunks = [chunk.cast(pa.large_string()) for column in columns for chunk in column.cells.chunks]
    cells = pa.chunked_array([pa.concat_arrays(chunks)])
    cells = blank(cells, pc.is_in(cells, pa.array(gap_markers, cells.type)))
    is_filled, is_plain = by_column(pc.is_valid(cells)), by_column(matches(cells, _PLAIN))
    has_plain = is_plain.any(axis=1)

    if not has_plain.all():
        others = blank(cells, pa.array(np.repeat(has_plain, is_plain.shape[1])))
        are_words = ~has_plain & is_filled.any(axis=1) & ~by_column(by_distinct(others, _is_no_word)).any(axis=1)
        found.words.update(columns[at].name for at in np.flatnonzero(are_words))

    cells = blank(cells, pa.array(~is_plain.ravel()))
    points, commas, exponents = (cells_with(signs) for signs in (".", ",", "eE"))
    has_point, has_comma = points.any(axis=1), commas.any(axis=1)
    is_whole = ~(has_point | has_comma | exponents.any(axis=1))
    shows_decimal = ((points | commas) & ~by_column(matches(cells, _THOUSANDS_OR_FRACTION))).any(axis=1)
    floats = (pc.replace_substring(cells, ",", ".") if has_comma.any() else cells).cast(pa.float64()).chunk(0)
    integers, rows = floats.cast(pa.int64(), safe=False), is_plain.shape[1]
    for at in np.flatnonzero(has_plain & (is_plain == is_filled).all(axis=1) & ~(has_point & has_comma)).tolist():
        values = pa.chunked_array([(integers if is_whole[at] else floats).slice(at * rows, rows)])
        mark = "." if has_point[at] else "," if has_comma[at] else None
        column = columns[at]
        if column.stored is None:
            found.numbers[column.name] = PlainNumbers(values, mark, bool(shows_decimal[at]))
        elif column.stored.null_count == values.null_count:  # a workbook's true numbers have no notation
            found.numbers[column.name] = PlainNumbers(values, None, False)


def _is_no_word(cells: Array) -> Array:
    return pc.or_(pc.or_(looks_numeric(cells), looks_like_date(cells)), matches(cells, f"true|false|{WITH_UNIT}"))
