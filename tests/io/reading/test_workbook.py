from datetime import datetime

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt

from tests.io.reading.helpers import TABLE, values
from weald import read_table
from weald.io.reading import ReadOptions, read, sheet_xml


def test_formulas_without_a_saved_result_are_told_of(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, "=A2*2"], [2, 4]):
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.warns(UserWarning, match="formulas with no saved result"):
        assert values(read_table(path))["b"] == [None, 4]


def test_a_far_cell_that_is_only_formatted_does_not_count(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2]):
        book.active.append(row)
    book.active["XFD20000"].number_format = "0.0"
    book.save(path := tmp_path / "book.xlsx")
    assert values(read_table(path)) == {"a": [1], "b": [2]}


def test_a_sheet_that_declares_no_range_is_held_to_the_limit_too(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet_xml, "MAX_SHEET_CELLS", 5)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (["a", "b", "c"], [1]):
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="C2, past the limit"):
        read_table(path)


def test_a_sheet_that_reaches_too_far_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD20000"] = "x"
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="XFD20000, past the limit"):
        read_table(path)


def test_a_notes_sheet_is_skipped_and_numbers_stored_as_text_are_read(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["a", "b"], ["x", 1.234], ["y", "12,5"]):
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.warns(UserWarning, match="Skipped sheet"):
        assert values(read_table(path))["b"] == [1.234, 12.5]
    monkeypatch.setattr(sheet_xml, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(ValueError, match="limit"):
        read_table(path)


def test_formulas_that_were_never_calculated_are_told_of_by_column(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "=1+1")
        sheet = book.add_worksheet("Data")
        sheet.write_row(0, 0, ["a", "never", "worked out", "zeros"])
        for row in range(1, 4):
            sheet.write_row(row, 0, [row, f"=A{row + 1}*2", None, 0])
            sheet.write_formula(row, 2, f"=A{row + 1}-1", value=row - 1)
    (note,) = read(path, ReadOptions(sheet="Data")).remarks()
    assert note.startswith("Column 'never' holds formulas that all give 0")


def test_a_merged_cell_is_in_each_of_its_rows_and_a_merged_title_is_a_title(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Sales"], ["region", "n"], ["North", 1], [None, 2], [None, 3], ["South", 4], [None, 5]):
        book.active.append(row)
    for area in ("A1:B1", "A3:A5"):
        book.active.merge_cells(area)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.warns(UserWarning, match="In column 'region', the value of a merged cell"):
        assert values(read_table(path)) == {"region": ["North"] * 3 + ["South", None], "n": [1, 2, 3, 4, 5]}


def test_hidden_rows_and_columns_are_read_and_told_of(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [3, 4], [5, 7]):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = book.active.column_dimensions["B"].hidden = True
    book.save(path := tmp_path / "book.xlsx")
    with pytest.warns(UserWarning, match=r"Column 'b' is hidden.*\nRead 1 hidden row like the others, from row 3"):
        assert values(read_table(path)) == {"a": [1, 3, 5], "b": [2, 4, 7]}


def test_an_old_xls_workbook_is_read(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for position, (name, cells) in enumerate(TABLE.items()):
        for row, cell in enumerate([name, *cells]):
            sheet.write(row, position, cell)
    sheet.write(0, 2, "day")
    sheet.write_merge(1, 3, 2, 2, datetime(2024, 1, 31), xlwt.easyxf(num_format_str="YYYY-MM-DD"))
    book.save(path := tmp_path / "book.xls")
    with pytest.warns(UserWarning, match="merged cell"):
        assert values(read_table(path)) == TABLE | {"day": [datetime(2024, 1, 31)] * 3}


def test_true_numbers_say_nothing_of_the_decimal_mark_in_text(tmp_path):
    pd.DataFrame({"a": [1.5, 2.25], "b": ["1,234", "2,345"]}).to_excel(path := tmp_path / "book.xlsx", index=False)
    with pytest.raises(ValueError, match="--decimal"):
        read_table(path)
