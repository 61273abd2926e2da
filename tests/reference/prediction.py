"""Prediction, a node at a time."""

import numpy as np


def goes_left(tree, at, X):
    node = tree.nodes[at]
    x = X[:, node["feature"]].astype(np.float64)
    if node["is_categorical"]:
        listed_go_left = node["missing_left"] == node["lists_missing_side"]
        return np.where(np.isnan(x), node["missing_left"], np.isin(x, tree.listed_levels(at)) == listed_go_left)
    return np.where(np.isnan(x), node["missing_left"], x <= node["threshold"])


def rows_at_nodes(tree, X):
    rows = {0: np.arange(len(X))}
    for at in np.flatnonzero(~tree.is_leaf):
        left, is_left = tree.nodes["left"][at], goes_left(tree, at, X[rows[at]])
        rows[left], rows[left + 1] = rows[at][is_left], rows[at][~is_left]
    return rows


def leaves(tree, X):
    reached = np.empty(len(X), int)
    for at, rows in rows_at_nodes(tree, X).items():
        if tree.nodes["left"][at] == 0:
            reached[rows] = at
    return reached


def sums(model, X):
    total = np.tile(model.offset, (len(X), 1))
    for tree, weight, first in zip(model.trees, model.weights, model.outputs, strict=True):
        total[:, first : first + tree.values.shape[1]] += weight * tree.values[leaves(tree, X)]
    return total
