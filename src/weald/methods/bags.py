"""Which rows each member of a bagged ensemble learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.training import TrainingSet
from weald.runtime.arrays import Floats

Seeds = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Bags:
    """Member m's rows depend only on m and the seed, so batches and threads do not matter.

    Rows are drawn by weight, since the pure leaves of a full tree would take no notice of it.
    """

    seed: int
    n_rows: int
    n_draws: int
    with_replacement: bool
    chances: Floats | None = None  # in any unit. None is the same for every row.

    @property
    def leave_rows_out(self) -> bool:
        return self.with_replacement or self.n_draws < self.n_rows

    @cached_property
    def bag(self) -> _kernel.Bag:
        return _kernel.Bag(self.n_draws if self.leave_rows_out else 0, self.with_replacement, self.chances)

    def seeds(self, n_members: int) -> Seeds:
        return np.asarray(np.random.SeedSequence(self.seed).generate_state(n_members, np.uint64), np.uint64)

    def counts(self, seed: int) -> NDArray[np.uint32]:
        """How often each row is drawn for the member with this seed."""
        return self.bag.draw(seed, self.n_rows)

    def leftover(self, weights: Floats | None) -> Floats | None:
        """What one draw of each row weighs: the part of its weight that its chance does not stand for."""
        if weights is None or not self.with_replacement:
            return weights
        ratios = weights if self.chances is None else weights / self.chances
        ratios = ratios / ratios.min()
        are_more = ratios > 1 + 1e-12
        return np.where(are_more, ratios, 1.0) if are_more.any() else None

    def expected_weight(self, leftover: Floats | None) -> float:
        """Of one bag."""
        return self.n_draws * (1.0 if leftover is None else float(np.average(leftover, weights=self.chances)))

    def rows(self, data: TrainingSet, seed: int) -> TrainingSet:
        """Those of one bag, each as often as it was drawn."""
        if self.with_replacement:
            data = replace(data, weights=self.leftover(data.weights), class_factors=None)
        return data.take(np.repeat(np.arange(self.n_rows), self.counts(seed)))
