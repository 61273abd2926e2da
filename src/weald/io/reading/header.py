"""Finding the row of names among titles, notes and data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile, zip_longest

from weald.io.reading.cells import tidy
from weald.io.reading.numbers import GAP_MARKERS
from weald.io.reading.options import option
from weald.runtime.words import counted, listed, quoted

MAX_COLUMNS = 100_000
HEAD_ROWS = 200
EMPTY_ROWS = "rows in which every cell is empty"

_DASHES = re.compile(r"[(\[]?[-\u2013\u2014]+[)\]]?")
_NUMBER_OR_DATE = re.compile(r"[-+−($€£ ]*[.,]?\d[-+\d.,:/ TZ]*(e[-+]?\d+)?[ %)€]*", re.IGNORECASE)  # noqa: RUF001


@dataclass(frozen=True)
class Row:
    line: int
    last_line: int
    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]


@dataclass(frozen=True)
class Header:
    names: list[str]
    last_line: int
    """The data starts after this line."""
    skipped: list[str]


def looks_like_value(cell: str) -> bool:
    return cell in GAP_MARKERS or _NUMBER_OR_DATE.fullmatch(cell) is not None


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"The table has {columns:,} columns and the limit is {MAX_COLUMNS:,}. Pass fewer.")


def find_header(head: Sequence[Row], header_line: int | None, expected: Sequence[str]) -> Header:
    """Find the header in a file's first rows. A row that holds one of the `expected` names is not data."""
    rows = [row for row in head if row.filled]
    if not rows:
        raise ValueError("The file is empty. It needs a row of column names, and rows of data below.")
    check_width(max(len(row.cells) for row in rows))
    if header_line == 0:
        return Header([""] * len(rows[0].cells), 0, [])
    if header_line is None:
        index = _likeliest(rows, expected)
        if set(expected).isdisjoint(map(tidy, rows[index].filled)):
            _refuse_data(rows[index])
            _refuse_single_column(rows, index)
        _refuse_units(rows[index], rows[index + 1 :])
    else:
        index = next((index for index, row in enumerate(rows) if row.line == header_line), -1)
        if index < 0:
            raise ValueError(f"Line {header_line} holds no column names. Correct {option('header_line')}.")
    skipped = [f"{counted(index, 'line')} above the header, from {quoted(' '.join(rows[0].filled))}"] if index else []
    return Header([tidy(cell) for cell in rows[index].cells], rows[index].last_line, skipped)


def _likeliest(rows: Sequence[Row], expected: Sequence[str]) -> int:
    """A note with commas in it has the shape of a header, so comment marks and the expected names count for more."""
    usual = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    comments = len(list(takewhile(lambda row: row.cells[0].startswith("#"), rows[:-1])))
    if any(len(row.cells) == usual for row in rows[:comments]):  # such as a header whose first name is "#"
        comments = 0
    index = comments + _by_shape(rows[comments:])
    wanted = set(expected)
    named = [at for at, row in enumerate(rows) if wanted and not wanted.isdisjoint(map(tidy, row.filled))]
    if len(named) == 1 and named[0] > index:
        row, above = rows[named[0]], rows[index + 1 : named[0]]
        if len(row.cells) == usual and not any(len(each.cells) == usual for each in above) and not _has_values(row):
            return named[0]
    return index


def _by_shape(rows: Sequence[Row]) -> int:
    """The first row that is about as wide as the table, unless a fuller row of words stands between it and the data."""
    # The cell above row labels is often left empty.
    widths = [len(row.filled) + (not row.cells[0].strip() and bool(row.cells[1].strip())) for row in rows]
    usual = sorted(len(row.filled) for row in rows)[len(rows) * 3 // 4]
    first = next(index for index, width in enumerate(widths) if 2 * width > usual)
    fullest = widths.index(max(widths))
    if _has_values(rows[fullest]) or fullest <= first:
        return first
    above, below = rows[first + 1 : fullest], rows[fullest + 1 :][:20]
    data_above = any(_has_values(row) and len(row.filled) >= usual for row in above)
    return fullest if not data_above and 2 * sum(map(_has_values, below)) > len(below) else first


def _has_values(row: Row) -> bool:
    return any(map(looks_like_value, row.filled))


def _refuse_single_column(rows: Sequence[Row], index: int) -> None:
    """A name above cells such as "Smith, J" looks just like a title above two columns of words."""
    top = rows[0]
    adjoins = index == 1 and rows[1].line == top.last_line + 1
    if adjoins and len(top.cells) == 1 and top.cells[0].isidentifier() and not any(map(_has_values, rows)):
        raise ValueError(
            f"Line {top.line}, {quoted(top.cells[0])}, may be a title or the name of a single column. For a title, set "
            f"{option('header_line')} to {rows[1].line}; otherwise set {option('separator')} to an unused character."
        )


def _refuse_units(header: Row, body: Sequence[Row]) -> None:
    """Most units stand out among numbers. A dash, for "no unit", would pass for a gap."""
    if len(body) > 1 and all(map(_DASHES.fullmatch, body[0].filled)):
        name, cell = next(pair for pair in zip_longest(header.cells, body[0].cells, fillvalue="") if pair[1].strip())
        raise ValueError(
            f"Line {body[0].line}, column {quoted(name)}: {quoted(cell)} begins a row of nothing but dashes, like a "
            f"row of units. Remove the row; if it is data, set {option('header_line')} to {header.line}."
        )


def _refuse_data(row: Row) -> None:
    """Taking a row of data for the header would lose it."""
    values = [cell for cell in row.filled if _NUMBER_OR_DATE.fullmatch(cell)]
    if 2 * len(values) < len(row.filled) or _is_scale(values):
        return
    raise ValueError(
        f"Line {row.line} looks like data, not column names: {listed(row.filled, 4)}. Set {option('header_line')} "
        f"to the line that holds the names, be it {row.line}, or to 0 if there are none. "
        f"If the line is split in the wrong places, set {option('separator')}."
    )


def _is_scale(cells: Sequence[str]) -> bool:
    """Whether these are names such as 0, 1, 2, or years, or a long rising run of wavelengths or dates."""
    try:
        numbers = [float(cell) for cell in cells]
    except ValueError:
        return len(cells) >= 8 and all(low < high for low, high in pairwise(cells))
    steps = {high - low for low, high in pairwise(numbers)}
    if all(map(str.isdecimal, cells)) and all(1900 <= number <= 2100 for number in numbers):
        return all(step > 0 for step in steps)
    return (steps == {1} and cells[0] == "0") or (len(numbers) >= 8 and min(steps) > 0)
