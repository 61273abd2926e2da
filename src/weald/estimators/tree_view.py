"""Ways to look into fitted trees, each made on demand."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weald.data.schema import Level, Schema
from weald.model.anatomy import Indices, climb, gain_shares, node_impurities
from weald.model.model import Model
from weald.model.scorers import TreeSum
from weald.model.tree import Tree
from weald.runtime.arrays import Floats

# How scikit-learn marks a leaf.
_NO_CHILD, _NO_FEATURE = -1, -2


@dataclass(frozen=True, eq=False)
class TreeView:
    """A copy of a tree under scikit-learn's names, with an entry for each node. Node 0 is the root."""

    children_left: NDArray[np.intp]
    children_right: NDArray[np.intp]
    feature: NDArray[np.intp]  # a position in `feature_names`
    threshold: Floats  # x <= threshold goes left; NaN for a categorical split
    missing_go_to_left: NDArray[np.bool_]
    categories: dict[int, list[Level]]  # by categorical split: the values that go the other way from missing ones
    value: Floats  # (nodes, 1, classes) of class shares, or (nodes, 1, 1)
    impurity: Floats
    n_node_samples: NDArray[np.intp]
    weighted_n_node_samples: Floats
    feature_names: tuple[str, ...]  # the columns, with each date followed by its parts, and then derived ones
    node_count: int
    n_leaves: int
    max_depth: int
    n_features: int
    n_outputs: int
    n_classes: NDArray[np.intp]  # one entry, which is 1 in regression
    _model: Model = field(repr=False)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The leaf that each row of a table reaches."""
        return self._trees.leaves(self._model.schema.encode(X), 1)[:, 0].astype(np.intp)

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of the nodes that each row passes."""
        return paths_to(self._trees.trees[0], self.apply(X))

    @property
    def _trees(self) -> TreeSum:
        assert self._model.scorer.tree_sum is not None
        return self._model.scorer.tree_sum

    @classmethod
    def _of(cls, tree: Tree, model: Model, criterion: str) -> "TreeView":
        schema = model.schema
        nodes, is_leaf = tree.nodes, tree.is_leaf
        left = nodes["left"].astype(np.intp)
        categories = {}
        for node in np.flatnonzero(nodes["is_categorical"]).tolist():
            levels = schema.column_of(nodes["feature"][node]).levels
            codes = tree.listed_levels(node)
            if nodes["lists_missing_side"][node]:
                codes = np.setdiff1d(np.arange(len(levels), dtype=np.int32), codes)
            categories[node] = [levels[code] for code in codes]
        return cls(
            children_left=np.where(is_leaf, _NO_CHILD, left),
            children_right=np.where(is_leaf, _NO_CHILD, left + 1),
            feature=np.where(is_leaf, _NO_FEATURE, nodes["feature"].astype(np.intp)),
            threshold=np.select([is_leaf, nodes["is_categorical"]], [_NO_FEATURE, np.nan], nodes["threshold"]),
            missing_go_to_left=nodes["missing_left"].copy(),
            categories=categories,
            value=tree.values[:, None, :].copy(),
            impurity=node_impurities(tree, criterion).copy(),
            n_node_samples=nodes["n_rows"].astype(np.intp),
            weighted_n_node_samples=nodes["weight"].copy(),
            feature_names=schema.feature_names,
            node_count=len(nodes),
            n_leaves=tree.n_leaves,
            max_depth=len(tree.levels()) - 1,
            n_features=schema.n_features,
            n_outputs=1,
            n_classes=np.array([tree.values.shape[1]], np.intp),
            _model=model,
        )


def paths_to(tree: Tree, leaves: Indices) -> Any:
    """A sparse matrix with a row for each of `leaves`, and a 1 for each node on the way to it."""
    rows, nodes = (np.concatenate(steps) for steps in zip(*climb(tree, leaves), strict=True))
    return sparse.csr_matrix((np.ones(len(rows), np.intp), (rows, nodes)), shape=(len(leaves), len(tree.nodes)))


def impurity_importances(trees: TreeSum, schema: Schema, criterion: str) -> Floats:
    """Each column's share of the impurity that splits removed."""
    return np.asarray(schema.by_column(gain_shares(trees, criterion)[None])[0])
