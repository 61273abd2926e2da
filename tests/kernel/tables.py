"""Small random tables with ties, gaps and infinities, in every layout that the kernel reads."""

import numpy as np
from scipy import sparse

from weald.data.bins import choose_bins

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
}


def pick(rng, *options):
    return options[rng.integers(len(options))]


def awkward_table(rng, n_rows, n_features=3):
    def column():
        x = rng.normal(size=n_rows)
        x = pick(rng, x, x, x.round(), np.exp(5 * x), x * (rng.random(n_rows) < 0.3), np.ones(n_rows))
        for special in (np.nan, np.nan, np.inf, -np.inf):
            x = np.where(rng.random(n_rows) < pick(rng, 0, 0, 0, 0.15), special, x)
        return x

    return np.column_stack([column() for _ in range(n_features)]).astype(pick(rng, np.float32, np.float64))


def random_weights(rng, n_rows):
    return pick(rng, np.ones(n_rows), rng.integers(1, 5, n_rows) * 1.0, rng.lognormal(size=n_rows))


def bin_numbers(X, weights, max_bins):
    bins = choose_bins(X, np.zeros(X.shape[1], np.int32), weights, max_bins, 1)
    numbers = np.column_stack([np.searchsorted(each.highest, x) for each, x in zip(bins, X.T, strict=True)])
    return np.where(np.isnan(X), np.nan, numbers)


def learned_leaves(grower, n_rows):
    grower.write_leaves(leaves := np.empty(n_rows, np.int32))
    return leaves
