"""The two plain forms of a column: a typed array, or a `Factor`."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

COMPLEX_REFUSAL = "Complex data not supported: give the real and imaginary parts as columns of their own"


class UnusableValueError(ValueError, TypeError):
    """A cell that cannot be a feature. Also a TypeError, which is what scikit-learn raises."""


@dataclass(frozen=True)
class Factor:
    """A column as its distinct values and a code a row, so that Python looks at each value only once."""

    codes: NDArray[np.integer[Any]]  # -1 is missing
    distinct: list[Any]
    categorical: bool = False  # the container itself calls these categories
    ordered: bool = False  # and says that `distinct` ascends
    untyped: bool = False  # from a NumPy string array, which can hold a number only as text

    def used(self) -> NDArray[np.intp]:
        """Positions in `distinct` of the values that some row holds."""
        seen = np.zeros(len(self.distinct) + 1, bool)
        seen[self.codes] = True
        return np.flatnonzero(seen[:-1])


# An array holds numbers, booleans, datetime64 in UTC or timedelta64.
Values: TypeAlias = NDArray[Any] | Factor


def factorize(values: Values) -> Factor:
    if isinstance(values, Factor):
        return values
    import pandas as pd

    codes, distinct = pd.factorize(values.astype(values.dtype.newbyteorder("="), copy=False))
    return Factor(codes, list(distinct))


def has_huge(array: NDArray[Any]) -> bool:
    """Whether it may hold integers that a float cannot tell apart."""
    return array.size > 0 and bool(np.fmax.reduce(array, None) >= 2**53 or np.fmin.reduce(array, None) <= -(2**53))
