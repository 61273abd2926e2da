"""Digests of many models' answers, to compare across threads, instruction sets and processors, and commits.

After a change that is meant to alter a model: `python -m tests.kernel.fingerprints > tests/kernel/fingerprints.json`.
"""

import hashlib
import json

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

import weald
from tests.learners import LEARNERS, default, quick, responses
from tests.tables_to_derive_from import reviews


def table(n_rows):
    """Made by plain arithmetic, which gives the same bits everywhere."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 7))
    X[:, 0], X[:, 1], X[:, 2] = rng.integers(0, 12, n_rows), (X[:, 1] * 9).round(), X[:, 2] * (X[:, 2] > 0.8)
    y = X[:, 0] % 3 / 3 + X[:, 2] + X[:, 3] * X[:, 4] + rng.random(n_rows)
    X[rng.random(n_rows) < 0.1, 3] = np.nan
    return X, y, 0.5 + rng.random(n_rows)


def fingerprint(model, n_rows, n_classes, weighted, n_jobs):
    X, y, weights = table(n_rows)
    y = (y * 3).astype(int).clip(2, 1 + n_classes) if n_classes else y
    model.set_params(categorical_features=[0], n_jobs=n_jobs).fit(X, y, weights if weighted else None)
    return hashlib.sha256(responses(model, X).tobytes()).hexdigest()


def fingerprints(n_jobs):
    cases = {}  # a model, its rows, its classes, and whether it has weights
    for name in LEARNERS:
        classify = name.endswith("Classifier")
        if not name.startswith("WeightedEnsemble"):  # whose weights are the same only on one machine
            cases[f"{name} by default"] = default(name), 200, 2 * classify, False
            cases[f"{name} with weights"] = quick(name), 2_000, 5 * classify, True
    # Only a large table is shared among threads within one tree.
    cases["large booster"] = quick("GradientBoostingClassifier", n_estimators=3), 100_000, 2, False
    cases["large forest"] = quick("RandomForestClassifier", n_estimators=2, max_depth=6), 100_000, 4, False
    cases["entropy"] = default("DecisionTreeClassifier", criterion="entropy"), 2_000, 4, True
    cases["medians"] = default("DecisionTreeRegressor", criterion="absolute_error"), 2_000, 0, True
    cases["Huber"] = quick("GradientBoostingRegressor", loss="huber"), 2_000, 0, True
    for loss in ("absolute_error", "quantile", "poisson"):
        cases[loss] = quick("GradientBoostingRegressor", loss=loss), 2_000, 0, True
    cases["quantiles"] = quick("GradientBoostingRegressor", loss="quantile", quantile=[0.1, 0.9]), 2_000, 0, False
    cases["exponential"] = quick("GradientBoostingClassifier", loss="exponential"), 2_000, 2, True
    cases["intervals"] = weald.IntervalRegressor(random_state=0), 300, 0, False
    cases["linear"] = default("GradientBoostingClassifier", base_learner="linear", cv=2), 200, 3, True
    cases["one hold-out"] = default("GradientBoostingClassifier", validation_fraction=0.2), 600, 3, True
    cases["time order"] = default("GradientBoostingRegressor", cv=TimeSeriesSplit(3)), 300, 0, False
    cases["pruned"] = pruned = default("DecisionTreeClassifier", pruning="cost_complexity"), 600, 3, True
    for name in ("BaggingClassifier", "AdaBoostClassifier"):
        cases[f"{name} of members"] = default(name, estimator=pruned[0], n_estimators=3), 300, 3, False
    cases["equal blend"] = default("WeightedEnsembleClassifier", weights="equal"), 300, 3, True
    for loss in ("tweedie", "gamma"):
        cases[loss] = quick("GradientBoostingRegressor", loss=loss), 2_000, 0, True
    return {label: fingerprint(*case, n_jobs) for label, case in cases.items()} | of_other_tasks(n_jobs)


def of_other_tasks(n_jobs):
    X, y, weights = table(2_000)
    several, lives = np.column_stack([y, X[:, 4], X[:, 1] * y, X[:, 5], y * y]), np.column_stack([y, X[:, 5] > 0.3])
    texts, verdicts = reviews(2_000)
    cases = {
        "several numbers": (weald.GradientBoostingRegressor, X, several),
        "several labels": (weald.GradientBoostingClassifier, X, several > 0.7),
        "forest of several": (weald.RandomForestRegressor, X, several),
        "ranking": (weald.GradientBoostingRanker, X, y.round()),
        "Cox": (weald.GradientBoostingSurvival, X, lives),
        "survival forest": (weald.RandomSurvivalForest, X, lives),
        "text": (weald.GradientBoostingClassifier, texts[["review"]], verdicts),
    }
    found = {}
    for label, (kind, features, target) in cases.items():
        model = kind(n_estimators=4, random_state=0, n_jobs=n_jobs)
        model.fit(features, target, weights, groups=np.arange(2_000) % 43)
        found[label] = hashlib.sha256(model._model.raw_scores(features, n_jobs).tobytes()).hexdigest()
    return found


if __name__ == "__main__":
    print(json.dumps(fingerprints(n_jobs=2), indent=0))
