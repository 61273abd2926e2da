"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from weald.io.reading.cells import Grid, TextColumn, column_names, tidy, tidy_cells
from weald.io.reading.header import EMPTY_ROWS, HEAD_ROWS, Row, find_header
from weald.io.reading.options import ReadOptions, listed, option, quoted

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 200_000_000

_SHEET_PART = re.compile(r"xl/worksheets/[^/]+")
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>/]*>\s*<[^/]')
# A formula whose result is empty text is marked t="str".
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')

Sheet = Sequence[Sequence[object]]


def open_workbook(path: Path, options: ReadOptions, expected: Sequence[str], *, whole: bool) -> Grid:
    try:
        _check_size(path)
        lacks_results = _has_uncalculated_formulas(path)
        with path.open("rb") as file:
            name, sheet, others = _choose_sheet(CalamineWorkbook.from_filelike(file), options.sheet, expected)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"The file is not a readable workbook ({error}). Save it again as xlsx or CSV.") from None
    header = find_header(_head(sheet, HEAD_ROWS + (options.header_line or 0)), options.header_line, expected)
    rows = np.array([at for at in range(header.last_line, len(sheet)) if any(map(_is_filled, sheet[at]))], np.int64)
    skipped = [f"sheet {quoted(other)}" for other in others] + header.skipped
    if lacks_results:
        skipped.append("formulas with no saved result. To have them worked out, save the workbook from a spreadsheet")
    if not whole and len(rows) and len(every_row := np.arange(header.last_line, rows[-1] + 1)) > len(rows):
        if len(header.names) == 1:  # where an empty row is a gap, which is owed a prediction
            rows = every_row
        else:
            skipped.append(EMPTY_ROWS)
    body, names = [sheet[at] for at in rows], column_names(header.names)

    def column(position: int) -> TextColumn:
        values = [row[position] for row in body]
        cells = pa.chunked_array([[_text(value) or None for value in values]], pa.string())
        stored = pa.chunked_array([[_number(value) for value in values]], pa.float64())
        return TextColumn(names[position], tidy_cells(cells), rows, lambda row: f"Row {row + 1}", stored)

    def batches(positions: Sequence[int]) -> Iterator[list[TextColumn]]:
        yield [column(position) for position in positions]

    return Grid(f"sheet {quoted(name)} of a workbook", header.names, batches, skipped)


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES / 2**30
            raise ValueError(f"The workbook unpacks to more than the limit of {limit:g} GiB. Save the table as CSV.")
        for name in filter(_SHEET_PART.fullmatch, archive.namelist()):
            with archive.open(name) as part:
                letters, height = _far_corner(part)
            # A sheet is held as a full rectangle, and calamine ends the process if it cannot have the memory.
            if _column_number(letters) * height > MAX_SHEET_CELLS:
                raise ValueError(
                    f"A sheet reaches to cell {letters.decode()}{height}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete what lies outside the table, or save it as CSV."
                )


def _far_corner(sheet: IO[bytes]) -> tuple[bytes, int]:
    """Of the filled cells. The range that a sheet declares may be absent, or take in cells that are only coloured."""
    columns, height, block = {b""}, 0, b""
    while fresh := sheet.read(2**22):
        block = block[-256:] + fresh
        if cells := _FILLED_CELL.findall(block):
            letters, rows = zip(*cells, strict=True)
            columns.update(letters)
            height = max(height, *map(int, set(rows)))
    return max(columns, key=_column_number), height


def _has_uncalculated_formulas(path: Path) -> bool:
    """Programs that write formulas leave the results out, and such cells look empty. The first rows tell."""
    with zipfile.ZipFile(path) as archive:
        sheets = filter(_SHEET_PART.fullmatch, archive.namelist())
        return any(_UNCALCULATED.search(archive.open(name).read(2**20)) for name in sheets)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(book: CalamineWorkbook, wanted: str | None, expected: Sequence[str]) -> tuple[str, Sheet, list[str]]:
    """The name and cells of the sheet that holds the table, and the names of the sheets passed over."""
    if wanted is not None:
        if wanted not in book.sheet_names:
            raise ValueError(
                f"There is no sheet {wanted!r}. Set {option('sheet')} to one of {listed(book.sheet_names)}."
            )
        return wanted, book.get_sheet_by_name(wanted).to_python(skip_empty_area=False), []
    sheets = {
        sheet.name: book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    }
    merits = {name: _merit(sheet, expected) for name, sheet in sheets.items()}
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) != 1 and (not best or any(merits[best[0]])):
        choices = listed(best or book.sheet_names)
        raise ValueError(f"The table could be on any of the sheets {choices}. Choose with {option('sheet')}.")
    return best[0], sheets[best[0]], [name for name in book.sheet_names if name != best[0]]


def _merit(sheet: Sheet, expected: Sequence[str]) -> tuple[bool, ...]:
    """How much a sheet looks like the table rather than like notes, weightiest sign first."""
    head = [row.filled for row in _head(sheet, HEAD_ROWS) if row.filled]
    is_table = sum(len(cells) > 1 for cells in head) > 1
    has_names = bool(expected) and any(set(expected) <= set(map(tidy, cells)) for cells in head)
    has_numbers = sum(any(_number(value) is not None for value in row) for row in sheet[:HEAD_ROWS]) > 1
    return is_table, has_names, has_numbers or len(head) > 20, bool(head)


def _head(sheet: Sheet, rows: int) -> list[Row]:
    return [Row(line, line, [_text(value) for value in row]) for line, row in enumerate(sheet[:rows], start=1)]


def _is_filled(value: object) -> bool:
    return not isinstance(value, str) or bool(value.strip())


def _number(value: object) -> float | None:
    if isinstance(value, timedelta):
        return value.total_seconds()
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def _text(value: object) -> str:
    """A cell as the workbook would save it in a CSV file, with ISO dates."""
    if isinstance(value, bool):
        return str(value).upper()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
