"""Sums of trees through the TreeEnsemble operator, whose leaves hold one number each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from weald.model.onnx.graph import Graph
from weald.model.scorers import TreeSum
from weald.model.tree import NODE, Tree
from weald.runtime.arrays import Floats

_BRANCH_LEQ, _BRANCH_MEMBER = 0, 6
_BLOCK = 64  # trees whose leaves are looked up at once, which bounds the memory that a row takes
# Some releases of onnxruntime take a root for a leaf if its child split and its child leaf have the same number.
_UNUSED_LEAVES = 2
_STUMP = np.zeros(3, NODE)
_STUMP["left"][0] = 1


def tree_sum(graph: Graph, scorer: TreeSum, features: str) -> str:
    if not scorer.trees:
        shape = graph.apply("Concat", graph.apply("Shape", features, end=1), [len(scorer.offset)], axis=0)
        sums = graph.apply("Expand", scorer.offset, shape)
    elif all(tree.width == 1 for tree in scorer.trees):
        numbers = [weight * _leaf_values(tree)[:, 0] for tree, weight in zip(scorer.terms, scorer.weights, strict=True)]
        sums = _ensemble(graph, scorer.trees, numbers, scorer.outputs, len(scorer.offset), features)
        sums = graph.apply("Sum", sums, scorer.offset)  # onnxruntime drops an Add of what is 0 as a float32
    else:
        sums = _sum_in_order(graph, scorer, features)
    return graph.divide(sums, scorer.divisor)


def tree_answers(graph: Graph, trees: Sequence[Tree], features: str) -> str:
    """A column for each regression tree."""
    return _by_tree(graph, trees, [_leaf_values(tree)[:, 0] for tree in trees], features)


def _sum_in_order(graph: Graph, scorer: TreeSum, features: str) -> str:
    """Class shares are looked up by leaf. They are added in weald's own order, so that ties fall the same way."""
    sums = None
    for first in range(0, len(scorer.trees), _BLOCK):
        trees = scorer.trees[first : first + _BLOCK]
        terms = [_leaf_terms(scorer, first + t) for t in range(len(trees))]
        if sums is None:
            terms[0] = scorer.offset + terms[0]
        table, rows = np.unique(np.concatenate(terms), axis=0, return_inverse=True)
        leaf_rows = np.split(rows.ravel().astype(float), np.cumsum([tree.n_leaves for tree in trees[:-1]], dtype=int))
        reached = graph.apply("Cast", _by_tree(graph, trees, leaf_rows, features), to=TensorProto.INT64)
        stack = graph.apply("Gather", table, graph.apply("Transpose", reached))
        if sums is not None:
            stack = graph.apply("Concat", sums, stack, axis=0)
        sums = graph.apply("Gather", graph.apply("CumSum", stack, 0), [-1])
    return graph.apply("Squeeze", sums, [0])


def _leaf_values(tree: Tree) -> Floats:
    return tree.leaf_values(np.flatnonzero(tree.is_leaf))


def _leaf_terms(scorer: TreeSum, t: int) -> Floats:
    """What each leaf of a tree adds to each score."""
    values, first = _leaf_values(scorer.terms[t]), scorer.outputs[t]
    return np.pad(scorer.weights[t] * values, [(0, 0), (first, len(scorer.offset) - first - values.shape[1])])


def _by_tree(graph: Graph, trees: Sequence[Tree], numbers: Sequence[Floats], features: str) -> str:
    return _ensemble(graph, trees, numbers, np.arange(len(trees)), len(trees), features)


def _ensemble(
    graph: Graph, trees: Sequence[Tree], numbers: Sequence[Floats], targets: NDArray[Any], n_targets: int, features: str
) -> str:
    """Tree t adds, of `numbers[t]`, the one for the leaf that is reached to the column `targets[t]`."""
    # Older releases of onnxruntime lose the value of a tree that has no split.
    numbers = [np.repeat(each, 2) if len(each) == 1 else each for each in numbers]
    trees = [tree._replace(nodes=_STUMP) if tree.n_leaves == 1 else tree for tree in trees]
    sizes = [len(tree.nodes) for tree in trees]
    starts = np.cumsum([0, *sizes[:-1]])
    nodes = np.concatenate([tree.nodes for tree in trees])
    is_leaf = nodes["left"] == 0
    is_split = ~is_leaf
    split_ids = np.cumsum(is_split) - 1
    ids = np.where(is_leaf, _UNUSED_LEAVES + np.cumsum(is_leaf) - 1, split_ids)

    splits = nodes[is_split]
    left = splits["left"] + np.repeat(starts, sizes)[is_split]
    right = left + 1
    # The true branch of a categorical split is that of its listed levels.
    is_swapped = splits["is_categorical"] & (splits["missing_left"] != splits["lists_missing_side"])
    if_true, if_false = np.where(is_swapped, right, left), np.where(is_swapped, left, right)
    leaf_targets = np.repeat(targets, [tree.n_leaves for tree in trees])
    return graph.apply(
        "TreeEnsemble",
        features,
        n_targets=n_targets,
        tree_roots=split_ids[starts].tolist(),
        nodes_featureids=splits["feature"].tolist(),
        nodes_modes=np.where(splits["is_categorical"], _BRANCH_MEMBER, _BRANCH_LEQ).astype(np.uint8),
        nodes_splits=np.ascontiguousarray(splits["threshold"]),
        nodes_missing_value_tracks_true=(splits["missing_left"] != is_swapped).astype(int).tolist(),
        nodes_truenodeids=ids[if_true].tolist(),
        nodes_trueleafs=is_leaf[if_true].astype(int).tolist(),
        nodes_falsenodeids=ids[if_false].tolist(),
        nodes_falseleafs=is_leaf[if_false].astype(int).tolist(),
        leaf_targetids=np.pad(leaf_targets, (_UNUSED_LEAVES, 0)).tolist(),
        leaf_weights=np.pad(np.concatenate(numbers), (_UNUSED_LEAVES, 0)),
        **({"membership_values": _level_sets(trees)} if splits["is_categorical"].any() else {}),
    )


def _level_sets(trees: Sequence[Tree]) -> Floats:
    """Each ends in NaN. An empty one would fail to load, so it gets a level that no value has."""
    members: list[float] = []
    for tree in trees:
        for node in np.flatnonzero(tree.nodes["is_categorical"]).tolist():
            members += [*(tree.listed_levels(node).tolist() or [-1]), np.nan]
    return np.array(members, float)
