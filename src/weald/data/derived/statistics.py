"""What the training rows of a category, or of a pair of categories, were like: their mean target and their count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from weald.data.derived.base import Derived, Texts, numbered
from weald.data.derived.levels import are_categories, level_numbers
from weald.runtime.arrays import Floats

if TYPE_CHECKING:
    from weald.data.schema import Column


@dataclass(frozen=True, eq=False)
class Statistics(Derived):
    """A single category is a pair of twice the same. A pair of levels that training never saw gives zeros."""

    pairs: NDArray[np.int32]  # of columns
    n_levels: NDArray[np.int32]  # of those columns
    keys: NDArray[np.int64]  # ascending: what `keys_of` made of the training rows
    table: NDArray[np.float32]  # for each key: the count, and then the means above the prior

    kind = "statistics"
    layout: ClassVar[dict[str, tuple[type, str]]] = {
        "pairs": (np.int32, "p2"),
        "n_levels": (np.int32, "p2"),
        "keys": (np.int64, "k"),
        "table": (np.float32, "kw"),
    }

    @property
    def n_features(self) -> int:
        return len(self.pairs) * int(self.table.shape[1])

    def names(self, columns: Sequence[str]) -> list[str]:
        figures = ["count", *numbered("target mean", self.table.shape[1] - 1)]
        subjects = (" & ".join(columns[j] for j in dict.fromkeys(pair)) for pair in self.pairs.tolist())
        return [f"{subject} ({figure})" for subject in subjects for figure in figures]

    def shares(self, n_columns: int) -> Floats:
        return np.repeat((np.arange(n_columns) == self.pairs[:, :, None]).mean(axis=1), self.table.shape[1], axis=0)

    def compute(self, firsts: Floats, texts: Texts) -> Floats:
        keys = keys_of(firsts, self.pairs, self.n_levels).T  # pair by pair, the search stays in the cache
        places = self.keys.searchsorted(keys)
        places[self.keys.take(places, mode="clip") != keys] = -1
        return self.padded_table.take(places.T, 0).reshape(len(firsts), -1)

    def is_sound(self, columns: Sequence["Column"]) -> bool:
        ascend = len(self.keys) and (self.keys[1:] > self.keys[:-1]).all()
        return bool(ascend and self.table.shape[1] > 1 and are_categories(self.pairs, self.n_levels, columns))

    @cached_property
    def padded_table(self) -> Floats:
        """Its last row is for a key that is not there."""
        return np.pad(self.table.astype(np.float64), [(0, 1), (0, 0)])


def keys_of(firsts: Floats, pairs: NDArray[np.int32], n_levels: NDArray[np.int32]) -> NDArray[np.int64]:
    """Rows x pairs. Each pair has a range of its own."""
    levels = level_numbers(firsts.take(pairs, 1), n_levels)
    radix = int(n_levels.max()) + 1
    return (np.arange(len(pairs)) * radix + levels[:, :, 0]) * radix + levels[:, :, 1]
