"""What a single value means: missing, a number, an instant or a level of a category.

Python's own types need neither pandas nor pyarrow, which are imported only for other values.
"""

import datetime as dt
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from numbers import Complex, Real
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from weald.data import dates
from weald.data.factors import COMPLEX_REFUSAL, UnusableValueError
from weald.data.schema import Level

REAL_TYPES = (Real, Decimal, np.bool_)
NUMBER_TYPES = (*REAL_TYPES, *dates.DURATION_TYPES)

# No leading zeros: "00536" is a code.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]+)?|[-+]?inf|nan")
_PLAIN_TYPES = frozenset((bool, int, float, str, dt.date, dt.datetime))
_TRUTHS = {"true": True, "false": False}


def is_missing(value: Any) -> bool:
    if value is None or type(value) in _PLAIN_TYPES or isinstance(value, np.generic):
        return value is None or bool(value != value)
    import pandas as pd

    return pd.isna(value) is True or value is np.ma.masked


def to_number(value: Any) -> float:
    if type(value) is float:
        return value
    if type(value) is not int and is_missing(value):
        return math.nan
    if isinstance(value, dates.DURATION_TYPES):
        return dates.duration_seconds(value)
    if not isinstance(value, REAL_TYPES):
        raise ValueError(f"it was fitted as numbers but holds {value!r:.80}; make that a number or a missing value")
    try:
        return float(value)
    except OverflowError:
        raise ValueError("it holds an integer too large for a float; rescale it") from None


def to_instant(value: Any) -> float:
    """Seconds since 1970 of a date, or of ISO 8601 text, the one spelling that cannot be misread."""
    if is_missing(value):
        return math.nan
    try:
        date = value if isinstance(value, dates.DATE_TYPES) else dt.datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValueError(f"it was fitted as dates but holds {value!r}; convert it with pandas.to_datetime") from None
    return float(dates.to_seconds(np.asarray(dates.to_datetime64(date))))


def zones_of(values: Iterable[Any]) -> set[str]:
    """Of values that `to_instant` has taken."""
    found = (getattr(dt.datetime.fromisoformat(v) if isinstance(v, str) else v, "tzinfo", None) for v in values)
    return set(map(name_zone, {repr(zone): zone for zone in found if zone is not None}.values()))  # some do not hash


def name_zone(zone: Any) -> str:
    """Arrow knows the zones of zoneinfo, pytz and dateutil. Any other counts as its present offset."""
    name = zone.key if isinstance(zone, ZoneInfo) else None
    if not (name or isinstance(zone, dt.timezone)):
        import pyarrow as pa

        with suppress(pa.ArrowException, TypeError):
            name = str(pa.timestamp("s", zone).tz)
    name = name or dt.datetime.now(zone).isoformat(timespec="minutes")[16:22]
    return "UTC" if name.upper() in ("+00:00", "ETC/UTC", "UTC", "Z") else name


def to_level(value: Any) -> Level | None:
    """The value as one of the four types that a model file can hold, or None if it is missing."""
    if type(value) in (str, int, bool):
        return value  # type: ignore[no-any-return]
    if is_missing(value):
        return None
    if isinstance(value, dates.DATE_TYPES):
        return str(np.datetime_as_string(dates.to_datetime64(value), unit="auto"))
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, NUMBER_TYPES):
        whole = isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64)
        exact = isinstance(value, Decimal) and value.is_finite() and value == int(value)
        return int(value) if whole or exact else to_number(value)  # type: ignore[arg-type]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Complex):
        raise ValueError(COMPLEX_REFUSAL)
    if not isinstance(value, str | tuple) and (isinstance(value, Iterable) or type(value) is object):
        raise UnusableValueError(f"each argument must be a string, a number or a date, not {value!r}")
    return str.__str__(value) if isinstance(value, str) else str(value)


def read_text(value: Any) -> Any:
    """The number or truth value that a text spells. Anything else comes back as it is."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    if not isinstance(text, str):
        return value
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return _TRUTHS.get(text.lower(), value)


def in_order(levels: set[Level]) -> tuple[Level, ...]:
    return tuple(sorted(levels, key=lambda level: (isinstance(level, str), level)))


class LevelIndex:
    """Finds a level by its value, even if that changed type on the way, as from 10 to "10" in a file."""

    def __init__(self, levels: tuple[Level, ...]) -> None:
        self._levels = levels
        self._exact = {level: code for code, level in enumerate(levels)}
        self._spelled: dict[Level, int | None] = {}
        for code, level in enumerate(levels):
            if isinstance(level, str) and not isinstance(meaning := read_text(level), str):
                self._spelled[meaning] = None if meaning in self._spelled else code

    def find(self, level: Level) -> int | None:
        if level in self._exact:
            return self._exact[level]
        meaning = read_text(level)
        if meaning in self._exact:
            return self._exact[meaning]
        code = self._spelled.get(meaning)
        if code is not None and isinstance(level, str) and (_is_padded(level) or _is_padded(self._levels[code])):
            return None  # as text, "1.10" is not "1.1"
        return code


def _is_padded(text: Level) -> bool:
    return str(read_text(text)).lower() != str(text).lower()
