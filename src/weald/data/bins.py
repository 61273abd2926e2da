"""The training rows as the small whole numbers that trees are grown on."""

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.training import TrainingSet
from weald.runtime.arrays import Matrix


def binned(
    data: TrainingSet,
    max_bins: int | None,
    n_threads: int,
    bins: list[_kernel.FeatureBins] | None = None,
    *,
    for_boosting: bool = True,
) -> _kernel.BinnedTable:
    """Made once for each `max_bins`. None gives every distinct value a bin. A part takes its table's `bins`."""
    key = ("binned", max_bins, for_boosting)
    if key not in data.cache:
        X = data.X if isinstance(data.X, np.ndarray) else data.X.tocsc()
        bins = bins or choose_bins(X, data.schema.n_levels, data.weights, max_bins, n_threads)
        data.cache[key] = _kernel.BinnedTable(X, bins, n_threads, in_panels=for_boosting)
    table: _kernel.BinnedTable = data.cache[key]
    return table


def choose_bins(
    X: Matrix, n_levels: NDArray[np.int32], weights: NDArray[np.float64] | None, max_bins: int | None, n_threads: int
) -> list[_kernel.FeatureBins]:
    return _kernel.choose_bins(X, n_levels, weights, max_bins or max(2, X.shape[0]), n_threads)
