"""Local time in a zone, from a table of its offsets. NumPy and ONNX read the same table, and so agree."""

import datetime as dt
import re
from bisect import bisect_left
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from weald.runtime.arrays import Floats

_FIXED_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")
_FIRST, _LAST = -2_208_988_800, 7_258_118_400  # 1900 and 2200. Beyond them the nearest offset holds.
_STEP = 5 * 86400  # no offset has lasted less


def is_fixed_offset(zone: str) -> bool:
    return _FIXED_OFFSET.fullmatch(zone) is not None


def local_seconds(seconds: Floats, zone: str) -> Floats:
    """What the zone's clocks show at these instants, as seconds since they showed 1970."""
    if zone == "UTC":
        return seconds
    starts, offsets = offset_table(zone)
    return np.asarray(seconds + offsets[starts.searchsorted(seconds, side="right") - 1])


def written_locally(seconds: float, zone: str) -> str:
    """An instant as the zone's clocks show it, without the parts that are zero."""
    shown = np.datetime64(round(local_seconds(np.array(seconds), zone).item() * 1e6), "us")
    return str(np.datetime_as_string(shown, unit="auto")).replace("T", " ")


@cache
def offset_table(zone: str) -> tuple[Floats, Floats]:
    """The instants at which the offset from UTC changes, from minus infinity on, and what it becomes."""
    if fixed := _FIXED_OFFSET.fullmatch(zone):
        sign, hours, minutes = fixed.groups()
        return np.array([-np.inf]), np.array([float(f"{sign}1") * (3600 * int(hours) + 60 * int(minutes))])
    try:
        rules = ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"This machine does not know the time zone {zone!r}. Try pip install tzdata") from None

    def offset_at(instant: int) -> float:
        return (dt.datetime.fromtimestamp(instant, rules).utcoffset() or dt.timedelta()).total_seconds()

    def first_change(after: int, offset: float) -> int:
        return after + bisect_left(range(after, after + _STEP), True, key=lambda each: offset_at(each) != offset)

    samples = [(instant, offset_at(instant)) for instant in range(_FIRST, _LAST, _STEP)]
    changes = [(first_change(*before), now) for before, (_, now) in pairwise(samples) if before[1] != now]
    starts, offsets = np.array([(-np.inf, samples[0][1]), *changes]).T.copy()
    return starts, offsets
