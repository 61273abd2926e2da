"""The training rows as the small whole numbers that trees are grown on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.schema import Matrix
from weald.data.threads import map_in_threads
from weald.data.training import TrainingSet

_CELLS_WORTH_THREADS = 500_000


def binned(
    data: TrainingSet, max_bins: int | None, n_threads: int, bins: list[_kernel.FeatureBins] | None = None
) -> _kernel.BinnedTable:
    """Made once for each `max_bins`. None gives every distinct value a bin. A part takes its table's `bins`."""
    key = ("binned", max_bins)
    if key not in data.cache:
        X = data.X if isinstance(data.X, np.ndarray) else data.X.tocsc()
        bins = bins or choose_bins(X, data.schema.n_levels, data.weights, max_bins, n_threads)
        data.cache[key] = _kernel.BinnedTable(X, bins, n_threads)
    table: _kernel.BinnedTable = data.cache[key]
    return table


def choose_bins(
    X: Matrix, n_levels: NDArray[np.int32], weights: NDArray[np.float64] | None, max_bins: int | None, n_threads: int
) -> list[_kernel.FeatureBins]:
    n_rows, n_features = X.shape
    limit = max_bins or max(2, n_rows)

    def bins_of(feature: int) -> _kernel.FeatureBins:
        column = _copy_column(X, feature)
        if n_levels[feature]:
            return _kernel.FeatureBins(np.empty(0), np.empty(0), n_levels[feature], bool(np.isnan(column).any()))
        if weights is None or n_rows <= limit:
            column.sort()
            return _kernel.choose_bins(column, None, limit)
        order = column.argsort()
        return _kernel.choose_bins(column[order], weights[order], limit)

    return map_in_threads(bins_of, range(n_features), n_threads if n_rows * n_features > _CELLS_WORTH_THREADS else 1)


def _copy_column(X: Matrix, feature: int) -> NDArray[Any]:
    return X[:, feature].copy() if isinstance(X, np.ndarray) else X[:, feature : feature + 1].toarray().ravel()
