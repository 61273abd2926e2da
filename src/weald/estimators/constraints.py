"""The constraints that a user gives by column, as the methods take them."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from weald.data.schema import Schema
from weald.tasks import SeveralNumbers, Task


def directions(constraints: Any, schema: Schema, task: Task) -> tuple[int, ...]:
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
    if isinstance(task, SeveralNumbers):
        raise ValueError("monotonic_cst needs one target: several have no one direction.")
    if task.n_classes > 2:
        raise ValueError("monotonic_cst needs two classes or a regression: several classes have no one direction.")
    for column, direction in zip(schema.columns, signs, strict=True):
        if direction and (column.n_unordered_levels or column.parts or column.kind == "text"):
            raise ValueError(
                f"monotonic_cst constrains {column.name!r}, a {column.kind}. "
                "Give it as a number, or as an ordered category."
            )
    return tuple(map(int, signs[schema.feature_columns]))


def interaction_groups(constraints: Any, schema: Schema) -> tuple[tuple[int, ...], ...] | None:
    """`interaction_cst` as groups of the columns' positions."""
    if constraints is None:
        return None
    if isinstance(constraints, str):
        size = min(len(schema.columns), {"no_interactions": 1, "pairwise": 2}[constraints])
        return tuple(combinations(range(len(schema.columns)), size))
    if not all(pd.api.types.is_list_like(group) for group in constraints):
        raise ValueError(f"interaction_cst must be a list of lists of columns, not {constraints!r}.")
    return tuple(tuple(sorted({_position_of(column, schema) for column in group})) for group in constraints)


def _position_of(column: Any, schema: Schema) -> int:
    if isinstance(column, str) and column in schema.names:
        return schema.names.index(column)
    if isinstance(column, int | np.integer) and 0 <= column < len(schema.columns):
        return int(column)
    raise ValueError(f"interaction_cst lists {column!r}, which is neither the name nor the position of a column of X.")
