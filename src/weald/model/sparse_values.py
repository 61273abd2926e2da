"""The class shares of a tree's leaves, where most are zero."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class SparseValues:
    """Compressed rows: node i has the entries from starts[i] up to starts[i + 1], by ascending column."""

    entries: Floats
    columns: NDArray[np.int32]
    starts: NDArray[np.int32]
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.width

    @property
    def nbytes(self) -> int:
        return self.entries.nbytes + self.columns.nbytes + self.starts.nbytes

    @property
    def node_of_entry(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(self.shape[0]), np.diff(self.starts))

    def dense_rows(self, nodes: NDArray[np.integer[Any]]) -> Floats:
        counts = self.starts[nodes + 1] - self.starts[nodes]
        wanted = np.repeat(self.starts[nodes] - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        rows = np.zeros((len(nodes), self.width))
        rows[np.repeat(np.arange(len(nodes)), counts), self.columns[wanted]] = self.entries[wanted]
        return rows

    def as_votes(self) -> "SparseValues":
        largest_first, votes = np.lexsort((-self.entries, self.node_of_entry)), np.zeros_like(self.entries)
        votes[largest_first[self.starts[:-1][np.diff(self.starts) > 0]]] = 1
        return replace(self, entries=votes)
