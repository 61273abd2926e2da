"""How often IntervalRegressor's bounds hold on the regression tables, beside the plain quantiles that it starts from.

python -m benchmarks.intervals [--tables concrete Wage] [--splits 10]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import weald
from benchmarks.harness import print_table, verdict
from benchmarks.real_tables import CATALOGUE, folds

COVERAGE, LEAST, MOST = 0.9, 0.87, 0.93


def measure(X: pd.DataFrame, y: np.ndarray, seed: int) -> dict:
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=seed)
    model = weald.IntervalRegressor(coverage=COVERAGE, random_state=seed).fit(X, y)
    low, high = model.predict_interval(X_test).T
    is_covered, errors = (low <= y_test) & (y_test <= high), np.abs(y_test - model.predict(X_test))
    is_wide = high - low > np.median(high - low)
    return {
        "covered": is_covered.mean(),
        "uncalibrated": np.mean((low + model.margin_ <= y_test) & (y_test <= high - model.margin_)),
        "narrow half": is_covered[~is_wide].mean(),
        "wide half": is_covered[is_wide].mean(),
        "width / sd": np.mean(high - low) / y.std(),
        "error, wide / narrow": errors[is_wide].mean() / errors[~is_wide].mean(),
        "crossed": np.mean(low > high),
    }


def main() -> None:
    regressions = list(CATALOGUE.index[CATALOGUE.task == "regression"])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=regressions, default=regressions)
    parser.add_argument("--splits", type=int, default=10)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Categories not seen in training")

    means = {}
    for name in options.tables:
        split = next(folds(name))
        X, y = pd.concat([split.X, split.X_test]), np.concatenate([split.y, split.y_test])
        means[name] = pd.DataFrame(measure(X, y, seed) for seed in range(options.splits)).mean()
    table = pd.DataFrame(means).T
    met = table.covered.between(LEAST, MOST) & (table["error, wide / narrow"] > 1) & (table.crossed == 0)
    print_table(f"{COVERAGE:.0%} intervals, over {options.splits} splits", table.assign(target=met.map(verdict)))


if __name__ == "__main__":
    main()
