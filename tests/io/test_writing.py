import pandas as pd
import pytest

from weald.io.table_writer import write_table
from weald.io.writing import atomic_write


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_batches_are_written_in_order(tmp_path, name):
    frame = pd.DataFrame({"label": ['a,"b"\n', "-1", "-"], "score": [-0.1, 1 / 3, None], "ok": [True, False, True]})
    write_table([frame[:1], frame[1:]], path := tmp_path / name)
    back = pd.read_parquet(path) if "parquet" in name else pd.read_csv(path, sep="\t" if "tsv" in name else ",")
    pd.testing.assert_frame_equal(back, frame)


def test_no_formula_comes_alive(capfd):
    write_table([pd.DataFrame({"=A1": ["=1+1", "@SUM(A1)", "-2+3", "-2.5", "+1", "a-b"]})], "-")
    assert capfd.readouterr().out.split() == ["'=A1", "'=1+1", "'@SUM(A1)", "'-2+3", "-2.5", "+1", "a-b"]


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(TypeError), atomic_write(path) as file:
        file.writelines([b"new", None])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_control_characters_do_not_reach_a_terminal(capsysbinary, monkeypatch):
    monkeypatch.setattr("sys.stdout.buffer.isatty", lambda: True)
    write_table([pd.DataFrame({"a\x9b": ["x\x1b[2J"]})], "-")
    assert capsysbinary.readouterr().out.decode() == "a\ufffd\nx\ufffd[2J\n"
