"""A booster's parameters as the settings of its trees, for one table."""

from typing import Any

import numpy as np

from weald.data.folds import is_auto
from weald.data.training import TrainingSet
from weald.estimators.constraints import directions, interaction_groups
from weald.estimators.parameters import count_features, count_rows
from weald.methods.boosting.settings import PARAMETERS

_LINEAR_DEFAULTS = {"learning_rate": 0.3}
_LINEAR_SETTINGS = ("learning_rate", "l1_regularization", "l2_regularization")


def given_settings(booster: Any, data: TrainingSet) -> dict[str, Any]:
    """Those that are not left to the recipe, with shares turned into counts."""
    given = {name: value for name in PARAMETERS if not is_auto(value := getattr(booster, name))}
    if booster.base_learner == "linear":
        if not data.task.is_plain:
            raise ValueError(
                f"base_learner='linear' is for one target of classes or numbers, not a {data.task.description}."
            )
        for name, value in given.items():
            if name not in _LINEAR_SETTINGS and not np.array_equal(value, getattr(type(booster), name)):
                raise ValueError(f"{name} is for trees, but base_learner is 'linear'.")
        return _LINEAR_DEFAULTS | {name: value for name, value in given.items() if name in _LINEAR_SETTINGS}
    for name in {"min_samples_split", "min_samples_leaf"} & given.keys():
        given[name] = count_rows(given[name], data.n_rows)
    given.pop("max_features", None)  # which is counted once the features are known
    n_features = data.schema.n_own_features
    given["max_features_per_tree"] = count_features(booster.max_features_per_tree, n_features) / n_features
    if booster.max_depth is not None:
        given.setdefault("max_leaf_nodes", None)
    given |= constraints_of(booster, data)
    if data.y.ndim == 2:
        given.setdefault("vector_leaves", True)
    if given["monotonic_cst"] and given.get("vector_leaves") and booster._loss()._count_outputs(0) > 1:
        raise ValueError("monotonic_cst does not go with vector_leaves=True for several quantiles.")
    return given


def constraints_of(booster: Any, data: TrainingSet) -> dict[str, Any]:
    return {
        "monotonic_cst": directions(booster.monotonic_cst, data.schema, data.task),
        "interaction_cst": interaction_groups(booster.interaction_cst, data.schema),
    }
