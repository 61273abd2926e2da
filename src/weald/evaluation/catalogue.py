"""The methods by name: the estimator that each one is, and what is worth tuning in it."""

import math
from typing import Any

from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

import weald
from weald.data.target import Task

BASELINE = "baseline"
BLEND = "blend"

_STEMS = {  # from the simplest upward
    "tree": "DecisionTree",
    "bagging": "Bagging",
    "forest": "RandomForest",
    "extra_trees": "ExtraTrees",
    "adaboost": "AdaBoost",
    "boosting": "GradientBoosting",
    BLEND: "WeightedEnsemble",
}
METHODS = tuple(_STEMS)
DEFAULT_METHODS = tuple(name for name in METHODS if name != "extra_trees")
DEFAULT_MEMBERS = tuple(name for name in DEFAULT_METHODS if name != BLEND)

Grid = dict[str, list[Any]]


def make_estimator(method: str, task: Task) -> Any:
    """The method's estimator, not fitted."""
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    kind = getattr(weald, _STEMS[method] + ("Classifier" if task == "classification" else "Regressor"))
    if method == BLEND:
        return kind([(name, make_estimator(name, task)) for name in DEFAULT_MEMBERS])
    return kind(pruning="cost_complexity") if method == "tree" else kind()


def make_baseline(task: Task) -> Any:
    """It ignores the features, and answers with the shares of the classes or with the mean."""
    return DummyClassifier() if task == "classification" else DummyRegressor()


def search_space(estimator: Any, n_features: int) -> Grid:
    """Each parameter's values run from the simplest model to the most flexible."""
    stem = type(estimator).__name__.removesuffix("Classifier" if is_classifier(estimator) else "Regressor")
    root = math.sqrt(n_features)
    counts = (root / 2, root, 2 * root, n_features / 3, n_features)
    features: Grid = {"max_features": sorted({min(n_features, max(1, round(count))) for count in counts})}
    spaces: dict[str, Grid] = {
        "DecisionTree": {"min_samples_leaf": [50, 20, 10, 5, 2, 1]},
        "Bagging": {"min_samples_leaf": [10, 5, 2, 1]},
        "RandomForest": features,
        "ExtraTrees": features,
        "AdaBoost": {"max_depth": [1, 2, 4, 6, 8], "n_estimators": list(range(1, 301))},
        "GradientBoosting": {"learning_rate": [0.05], "max_depth": [2, 4, 6, 8], "n_estimators": list(range(1, 1001))},
    }
    if stem not in spaces or not hasattr(estimator, "_fit_prepared"):
        raise ValueError(f"weald has no search space for {type(estimator).__name__}. Pass one as grid.")
    return spaces[stem]
