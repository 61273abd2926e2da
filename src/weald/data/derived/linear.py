"""A linear model's score. Trees need many steps for a slope that runs across several columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from weald.data.derived.base import Derived, Texts, are_within, numbered
from weald.data.derived.levels import are_categories, level_numbers
from weald.runtime.arrays import Floats

if TYPE_CHECKING:
    from weald.data.schema import Column


@dataclass(frozen=True, eq=False)
class LinearScores(Derived):
    """A number is clipped and centred, and adds nothing if it is missing. A category adds its level's effect."""

    numbers: NDArray[np.int32]
    ranges: Floats  # of the numbers: the lowest, the centre and the highest
    slopes: Floats  # numbers x scores
    categories: NDArray[np.int32]
    n_levels: NDArray[np.int32]
    effects: Floats  # category after category: its levels and then a missing value, x scores
    spreads: Floats  # the variance of each column's term in training: the numbers, and then the categories

    kind = "linear"
    layout: ClassVar[dict[str, tuple[type, str]]] = {
        "numbers": (np.int32, "n"),
        "ranges": (np.float64, "3n"),
        "slopes": (np.float64, "ns"),
        "categories": (np.int32, "c"),
        "n_levels": (np.int32, "c"),
        "effects": (np.float64, "ls"),
        "spreads": (np.float64, "ts"),
    }

    @property
    def n_features(self) -> int:
        return int(self.slopes.shape[1])

    @property
    def columns(self) -> NDArray[np.int32]:
        return np.concatenate([self.numbers, self.categories])

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Of each category among the effects."""
        return np.cumsum(self.n_levels + 1, dtype=np.int64) - (self.n_levels + 1)

    def names(self, columns: Sequence[str]) -> list[str]:
        return numbered("linear score", self.n_features)

    def shares(self, n_columns: int) -> Floats:
        shares, spreads = np.zeros((self.n_features, n_columns)), np.where(self.spreads.any(axis=0), self.spreads, 1)
        shares[:, self.columns] = (spreads / spreads.sum(axis=0)).T
        return shares

    def compute(self, firsts: Floats, texts: Texts) -> Floats:
        return np.asarray(self.terms(firsts).cumsum(axis=1)[:, -1])  # a plain sum's order would depend on the batch

    def terms(self, firsts: Floats) -> Floats:
        """Rows x columns x scores."""
        levels = level_numbers(firsts.take(self.categories, 1), self.n_levels)
        of_numbers = centred(firsts.take(self.numbers, 1), self.ranges)[:, :, None] * self.slopes
        return np.concatenate([of_numbers, self.effects.take(levels + self.starts, 0)], axis=1)

    def is_sound(self, columns: Sequence["Column"]) -> bool:
        sizes_fit = len(self.effects) == (self.n_levels + 1).sum() and len(self.spreads) == len(set(self.columns)) > 0
        sources_fit = are_within(self.numbers, len(columns)) and are_categories(self.categories, self.n_levels, columns)
        return bool(sizes_fit and sources_fit and len(self.spreads) == len(self.columns) and (self.spreads >= 0).all())


def centred(numbers: Floats, ranges: Floats) -> Floats:
    low, centre, high = ranges
    return np.where(np.isnan(numbers), 0.0, np.minimum(np.maximum(numbers, low), high) - centre)
