"""What writing the report adds to the default comparison on spam."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import weald
from benchmarks.harness import print_table, verdict

MOST_ADDED = 0.5


def main() -> None:
    X, y = weald.datasets.load_spam()
    start = time.perf_counter()
    result = weald.compare(X, y)
    compared = time.perf_counter()
    with TemporaryDirectory() as folder:
        result.report(Path(folder) / "report.html")
    comparison, report = compared - start, time.perf_counter() - compared
    row = {"winner": result.winner, "comparison": comparison, "report": report, "share added": report / comparison}
    print_table("Seconds", pd.DataFrame(row | {"verdict": verdict(report <= MOST_ADDED * comparison)}, ["spam"]))


if __name__ == "__main__":
    main()
