"""Rows in groups that each take one step, and the search for those steps."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.runtime.arrays import Floats


@dataclass(frozen=True)
class Groups:
    """A row whose number is `n_groups` is in none."""

    of_row: NDArray[np.int32]
    n_groups: int
    weights: Floats | None
    total_weight: float  # of the whole table
    n_threads: int

    def sums(self, values: Floats | None) -> Floats:
        """Weighted. None gives the weights alone."""
        return np.bincount(self.of_row, self._weighed(values), self.n_groups + 1)[:-1].astype(np.float64, copy=False)

    def means(self, values: Floats) -> Floats:
        totals = self.sums(None)
        return self.sums(values) / np.where(totals > 0, totals, 1)

    def quantiles(self, y: Floats, level: float, scores: Floats | None = None, *, of_sizes: bool = False) -> Floats:
        """Of `y` less the `scores`, or of the sizes of those residuals."""
        return _kernel.group_quantiles(
            y, scores, of_sizes, self.weights, self.of_row, self.n_groups, level, self.n_threads
        )

    def clipped_means(self, y: Floats, scores: Floats, centres: Floats, reach: float) -> Floats:
        """Of each residual's distance from its group's centre, where none counts for more than `reach`."""
        scale = 2.0 ** (60 - math.frexp(self.total_weight)[1])
        sums = _kernel.clipped_sums(y, scores, self.weights, self.of_row, centres, reach, scale, self.n_threads)
        weights, distances = self._allreduce(sums).T
        return np.asarray(reach * (distances / np.maximum(weights, 1)))

    def _weighed(self, values: Floats | None) -> Floats | None:
        return self.weights if values is None else values if self.weights is None else values * self.weights

    def _allreduce(self, own: NDArray[np.int64]) -> NDArray[np.int64]:
        return own

    def spread(self, of_group: Floats) -> Floats:
        """Each row's share of numbers that belong to the groups."""
        return np.append(of_group, 0)[self.of_row]


def line_search(slopes_at: Callable[[Floats], Floats], n_steps: int, limit: float) -> Floats:
    """For several convex functions at once, the step at which each stops falling: bracketed, then bisected."""
    downhill = -np.sign(slopes_at(np.zeros(n_steps)))

    def still_falls(sizes: Floats) -> NDArray[np.bool_]:
        return np.asarray(slopes_at(sizes * downhill) * downhill < 0)

    limit = min(limit, 1e300)
    near, far = np.zeros(n_steps), np.full(n_steps, min(1.0, limit), np.float64)
    while (too_short := still_falls(far) & (far < limit)).any():
        near, far = np.where(too_short, far, near), np.where(too_short, np.minimum(4 * far, limit), far)
    # Positive floats are ordered as their bits are. Bisecting those finds nine digits of a step, however small it is.
    low, high = near.view(np.int64), far.view(np.int64)
    while (high - low).max() > 2**22:
        middle = low + (high - low) // 2
        falls = still_falls(middle.view(np.float64))
        low, high = np.where(falls, middle, low), np.where(falls, high, middle)
    return np.asarray(downhill * low.view(np.float64))
