"""The methods by name, as `compare`, `tune` and the command line know them."""

from typing import Any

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
