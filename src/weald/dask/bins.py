"""One set of bins for all the workers, chosen from a sample of the rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weald.dask.connection import Client, Future
from weald.dask.table import Rows, SpreadTable, row_uniforms
from weald.data.bins import choose_bins
from weald.runtime.arrays import Floats

Edges: TypeAlias = tuple[Floats, Floats, int, bool]  # what a FeatureBins is made from

SAMPLE_ROWS = 200_000
_SAMPLE_CELLS = 2**25  # one worker holds the sample
_FEWEST_ROWS = 10_000


def choose_edges(client: Client, table: SpreadTable, max_bins: int | None) -> Future:
    """Of each feature. Where the sample is the whole table, they are those of one machine."""
    n_sampled = min(SAMPLE_ROWS, max(_FEWEST_ROWS, _SAMPLE_CELLS // table.schema.n_features))
    if table.n_rows <= n_sampled:
        return client.submit(_choose, table.pieces, [], table.schema.n_levels, max_bins, pure=False)
    if max_bins is None:
        raise ValueError(f"max_bins=None would bring all the rows to one worker. Above {n_sampled:,}, give a number.")
    samples = client.map(_sample, table.pieces, table.starts[:-1], share=n_sampled / table.n_rows, pure=False)
    extremes = client.map(_extremes, table.pieces, pure=False)
    return client.submit(_choose, samples, extremes, table.schema.n_levels, max_bins, pure=False)


def _sample(rows: Rows, first_row: int, share: float) -> Rows:
    return rows.take(np.flatnonzero(row_uniforms("bins", 0, first_row, len(rows.y)) < share))


def _extremes(rows: Rows) -> NDArray[Any]:
    if not sparse.issparse(rows.X):
        return _extremes_of(rows.X)
    columns = sparse.csc_matrix(rows.X)
    return np.vstack([extreme(axis=0).toarray() for extreme in (columns.nanmin, columns.nanmax, columns.max)])


def _extremes_of(X: NDArray[Any]) -> NDArray[Any]:
    """Three rows: each feature's least value, its greatest, and NaN if it is ever missing."""
    return np.array([np.fmin.reduce(X), np.fmax.reduce(X), X.max(axis=0)])


def _choose(
    samples: list[Rows], extremes: list[NDArray[Any]], n_levels: NDArray[np.int32], max_bins: int | None
) -> list[Edges]:
    if extremes:  # so that no rare flag, far outlier or lone missing value goes without a bin
        weights = [sample.weights.min() for sample in samples if sample.weights is not None and len(sample.y)]
        rows = Rows(_extremes_of(np.vstack(extremes)), np.zeros(3), np.full(3, min(weights)) if weights else None)
        samples = [*samples, rows]
    sample = Rows.join(samples)
    X = sample.X if isinstance(sample.X, np.ndarray) else sample.X.tocsc()
    return [
        (b.lowest, b.highest, b.n_levels, b.has_missing) for b in choose_bins(X, n_levels, sample.weights, max_bins, 1)
    ]
