"""CSV and its kin: the names, and the rows below them as columns of text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.io.formula_guard import is_guarded, unguard
from weald.io.reading.cells import LINES, Array, Grid, TextColumn, column_names, holds, tidy_cells
from weald.io.reading.header import EMPTY_ROWS, HEAD_ROWS, Row, find_header
from weald.io.reading.options import ReadOptions, option
from weald.io.reading.splitting import StrayQuote, split
from weald.io.reading.text_file import SEPARATORS, TextFile
from weald.runtime.words import counted, quoted

MAX_UNPACKED_GZIP_BYTES = 4 * 2**30

_BLOCK_BYTES = 2**21
_BLOCK_LINES = 256  # so that in a wide table a column's cells outweigh the cost of handling a column
_HEAD_BYTES, _HEAD_LINES, _HEAD_CELLS = 2**15, 25, 50_000
_LINES_SHOWN = 500

Rows = tuple[list[Array], NDArray[np.int64]]  # the columns, and the line on which each row starts


def open_delimited(path: Path, options: ReadOptions, expected: Sequence[str], *, gzipped: bool, whole: bool) -> Grid:
    text = TextFile(path, options.encoding, gzipped=gzipped)
    if whole:
        text.check_unpacked_size(MAX_UNPACKED_GZIP_BYTES)
    file = _Delimited(text, options, expected, whole)
    description = f"{text.encoding} text separated by {SEPARATORS.get(file.separator, repr(file.separator))}"
    return Grid(description, file.names, file.batches, file.skipped, file.notes, file.separator)


class _Delimited:
    def __init__(self, text: TextFile, options: ReadOptions, expected: Sequence[str], whole: bool) -> None:
        self.text, self.whole, self.skips_bad_lines = text, whole, options.skip_bad_lines
        self.names: list[str] = []
        self.notes = list(text.notes)
        self.has_told_of_guards = False
        self.separator = options.separator or text.find_separator()
        head = self._head(options.header_line or 0)
        header = find_header(head, options.header_line, expected)
        self.header_line, self.skipped = header.last_line, header.skipped
        body = [row.cells for row in head if row.line > self.header_line and row.filled]
        self.names = _align(self._unguarded(pa.chunked_array([header.names], pa.string())).to_pylist(), body)
        if options.separator is None:
            _refuse_unsplit(self.names)
        # A prediction is owed for every row, and in a single column a gap looks like an empty line.
        self.keeps_gaps = len(self.names) == 1 and not whole
        # Where the last cell may be empty, one more empty cell may as well be the trace of a stray separator.
        self.ends_filled = all(cells[-1].strip() for cells in body if len(cells) == len(self.names))

    def _head(self, above: int) -> list[Row]:
        """The first rows, up to any fault. That is met again later, when its column has a name."""
        head: list[Row] = []
        with self.text.open() as text:
            for block in split(text, self.separator, 1, after=0, characters=_HEAD_BYTES, lines=_HEAD_LINES):
                head += map(self._without_padding, block.rows())
                if block.stray_quote and not self.skips_bad_lines:
                    if not any(len(row.filled) > 1 for row in head):
                        raise ValueError(self._describe_quote(block.stray_quote))
                    break
                if len(head) >= above + HEAD_ROWS or sum(len(row.cells) for row in head[above:]) > _HEAD_CELLS:
                    break
        return head[: above + HEAD_ROWS]

    def _without_padding(self, row: Row) -> Row:
        """Where spaces separate, several in a row line up the columns."""
        return replace(row, cells=list(filter(None, row.cells)) or [""]) if self.separator == " " else row

    def batches(self, positions: Sequence[int]) -> Iterator[list[TextColumn]]:
        names = column_names(self.names)
        for block, lines in [self._joined()] if self.whole else self._blocks():
            columns = [TextColumn(names[at], tidy_cells(self._unguarded(block[at])), lines, LINES) for at in positions]
            if all(column.cells.null_count for column in columns) and not self.keeps_gaps:
                filled = np.zeros(len(lines), bool)
                for cells in block:
                    if (filled := filled | np.asarray(pc.is_valid(tidy_cells(cells)))).all():
                        break
                else:
                    columns = [column.filter(filled) for column in columns]
                    if not self.whole:
                        _add_once(self.skipped, EMPTY_ROWS)
            yield columns

    def _unguarded(self, cells: Array) -> Array:
        if not holds(cells, b"'") or not len(guarded := cells.filter(is_guarded(cells))):
            return cells
        if not self.has_told_of_guards:
            self.has_told_of_guards = True
            self.notes.append(
                f"Took off the apostrophe that keeps a spreadsheet from running cells such as "
                f"{quoted(guarded[0].as_py()[1:])}."
            )
        return unguard(cells)

    def _joined(self) -> Rows:
        blocks = list(self._blocks())
        chunks = ([chunk for block, _ in blocks for chunk in block[at].chunks] for at in range(len(self.names)))
        lines = np.concatenate([np.empty(0, np.int64), *(lines for _, lines in blocks)])
        return [pa.chunked_array(column, pa.string()) for column in chunks], lines

    def _blocks(self) -> Iterator[Rows]:
        bad_lines, doubtful, gaps = list[int](), list[Row](), list[int]()
        size = {"characters": _BLOCK_BYTES, "lines": _BLOCK_LINES}
        with self.text.open() as text:
            for block in split(text, self.separator, len(self.names), after=self.header_line, **size):
                mended = []
                for row in map(self._without_padding, block.ragged):
                    if fault := self._describe_misfit(row):
                        self._skip_or_refuse(row.line, fault, bad_lines)
                    else:
                        mended.append(row)
                if block.stray_quote:
                    self._skip_or_refuse(block.stray_quote.line, self._describe_quote(block.stray_quote), bad_lines)
                if self.keeps_gaps:  # but not the empty lines that end the file
                    last = max([0, *block.lines[-1:], *(row.line for row in mended)])
                    gaps += block.empty_lines
                    mended += [Row(line, line, [""]) for line in gaps if line < last]
                    gaps = [line for line in gaps if line > last]
                doubtful = doubtful or block.doubtful
                yield _with_rows(block.columns, block.lines, mended)
        if bad_lines:
            shown = ", ".join(map(str, bad_lines[:_LINES_SHOWN])) + (", ..." if len(bad_lines) > _LINES_SHOWN else "")
            _add_once(self.skipped, f"{counted(len(bad_lines), 'bad line')}, as asked: {shown}")
        if doubtful:
            _add_once(
                self.notes,
                f"Lines {doubtful[0].line} to {doubtful[0].last_line} are read as one row, since a cell is in quotes "
                "across them. If they are rows of their own, remove those quotes.",
            )

    def _skip_or_refuse(self, line: int, fault: str, bad_lines: list[int]) -> None:
        if not self.skips_bad_lines:
            raise ValueError(f"{fault} To leave out such lines, set {option('skip_bad_lines')}.")
        bad_lines.append(line)

    def _label(self, position: int) -> str:
        names = self.names
        return quoted(names[position]) if position < len(names) and names[position] else str(position + 1)

    def _describe_quote(self, quote: StrayQuote) -> str:
        line, cells = quote.line, quote.cells
        cell = cells[-1].partition(self.separator)[0].strip()
        start = f"Line {line}, column {self._label(len(cells) - 1)}: the quote before {quoted(cell)}"
        if quote.closed_on is None:
            return f"{start} is never closed. Close it, or remove it."
        return (
            f"{start} is closed only on line {quote.closed_on}, which makes one row of lines {line} to "
            f"{quote.closed_on}. Close it, or remove it."
        )

    def _describe_misfit(self, row: Row) -> str | None:
        """A row has one cell for each column. Only a trailing separator may make the difference."""
        width, found = len(self.names), len(row.cells)
        surplus = "".join(row.cells[width:]).strip() or not self.ends_filled
        if found == width or not row.filled:
            return None
        if not (surplus if found > width else any(self.names[found:]) or not any(self.names)):
            return None
        if found > width:
            fault = f"{quoted(row.cells[width])} stands after the last column, {self._label(width - 1)}"
        else:
            fault = f"it ends at {quoted(row.cells[-1])}, with nothing for column {self._label(found)}"
        return (
            f"Line {row.line} has {counted(found, 'cell')} where the table has {width}: {fault}. Mend or remove the "
            f"line, and quote any cell that holds {self.separator!r}. If that is not the separator, set "
            f"{option('separator')}; if the column names are not on line {self.header_line}, "
            f"set {option('header_line')}."
        )


def _add_once(remarks: list[str], remark: str) -> None:
    if remark not in remarks:
        remarks.append(remark)


def _with_rows(columns: list[Array], lines: NDArray[np.int64], rows: Sequence[Row]) -> Rows:
    """The rows, cut or padded to the table's width, each in its place among the others."""
    if not rows:
        return columns, lines
    lines = np.append(lines, [row.line for row in rows])
    order, joined = lines.argsort(), []
    for at, cells in enumerate(columns):
        added = pa.array([(row.cells[at] or None) if at < len(row.cells) else None for row in rows], pa.string())
        joined.append(pa.chunked_array([*cells.chunks, added]).take(order))
    return joined, lines[order]


def _align(names: list[str], body: Sequence[list[str]]) -> list[str]:
    """The header, with as many cells as the rows below it have where that is harmless."""
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(names)
    if width <= len(names):
        return names if any(names[width:]) else names[:width]
    rows = [cells for cells in body if len(cells) == width]
    if not any(cell.strip() for cells in rows for cell in cells[len(names) :]):
        return names + [""] * (width - len(names))
    # R's write.table leaves out the cell above the row numbers.
    if width == len(names) + 1 > 2 and [cells[0] for cells in body] == [str(n + 1) for n in range(len(body))]:
        return ["", *names]
    return names


def _refuse_unsplit(names: Sequence[str]) -> None:
    if sum(map(bool, names)) == 1 and any(separator in "".join(names) for separator in ";\t|"):
        raise ValueError(
            f"The header {quoted(''.join(names))} seems to hold several names, but no separator splits all lines "
            f"alike. Set {option('separator')}."
        )
