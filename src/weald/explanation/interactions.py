"""Exact Shapley interaction values (Lundberg, Erion and Lee 2018)."""

from collections import defaultdict

import numpy as np

from weald import _kernel
from weald.data.schema import Schema
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats, Matrix

_MOST_CELLS = 2**30


def interaction_values(trees: TreeSum | None, schema: Schema, X: Matrix, values: Floats, n_threads: int) -> Floats:
    """Rows x columns x columns x outputs, from the features' Shapley `values`. Without trees, nothing interacts.

    Two features interact by as much as knowing one changes the other's value. Each of their two cells has half.
    """
    n_rows, n_features, n_outputs = values.shape
    if values.size * n_features > _MOST_CELLS:
        raise ValueError(
            f"The interactions of {n_features:,} features in {n_rows:,} rows would take "
            f"{8 * values.size * n_features / 2**30:,.0f} GiB. Explain fewer rows at a time."
        )
    pairs = np.zeros((n_rows, n_features, n_features, n_outputs))
    if trees is not None:
        for feature, some in _trees_by_feature(trees).items():
            arguments = tuple(trees.terms[t] for t in some), trees.weights[some], trees.outputs[some], n_outputs, X
            known, unknown = (_kernel.shapley_values(*arguments, n_threads, feature, each)[0] for each in (True, False))
            pairs[:, feature] = (known - unknown) / (2 * trees.divisor)
            pairs[:, feature, feature] = 0
    diagonal = np.arange(n_features)
    pairs[:, diagonal, diagonal] = values - pairs.sum(axis=2)
    return schema.by_column(schema.by_column(pairs).swapaxes(1, 2)).swapaxes(1, 2)


def _trees_by_feature(trees: TreeSum) -> dict[int, list[int]]:
    found = defaultdict(list)
    for position, tree in enumerate(trees.trees):
        for feature in np.unique(tree.nodes["feature"][~tree.is_leaf]).tolist():
            found[feature].append(position)
    return found
