"""Ratios and weighted sums of two numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from weald.data.derived.base import Derived, Texts, are_within
from weald.runtime.arrays import Floats

if TYPE_CHECKING:
    from weald.data.schema import Column


@dataclass(frozen=True, eq=False)
class Arithmetic(Derived):
    """Each is left + factor * right, or left / right where the factor is 0. As in IEEE 754, 1 / 0 is infinite."""

    left: NDArray[np.int32]
    right: NDArray[np.int32]
    factors: Floats

    kind = "arithmetic"
    layout: ClassVar[dict[str, tuple[type, str]]] = {
        "left": (np.int32, "f"),
        "right": (np.int32, "f"),
        "factors": (np.float64, "f"),
    }

    @property
    def n_features(self) -> int:
        return len(self.factors)

    def names(self, columns: Sequence[str]) -> list[str]:
        terms = zip(self.left, self.right, self.factors.tolist(), strict=True)
        return [f"{columns[left]} {_operator(factor)} {columns[right]}" for left, right, factor in terms]

    def shares(self, n_columns: int) -> Floats:
        columns = np.arange(n_columns)
        return np.asarray(0.5 * (columns == self.left[:, None]) + 0.5 * (columns == self.right[:, None]))

    def compute(self, firsts: Floats, texts: Texts) -> Floats:
        left, right = firsts.take(self.left, 1), firsts.take(self.right, 1)
        return np.where(self.factors, left + self.factors * right, left / (right + 0.0))  # which makes -0 a plain 0

    def is_sound(self, columns: Sequence["Column"]) -> bool:
        return are_within(self.left, len(columns)) and are_within(self.right, len(columns))


def _operator(factor: float) -> str:
    if factor == 0:
        return "/"
    return ("+" if factor > 0 else "-") + ("" if abs(factor) == 1 else f" {abs(factor):.3g} *")
