"""What is worth tuning in each method."""

import math
from typing import Any, TypeAlias

from sklearn.base import clone, is_classifier

from weald.estimators.adaboost import AdaBoost
from weald.estimators.bagging import BaggingClassifier, BaggingRegressor
from weald.estimators.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from weald.estimators.tree import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

Grid: TypeAlias = dict[str, list[Any]]  # each parameter's values, from the simplest model to the most flexible


def search_space(estimator: Any, n_features: int, for_probabilities: bool) -> tuple[Any, Grid]:
    """The estimator to vary, and how. A parameter that the caller has set is left as it is."""
    if isinstance(estimator, DecisionTree):
        grid: Grid = {"min_samples_leaf": [50, 20, 10, 5, 2, 1]}
    elif isinstance(
        estimator, RandomForestClassifier | RandomForestRegressor | ExtraTreesClassifier | ExtraTreesRegressor
    ):
        root = math.sqrt(n_features)
        counts = (root / 2, root, 2 * root, n_features / 2, n_features)
        grid = {"max_features": sorted({min(n_features, max(1, round(count))) for count in counts})}
    elif isinstance(estimator, BaggingClassifier | BaggingRegressor):
        grid = {"max_samples": [0.5, 1.0], "max_features": [0.5, 0.75, 1.0]}
    elif isinstance(estimator, AdaBoost) and estimator.estimator is None:
        # Only n_estimators="auto" calibrates the votes. It too scores every round count from one fit.
        rounds: list[Any] = ["auto"] if for_probabilities else list(range(1, 501))
        grid = _unset(estimator, {"learning_rate": [0.2], "n_estimators": rounds})
        tree = (
            DecisionTreeClassifier(max_features="sqrt")
            if is_classifier(estimator)
            else DecisionTreeRegressor(max_features=1 / 3)
        )
        return clone(estimator).set_params(estimator=tree.set_params(max_bins=255)), {
            "estimator__max_depth": [1, 3, 6, 9],
            **grid,
        }
    elif type(estimator).__name__.startswith("GradientBoosting") and getattr(estimator, "base_learner", "") == "tree":
        grid = {"max_depth": [2, 4, 6, 8], "learning_rate": [0.05], "n_estimators": list(range(1, 1001))}
    else:
        raise ValueError(f"weald has no search space for this {type(estimator).__name__}. Pass one as grid.")
    return estimator, _unset(estimator, grid)


def _unset(estimator: Any, grid: Grid) -> Grid:
    default = type(estimator)()
    return {name: values for name, values in grid.items() if getattr(estimator, name) == getattr(default, name)}
