import gzip
import io
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from tests.io.reading.helpers import CLEAN, TABLE, column, values
from weald import read_table
from weald.io.reading import ReadOptions, delimited, header, read, read_batches


@pytest.mark.parametrize("above", ["Sizes\n\n", "sep=,\n", "Sizes\r\n\r\nby city\r\n", "# a, b, c\n# by me\n"])
def test_lines_above_the_header_are_skipped_and_told(save, above):
    with pytest.warns(UserWarning, match="above the header"):
        assert values(read_table(save(above + CLEAN))) == TABLE


@pytest.mark.parametrize("change", [("\n", "\n\n"), ("\n", "\n,\n"), ("\n", ",\n"), (",", " , "), ("3\n", "3,\n  \n")])
def test_empty_rows_trailing_separators_and_spaces_are_dropped(save, change):
    assert values(read_table(save(CLEAN.replace(*change)))) == TABLE


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[(cell, 1234.5) for cell in ("1234,5", "1.234,5", "1 234,5", "1,234.5", "$1234.5", "1.2345e3")],
        *[(cell, None) for cell in ("NA", "n/a", "?", "-", "#N/A", "#DIV/0!")],
        *[
            ("12%", 0.12),
            ("\N{MINUS SIGN}5", -5),
            ("(5)", -5),
            ("inf", np.inf),
            (2**53 + 1, 2**53 + 1),
            ("8:30", 30600),
        ],
    ],
)
def test_numbers_and_gaps_are_read_as_written(save, cell, value):
    last = 0 if value is None else value
    frame = read(save(column([cell, "", 0 if value is None else cell])), ReadOptions()).frame
    assert values(frame)["x"] == [value, None, last]


def test_a_huge_whole_number_among_fractions_is_a_number(save):
    assert values(read_table(save(column([1.5, 10**20]))))["x"] == [1.5, 1e20]


def test_codes_stay_text_and_booleans_do_not(save):
    assert values(read_table(save("zip,ok\n00536,TRUE\n10001,false\n"))) == {"zip": ["00536", "10001"], "ok": [1, 0]}


def test_in_text_none_is_a_category_and_na_is_missing_unless_told(save):
    path = save(column(["None", "NA", "Mild"]))
    with pytest.warns(UserWarning, match="--missing"):
        assert values(read_table(path))["x"] == ["None", None, "Mild"]
    assert values(read_table(path, missing=""))["x"] == ["None", "NA", "Mild"]


