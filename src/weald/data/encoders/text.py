"""Free text becomes its length. What its words say is a derived feature, since that is learned from the target."""

import math
from typing import Any

import numpy as np

from weald.data import cells
from weald.data.encoders.base import Encoder, Profile
from weald.data.factors import Factor, Values, factorize
from weald.data.free_text import is_free_text
from weald.data.schema import Column, Level


class TextEncoder(Encoder):
    dtypes = ""

    @classmethod
    def accepts(cls, profile: Profile) -> bool:
        if profile.is_text is not None:
            return profile.is_text
        return isinstance(profile.values, Factor) and not profile.is_categorical and is_free_text(profile.values)

    @classmethod
    def learn(cls, name: str, profile: Profile) -> Column:
        return Column(name, "text")

    def encode_cell(self, value: Any, unseen: list[Level]) -> float:
        return len(as_text(value)) or math.nan


def as_text(value: Any) -> str:
    """A missing value is the empty text."""
    level = cells.to_level(value)
    return "" if level is None else str(level)


def texts_of(values: Values) -> list[str]:
    factor = factorize(values)
    distinct, used = np.full(len(factor.distinct) + 1, "", object), factor.used()
    distinct[used] = [as_text(factor.distinct[code]) for code in used.tolist()]
    return distinct[factor.codes].tolist()  # type: ignore[no-any-return]
