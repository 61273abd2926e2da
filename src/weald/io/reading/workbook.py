"""Excel workbooks, xlsx and xls."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from weald.io.reading.cells import ROWS, Grid, TextColumn, column_names, tidy, tidy_cells
from weald.io.reading.header import EMPTY_ROWS, HEAD_ROWS, Row, find_header
from weald.io.reading.notes import Note, sentences
from weald.io.reading.options import ReadOptions, option
from weald.io.reading.sheet_xml import SheetFacts, check_size, read_facts
from weald.runtime.words import counted, listed, quoted

Sheet = list[list[Any]]
Area = tuple[tuple[int, int], tuple[int, int]]  # the row and column of the first cell, and of the last


def open_workbook(path: Path, options: ReadOptions, expected: Sequence[str], *, zipped: bool, whole: bool) -> Grid:
    try:
        with path.open("rb") as file, zipfile.ZipFile(path) if zipped else nullcontext() as archive:
            if archive:
                check_size(archive)
            chosen, sheet, others = _choose_sheet(CalamineWorkbook.from_filelike(file), options.sheet, expected)
            facts = read_facts(archive, chosen.name) if archive else SheetFacts()
    except BaseException as error:
        # A panic in calamine's Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, CalamineError | zipfile.BadZipFile) and type(error).__name__ != "PanicException":
            raise
        problem = "is not a readable workbook" if zipped else "has a password, or is not a readable old xls workbook"
        raise ValueError(f"The file {problem} ({error}). Save it again as plain xlsx or CSV.") from None
    header = find_header(_head(sheet, HEAD_ROWS + (options.header_line or 0)), options.header_line, expected)
    rows = np.array([at for at in range(header.last_line, len(sheet)) if any(map(_is_filled, sheet[at]))], np.int64)
    skipped = [f"sheet {quoted(other)}" for other in others] + header.skipped
    names = column_names(header.names)
    merged = _fill_merged(sheet, chosen.merged_cell_ranges or [], rows)
    notes = _notes(facts, merged, header.names, rows)
    if not whole and len(rows) and len(every_row := np.arange(header.last_line, rows[-1] + 1)) > len(rows):
        if len(header.names) == 1:  # where an empty row is a gap, which is owed a prediction
            rows = every_row
        else:
            skipped.append(EMPTY_ROWS)
    body = [sheet[at] for at in rows]

    def column(position: int) -> TextColumn:
        values = [row[position] for row in body]
        cells = pa.chunked_array([[_text(value) or None for value in values]], pa.string())
        stored = pa.chunked_array([[_number(value) for value in values]], pa.float64())
        return TextColumn(names[position], tidy_cells(cells), rows, ROWS, stored)

    def batches(positions: Sequence[int]) -> Iterator[list[TextColumn]]:
        yield [column(position) for position in positions]

    return Grid(f"sheet {quoted(chosen.name)} of a workbook", header.names, batches, skipped, notes)


def _fill_merged(sheet: Sheet, areas: Sequence[Area], rows: NDArray[np.int64]) -> set[int]:
    """Give a merged cell's value to each of its rows that holds data, and return the columns where that was done.

    It is not spread sideways: a cell across several columns is a heading or a remark.
    """
    columns = set()
    for (top, left), (bottom, _) in areas:
        start, stop = rows.searchsorted([top, bottom + 1])
        if stop - start > 1 and rows[start] == top and left < len(sheet[top]) and _is_filled(sheet[top][left]):
            columns.add(left)
            for row in rows[start + 1 : stop]:
                sheet[row][left] = sheet[top][left]
    return columns


def _notes(facts: SheetFacts, merged: set[int], header: Sequence[str], rows: NDArray[np.int64]) -> list[str]:
    remedy = "To have them worked out, open the workbook in a spreadsheet, recalculate it and save it."
    hidden = {at for at, name in enumerate(header) if name and any(at in span for span in facts.hidden_columns)}
    formulas = "{Column} {holds} formulas"
    templates = {
        f"{formulas} with no saved result, which are read as missing. {remedy}": facts.without_results,
        f"{formulas} that all give 0, as they do if they were never calculated. {remedy}": facts.with_zeros,
        "In {column}, the value of a merged cell is given to each of its rows.": merged,
        "{Column} {is} hidden in the workbook, but {is} read like the others.": hidden,
    }
    names = column_names(header)
    notes = sentences(
        Note(names[at], text) for text, where in templates.items() for at in sorted(where) if at < len(names)
    )
    if hidden_rows := sorted(facts.hidden_rows.intersection(rows.tolist())):
        count = counted(len(hidden_rows), "hidden row")
        notes.append(f"Read {count} like the others, from row {hidden_rows[0] + 1}. Delete what is not data.")
    return notes


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, expected: Sequence[str]
) -> tuple[CalamineSheet, Sheet, list[str]]:
    """The sheet that holds the table, its cells, and the names of the sheets passed over."""
    if wanted is not None:
        if wanted not in book.sheet_names:
            raise ValueError(
                f"There is no sheet {wanted!r}. Set {option('sheet')} to one of {listed(book.sheet_names)}."
            )
        sheet = book.get_sheet_by_name(wanted)
        return sheet, sheet.to_python(skip_empty_area=False), []
    sheets = {
        sheet.name: book.get_sheet_by_name(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    }
    heads = {name: sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS) for name, sheet in sheets.items()}
    merits = {name: _merit(head, expected) for name, head in heads.items()}
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) != 1 and (not best or any(merits[best[0]])):
        choices = listed(best or book.sheet_names)
        raise ValueError(f"The table could be on any of the sheets {choices}. Choose with {option('sheet')}.")
    sheet = sheets[best[0]]
    return sheet, sheet.to_python(skip_empty_area=False), [name for name in book.sheet_names if name != best[0]]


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
