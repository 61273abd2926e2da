"""CSV and its kin. pyarrow splits regular files; the csv module, which knows line numbers, splits the rest."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from weald.io.reading.cells import Array, Grid, TextColumn, any_true, column_names, holds, is_plain, tidy_cells
from weald.io.reading.header import EMPTY_ROWS, HEAD_ROWS, Row, find_header
from weald.io.reading.options import ReadOptions, counted, option, quoted

MAX_UNPACKED_GZIP_BYTES = 4 * 2**30

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_ENCODING_SAMPLE_BYTES = 2**23
_BLOCK_BYTES = 2**21
_BATCH_CELLS = 500_000
_MAX_CELL_CHARACTERS = 2**24


def open_delimited(path: Path, options: ReadOptions, expected: Sequence[str], *, gzipped: bool, whole: bool) -> Grid:
    if gzipped and whole:
        _check_unpacked_size(path)
    file = _Delimited(path, "gzip" if gzipped else None, options, expected, whole)
    separator = _SEPARATORS.get(file.separator, repr(file.separator))
    description = f"{file.encoding} text separated by {separator}"
    return Grid(description, file.names, file.batches, file.header.skipped, file.separator)


def _check_unpacked_size(path: Path) -> None:
    if path.stat().st_size * 1032 < MAX_UNPACKED_GZIP_BYTES:  # deflate's best ratio
        return
    with pa.input_stream(path, "gzip") as stream:
        size = 0
        while block := stream.read_buffer(_BLOCK_BYTES):
            size += len(block)
            if size > MAX_UNPACKED_GZIP_BYTES:
                limit = MAX_UNPACKED_GZIP_BYTES / 2**30
                raise ValueError(f"The file unpacks to more than the limit of {limit:g} GiB. Unpack it first.")


class _Delimited:
    def __init__(
        self, path: Path, compression: str | None, options: ReadOptions, expected: Sequence[str], whole: bool
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
        self.path, self.compression, self.whole = path, compression, whole
        self.names: list[str] = []
        self.encoding = options.encoding or self._find_encoding()
        self.separator = options.separator or self._find_separator()
        head = self._head(HEAD_ROWS + (options.header_line or 0))
        self.header = find_header(head, options.header_line, expected)
        body = [row.cells for row in head if row.line > self.header.last_line and row.filled]
        self.names = _align(self.header.names, body)
        if options.separator is None:
            _refuse_unsplit(self.names)
        # A prediction is owed for every row, and in a single column a gap looks like an empty line.
        self.keeps_gaps = len(self.names) == 1 and not whole
        # Where the last cell may be empty, one more empty cell may as well be the trace of a stray separator.
        self.ends_filled = all(cells[-1].strip() for cells in body if len(cells) == len(self.names))

    def _head(self, size: int) -> list[Row]:
        """The first rows, up to any fault. That is met again later, when its column has a name."""
        head: list[Row] = []
        try:
            for row in islice(self._rows(), size):
                head.append(row)
        except ValueError:
            if not any(len(row.filled) > 1 for row in head):
                raise
        return head

    def _bytes(self) -> pa.NativeFile:
        return pa.input_stream(self.path, self.compression)

    def _find_encoding(self) -> str:
        with self._bytes() as stream:
            start = stream.read(_ENCODING_SAMPLE_BYTES)
        found = chardet.detect(start, max_bytes=_ENCODING_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
        return "UTF-8" if found in (None, "ascii", "utf-8", "utf-8-sig") else found

    def _find_separator(self) -> str:
        start = "".join(islice(filter(str.strip, self._lines(newline=None)), 30))[: 2**14]
        dialect = clevercsv.Detector().detect(start.replace("\0", ""), delimiters=list(_SEPARATORS))
        return (dialect and dialect.delimiter) or ","  # a single column has none

    def _lines(self, newline: str | None = "") -> Iterator[str]:
        with io.TextIOWrapper(self._bytes(), self.encoding, newline=newline) as text:
            try:
                yield text.readline(_MAX_CELL_CHARACTERS).removeprefix("\ufeff")
                yield from text
            except UnicodeError:
                raise ValueError(
                    f"The file is not xlsx, Parquet or {self.encoding} text throughout. "
                    f"If it is text, set {option('encoding')}, say to 'cp1252'."
                ) from None

    def _rows(self) -> Iterator[Row]:
        """Every row but the empty lines, as pyarrow counts them."""
        lines: list[str] = []

        def remembered() -> Iterator[str]:
            for text in self._lines():
                lines.append(text)
                yield text
            lines.append("")  # only a row that is still open takes this in

        line = 1
        try:
            for cells in csv.reader(remembered(), delimiter=self.separator, skipinitialspace=True):
                if len(lines) > 1:
                    next(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))
                if cells:
                    yield Row(line, line + len(lines) - 1, cells)
                line += len(lines)
                lines.clear()
        except csv.Error:
            cells = next(csv.reader([lines[0][: 2**20]], delimiter=self.separator, skipinitialspace=True))
            raise ValueError(
                f"Line {line}, column {self._label(len(cells) - 1)}: the quote before {quoted(cells[-1].strip())} "
                "is never closed. Close it, or remove it."
            ) from None

    def _label(self, position: int) -> str:
        names = self.names
        return quoted(names[position]) if position < len(names) and names[position] else str(position + 1)

    def _data_rows(self, start: int) -> Iterator[Row]:
        rows = (row for row in self._rows() if row.line > self.header.last_line)
        return islice(_with_empty_lines(rows, self.header.last_line) if self.keeps_gaps else rows, start, None)

    def _place(self, row: int) -> str:
        return f"Line {next(self._data_rows(row)).line}"

    def batches(self, positions: Sequence[int]) -> Iterator[list[TextColumn]]:
        names, start = column_names(self.names), 0
        for block in [self._joined()] if self.whole else self._blocks():
            rows = np.arange(start, start + len(block[0]))
            start += len(rows)
            columns = [TextColumn(names[at], tidy_cells(block[at]), rows, self._place) for at in positions]
            if all(column.cells.null_count for column in columns) and not self.keeps_gaps:
                filled = np.logical_or.reduce([np.asarray(pc.is_valid(tidy_cells(cells))) for cells in block])
                columns = [column.filter(filled) for column in columns]
                if not (self.whole or filled.all() or EMPTY_ROWS in self.header.skipped):
                    self.header.skipped.append(EMPTY_ROWS)
            yield columns

    def _joined(self) -> list[Array]:
        blocks = list(self._blocks())
        chunks = ([chunk for block in blocks for chunk in block[at].chunks] for at in range(len(self.names)))
        return [pa.chunked_array(column, pa.string()) for column in chunks]

    def _blocks(self) -> Iterator[list[Array]]:
        done = 0
        try:
            for table in self._split_quickly():
                if self.keeps_gaps or any(map(self._has_doubtful_quotes, table.columns)):
                    break
                done += len(table)
                yield table.columns
            else:
                return
        except (pa.ArrowInvalid, UnicodeError):
            pass  # the careful way mends the fault or names its line
        rows = map(self._fitted, self._data_rows(done))
        while block := list(islice(rows, max(1, _BATCH_CELLS // len(self.names)))):
            columns = zip(*block, strict=True)
            yield [pa.chunked_array([[cell or None for cell in cells]], pa.string()) for cells in columns]

    def _split_quickly(self) -> Iterator[pa.Table]:
        names = [str(position) for position in range(len(self.names))]
        settings = (
            pa.csv.ReadOptions(
                column_names=names,
                skip_rows=self.header.last_line,
                encoding=self.encoding,
                block_size=max(_BLOCK_BYTES, 2**11 * len(names)),
            ),
            pa.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
        # pyarrow reads ahead in threads of its own, so it must be the one to let go of the stream.
        if self.whole:
            yield pa.csv.read_csv(self._bytes(), *settings)
        else:
            yield from (pa.table(batch) for batch in pa.csv.open_csv(self._bytes(), *settings))

    def _has_doubtful_quotes(self, cells: Array) -> bool:
        """Whether an open quote may have swallowed rows, or a space has hidden a quote from pyarrow."""
        if is_plain(cells):
            return False
        if holds(cells, b'"') and any_true(pc.match_substring_regex(cells, '^ +"')):
            return True
        if not holds(cells, b"\r\n"):
            return False
        broken = cells.filter(pc.match_substring_regex(cells, "[\r\n]"))
        row_wide = pc.greater_equal(pc.count_substring(broken, self.separator), len(self.names) - 1)
        return any_true(row_wide) or (cells[-1].as_py() or "").endswith(("\r", "\n"))

    def _fitted(self, row: Row) -> list[str]:
        """The row's cells, one a column. Only a trailing separator may make the difference."""
        width, found = len(self.names), len(row.cells)
        if found == width:
            return row.cells
        surplus = "".join(row.cells[width:]).strip() or not self.ends_filled
        if not row.filled or not (surplus if found > width else any(self.names[found:]) or not any(self.names)):
            return (row.cells + [""] * width)[:width]
        if found > width:
            fault = f"{quoted(row.cells[width])} stands after the last column, {self._label(width - 1)}"
        else:
            fault = f"it ends at {quoted(row.cells[-1])}, with nothing for column {self._label(found)}"
        raise ValueError(
            f"Line {row.line} has {counted(found, 'cell')} where the table has {width}: {fault}. Mend or remove the "
            f"line, and quote any cell that holds {self.separator!r}. If that is not the separator, set "
            f"{option('separator')}; if the column names are not on line {self.header.last_line}, "
            f"set {option('header_line')}."
        )


def _with_empty_lines(rows: Iterator[Row], last_line: int) -> Iterator[Row]:
    for row in rows:
        yield from (Row(line, line, [""]) for line in range(last_line + 1, row.line))
        yield row
        last_line = row.last_line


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
