"""The model of the linear booster."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from weald.model.scorers import Additive
from weald.runtime.arrays import Floats, Matrix


@dataclass(frozen=True, eq=False)
class LinearSum(Additive):
    """An offset, plus a term for each feature: slope * (x - mean), or the effect of its level, or 0 if it is missing.

    Every term averages 0 on the rows of the first fit.
    """

    n_levels: NDArray[np.int32]  # of each feature, 0 for a number
    means: Floats  # of each feature, 0 for a category
    offsets: Floats  # after each round, for each output
    coefficients: Floats  # after each round: feature by feature its slope or its levels' effects, for each output

    @property
    def n_scores(self) -> int:
        return int(self.offsets.shape[1])

    @property
    def n_rounds(self) -> int:
        return len(self.offsets)

    def first_rounds(self, n_rounds: int) -> Self:
        return replace(self, offsets=self.offsets[:n_rounds], coefficients=self.coefficients[:n_rounds])

    def followed_by(self, later: Self) -> Self:
        """Both must have the same means."""
        widths = np.maximum(self.n_levels, 1)
        ends = np.repeat(np.cumsum(widths), np.maximum(later.n_levels, 1) - widths)
        widened = np.insert(self.coefficients, ends, 0, axis=1)
        offsets = np.concatenate([self.offsets, self.offsets[-1] + later.offsets])
        coefficients = np.concatenate([widened, widened[-1] + later.coefficients])
        return replace(self, n_levels=later.n_levels, offsets=offsets, coefficients=coefficients)

    def shift_to(self, means: Floats) -> Floats:
        """What the offsets must gain, to give the same scores about other means."""
        moves = np.repeat(means - self.means, np.maximum(self.n_levels, 1))
        return np.asarray((self.coefficients * moves[:, None]).sum(axis=1))

    def coefficients_by_feature(self, stage: int = -1) -> list[Floats]:
        return np.split(self.coefficients[stage], np.cumsum(np.maximum(self.n_levels, 1))[:-1])

    def terms(self, X: Matrix, stage: int = -1) -> Iterator[Floats]:
        """Feature by feature, so that a row's sum does not depend on its batch."""
        X = X if isinstance(X, np.ndarray) else X.tocsc()
        for feature, coefficients in enumerate(self.coefficients_by_feature(stage)):
            column = X[:, feature] if isinstance(X, np.ndarray) else X[:, feature : feature + 1].toarray().ravel()
            refuse_infinity(column)
            known = ~np.isnan(column)
            if self.n_levels[feature]:
                known &= column < self.n_levels[feature]  # a model that builds on this one may know more levels
                yield coefficients[np.where(known, column, 0).astype(np.intp)] * known[:, None]
            else:
                yield np.where(known, column - self.means[feature], 0)[:, None] * coefficients

    def scores(self, X: Matrix, n_threads: int, stage: int = -1) -> Floats:
        return sum(self.terms(X, stage), start=np.tile(self.offsets[stage], (X.shape[0], 1)))

    def staged_scores(self, X: Matrix, n_threads: int) -> Iterator[Floats]:
        return (self.scores(X, n_threads, stage) for stage in range(len(self.offsets)))


def refuse_infinity(values: Matrix) -> None:
    if np.isinf(values).any():
        raise ValueError("X contains infinity, which a linear model cannot use. Make it missing, or use trees.")
