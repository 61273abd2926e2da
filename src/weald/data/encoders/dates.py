"""A date becomes seconds since 1970, and then each part of its zone's calendar that varied in training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.data import cells, dates, zones
from weald.data.encoders.base import Encoder, Profile
from weald.data.schema import Column, Level, listing
from weald.runtime.notices import warn


class DateEncoder(Encoder):
    dtypes, cell_types = "M", dates.DATE_TYPES

    @classmethod
    def learn(cls, name: str, profile: Profile) -> Column:
        if profile.array is None:
            seconds = np.array([cells.to_instant(value) for value in profile.present])
        else:
            seconds = dates.to_seconds(profile.array)
        named = sorted(profile.zones())
        zone = named[0] if len(named) == 1 else "UTC"
        if len(named) > 1:
            warn(
                f"Column {name!r} mixes the time zones {listing(named)}, so its hours and days are those of UTC. "
                "For local ones, convert it to one zone, such as 'America/New_York'."
            )
        parts = dates.varying_parts(zones.local_seconds(seconds, zone))
        return Column(name, "date", parts=parts, zoned=bool(named), zone=zone)

    def encode_cell(self, value: Any, unseen: list[Level]) -> float:
        return cells.to_instant(value)

    def features(self, first: Any) -> list[Any]:
        local = zones.local_seconds(np.asarray(first), self.column.zone)
        return [first, *(dates.PARTS[part](local) for part in self.column.parts)]

    def decode(self, first: NDArray[Any]) -> NDArray[Any]:
        """As text, since shap's plots can print nothing else but numbers."""
        import pandas as pd

        local = zones.local_seconds(first, self.column.zone)
        return np.asarray(pd.DatetimeIndex(np.floor(local).astype("M8[s]")).astype(str), object)
