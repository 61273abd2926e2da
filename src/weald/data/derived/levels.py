"""A category's values as positions in a table of a derived feature."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from weald.data.derived.base import are_within
from weald.runtime.arrays import Floats

if TYPE_CHECKING:
    from weald.data.schema import Column


def level_numbers(codes: Floats, n_levels: NDArray[np.int32]) -> NDArray[np.int64]:
    """A missing value is the level after the last. So is a level that a later fit has added to the schema."""
    return np.fmin(codes, n_levels).astype(np.int64)


def are_categories(positions: NDArray[np.int32], n_levels: NDArray[np.int32], columns: Sequence["Column"]) -> bool:
    if not are_within(positions, len(columns)):
        return False
    pairs = zip(positions.ravel().tolist(), n_levels.ravel().tolist(), strict=True)
    return all(columns[j].kind == "category" and 0 <= count <= len(columns[j].levels) for j, count in pairs)
