"""What every kind of derived feature provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from weald.runtime.arrays import Floats

if TYPE_CHECKING:
    from weald.data.schema import Column

Texts: TypeAlias = Mapping[int, Sequence[str]]  # of each text column, by its position


@dataclass(frozen=True, eq=False)
class Derived(ABC):
    """A block of numeric features. Its fields are arrays, and are all that a file keeps of it."""

    kind: ClassVar[str]
    # Each field's type, and a letter for each of its axes. Axes with the same letter are equally long.
    layout: ClassVar[dict[str, tuple[type, str]]]

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @abstractmethod
    def names(self, columns: Sequence[str]) -> list[str]: ...

    @abstractmethod
    def shares(self, n_columns: int) -> Floats:
        """Features x columns: how each feature's effect is divided among the columns that it is made of."""

    @abstractmethod
    def compute(self, firsts: Floats, texts: Texts) -> Floats:
        """`firsts` has each column's first feature. A row's result does not depend on the other rows."""

    @abstractmethod
    def is_sound(self, columns: Sequence["Column"]) -> bool:
        """Whether `compute` can rely on arrays that came from a file, and that fit the layout."""

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return False
        return all(map(np.array_equal, self.arrays.values(), other.arrays.values()))

    def __hash__(self) -> int:
        return hash((self.kind, self.n_features))


def are_within(positions: NDArray[Any], end: int) -> bool:
    return bool(((positions >= 0) & (positions < end)).all())


def numbered(name: str, n_outputs: int) -> list[str]:
    """With several classes, there is a feature for each."""
    return [f"{name} {k}" for k in range(n_outputs)] if n_outputs > 1 else [name]
