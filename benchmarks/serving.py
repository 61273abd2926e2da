"""How fast a converted model predicts beside its source, and how soon a saved model answers in a new process."""

import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import weald
from benchmarks import speed_tables
from benchmarks.matched import Case, make_model

ROUNDS = {"spam": 300, "flights": 300, "fashion": 10, "dense": 200}
MOST_ROWS = {"fashion": 20_000, "dense": 200_000}


def in_turns(calls, n_turns):
    """The seconds of each call in each turn."""
    timings = np.zeros((len(calls), n_turns))
    for turn, position in np.ndindex(n_turns, len(calls)):
        start = time.perf_counter()
        calls[position]()
        timings[position, turn] = time.perf_counter() - start
    return timings


def converted_speed(library, table):
    split, rows = speed_tables.load(table), slice(MOST_ROWS.get(table))
    source = make_model(library, Case("boosting", table, ROUNDS[table]), True, 2).fit(split.X[rows], split.y[rows])
    calls = [partial(each.predict_proba, split.X_test) for each in (source, weald.convert(source).set_params(n_jobs=2))]
    np.testing.assert_allclose(*(call() for call in calls), atol=1e-5)
    # A library's threads spin for a while after its call, so each has several calls in a row.
    theirs, own = in_turns([call for call in calls for _ in range(3)], 2).reshape(2, -1).min(axis=1)
    return theirs / own


def starting_seconds(folder):
    X, y = weald.datasets.load_spam()
    weald.GradientBoostingClassifier(n_estimators=300).fit(X, y).save(folder / "model.weald")
    X[:4].to_csv(folder / "rows.csv", index=False)
    predicting = f"('model.weald').predict({X.iloc[0].to_dict()})"
    commands = {
        "import numpy": ["-c", "import numpy"],
        "load_predictor, and one row": ["-c", f"import weald; weald.load_predictor{predicting}"],
        "load, and one row": ["-c", f"import weald; weald.load{predicting}"],
        "weald show": ["-m", "weald", "show", "model.weald"],
        "weald predict, four rows": ["-m", "weald", "predict", "model.weald", "rows.csv"],
    }
    run = partial(subprocess.run, cwd=folder, capture_output=True, check=True)
    timings = in_turns([partial(run, [sys.executable, *each]) for each in commands.values()], 9)
    return dict(zip(commands, np.median(timings, axis=1), strict=True))


def main():
    with TemporaryDirectory() as folder:
        for name, seconds in starting_seconds(Path(folder)).items():
            print(f"{name}: {seconds:.3f} s", flush=True)
    for library in ("lightgbm", "xgboost") * ("--start-only" not in sys.argv):
        ratios = {table: converted_speed(library, table) for table in ROUNDS}
        ratios["geometric mean"] = statistics.geometric_mean(ratios.values())
        print(f"From {library}:", ", ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items()), flush=True)


if __name__ == "__main__":
    main()
