"""What the encoders share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from weald.data import cells, dates
from weald.data.factors import Factor, Values, factorize
from weald.data.schema import Column, Level


class Profile:
    """A training column, as far as it tells its kind: a typed `array`, or else the values that are `present`."""

    def __init__(self, values: Values, categorical: bool, zones: Callable[[], set[str]], is_text: bool | None) -> None:
        self.values = values
        self.is_text = is_text  # None if the values are to tell
        self.zones = zones  # to be asked only of dates
        self.order = values.distinct if isinstance(values, Factor) and values.ordered else None
        self.is_categorical = categorical or (isinstance(values, Factor) and values.categorical)
        values = factorize(values) if categorical else values
        self.array = None if isinstance(values, Factor) else values
        self.present: list[Any] = []
        if isinstance(values, Factor):
            distinct = (values.distinct[code] for code in values.used().tolist())
            self.present = [value for value in distinct if type(value) is str or not cells.is_missing(value)]
            if values.untyped and not self.is_categorical:
                meanings = [cells.read_text(value) for value in self.present]
                self.present = self.present if any(isinstance(each, str | bytes) for each in meanings) else meanings
        self.types = set(map(type, self.present))


class Encoder(ABC):
    dtypes: ClassVar[str]  # the kinds of NumPy array that hold such a column
    cell_types: ClassVar[tuple[type, ...]]  # and the types of its values, where they come as objects

    def __init__(self, column: Column) -> None:
        self.column = column

    @classmethod
    def accepts(cls, profile: Profile) -> bool:
        if profile.array is not None:
            return profile.array.dtype.kind in cls.dtypes
        are_of_kind = [issubclass(each, cls.cell_types) for each in profile.types]
        return not profile.is_categorical and set(are_of_kind) == {True}

    @classmethod
    @abstractmethod
    def learn(cls, name: str, profile: Profile) -> Column: ...

    def encode(self, values: Values, unseen: list[Level]) -> NDArray[Any]:
        """The column's first feature, in the narrowest type at hand. Unknown levels are added to `unseen`."""
        if isinstance(values, np.ndarray):
            if values.dtype.kind in self.dtypes:
                return dates.to_seconds(values) if values.dtype.kind in "Mm" else values
            values = factorize(values)
        lookup: NDArray[Any] = np.full(len(values.distinct) + 1, np.nan, self._float_type)
        used = values.used()
        lookup[used] = [self.encode_cell(value, unseen) for value in self._cells(values, used.tolist())]
        return np.asarray(lookup[values.codes])

    @abstractmethod
    def encode_cell(self, value: Any, unseen: list[Level]) -> float: ...

    def features(self, first: Any) -> list[Any]:
        """All the column's features, from its first."""
        return [first]

    def decode(self, first: NDArray[Any]) -> NDArray[Any]:
        """The values, as objects, that known first features stand for."""
        return first.astype(object)

    @property
    def _float_type(self) -> type:
        return np.float64

    def _cells(self, factor: Factor, codes: list[int]) -> list[Any]:
        return [factor.distinct[code] for code in codes]
