"""A few targets so far from the rest that squared error would attend to little else."""

import numpy as np
from numpy.typing import NDArray

from weald.runtime.arrays import Floats, IndexArray

_FEWEST_ROWS = 20
_MOST_WILD = 0.02  # of the rows. More are a part of the distribution.
_LEAST_GAP = 10  # times as far from the median as any other row
LEAST_SHARE_OF_SQUARES = 0.9


def find_wild(y: Floats) -> NDArray[np.intp]:
    """Their positions, the wildest first."""
    none = np.zeros(0, np.intp)
    if len(y) < _FEWEST_ROWS:
        return none
    distances = np.abs(y / 2 - np.median(y[:: 1 + len(y) // 10_000] / 2))
    if np.count_nonzero(distances > distances.max() / _LEAST_GAP) > (most := max(1, int(_MOST_WILD * len(y)))):
        return none
    farthest = np.argpartition(-distances, most)[: most + 1]
    farthest = farthest[np.lexsort((farthest, -distances[farthest]))]
    top = distances[farthest] / (distances.max() or 1)
    total = np.square(distances / (distances.max() or 1)).sum()
    # Rare events among rows that are all equal are what there is to learn.
    is_gap = (top[:-1] >= _LEAST_GAP * top[1:]) & (distances[farthest[1:]] > 0)
    ends = np.flatnonzero(is_gap & (np.square(top[:-1]).cumsum() >= LEAST_SHARE_OF_SQUARES * total))
    return farthest[: ends[-1] + 1] if len(ends) else none


def describe_wild(y: Floats, given_rows: IndexArray | None = None) -> str | None:
    """`given_rows` are the positions of `y` in the caller's table, if it is not all of it."""
    if not len(wild := find_wild(y)):
        return None
    row, others = wild[0] if given_rows is None else given_rows[wild[0]], np.delete(y, wild)
    more = f", and {len(wild) - 1:,} more are far out too" if len(wild) > 1 else ""
    return (
        f"y is {y[wild[0]]:g} in row {row} (counting from 0){more}, while the other rows lie between {others.min():g} "
        f"and {others.max():g}. A fit of the mean will attend to little else. Correct such rows, or boost with "
        "loss='huber' or loss='absolute_error'."
    )
