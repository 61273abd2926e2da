"""Splitting text into cells. pyarrow is the only parser; this adds the line on which each row starts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from weald.io.reading.cells import Array, holds
from weald.io.reading.header import Row

_MAX_ROW_CHARACTERS = 2**24
_MANY_LINES = 20  # fewer that look like rows may be an address or a verse
_LINE_END = r"\r\n|\r|\n"


@dataclass(frozen=True)
class StrayQuote:
    line: int
    cells: list[str]
    """Of its line. It opens the last one."""
    closed_on: int | None
    """The line of another stray quote, which would make one cell of all the rows between."""


@dataclass(frozen=True)
class Block:
    """Consecutive lines of a file."""

    columns: list[Array]
    """The rows that have the expected number of cells."""
    lines: NDArray[np.int64]
    last_lines: NDArray[np.int64]
    ragged: list[Row]
    empty_lines: list[int]
    doubtful: list[Row]
    """Rows whose few lines could each be a row."""
    stray_quote: StrayQuote | None
    """On the line after the block. The next block starts below it."""

    def rows(self) -> list[Row]:
        cells = _cells_by_row(self.columns)
        regular = map(Row, self.lines.tolist(), self.last_lines.tolist(), cells)
        return sorted([*regular, *self.ragged], key=lambda row: row.line)


def split(text: TextIO, separator: str, width: int, *, after: int, characters: int, lines: int) -> Iterator[Block]:
    """The text below line `after`, in blocks of at least so many characters and lines."""
    line, pending = after + 1, list[str]()
    for _ in islice(text, after):
        pass
    while True:
        fresh = text.readlines(max(characters, sum(map(len, pending))))
        fresh += islice(text, max(0, lines - len(fresh)))
        if line == 1 and fresh and not pending:
            fresh[0] = fresh[0].removeprefix("\ufeff")
        if not (pending := pending + fresh):
            return
        block, used = _Lines(pending, line, separator, width).block(is_last=not fresh)
        yield block
        line, pending = line + used, pending[used:]


class _Lines:
    """Rows are counted from 0, and so are their `starts` among the lines."""

    def __init__(self, lines: list[str], first_line: int, separator: str, width: int) -> None:
        self.lines, self.first_line, self.separator, self.width = lines, first_line, separator, width
        # The last row is then an empty line, or else the row in which a quote is still open.
        text = "".join([*lines, "\r\n" if lines[-1].endswith(("\r", "\n")) else "\r\n\r\n"])
        self.columns, ragged = _parse(text, separator, width)
        self.ragged = {row.number - 1: row for row in ragged}
        self.regular = np.delete(np.arange(len(self.columns[0]) + len(ragged)), list(self.ragged))
        heights = np.ones(len(self.regular) + len(ragged), np.int64)
        if len(heights) <= len(lines):
            for cells in self.columns:
                if holds(cells, b"\r\n"):
                    heights[self.regular] += np.asarray(pc.count_substring_regex(cells, _LINE_END).fill_null(0))
            for index, row in self.ragged.items():
                heights[index] += len(re.findall(_LINE_END, row.text))
        self.starts = np.cumsum(heights) - heights

    def block(self, *, is_last: bool) -> tuple[Block, int]:
        """The rows up to the first that is open or has a stray quote, and how many lines are done with."""
        end, stray, doubtful = self._check_quotes()
        rest = self.lines[self.starts[end] :]
        if stray is None and rest and (is_last or sum(map(len, rest)) > _MAX_ROW_CHARACTERS):
            stray = self._stray_quote(end, None)
        kept = self.regular[self.regular < end]
        maybe_empty = self.starts[kept[np.asarray(pc.is_null(self.columns[0]))[: len(kept)]]].tolist()
        empty = [start for start in maybe_empty if not self.lines[start].strip("\r\n")]
        columns = [cells[: len(kept)] for cells in self.columns]
        if empty:
            is_filled = ~np.isin(self.starts[kept], empty)
            columns, kept = pa.table(columns, _names(self.width)).filter(is_filled).columns, kept[is_filled]
        lines, last_lines = self.first_line + self.starts[kept], self.first_line + self.starts[kept + 1] - 1
        ragged = self._ragged_rows([index for index in self.ragged if index < end])
        empty = [self.first_line + start for start in empty]
        block = Block(columns, lines, last_lines, ragged, empty, doubtful, stray)
        return block, int(self.starts[end]) + (stray is not None)

    def _check_quotes(self) -> tuple[int, StrayQuote | None, list[Row]]:
        """Rows of several lines may be the work of a quote that was meant as a letter."""
        doubtful, breaks_are_meant = list[Row](), False
        for index in np.flatnonzero(np.diff(self.starts) > 1).tolist():
            lines = self.lines[self.starts[index] : self.starts[index + 1]]
            counts = [line.count(self.separator) for line in lines if line.strip()]
            if index not in self.ragged and sum(counts) < 2 * (self.width - 1):
                breaks_are_meant = True
                continue
            row = self._row(index)
            written = _spaces_inside_quotes("".join(lines), self.separator)
            broken = (cell.rstrip(" ").replace('"', '""') for cell in row.cells if "\n" in cell or "\r" in cell)
            if not all(f'"{cell}' in written for cell in broken):  # text follows the quote that closed it
                return index, self._stray_quote(index, None), doubtful
            if self.width == 1 or counts.count(self.width - 1) < 0.9 * len(counts):
                breaks_are_meant = True
            elif len(counts) >= _MANY_LINES or index in self.ragged:
                return index, self._stray_quote(index, row.last_line), doubtful
            else:
                doubtful.append(row)
        return len(self.starts) - 1, None, [] if breaks_are_meant else doubtful

    def _row(self, index: int) -> Row:
        if index in self.ragged:
            return self._ragged_rows([index])[0]
        position = int(self.regular.searchsorted(index))
        return self._placed(index, [column[position].as_py() or "" for column in self.columns])

    def _placed(self, index: int, cells: list[str]) -> Row:
        start, stop = self.starts[index : index + 2].tolist()
        return Row(self.first_line + start, self.first_line + stop - 1, cells)

    def _ragged_rows(self, indices: list[int]) -> list[Row]:
        by_width, rows = defaultdict(list), list[Row]()
        for index in indices:
            by_width[self.ragged[index].actual_columns].append(index)
        for width, alike in by_width.items():
            columns, _ = _parse("".join(f"{self.ragged[index].text}\r\n" for index in alike), self.separator, width)
            rows += map(self._placed, alike, _cells_by_row(columns))
        return sorted(rows, key=lambda row: row.line)

    def _stray_quote(self, index: int, closed_on: int | None) -> StrayQuote:
        start = int(self.starts[index])
        columns, ragged = _parse(self.lines[start], self.separator, 1)
        if ragged:
            columns, _ = _parse(self.lines[start], self.separator, ragged[0].actual_columns)
        return StrayQuote(self.first_line + start, _cells_by_row(columns)[0], closed_on)


def _parse(text: str, separator: str, width: int) -> tuple[list[Array], list[Any]]:
    """The columns of the rows that have `width` cells, and pyarrow's account of the others."""
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    # pyarrow drops a first byte order mark, and must split a row alike wherever it stands.
    data, names = ("\ufeff" + _spaces_inside_quotes(text, separator)).encode(errors="replace"), _names(width)
    table = pa.csv.read_csv(
        pa.py_buffer(data),
        # Only without threads does it number the rows.
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(data) + 1, 2**31 - 1)),
        pa.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pa.csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    return list(map(_without_late_quotes, table.columns)) if f'{separator} ""' in text else table.columns, ragged


def _spaces_inside_quotes(text: str, separator: str) -> str:
    """pyarrow sees an opening quote only at the very start of a cell. Moved past a closing one, spaces stay text."""
    if separator == " " or '"' not in text or ' "' not in text:
        return text
    return re.sub(rf'(?<![^\r\n{re.escape(separator)}])( +)"(?!")', r'"\1', text)


def _without_late_quotes(cells: Array) -> Array:
    """Spaces cannot be moved past two quotes, which may stand for one inside a cell."""
    inside = pc.struct_field(pc.extract_regex(cells, '^ +"(?P<inside>(?:"".*)?)"$'), "inside")
    cells = pc.coalesce(pc.replace_substring(inside, '""', '"'), cells)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _names(width: int) -> list[str]:
    return list(map(str, range(width)))


def _cells_by_row(columns: list[Array]) -> list[list[str]]:
    end_to_end = pa.concat_arrays([chunk for cells in columns for chunk in cells.chunks] or [pa.nulls(0, pa.string())])
    cells = end_to_end.fill_null("").to_numpy(zero_copy_only=False)
    return list(cells.reshape(len(columns), -1).T.tolist())
