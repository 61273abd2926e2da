"""Quantile regression forests (Meinshausen 2006).

Each tree shares one vote among the training rows in a new row's leaf, by their weights. The votes of all the trees
are a distribution over the training targets.
"""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from weald.data.training import TrainingSet
from weald.model.anatomy import alone
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats


class LeafTargets(TypedDict):
    targets: Floats  # ascending
    weights: Floats
    rows: NDArray[Any]  # positions in `targets`: those in each leaf together, tree after tree
    starts: NDArray[np.intp]  # where each node's are in `rows`, with the nodes of all trees numbered in a row


def find_leaf_targets(forest: TreeSum, data: TrainingSet, n_threads: int) -> LeafTargets:
    order = np.argsort(data.y, kind="stable")
    rows, sizes = [], [np.zeros(1, np.intp)]
    for tree in forest.trees:
        leaves = alone(tree, forest.n_features).leaves(data.X, n_threads)[order, 0]
        rows.append(np.argsort(leaves, kind="stable").astype(np.min_scalar_type(data.n_rows)))
        sizes.append(np.bincount(leaves, minlength=len(tree.nodes)))
    weights = np.ones(data.n_rows) if data.weights is None else data.weights[order]
    return LeafTargets(targets=data.y[order], weights=weights, rows=np.hstack(rows), starts=np.hstack(sizes).cumsum())


def forest_quantiles(forest: TreeSum, kept: LeafTargets, leaves: NDArray[np.int32], levels: Floats) -> Floats:
    """For each row of `leaves` and each level, the least target with that share of the votes at or below it."""
    first_nodes = np.cumsum([0, *(len(tree.nodes) for tree in forest.trees[:-1])])
    quantiles = np.empty((len(leaves), len(levels)))
    for answer, reached in zip(quantiles, leaves, strict=True):
        begins, ends = kept["starts"][first_nodes + reached], kept["starts"][first_nodes + reached + 1]
        sizes = ends - begins
        offsets = sizes.cumsum() - sizes
        neighbours = kept["rows"][np.repeat(begins - offsets, sizes) + np.arange(sizes.sum())]
        weights = kept["weights"][neighbours]
        votes = weights / np.repeat(np.add.reduceat(weights, offsets), sizes)
        order = np.argsort(neighbours, kind="stable")
        below = votes[order].cumsum()
        at = np.searchsorted(below, levels * below[-1] * (1 - 1e-12))  # a share that rounding left short still counts
        answer[:] = kept["targets"][neighbours[order[at]]]
    return quantiles
