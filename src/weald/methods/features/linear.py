"""A ridge regression on the numbers and the categories."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from weald.data.derived.levels import level_numbers
from weald.data.derived.linear import LinearScores, centred
from weald.data.training import TrainingSet
from weald.methods.features.cross_fits import CrossFits, Learned
from weald.runtime.arrays import Floats

N_PARTS = 5
_PENALTY = 5.0
_N_STEPS = 30
_TAIL = 0.01  # of a number's values at either end, which are clipped
_SPREAD = 0.5  # that a number is scaled to, as a category of two even levels has
_SAMPLE_ROWS = 10_000


def learn_linear(data: TrainingSet, firsts: Floats, columns: Sequence[int], fits: CrossFits, n_threads: int) -> Learned:
    n_levels = data.schema.n_levels[data.schema.first_features]
    numbers = np.array([j for j in columns if not n_levels[j]], np.int32)
    categories = np.array([j for j in columns if n_levels[j]], np.int32)
    sample = firsts[:: 1 + data.n_rows // _SAMPLE_ROWS]
    ranges = np.array([_range_of(sample[:, j]) for j in numbers]).reshape(-1, 3).T.copy()
    scales = np.array([_SPREAD / spread if (spread := spread_of(sample[:, j])) > 1e-300 else 0 for j in numbers])

    sizes = n_levels[categories] + 1
    levels = level_numbers(firsts[:, categories], n_levels[categories]) + len(numbers) + sizes.cumsum() - sizes
    n_terms = len(numbers) + int(sizes.sum())
    places = np.column_stack([np.tile(np.arange(len(numbers)), (data.n_rows, 1)), levels])
    values = np.column_stack([centred(firsts[:, numbers], ranges) * scales, np.ones((data.n_rows, len(sizes)))])
    starts = np.arange(0, places.size + 1, places.shape[1])
    design = sparse.csr_array((values.ravel(), places.ravel(), starts), (data.n_rows, n_terms))
    scores, coefficients = fits.ridge(design, _PENALTY, _N_STEPS, n_threads)

    slopes, effects = coefficients[: len(numbers)] * scales[:, None], coefficients[len(numbers) :]
    block = LinearScores(numbers, ranges, slopes, categories, n_levels[categories], effects, np.empty(0))
    return Learned(replace(block, spreads=block.terms(sample).var(axis=0)), scores)


def spread_of(values: Floats) -> float:
    """The standard deviation, with the tails clipped."""
    low, _, high = ranges = _range_of(values)
    width = float(high - low) or 1.0  # divided out first, so that no square overflows
    return width * float(np.sqrt(np.square(centred(values, np.array(ranges)) / width).mean()))


def _range_of(values: Floats) -> tuple[float, float, float]:
    """The lowest, the mean and the highest, with the tails clipped."""
    known = np.sort(values[np.abs(values) < 1e300])
    if not len(known):
        return 0.0, 0.0, 0.0
    n_clipped = int(_TAIL * len(known))
    low, high = known[n_clipped], known[-1 - n_clipped]
    low, high = (low, high) if low < high else (known[0], known[-1])
    return low, low + np.sum((known.clip(low, high) - low) / len(known)), high
