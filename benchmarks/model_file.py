"""The size and loading time of a forest's file, beside scikit-learn's pickle of the like forest.

python -m benchmarks.model_file
"""

import pickle
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn import ensemble
from sklearn.datasets import load_digits, make_friedman1

import weald


def cases():
    """A name, the forest's class, the table, and the parameters of both libraries."""
    classes = {"n_estimators": 200, "max_features": "sqrt", "min_samples_leaf": 1}
    numbers = {"n_estimators": 50, "max_features": 0.4, "min_samples_leaf": 1}
    spam = weald.datasets.load_spam()
    # The hardest kind of table: no value or target comes twice, and each has 53 random bits.
    friedman = make_friedman1(20_000, noise=1, random_state=0)
    rounded = friedman[0].round(2), friedman[1].round(1)
    yield "spam", "RandomForestClassifier", spam, classes
    yield "spam, balanced", "RandomForestClassifier", spam, classes | {"class_weight": "balanced"}
    yield "spam, 5 rows a leaf", "RandomForestClassifier", spam, classes | {"min_samples_leaf": 5}
    yield "digits", "RandomForestClassifier", load_digits(return_X_y=True), classes
    yield "Friedman, rounded", "RandomForestRegressor", rounded, numbers
    yield "Friedman", "RandomForestRegressor", friedman, numbers
    yield "Friedman, extra trees", "ExtraTreesRegressor", friedman, numbers
    yield "Friedman, 5 rows a leaf", "RandomForestRegressor", friedman, numbers | {"min_samples_leaf": 5}


def unpickle(path):
    with path.open("rb") as file:
        return pickle.load(file)


def milliseconds(load, path):
    return 1000 * min(timeit.repeat(lambda: load(path), number=1, repeat=7))


def main():
    print("| Forest | File, MB | Pickle, MB | Times smaller | Load, ms | Unpickle, ms | Times faster |")
    print("| --- " * 7 + "|")
    with TemporaryDirectory() as directory:
        ours, theirs = Path(directory, "forest.weald"), Path(directory, "forest.pickle")
        for name, kind, table, parameters in cases():
            getattr(weald, kind)(**parameters, random_state=0).fit(*table).save(ours)
            peer = getattr(ensemble, kind)(**parameters, random_state=0, n_jobs=-1).fit(*table)
            theirs.write_bytes(pickle.dumps(peer, pickle.HIGHEST_PROTOCOL))
            size, peer_size = ours.stat().st_size / 1e6, theirs.stat().st_size / 1e6
            time, peer_time = milliseconds(weald.load, ours), milliseconds(unpickle, theirs)
            print(
                f"| {name} | {size:.2f} | {peer_size:.1f} | {peer_size / size:.1f} "
                f"| {time:.0f} | {peer_time:.0f} | {peer_time / time:.1f} |"
            )


if __name__ == "__main__":
    main()
