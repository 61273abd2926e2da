"""A column that had no value in training taught the model nothing, so it is missing whatever it holds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.data.encoders.base import Encoder, Profile
from weald.data.factors import Factor, Values
from weald.data.schema import Column, Level


class EmptyEncoder(Encoder):
    @classmethod
    def learn(cls, name: str, profile: Profile) -> Column:
        return Column(name, "category", is_empty=True)

    def encode(self, values: Values, unseen: list[Level]) -> NDArray[Any]:
        return np.full(len(values.codes if isinstance(values, Factor) else values), np.nan, np.float32)

    def encode_cell(self, value: Any, unseen: list[Level]) -> float:
        return math.nan
