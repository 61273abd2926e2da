"""Time `weald.read_table` against pyarrow's own CSV reader, on files of 20 and 200 MB."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

import weald


def write_sample(path: Path, megabytes: int, rows: int = 20_000) -> None:
    rng = np.random.default_rng(0)
    columns = {f"measure_{n}": rng.normal(size=rows).round(6) for n in range(10)}
    columns |= {f"count_{n}": rng.integers(0, 5000, rows) for n in range(5)}
    columns |= {f"city_{n}": rng.choice(["Berlin", "New York", "Paris"], rows) for n in range(3)}
    columns["gappy"] = np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows).round(4))
    columns["day"] = np.datetime64("2020-01-01") + rng.integers(0, 1500, rows)
    header, body = pd.DataFrame(columns).to_csv(index=False, na_rep="NA").split("\n", 1)
    path.write_text(header + "\n" + body * round(megabytes * 1e6 / len(body)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for megabytes in (20, 200):
            write_sample(path, megabytes)
            readers = (weald.read_table, pyarrow.csv.read_csv)
            ours, theirs = (min(timeit.repeat(partial(reader, path), number=1, repeat=2)) for reader in readers)
            print(
                f"{path.stat().st_size / 1e6:.0f} MB: weald {ours:.2f} s, pyarrow {theirs:.2f} s, {ours / theirs:.1f}x"
            )


if __name__ == "__main__":
    main()
