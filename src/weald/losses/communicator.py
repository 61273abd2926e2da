"""How the machines that hold a table's rows combine what each works out from its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.losses.groups import Groups


class Communicator:
    """That of a machine which holds all the rows. On a cluster, every machine must make the same calls in turn."""

    is_alone = True

    def allreduce(self, array: NDArray[Any], operation: np.ufunc = np.add) -> NDArray[Any]:
        return array

    def total(self, number: float) -> float:
        return number if self.is_alone else float(self.allreduce(np.array([number], np.float64))[0])

    def in_turn(self, array: NDArray[Any], update: Callable[[NDArray[Any]], object]) -> NDArray[Any]:
        """Each machine updates the array in the order of the rows, so that floats round as on one machine."""
        update(array)
        return array

    def spanning(self, own: Groups) -> Groups:
        """The groups of all the machines' rows."""
        return own

    def cluster(self, table_weight: float) -> _kernel.Cluster | None:
        """What the kernel's grower needs to allreduce its histograms."""
        return None


ALONE = Communicator()
