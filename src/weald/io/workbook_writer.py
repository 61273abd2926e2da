"""Writing a table as an Excel workbook. Text is stored as text, so none is run as a formula or read as a number."""

import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from weald.io.arrow_text import as_text
from weald.runtime.words import quoted

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_MOST_EXACT = 10**15  # a spreadsheet keeps 15 digits
_REMEDY = "Write .csv or .parquet instead."


def write_workbook(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    import xlsxwriter  # on use, so that other output starts fast

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, row = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        for table in tables:
            rows = [table.column_names] * (row == 0) + list(zip(*map(_values, table.columns), strict=True))
            if row + len(rows) > _MOST_ROWS or table.num_columns > _MOST_COLUMNS:
                raise ValueError(f"A sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns at most. {_REMEDY}")
            for values in rows:
                for column, value in enumerate(values):
                    _write_cell(sheet, row, column, value)
                row += 1


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Dates go as ISO text, since a sheet has no time zones and no years before 1900."""
    is_native = pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or column.type == pa.bool_()
    return list((column if is_native else as_text(column)).to_pylist())


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif not isinstance(value, str) and abs(value) < (_MOST_EXACT if isinstance(value, int) else math.inf):
        sheet.write_number(row, column, value)
    elif len(text := str(value)) > _MOST_CHARACTERS:
        raise ValueError(
            f"A cell holds {_MOST_CHARACTERS:,} characters at most, but {quoted(text)} has more. {_REMEDY}"
        )
    elif text.startswith("<r>") and text.endswith("</r>"):  # which XlsxWriter would take for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
