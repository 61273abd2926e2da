"""What follows from a tree's nodes: parents, paths, impurities and subtrees."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.model.scorers import TreeSum
from weald.model.tree import Tree
from weald.runtime.arrays import Floats

Indices = NDArray[np.integer[Any]]

_LOG_2 = math.log(2)


def alone(tree: Tree, n_features: int) -> TreeSum:
    """The scorer that answers as this one tree."""
    return TreeSum((tree,), np.ones(1), np.zeros(1, np.int32), np.zeros(tree.width), n_features)


def parents(tree: Tree) -> Indices:
    """The root's is -1."""
    splits = np.flatnonzero(~tree.is_leaf)
    left = tree.nodes["left"][splits]
    found = np.full(len(tree.nodes), -1)
    found[left] = found[left + 1] = splits
    return found


def climb(tree: Tree, leaves: Indices) -> Iterator[tuple[Indices, Indices]]:
    """From each row's leaf up to the root, a step at a time: the rows still on their way, and the nodes they are at."""
    above = parents(tree)
    rows: Indices = np.arange(len(leaves))
    nodes = leaves
    while len(rows):
        yield rows, nodes
        below_root = nodes > 0
        rows, nodes = rows[below_root], above[nodes[below_root]]


def node_impurities(tree: Tree, criterion: str) -> Floats:
    """Those that the tree keeps, or else what the criterion makes of its class shares."""
    shares = tree.values
    if tree.impurities.size:
        return tree.impurities
    if criterion == "entropy":
        return np.asarray(np.abs(shares * _kernel.log(shares).reshape(shares.shape)).sum(axis=1) / _LOG_2)
    if criterion == "misclassification":
        return np.asarray(1 - shares.max(axis=1))
    return np.asarray((shares * (1 - shares)).sum(axis=1))


def split_gains(tree: Tree, costs: Floats) -> Floats:
    """How much less each node's children cost than it does. 0 for a leaf, and where only rounding differs."""
    left = tree.nodes["left"]
    gains = costs - costs[left] - costs[(left + 1) % len(left)]
    return np.where((left > 0) & (gains > 1e-13 * np.abs(costs)), gains, 0.0)


def cut_back(tree: Tree, cuts: NDArray[np.bool_]) -> Tree:
    """With the marked nodes made leaves, and without what hung from them."""
    is_split = ~(tree.is_leaf | cuts)
    kept = np.ones(len(tree.nodes), bool)
    above = parents(tree)
    for level in tree.levels()[1:]:
        kept[level] = kept[above[level]] & is_split[above[level]]

    nodes, is_split = tree.nodes[kept], is_split[kept]
    nodes["left"] = (np.cumsum(kept) - 1)[nodes["left"]]
    nodes["feature"][~is_split] = -1
    for name in ("left", "threshold", "missing_left", "is_categorical", "lists_missing_side"):
        nodes[name][~is_split] = 0
    former = np.flatnonzero(kept)
    categorical = np.flatnonzero(nodes["is_categorical"]).tolist()
    lists = {node: tree.listed_levels(former[node]).tolist() for node in categorical}
    impurities = tree.impurities[kept] if tree.impurities.size else tree.impurities
    return Tree(nodes, tree.values[kept], impurities, tree.categories).with_lists(lists)


def taking_new_levels_as_missing(tree: Tree, n_known: Indices, n_levels: Indices) -> Tree:
    """For a schema that has gained levels, so that the tree answers as before. The counts are by feature."""
    if not tree.nodes["lists_missing_side"].any():
        return tree
    lists = {}
    for node in np.flatnonzero(tree.nodes["is_categorical"]).tolist():
        feature, lists[node] = tree.nodes["feature"][node], tree.listed_levels(node).tolist()
        if tree.nodes["lists_missing_side"][node]:
            lists[node] += range(n_known[feature], n_levels[feature])
    return tree.with_lists(lists)


def gain_shares(trees: TreeSum, criterion: str) -> Floats:
    """Each feature's share of the impurity that splits removed, with each tree counted by its weight."""
    totals = np.zeros(trees.n_features)
    reach = max(np.ptp(tree.values) for tree in trees.trees) if criterion == "squared_error" else 0
    for tree, weight in zip(trees.trees, trees.weights, strict=True):
        if reach == 0 or 1e-130 < reach < 1e130:
            impurities = node_impurities(tree, criterion)
        else:  # squared errors overflow or vanish, but a split's gain also follows from how far it moves the means
            impurities = -np.square((tree.values[:, 0] - tree.values[0, 0]) / reach)
        gains = split_gains(tree, impurities * tree.nodes["weight"])
        totals += abs(weight) * np.bincount(tree.nodes["feature"].clip(0), gains, len(totals))  # a leaf gains 0
    return totals / (totals.sum() or 1)
