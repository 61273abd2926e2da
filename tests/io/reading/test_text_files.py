import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.io.reading.helpers import CLEAN, TABLE, values
from weald import read_table
from weald.io.reading import ReadOptions, delimited, read, read_batches, text_file
from weald.io.reading.splitting import split


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_separators_encodings_and_line_ends_give_the_same_table(save, separator, encoding, end):
    reading = read(save(CLEAN.replace(",", separator).replace("\n", end).encode(encoding)), ReadOptions())
    assert values(reading.frame) == TABLE
    assert len(reading.remarks()) == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("words", [["Москва", "Казань"], ["東京", "😀"], ["5 °C", "½"]])
@pytest.mark.parametrize("rows", [1, 3, 20, 600])
def test_unicode_is_never_taken_for_anything_else(save, encoding, words, rows):
    cells = (words * rows)[:rows]
    for separator in ",;\t":
        text = f"city{separator}size\n" + "".join(f"{cell}{separator}0.{n % 97}\n" for n, cell in enumerate(cells))
        assert read(save(text.encode(encoding)), ReadOptions()).frame["city"].tolist() == cells


@pytest.mark.parametrize(
    ("content", "sample"),
    [
        (("city,n\n" + "Genève,1\n" * 600).encode() + "Zürich,2\n".encode("cp1252"), "GenÃ¨ve"),
        ("\n".join(["city,n", "Москва,1", "Казань,2"]).encode("cp1251"), "Ìîñêâà"),
        ("\n".join(["c,n", "北京,1", "上海,2"]).encode("gb2312"), "±±¾©"),
    ],
)
def test_text_that_is_not_unicode_is_shown_with_the_option(save, content, sample):
    with pytest.warns(UserWarning, match=f"not Unicode.*'{sample}'.*--encoding"):
        read_table(save(content))


@pytest.mark.parametrize("size", range(6000, 6010))
def test_the_sample_that_tells_the_encoding_may_end_within_a_letter(save, monkeypatch, size):
    monkeypatch.setattr(text_file, "_SAMPLE_BYTES", size)
    assert set(read_table(save("c,n\n" + "Genève,1\n" * 700))["c"]) == {"Genève"}


def test_a_given_encoding_is_not_remarked_on(save):
    assert values(read_table(save(CLEAN.encode("cp1250")), encoding="cp1250")) == TABLE
    assert values(read_table(save(("\ufeff" + CLEAN).encode("utf-16-le")), encoding="utf-16-le")) == TABLE


def films(separator, opening, closing):
    titles = {opening: '"Giliap', closing: 'Single 12"'}
    return f"n{separator}title{separator}year\n" + "".join(
        separator.join([str(n), titles.get(n, "Film"), "1999\n"]) for n in range(1, 1001)
    )


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("block_bytes", [1, 2**21])
def test_two_stray_quotes_do_not_swallow_the_rows_between(save, monkeypatch, separator, block_bytes):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block_bytes)
    path = save(films(separator, 100, 700))
    with pytest.raises(ValueError, match=r"Line 101, column 'title'.*'Giliap' is closed only on line 701"):
        read_table(path)
    with pytest.warns(UserWarning, match="Skipped 1 bad line, as asked: 101"):
        assert read_table(path, skip_bad_lines=True)["n"].tolist() == [n for n in range(1, 1001) if n != 100]


def test_a_few_lines_in_quotes_that_could_be_rows_are_told_of(save):
    with pytest.warns(UserWarning, match="Lines 101 to 103 are read as one row"):
        assert len(read_table(save(films("\t", 100, 102)))) == 998


def test_a_quote_that_runs_into_a_quoted_cell_is_refused(save):
    with pytest.raises(ValueError, match=r"Line 2, column 'b'.*'x' is never closed"):
        read_table(save('a,b\n1,"x\n2,y\n3,"z"\n4,w\n'))


def test_bad_lines_are_skipped_if_asked_and_named(save):
    path = save('a,b,c\n1,x,2\n2,x\n3,x,2\n4,x,2,9\n5,"x,2\n6,x,2\n')
    with pytest.raises(ValueError, match=r"Line 3 .*--skip-bad-lines"):
        read_table(path)
    with pytest.warns(UserWarning, match="Skipped 3 bad lines, as asked: 3, 5, 6"):
        assert read_table(path, skip_bad_lines=True)["a"].tolist() == [1, 3, 6]
    batches = list(read_batches(path, {"a": "number"}, ReadOptions(skip_bad_lines=True)))
    assert [remark for batch in batches for remark in batch.remarks] == ["Skipped 3 bad lines, as asked: 3, 5, 6."]


def test_a_space_may_stand_before_a_quote(save):
    text = 'a, "b, c", n\n"x, ", "y, ""z""", 1\n "p", "", 2\nq, """r"" s", 3\n'
    assert values(read_table(save(text))) == {"a": ["x,", "p", "q"], "b, c": ['y, "z"', None, '"r" s'], "n": [1, 2, 3]}


def test_spaces_may_line_up_the_columns(save):
    assert values(read_table(save('  a   b\n  1 "x y"\n 22   z\n'), separator=" ")) == {"a": [1, 22], "b": ["x y", "z"]}


@pytest.mark.parametrize("seed", range(20))
def test_rows_and_their_lines_are_those_of_the_csv_module_wherever_a_block_ends(seed):
    rng = np.random.default_rng(seed)
    pieces = ["w", "é", '"', ",,,,,,w", " ", "\nw", "\r\nw"]
    rows = [
        ["w" + "".join(rng.choice(pieces, rng.integers(4))) for _ in range(rng.choice([0, 2, 3, 3, 4]))]
        for _ in range(40)
    ]
    csv.writer(text := io.StringIO(newline=""), lineterminator=rng.choice(["\n", "\r\n"])).writerows(rows)
    reader = csv.reader(io.StringIO(text.getvalue(), newline=""))
    expected = [(reader.line_num, cells) for cells in reader if cells]
    text.seek(0)
    blocks = split(text, ",", 3, after=0, characters=1, lines=1 + seed)
    assert [(row.last_line, row.cells) for block in blocks for row in block.rows()] == expected


WORDS = st.text("abé,;\"' \n", max_size=6).map(lambda text: f"w{text}w")
ROWS = st.tuples(st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), WORDS, st.booleans())


@pytest.mark.filterwarnings("ignore:In column 'c'.* are read as")  # two words may differ only in their spaces
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(ROWS, min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("written") / "table.csv"
    rows = [*rows, (0, 0.0, "ww", False)]  # so that the last row is never the total of the others
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([list("abcd"), *rows])
    assert list(read_table(path, separator=separator, decimal=".").itertuples(index=False, name=None)) == rows


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.text('a1 0.,;"\n\r-/:%\0é', max_size=40))
def test_any_text_gives_a_table_or_a_refusal_of_our_own(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("any") / "table.csv"
    path.write_bytes(text.encode())
    try:
        outcome = read(path, ReadOptions()).summary()
    except ValueError as error:
        outcome = str(error)
    assert outcome.startswith(("Read ", "Line ", "The file ", "The header "))
