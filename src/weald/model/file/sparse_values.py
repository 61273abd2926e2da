"""The columns that format 2 adds, for trees that keep only their leaves' shares of the classes that they hold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from weald.model.file.container import require
from weald.model.sparse_values import SparseValues
from weald.model.tree import Tree

COLUMNS = ("n_classes", "n_shares", "class", "share")

_Column = NDArray[np.uint64]


def to_columns(trees: Sequence[Tree]) -> dict[str, _Column]:
    sparse = [tree for tree in trees if tree.has_sparse_values]
    columns = (
        np.array([tree.width if tree.has_sparse_values else 0 for tree in trees]),
        np.concatenate([np.diff(tree.stored_values.starts)[tree.is_leaf] for tree in sparse]),
        np.concatenate([tree.stored_values.columns for tree in sparse]),
        np.concatenate([tree.stored_values.entries for tree in sparse]).view(np.uint64),
    )
    return {name: column.astype(np.uint64, copy=False) for name, column in zip(COLUMNS, columns, strict=True)}


def from_columns(
    trees: Sequence[Tree], n_classes: _Column, n_shares: _Column, classes: _Column, shares: _Column
) -> tuple[Tree, ...]:
    """The trees, with their sparse values in place of the zeros that stood for them."""
    require(len(n_classes) == len(trees) and n_classes.max(initial=0) < 2**31, "a tree has an impossible size")
    n_leaves = sum(tree.n_leaves for tree, width in zip(trees, n_classes, strict=True) if width)
    is_whole = len(n_shares) == n_leaves and len(classes) == len(shares) == n_shares.sum(dtype=float)
    require(is_whole, "the shares do not match the leaves")
    whole, first_leaf, first_share = [], 0, 0
    for tree, width in zip(trees, n_classes.tolist(), strict=True):
        if not width:
            whole.append(tree)
            continue
        starts = np.zeros(len(tree.nodes) + 1, np.int32)
        starts[1:][tree.is_leaf] = n_shares[first_leaf : first_leaf + tree.n_leaves]
        np.cumsum(starts, out=starts)
        own = slice(first_share, first_share + int(starts[-1]))
        require(classes[own].max(initial=0) < width, "a leaf has a class that its tree lacks")
        values = SparseValues(shares[own].view(float), classes[own].astype(np.int32), starts, width)
        require((np.diff(values.node_of_entry * width + values.columns) > 0).all(), "a leaf's classes are not in order")
        whole.append(tree.with_values(values))
        first_leaf, first_share = first_leaf + tree.n_leaves, own.stop
    return tuple(whole)
