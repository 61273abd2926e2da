"""A booster's parameters as the settings of its trees, for one table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from weald.data.folds import is_auto
from weald.data.schema import Schema
from weald.data.training import TrainingSet
from weald.estimators.parameters import count_rows
from weald.methods.boosting.settings import PARAMETERS

_LINEAR_DEFAULTS = {"learning_rate": 0.3}
_LINEAR_SETTINGS = ("learning_rate", "l1_regularization", "l2_regularization")


def given_settings(booster: Any, data: TrainingSet) -> dict[str, Any]:
    """Those that are not left to the recipe, with shares turned into counts."""
    given = {name: value for name in PARAMETERS if not is_auto(value := getattr(booster, name))}
    if booster.base_learner == "linear":
        for name, value in given.items():
            if name not in _LINEAR_SETTINGS and not np.array_equal(value, getattr(type(booster), name)):
                raise ValueError(f"{name} is for trees, but base_learner is 'linear'.")
        return _LINEAR_DEFAULTS | {name: value for name, value in given.items() if name in _LINEAR_SETTINGS}
    for name in {"min_samples_split", "min_samples_leaf"} & given.keys():
        given[name] = count_rows(given[name], data.n_rows)
    given.pop("max_features", None)  # which is counted once the features are known
    if booster.max_depth is not None:
        given.setdefault("max_leaf_nodes", None)
    given["monotonic_cst"] = directions(booster.monotonic_cst, data.schema, data.task.n_classes)
    if given["monotonic_cst"] and given.get("vector_leaves") and booster._loss()._count_outputs(0) > 1:
        raise ValueError("monotonic_cst does not go with vector_leaves=True for several quantiles.")
    return given


def directions(constraints: Any, schema: Schema, n_classes: int) -> tuple[int, ...]:
    """`monotonic_cst` by feature, or empty if it constrains none."""
    if constraints is None:
        return ()
    names = schema.names
    if isinstance(constraints, Mapping):
        if strangers := [name for name in constraints if name not in names]:
            raise ValueError(f"monotonic_cst names {strangers[0]!r}, which is not a column of X.")
        constraints = [constraints.get(name, 0) for name in names]
    signs = np.asarray(constraints)
    if signs.shape != (len(names),) or not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must have -1, 0 or 1 for each of the {len(names)} columns: {constraints!r}.")
    if not signs.any():
        return ()
    if n_classes > 2:
        raise ValueError("monotonic_cst needs two classes or a regression: several classes have no one direction.")
    for column, direction in zip(schema.columns, signs, strict=True):
        if direction and (column.n_unordered_levels or column.parts or column.kind == "text"):
            raise ValueError(
                f"monotonic_cst constrains {column.name!r}, a {column.kind}. "
                "Give it as a number, or as an ordered category."
            )
    return tuple(map(int, signs[schema.feature_columns]))
