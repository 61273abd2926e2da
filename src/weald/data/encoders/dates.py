"""A date becomes seconds since 1970, and then each part of the calendar that varied in training."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.data import cells, dates
from weald.data.encoders.base import Encoder, Profile
from weald.data.schema import Column, Level


class DateEncoder(Encoder):
    dtypes, cell_types = "M", dates.DATE_TYPES

    @classmethod
    def learn(cls, name: str, profile: Profile) -> Column:
        if profile.array is None:
            seconds = np.array([cells.to_instant(value) for value in profile.present])
        else:
            seconds = dates.to_seconds(profile.array)
        return Column(name, "date", parts=dates.varying_parts(seconds))

    def encode_cell(self, value: Any, unseen: list[Level]) -> float:
        return cells.to_instant(value)

    def features(self, first: Any) -> list[Any]:
        return [first, *(dates.PARTS[part](np.asarray(first)) for part in self.column.parts)]

    def decode(self, first: NDArray[Any]) -> NDArray[Any]:
        """As text, since shap's plots can print nothing else but numbers."""
        return np.asarray(pd.DatetimeIndex(np.floor(first).astype("M8[s]")).astype(str), object)
