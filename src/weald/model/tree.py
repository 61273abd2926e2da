"""One fitted tree, in the layout that the kernel reads (kernel/data/tree.hpp)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
        ("padding", "u2"),
    ]
)


class Tree(NamedTuple):
    """Children come after their parent, and every node has values, not only the leaves."""

    nodes: NDArray[Any]
    values: Floats  # a row a node: class shares, or one number
    impurities: Floats  # of the nodes; empty for class shares, which imply them
    # For each categorical split, a count and then the ascending levels that go the other way from missing values.
    categories: NDArray[np.int32]

    @classmethod
    def from_kernel(cls, arrays: tuple[NDArray[Any], Floats, Floats, NDArray[np.int32]]) -> "Tree":
        return cls(arrays[0].view(NODE), *arrays[1:])

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        return np.asarray(self.nodes["left"] == 0)

    @property
    def n_leaves(self) -> int:
        return (len(self.nodes) + 1) // 2

    def listed_levels(self, node: int) -> NDArray[np.int32]:
        start = int(self.nodes["threshold"][node])
        return self.categories[start + 1 : start + 1 + self.categories[start]]

    def levels(self) -> list[NDArray[np.int32]]:
        """The nodes at each depth."""
        found = [np.zeros(1, np.int32)]
        while (left := self.nodes["left"][found[-1]]).any():
            found.append(np.concatenate([left[left > 0], left[left > 0] + 1]))
        return found

    def as_votes(self) -> "Tree":
        """With all of each node's share given to its first largest class."""
        is_winner = self.values.argmax(axis=1)[:, None] == np.arange(self.values.shape[1])
        return self._replace(values=is_winner.astype(np.float64))
