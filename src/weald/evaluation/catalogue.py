"""The methods by name, as `compare`, `tune` and the command line know them."""

from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor

from weald.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from weald.estimators.bagging import BaggingClassifier, BaggingRegressor
from weald.estimators.blend import WeightedEnsembleClassifier, WeightedEnsembleRegressor
from weald.estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from weald.estimators.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from weald.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor

BASELINE = "baseline"
BLEND = "blend"

_ESTIMATORS: dict[str, tuple[Any, ...]] = {  # from the simplest upward
    "tree": (DecisionTreeClassifier, DecisionTreeRegressor),
    "bagging": (BaggingClassifier, BaggingRegressor),
    "forest": (RandomForestClassifier, RandomForestRegressor),
    "extra_trees": (ExtraTreesClassifier, ExtraTreesRegressor),
    "adaboost": (AdaBoostClassifier, AdaBoostRegressor),
    "boosting": (GradientBoostingClassifier, GradientBoostingRegressor),
    BLEND: (WeightedEnsembleClassifier, WeightedEnsembleRegressor),
}
_BASELINES = {"classification": DummyClassifier, "regression": DummyRegressor}
METHODS = tuple(_ESTIMATORS)
DEFAULT_METHODS = tuple(name for name in METHODS if name != "extra_trees")
DEFAULT_MEMBERS = tuple(name for name in DEFAULT_METHODS if name != BLEND)


def make_estimator(method: str, task: str, effort: str = "normal") -> Any:
    """The method's estimator, not fitted. `effort` is boosting's."""
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    kind = next(kind for kind in _ESTIMATORS[method] if kind._task.name == task)
    if method == BLEND:
        return kind([(name, make_estimator(name, task, effort)) for name in DEFAULT_MEMBERS])
    if method == "boosting":
        return kind(effort=effort)
    if method != "tree":
        return kind()
    # One mistake in a pure leaf would swamp the log loss, and leave it too noisy to compare.
    return kind(pruning="cost_complexity", **({"smoothing": 0.01} if task == "classification" else {}))


def method_of(estimator: Any) -> str | None:
    return next((name for name, kinds in _ESTIMATORS.items() if isinstance(estimator, kinds)), None)


def make_baseline(task: str) -> Any:
    """It ignores the features, and answers with the shares of the classes or with the mean."""
    return _BASELINES[task]()
