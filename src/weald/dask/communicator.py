"""Sums and quantiles of rows that lie on all of a team's workers. With them boosting and its losses work unchanged."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.dask.team import Team
from weald.losses.communicator import Communicator
from weald.losses.groups import Groups
from weald.runtime.arrays import Floats

_SIGN = np.uint64(1 << 63)


class TeamCommunicator(Communicator):
    is_alone = False

    def __init__(self, team: Team, first_row: int, n_table_rows: int) -> None:
        self._team, self._first_row, self._n_table_rows = team, first_row, n_table_rows

    def allreduce(self, array: NDArray[Any], operation: np.ufunc = np.add) -> NDArray[Any]:
        return self._team.allreduce(array, operation)

    def in_turn(self, array: NDArray[Any], update: Callable[[NDArray[Any]], object]) -> NDArray[Any]:
        return self._team.in_turn(array, update)

    def spanning(self, own: Groups) -> Groups:
        return SharedGroups(**vars(own), team=self._team)

    def cluster(self, table_weight: float) -> _kernel.Cluster:
        return _kernel.Cluster(
            first_row=self._first_row,
            n_table_rows=self._n_table_rows,
            table_weight=table_weight,
            allreduce=self.allreduce,
        )


@dataclass(frozen=True)
class SharedGroups(Groups):
    team: Team

    def sums(self, values: Floats | None) -> Floats:
        """Added in the order of the rows, worker after worker, so that they round as on one machine."""
        weighed = 1.0 if (own := self._weighed(values)) is None else own
        with np.errstate(over="ignore", invalid="ignore"):
            return self.team.in_turn(np.zeros(self.n_groups + 1), lambda sums: np.add.at(sums, self.of_row, weighed))[
                :-1
            ]

    def quantiles(self, y: Floats, level: float, scores: Floats | None = None, *, of_sizes: bool = False) -> Floats:
        """Exact, with the kernel's rule for ties. Each round trip settles one more byte of every group's answer."""
        values = y if scores is None else y - scores
        values = np.abs(values) if of_sizes else values
        rows = np.flatnonzero(self.of_row < self.n_groups)
        bits = (values[rows] + 0.0).view(np.uint64)
        keys = np.where(bits & _SIGN, ~bits, bits | _SIGN)  # these sort as the values do
        each, found = np.arange(self.n_groups), np.zeros(self.n_groups, np.uint64)
        for shift in range(56, -1, -8):
            groups, digits = self.of_row[rows], (keys >> np.uint64(shift)).astype(np.uint8)
            weights = None if self.weights is None else self.weights[rows]
            own = np.bincount(groups.astype(np.intp) * 256 + digits, weights, 256 * self.n_groups)
            masses = self.team.allreduce(own.astype(np.float64)).reshape(-1, 256)
            up_to = masses.cumsum(axis=1)
            if shift == 56:
                totals = up_to[:, -1]
                wanted, rounding = level * totals, 1e-13 * totals
            chosen = ((up_to >= np.minimum(wanted - rounding, up_to[:, -1])[:, None]) & (masses > 0)).argmax(axis=1)
            mass = masses[each, chosen]
            wanted = wanted - (up_to[each, chosen] - mass)
            found |= chosen.astype(np.uint64) << np.uint64(shift)
            remain = digits == chosen[groups]
            rows, keys = rows[remain], keys[remain]
        lower = np.where(totals > 0, np.where(found & _SIGN, found ^ _SIGN, ~found).view(np.float64), 0)
        is_between = (totals > 0) & (mass <= wanted + rounding)
        return (
            np.where(is_between, lower / 2 + self._next_above(values, lower) / 2, lower) if is_between.any() else lower
        )

    def _allreduce(self, own: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.team.allreduce(own)

    def _next_above(self, values: Floats, floors: Floats) -> Floats:
        """Or the floor itself, where a group has nothing above it."""
        least = np.full(self.n_groups + 1, np.inf)
        np.minimum.at(least, self.of_row, np.where(values > self.spread(floors), values, np.inf))
        least = self.team.allreduce(least[:-1], np.minimum)
        return np.where(np.isinf(least), floors, least)
