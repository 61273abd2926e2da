"""One fitted tree, in the layout that the kernel reads (kernel/data/tree.hpp)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weald.model.sparse_values import SparseValues
from weald.runtime.arrays import Floats

NODE = np.dtype(
    [
        ("threshold", "f8"),  # x <= threshold goes left; for a categorical split, where its list starts in `categories`
        ("weight", "f8"),  # of the training rows that came here
        ("feature", "i4"),  # -1 in a leaf
        ("left", "i4"),  # the right child is the next node; 0 in a leaf
        ("n_rows", "u4"),
        ("missing_left", "?"),
        ("is_categorical", "?"),
        ("lists_missing_side", "?"),  # otherwise the listed levels go the other way from missing values
        ("padding", "u1"),
    ]
)


class Tree(NamedTuple):
    """Children come after their parent. `values` has a row for every node, not only for the leaves."""

    nodes: NDArray[Any]
    # The `values`. A forest of many classes keeps those of its leaves alone, as SparseValues.
    stored_values: Any
    impurities: Floats  # of the nodes; empty for class shares, which imply them
    # For each categorical split, a count and then the ascending levels of one side. All others take the other.
    categories: NDArray[np.int32]

    @classmethod
    def from_kernel(cls, arrays: tuple[NDArray[Any], Any, Floats, NDArray[np.int32]]) -> "Tree":
        nodes, values, impurities, categories = arrays
        values = SparseValues(*values) if isinstance(values, tuple) else values
        return cls(nodes.view(NODE), values, impurities, categories)

    @property
    def has_sparse_values(self) -> bool:
        return not isinstance(self.stored_values, np.ndarray)

    @property
    def width(self) -> int:
        return int(self.stored_values.shape[1])

    @property
    def values(self) -> Floats:
        """A row a node: class shares, or a number for each output. Sparse ones are worked out at each call."""
        if not self.has_sparse_values:
            return np.asarray(self.stored_values)
        values = self.leaf_values(np.arange(len(self.nodes)))
        for level in reversed(self.levels()):
            splits = level[self.nodes["left"][level] > 0]
            children = self.nodes["left"][splits] + np.arange(2)[:, None]
            weights = self.nodes["weight"][children, None]
            values[splits] = (weights / weights.sum(axis=0) * values[children]).sum(axis=0)
        return values

    def leaf_values(self, leaves: NDArray[np.integer[Any]]) -> Floats:
        stored = self.stored_values
        return np.asarray(stored.dense_rows(leaves) if self.has_sparse_values else stored.take(leaves, axis=0))

    def as_dense(self) -> "Tree":
        return self.with_values(self.values)

    def with_values(self, values: Any) -> "Tree":
        return self._replace(stored_values=values)

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self)

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        return np.asarray(self.nodes["left"] == 0)

    @property
    def n_leaves(self) -> int:
        return (len(self.nodes) + 1) // 2

    def listed_levels(self, node: int) -> NDArray[np.int32]:
        start = int(self.nodes["threshold"][node])
        return self.categories[start + 1 : start + 1 + self.categories[start]]

    def listed_go_left(self, node: int) -> bool:
        return bool(self.nodes["missing_left"][node] == self.nodes["lists_missing_side"][node])

    def with_lists(self, lists: Mapping[int, Sequence[int]]) -> "Tree":
        """With these levels listed at its categorical splits, which are all given, in order."""
        nodes, categories = self.nodes.copy(), list[int]()
        for node, levels in lists.items():
            nodes["threshold"][node] = len(categories)
            categories += [len(levels), *levels]
        return self._replace(nodes=nodes, categories=np.array(categories, np.int32))

    def levels(self) -> list[NDArray[np.int32]]:
        """The nodes at each depth."""
        found = [np.zeros(1, np.int32)]
        while (left := self.nodes["left"][found[-1]]).any():
            found.append(np.concatenate([left[left > 0], left[left > 0] + 1]))
        return found

    def as_votes(self) -> "Tree":
        """With all of each node's share given to its first largest class."""
        if self.has_sparse_values:
            return self.with_values(self.stored_values.as_votes())
        return self.with_values((self.values.argmax(axis=1)[:, None] == np.arange(self.width)).astype(np.float64))
