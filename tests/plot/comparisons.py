"""Small comparisons that the tests of the figures and of the report share."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import weald

MARKUP = '<img src="x.png"><script>console.error("ran")</script>'
NOT_MATHS = r"_cost in $\nonsense$"


def table(n_rows=240):
    """And a number that depends on `signal` and `shop` alone."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"signal": rng.normal(size=n_rows), "noise": rng.normal(size=n_rows)})
    X["shop"] = rng.choice(["ash", "elm", "oak"], n_rows)
    return X, 3 * X["signal"] + 3 * (X["shop"] == "oak") + rng.normal(size=n_rows)


def small_methods(kind):
    return {"tree": "tree", "forest": getattr(weald, f"RandomForest{kind}")(n_estimators=10)}


@cache
def two_classes():
    """The positive class is the first, and the rows have weights."""
    X, y = table()
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    labels = pd.Series(np.where(y > 2.5, "churned", "stayed"), name="outcome")
    return weald.compare(X, labels, methods=small_methods("Classifier"), cv=4, sample_weight=weights, n_jobs=1)


@cache
def regression():
    X, y = table()
    methods = small_methods("Regressor") | {
        "boosting": weald.GradientBoostingRegressor(n_estimators=30, learning_rate=0.2),
        "adaboost": weald.AdaBoostRegressor(n_estimators=5),
        "linear": LinearRegression(),  # which fails on the text
    }
    with warnings.catch_warnings(action="ignore"):
        return weald.compare(X, y, methods=methods, cv=4, n_repeats=1, test_size=0.2, n_jobs=1)


@cache
def awkward():
    """Three classes, with markup, dollar signs, great length and Japanese wherever the user names something."""
    X, y = table()
    X["shop"] = X["shop"].map({"ash": MARKUP, "elm": NOT_MATHS, "oak": "顧客" * 40})
    X.columns = [MARKUP, "W" * 200, NOT_MATHS]
    X[f"{MARKUP} constant"] = 1
    labels = pd.qcut(y, 3, labels=["<i>low</i>", r"_$\no$", "L" * 200]).rename("<u>target</u>")
    methods = dict(zip(("<s>one</s>" + "M" * 100, r"_$\no$"), small_methods("Classifier").values(), strict=True))
    return weald.compare(X, labels, methods=methods, cv=3, n_jobs=1)
