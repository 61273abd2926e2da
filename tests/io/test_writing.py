import os

import pandas as pd
import pytest

from weald.io.reading import ReadOptions, read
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


def test_guarded_text_is_told_of_and_read_back_as_it_was(tmp_path):
    frame = pd.DataFrame({"+a": ["+ve", "-ve", "+44 20 7946", "'=1", "''@x", "'tis", "'-1", "-"], "n": range(8)})
    (note,) = write_table([frame], path := tmp_path / "out.csv")
    assert "6 cells" in note
    assert "--exact-text" in note
    reading = read(path, ReadOptions())
    pd.testing.assert_frame_equal(reading.frame, frame)
    assert "apostrophe" in reading.remarks()[0]
    assert write_table([frame], path, exact_text=True) == []
    pd.testing.assert_frame_equal(pd.read_csv(path), frame)


@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_an_open_descriptor_is_written_where_it_stands(tmp_path, mode):
    with (log := tmp_path / "log").open(mode, buffering=0) as opened:
        opened.write(b"before ")
        (link := tmp_path / "stdout").symlink_to(f"/dev/fd/{opened.fileno()}")
        with atomic_write(link) as file:
            file.write(b"new ")
        opened.write(b"after")
    assert log.read_text() == "before new after"


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root may give a file away.")
def test_a_replaced_file_keeps_its_owner_and_mode(tmp_path):
    (path := tmp_path / "out").touch(0o640)
    os.chown(path, 1234, 5678)
    with atomic_write(path) as file:
        file.write(b"new")
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (1234, 5678, 0o640)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_and_periods_keep_their_meaning_in_text(capfd, unit):
    frame = pd.DataFrame(
        {
            "wait": pd.to_timedelta([5, -90061.5, None], "s").as_unit(unit),
            "month": pd.PeriodIndex(["2024-03", None, "1969-12"], freq="M"),
            "band": pd.arrays.IntervalArray.from_tuples([(0.5, 1), (1, 2.5), None]),
        }
    )
    write_table([frame], "-")
    lines = ["wait,month,band", '5.0,2024-03,"(0.5, 1.0]"', '-90061.5,,"(1.0, 2.5]"', ",1969-12,"]
    assert capfd.readouterr().out.splitlines() == lines
