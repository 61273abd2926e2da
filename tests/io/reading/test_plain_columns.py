import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

from weald.io.reading import ReadOptions, plain_columns, read

POOLS = [
    ["0", "7", "-12", "-0", "123456789012345"],
    ["1.5", "-0.25", "3", "1e-3", "2.5E+10"],
    ["1,5", "-0,25", "3", "1234,567"],
    ["1.234", "12.345", "7"],
    ["1,234", "12,345", "7"],
    ["ash", "Ash", "elm", "v1", "None"],
    ["true", "FALSE"],
]
STRAYS = ["", "NA", "-", "?", "007", "inf", "+1", "9007199254740993", "1.5", "1,5", "12%", "3 kg", "2024-01-31", "x"]


def outcome(path, options):
    try:
        reading = read(path, options, "c0")
    except ValueError as error:
        return str(error)
    return reading.frame.to_csv(), reading.frame.dtypes.tolist(), reading.remarks(), reading.habits


@pytest.mark.parametrize("seed", range(60))
def test_columns_are_typed_together_just_as_they_are_one_by_one(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    pools = [POOLS[at] * 2 + list(rng.choice(STRAYS, rng.integers(2))) for at in rng.integers(len(POOLS), size=3)]
    table = pd.DataFrame({f"c{at}": rng.choice(pool, 6) for at, pool in enumerate(pools)})
    table.to_csv(path := tmp_path / "table.csv", sep=";\t"[seed % 2], index=False)
    options = ReadOptions(decimal=[None, None, None, ".", ","][seed % 5], missing=[None, None, ["7", "x"]][seed % 3])
    together = outcome(path, options)
    monkeypatch.setattr(plain_columns, "_MOST_ROWS", 0)
    assert together == outcome(path, options)


@pytest.mark.parametrize("cells", [["1.25", "NA"], ["1,25", "2"], ["1.234", "2.345"], ["3", ""], ["ash", "v1"]])
def test_more_columns_compile_no_more_regular_expressions(tmp_path, monkeypatch, cells):
    calls, match = [], pc.match_substring_regex
    monkeypatch.setattr(pc, "match_substring_regex", lambda *arguments: calls.append(1) or match(*arguments))

    def count_calls(width):
        calls.clear()
        pd.DataFrame({f"c{at}": cells * 3 for at in range(width)}).to_csv(tmp_path / "t", sep="\t", index=False)
        read(tmp_path / "t", ReadOptions())
        return len(calls)

    assert count_calls(40) == count_calls(2)
