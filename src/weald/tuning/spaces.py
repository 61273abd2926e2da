"""What is worth tuning in each method."""

import math
from inspect import signature
from typing import Any, TypeAlias

from sklearn.base import clone, is_classifier

from weald.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from weald.evaluation.catalogue import method_of
from weald.methods.members import is_native

Grid: TypeAlias = dict[str, list[Any]]  # each parameter's values, from the simplest model to the most flexible


def search_space(estimator: Any, n_features: int, for_probabilities: bool) -> tuple[Any, Grid]:
    """The estimator to vary, and how. A parameter that the caller has set is left as it is."""
    match method_of(estimator):
        case "tree":
            return estimator, _unset(estimator, min_samples_leaf=[50, 20, 10, 5, 2, 1])
        case "bagging":
            return estimator, _unset(estimator, max_samples=[0.5, 1.0], max_features=[0.5, 0.75, 1.0])
        case "forest" | "extra_trees":
            root = math.sqrt(n_features)
            counts = {min(n_features, max(1, round(n))) for n in (root / 2, root, 2 * root, n_features / 2, n_features)}
            return estimator, _unset(estimator, max_features=sorted(counts))
        case "adaboost" if estimator.estimator is None:
            # Only "auto" calibrates the votes. It too scores every round count from one fit.
            rounds = ["auto"] if for_probabilities else list(range(1, 501))
            grid = {"estimator__max_depth": [1, 3, 6, 9], **_unset(estimator, learning_rate=[0.2], n_estimators=rounds)}
            return clone(estimator).set_params(estimator=_weak_tree(is_classifier(estimator))), grid
        case "boosting" if estimator.base_learner == "tree":
            rounds = list(range(1, 1001)) if passes_through_its_rounds(estimator, for_probabilities) else ["auto"]
            return estimator, _unset(estimator, max_depth=[2, 4, 6, 8], learning_rate=[0.05], n_estimators=rounds)
    raise ValueError(f"weald has no search space for this {type(estimator).__name__}. Pass one as grid.")


def passes_through_its_rounds(estimator: Any, for_probabilities: bool) -> bool:
    """Whether its first k rounds give the answers that n_estimators=k gives."""
    method = method_of(estimator) if is_native(estimator) else None
    if method == "boosting":
        return not clone(estimator).set_params(n_estimators=1)._stops_early(has_validation=False)
    return method == "adaboost" and not for_probabilities  # whose temperature is fitted at the end


def _unset(estimator: Any, **grid: list[Any]) -> Grid:
    """A subclass may have other defaults, or fewer parameters."""
    defaults, given = signature(type(estimator)).parameters, estimator.get_params(deep=False)
    return {name: values for name, values in grid.items() if name in given and given[name] == defaults[name].default}


def _weak_tree(classify: bool) -> Any:
    """It draws features and bins them as AdaBoost's own trees do."""
    if classify:
        return DecisionTreeClassifier(max_features="sqrt", max_bins=255)
    return DecisionTreeRegressor(max_features=1 / 3, max_bins=255)
