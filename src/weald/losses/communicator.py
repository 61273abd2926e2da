"""How the machines that hold a table's rows combine what each works out from its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.losses.groups import Groups
from weald.runtime.arrays import Floats


class Communicator:
    """That of a machine which holds all the rows. On a cluster, every machine must make the same calls in turn."""

    is_alone = True

    def allreduce(self, array: NDArray[Any], operation: np.ufunc = np.add) -> NDArray[Any]:
        return array

    def total(self, number: float) -> float:
        return number if self.is_alone else float(self.allreduce(np.array([number], np.float64))[0])

    def groups(self, of_row: NDArray[np.int32], n_groups: int, weights: Floats | None) -> Groups:
        return Groups(of_row, n_groups, weights)

    def cluster(self, table_weight: float) -> _kernel.Cluster | None:
        """What the kernel's grower needs to allreduce its histograms."""
        return None


ALONE = Communicator()
