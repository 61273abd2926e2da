"""Dates and durations as seconds, and the calendar features of a date."""

import datetime as dt
from abc import ABCMeta
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.data.schema import DATE_PARTS

Seconds = NDArray[np.float64]


class _Period(metaclass=ABCMeta):  # noqa: B024
    """Stands for pandas' class in a check of types, so that pandas need not be imported for it."""

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return other.__name__ == "Period" and other.__module__.startswith("pandas")


DATE_TYPES = (dt.date, np.datetime64, _Period)
DURATION_TYPES = (dt.timedelta, np.timedelta64, dt.time)

_TICKS_A_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_HOUR, _DAY = 3600, 86400


def to_seconds(times: NDArray[Any]) -> Seconds:
    """Seconds of a timedelta64 array, or since 1970 of a datetime64 array: the same bits whatever the unit."""
    unit, step = np.datetime_data(times.dtype)
    if unit not in _TICKS_A_SECOND or step != 1:
        unit = "ns" if unit in (*_TICKS_A_SECOND, "ps", "fs", "as") else "s"
        times = times.astype(f"{times.dtype.kind}8[{unit}]")
    rate = _TICKS_A_SECOND.get(unit, 1)
    whole, ticks = np.divmod(times.astype(np.int64), rate)
    return np.where(np.isnat(times), np.nan, whole + ticks / rate)


def to_datetime64(date: Any) -> np.datetime64:
    if type(date) is dt.date:
        return np.datetime64(date, "us")
    if type(date) is dt.datetime:
        return np.datetime64(date.replace(tzinfo=None), "us") - np.timedelta64(date.utcoffset() or dt.timedelta())
    import pandas as pd

    return pd.Timestamp(date.start_time if isinstance(date, pd.Period) else date).to_datetime64()


def duration_seconds(duration: Any) -> float:
    """The length of a duration, or the time since midnight of a time of day."""
    import pandas as pd

    if isinstance(duration, dt.time):
        duration = dt.datetime.combine(dt.date.min, duration, tzinfo=None) - dt.datetime.min
    return float(to_seconds(np.asarray(pd.Timedelta(duration).to_timedelta64())))


def _month(seconds: Seconds) -> Seconds:
    days = np.floor(seconds / _DAY).astype("M8[D]")
    return np.where(np.isnan(seconds), np.nan, days.astype("M8[M]").astype(np.int64) % 12 + 1)


def _weekday(seconds: Seconds) -> Seconds:
    return np.asarray((np.floor(seconds / _DAY) + 3) % 7)  # Monday is 0, and 1970 began on a Thursday


def _hour(seconds: Seconds) -> Seconds:
    return np.floor(seconds / _HOUR) % 24


PARTS: dict[str, Callable[[Seconds], Seconds]] = dict(zip(DATE_PARTS, (_month, _weekday, _hour), strict=True))


def varying_parts(seconds: Seconds) -> tuple[str, ...]:
    known = seconds[~np.isnan(seconds)]
    return tuple(name for name, part in PARTS.items() if known.size and np.ptp(part(known)) > 0)
