"""A few numbers about each training column, against which later rows can be held."""

from typing import NamedTuple

import numpy as np

from weald.data.schema import Schema
from weald.runtime.arrays import Floats, Matrix

N_EDGES = 9
N_BINS = 2 * N_EDGES + 1  # a value that many rows share is an edge, and has a bin of its own
SAMPLE_ROWS = 1_000
_MOST_COLUMNS = 2_000  # so that the summary stays small


class ColumnSummary(NamedTuple):
    """Each has an entry for each column. The deciles and their bins are of a sample."""

    missing: Floats  # the share of the rows
    low: Floats
    high: Floats
    deciles: Floats
    counts: Floats  # of the known values in each bin

    @classmethod
    def of(cls, schema: Schema, X: Matrix) -> "ColumnSummary | None":
        """Of encoded rows. A sparse or very wide table has none."""
        if not isinstance(X, np.ndarray) or len(schema.columns) > _MOST_COLUMNS:
            return None
        firsts = schema.first_features
        rows = slice(None) if len(X) <= SAMPLE_ROWS else np.random.default_rng(0).integers(len(X), size=SAMPLE_ROWS)
        sample = np.sort(X[rows].T[firsts].astype(np.float64))  # with the gaps last
        n_known = np.count_nonzero(sample == sample, axis=1)
        deciles = np.take_along_axis(sample, n_known[:, None] * np.arange(1, N_EDGES + 1) // (N_EDGES + 1), axis=1)
        counts = np.array([count_in_bins(*each) for each in zip(sample, deciles, strict=True)])
        low, high = (end.reduce(X, axis=0)[firsts].astype(np.float64) for end in (np.fmin, np.fmax))
        return cls(1 - n_known / sample.shape[1], low, high, deciles, counts)


def count_in_bins(values: Floats, deciles: Floats) -> Floats:
    known = values[values == values]
    bins = deciles.searchsorted(known, "left") + deciles.searchsorted(known, "right")
    return np.bincount(bins, minlength=N_BINS).astype(np.float64)
