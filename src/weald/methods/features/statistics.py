"""Target means and counts of categories, and of pairs of them."""

from collections.abc import Sequence

import numpy as np

from weald import _kernel
from weald.data.derived.statistics import Statistics, keys_of
from weald.data.training import TrainingSet
from weald.methods.features.cross_fits import CrossFits, Learned
from weald.runtime.arrays import Floats, IndexArray

N_PARTS = 10
_SMOOTHING = 5.0  # rows of the prior that every mean is granted


def learn_statistics(data: TrainingSet, firsts: Floats, pairs: Sequence[tuple[int, int]], fits: CrossFits) -> Learned:
    columns = np.array(pairs, np.int32)
    n_levels = data.schema.n_levels[data.schema.first_features][columns]
    keys, tables, values = [], [], []
    for of_rows in keys_of(firsts, columns, n_levels).T:
        distinct, numbers = np.unique(of_rows, return_inverse=True)
        found = [
            _kernel.cross_fit_means(fits, target, priors, numbers.astype(np.int32), len(distinct), _SMOOTHING)
            for target, priors in zip(fits.targets, fits.priors, strict=True)
        ]
        (_, counts_by_row), (_, counts) = found[0]
        keys.append(distinct)
        tables.append(np.column_stack([counts, *(by_key[0] for _, by_key in found)]))
        values += [_counts_of(numbers, counts, counts_by_row, fits), *(by_row[0] for by_row, _ in found)]
    block = Statistics(columns, n_levels, np.concatenate(keys), np.concatenate(tables).astype(np.float32))
    return Learned(block, np.stack(values, axis=-1, dtype=np.float32, casting="same_kind"))


def _counts_of(numbers: IndexArray, counts: Floats, counts_by_row: Floats, fits: CrossFits) -> Floats:
    """As a new row would find them. A row can be left out alone only if its weight cannot tell its target."""
    if fits.are_independent and not np.ptp(fits.weights):
        return np.broadcast_to(counts[numbers] - fits.weights, counts_by_row.shape)
    return np.asarray(counts_by_row * (len(numbers) / fits.sizes)[fits.fit_of_row])