def test_labels_are_kept_as_typed_until_declared_missing(save):
    path = save(column(["None", "NA", "EU"]))
    with pytest.warns(UserWarning, match="'NA' is kept as a class.*--missing"):
        assert values(read_table(path, target="x"))["x"] == ["None", "NA", "EU"]
    with pytest.warns(UserWarning, match="Left out 1 row"):
        assert values(read_table(path, target="x", missing="NA")) == {"n": [0, 2], "x": ["None", "EU"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"x\ny",1.5\n\nz,about 952.62\nw,2\n', "Line 5, column 'b': 'about 952.62'"),
        ("a,b\nname,kg\nx,1\ny,2\n", "Line 2, column 'b': 'kg'"),
        ("a,b\nx,p\na,q\na,b\nz,p\n", "Line 4, column 'a'.*repeats the column names"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "old xls workbook"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "Line 4, column 'a': 'Total'"),
        ("a,b,c\n,-,-\nx,1,2\ny,2,3\n", "Line 2, column 'b': '-'.*row of units"),
        ("a,b\nw,1.5\nx,2\ny,7\nz,4\n,14.5\n", "Line 6, column 'b': '14.5' is the total"),
        ("a,b,c\nw,1,5\nx,2,6\ny,7,1\nz,4,1\nAll,14,13\n", "Line 6, column 'b': '14' is the total"),
        ("a;b;c\n1;2;3\n4;5\n6;7;8\n", "Line 3 .* column 'c'"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Line 3, column 'b'.*never closed"),
        (column(["01/02/2024"]), "column 'x'.*--date-order"),
        (column(["1,234"]), "column 'x'.*--decimal"),
        (column(["$1", "€2"]), "one currency"),
        ("name\nSmith, J\nLee, K\n", "single column.*--separator"),
        ("5.1,3.5\n4.9,3.0\n", "--header-line"),
        (bytes(range(256)), "not xlsx, Parquet or UTF-8 text"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    ],
)
def test_faults_and_ambiguities_are_refused_by_place(save, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(text))


def test_a_number_that_happens_to_be_the_sum_of_those_above_is_data(save):
    assert len(read_table(save("a,b\n1,5\n1,3\n2,9\n4,2\n8,7\n"))) == 5


def test_a_first_row_of_dashes_is_data_if_the_header_line_is_given(save):
    assert values(read_table(save("a,b\n-,-\n1,2\n3,4\n"), header_line=1))["a"] == [None, 1, 3]


@pytest.mark.parametrize("twin", ["Good", "good.", "\uff47ood"])
@pytest.mark.parametrize("target", ["x", None])
def test_two_spellings_of_one_word_are_pointed_out(save, twin, target):
    with pytest.warns(UserWarning, match="'good' and .* are read as two values"):
        read_table(save(column(["good", "bad", twin])), target=target)


def test_a_word_processors_apostrophe_is_pointed_out(save):
    with pytest.warns(UserWarning, match="are read as two values"):
        read_table(save(column(["O'Hare", "O\u2019Hare"])))


def test_the_target_is_found_in_another_letter_case_unless_that_is_ambiguous(save):
    with pytest.warns(UserWarning, match="'HAS LEFT' is taken as the target 'has_left'"):
        assert values(read_table(save("a,HAS LEFT\n1,x\n2,\n"), target="has_left")) == {"a": [1], "has_left": ["x"]}
    with pytest.raises(ValueError, match="no column 'left'"):
        read_table(save("Left,LEFT\n1,x\n"), target="left")


def test_the_targets_name_tells_the_header_from_a_title_of_the_same_shape(save):
    with pytest.warns(UserWarning, match="above the header"):
        assert values(read_table(save("Shops, by city\n" + CLEAN), target="size")) == TABLE


def test_a_first_name_may_be_a_number_sign(save):
    assert values(read_table(save("#,a\n#1,x\n#2,y\n"))) == {"#": ["#1", "#2"], "a": ["x", "y"]}


def test_between_semicolons_a_point_before_three_digits_is_never_taken_on_trust(save):
    with pytest.warns(UserWarning, match="'b' is read with the decimal mark '.'"):
        read_table(save("a;b\n1.5;800\n2.5;1.000\n"))


def test_a_dropped_column_is_not_typed_and_its_name_may_hold_a_comma(save):
    path = save('a,"b, c",d,e\n1,1.5,1,1\n2,about 2,2,2\n3,3.5,3,3\n')
    assert list(read(path, ReadOptions(), drop=["b, c", "d,e"]).frame) == ["a"]


def test_too_many_columns_are_refused(save):
    with pytest.raises(ValueError, match="100,001 columns and the limit is 100,000"):
        read_table(save("a," * header.MAX_COLUMNS + "a\n"), separator=",")


def test_gzip_that_unpacks_to_too_much_is_refused_unless_read_in_batches(save, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_UNPACKED_GZIP_BYTES", 1000)
    path = save(gzip.compress(column(range(500)).encode()))
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        read_table(path)
    assert sum(len(batch.frame) for batch in read_batches(path, {"x": "number"}, ReadOptions())) == 500


@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, pd.DataFrame.to_excel])
def test_in_batches_an_empty_row_is_a_gap_in_one_column_and_is_told_of_among_several(tmp_path, write):
    path, table = tmp_path / "table.xlsx", pd.DataFrame({"a": [1, None, 3], "b": [4, None, 6]})
    write(table[["a"]], path, index=False)
    (batch,) = read_batches(path, {"a": "number"}, ReadOptions())
    assert values(batch.frame) == {"a": [1, None, 3]}
    write(table, path, index=False)
    (batch,) = read_batches(path, {"a": "number"}, ReadOptions())
    assert (values(batch.frame), batch.remarks) == ({"a": [1, 3]}, ["Skipped rows in which every cell is empty."])


def test_options_settle_ambiguities(save):
    frame = read_table(save("1,234;01/02/2024\n"), separator=";", decimal=",", date_order="mdy", header_line=0)
    assert values(frame) == {"column_1": [1.234], "column_2": [datetime(2024, 1, 2)]}


def test_row_numbers_are_skipped_and_repeated_names_told_apart(save):
    with pytest.warns(UserWarning, match="numbers the rows"):
        assert values(read_table(save(",a,a\n0,5,6\n1,7,8\n"))) == {"a": [5, 7], "a_2": [6, 8]}


def test_gzip_is_read_from_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert values(read_table("-")) == TABLE


def test_batches_are_typed_as_asked_and_other_columns_not_at_all(save):
    path = save("id,shop,junk\n007,10,1\n008,,about 2\n009,30,3\n")
    (batch,) = read_batches(path, {"shop": "category"}, ReadOptions(), keep=["id"])
    assert values(batch.frame) | values(batch.kept) == {"shop": ["10", None, "30"], "id": ["007", "008", "009"]}


def test_in_batches_a_row_of_totals_is_told_of_whichever_column_has_its_label(save):
    (batch,) = read_batches(save("id,x\na,1\nb,2\nTotal,3\n"), {"x": "number"}, ReadOptions())
    assert batch.remarks[0].startswith("Line 4, column 'id': 'Total' marks a row of totals.")


def test_a_late_row_settles_the_notation_of_early_batches(save, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    path = save("n;x;d\n" + "".join(f"{n};1.234;01/02/2024\n" for n in range(900)) + " \n900;2,5;01/31/2024\n")
    frames = [batch.frame for batch in read_batches(path, {"n": "number", "x": "number", "d": "date"}, ReadOptions())]
    assert len(frames) > 1
    assert values(pd.concat(frames)) == {
        "n": list(range(901)),
        "x": [1234] * 900 + [2.5],
        "d": [datetime(2024, 1, 2)] * 900 + [datetime(2024, 1, 31)],
    }


def test_a_note_that_holds_for_many_columns_is_said_once(save):
    path = save("a,b,{c},n\nx,NA,NA,1\nNA,y,z,2\n")
    (note,) = read(path, ReadOptions()).remarks()
    assert note.startswith("In columns 'a', 'b', '{c}', 'NA' is read as missing.")
    (batch,) = read_batches(path, dict.fromkeys(["a", "b", "{c}"], "category"), ReadOptions())
    assert batch.remarks == [note]


def test_one_job_starts_no_thread(save, monkeypatch):
    path = save(column(range(20_000)))
    monkeypatch.setattr("threading.Thread.start", lambda thread: pytest.fail("A thread was started."))
    assert read_table(path, n_jobs=1)["x"].tolist() == list(range(20_000))
