"""A number is its own feature. A duration is its seconds."""

from decimal import Decimal
from typing import Any

import numpy as np

from weald.data import cells
from weald.data.encoders.base import Encoder, Profile
from weald.data.factors import Factor, has_huge
from weald.data.schema import Column, Level
from weald.runtime.notices import warn


class NumberEncoder(Encoder):
    dtypes, cell_types = "biufm", cells.NUMBER_TYPES

    @classmethod
    def learn(cls, name: str, profile: Profile) -> Column:
        exact = [value for value in profile.present if isinstance(value, int | np.integer | Decimal)]
        if profile.array is not None and profile.array.dtype.kind in "iu" and has_huge(profile.array):
            exact = np.unique(profile.array).tolist()
        if len(set(map(cells.to_number, exact))) < len(set(exact)):
            warn(
                f"Column {name!r} holds numbers too long for a float64 to tell apart (integers beyond 2^53). "
                "Subtract an offset from it, or list it in categorical_features."
            )
        return Column(name, "number")

    def encode_cell(self, value: Any, unseen: list[Level]) -> float:
        return cells.to_number(value)

    def _cells(self, factor: Factor, codes: list[int]) -> list[Any]:
        found = super()._cells(factor, codes)
        return list(map(cells.read_text, found)) if factor.untyped else found
