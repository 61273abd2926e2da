"""Dates and times as people write them."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.io.reading.cells import Array, any_true, by_distinct, extract, floats, holds, matches, sample

CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?:\p{Zs}?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)"
_TIME = rf"(?:(?:T|,? +){CLOCK} ?{_ZONE}?)?"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = f"(?P<month>{'|'.join(f'{month}|{month[:3]}' for month in _MONTHS)}|sept)\\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"

_CLEAR_FORMS = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d{{1,2}})[-/.](?P<day>\d{{1,2}}){_TIME}",
    rf"{_WEEKDAY}{_DAY}[- /]?{_MONTH}[- /,]*{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH}[- ]{_DAY}[- ,]+{_YEAR}{_TIME}",
)
# These are read day first, and swapped if need be. 1.2.10 is a version, not a date.
_ORDERED_FORMS = (
    rf"(?P<day>\d{{1,2}})[-/](?P<month>\d{{1,2}})[-/]{_YEAR}{_TIME}",
    rf"(?P<day>\d{{1,2}})\. ?(?P<month>\d{{1,2}})\. ?(?P<year>\d{{4}}){_TIME}",
    rf"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d){_TIME}",
)
_FIRST_TWO = r"(?P<first>\d{1,2})[-/.] ?(?P<second>\d{1,2})[-/.].*"


def _matches_any(cells: Array, forms: tuple[str, ...]) -> Array:
    return matches(cells, "|".join(forms))


def looks_like_date(cells: Array) -> Array:
    return _matches_any(cells, _CLEAR_FORMS + _ORDERED_FORMS)


def has_zone(cells: Array) -> Array:
    return matches(cells, f".*{CLOCK} ?{_ZONE}")


def order_shown(cells: Array) -> str | None:
    """The order of day and month in the first cell that makes sense with only one of the two."""
    if not holds(cells, b"-/.") or not any_true(_matches_any(sample(cells), _ORDERED_FORMS)):
        return None
    distinct = pc.unique(cells)
    parts = extract(distinct.filter(_matches_any(distinct, _ORDERED_FORMS)), _FIRST_TWO)
    first_is_day, second_is_day = floats(parts["first"]) > 12, floats(parts["second"]) > 12
    telling = first_is_day[first_is_day != second_is_day]
    return None if not len(telling) else "dmy" if telling[0] else "mdy"


def depends_on_order(cells: Array) -> Array:
    """Which cells are one date if the day comes first, and another if the month does."""
    return pc.not_equal(parse_dates(cells, "dmy"), parse_dates(cells, "mdy"))


def may_depend_on_order(cells: Array) -> bool:
    return any_true(matches(cells, _FIRST_TWO))


def parse_dates(cells: Array, order: str) -> Array:
    """Timestamps, in UTC where a zone is given, and null where a cell is no date."""
    probe = sample(cells)
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            probe[:20].cast(iso)  # a cast that fails is slow
            return cells.cast(iso)
        except pa.ArrowInvalid:
            continue
    return by_distinct(cells, lambda distinct: _parse_written(distinct, order))


def _parse_written(cells: Array, order: str) -> Array:
    moments = pa.nulls(len(cells), pa.timestamp("us"))
    for form in _CLEAR_FORMS + _ORDERED_FORMS:
        if any_true(matches(cells, form)):
            parts = extract(cells, form)
            if form in _ORDERED_FORMS and order == "mdy":
                parts["day"], parts["month"] = parts["month"], parts["day"]
            moments = pc.coalesce(moments, _assemble(parts))
    return moments.cast(pa.timestamp("us", "UTC")) if any_true(has_zone(cells)) else moments


def _assemble(parts: Mapping[str, Array]) -> Array:
    year, month, day = floats(parts["year"]), _month_numbers(parts["month"]), floats(parts["day"])
    century = np.where(year < 69, 2000, 1900)  # as in POSIX
    year = np.where(_flags(pc.equal(pc.binary_length(parts["year"]), 2)), century + year, year)
    east = floats(parts["zone_hour"]) * 3600 + floats(parts["zone_minute"]) * 60
    clock = seconds_of_day(parts)
    seconds = clock - np.where(_flags(pc.equal(parts["sign"], "-")), -east, east)

    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + np.nan_to_num(day - 1).astype(np.int64)
    exists = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months) & (clock <= 24 * 3600)
    moments = days.astype("datetime64[us]") + np.rint(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    return pa.array(moments, mask=~exists)


def _month_numbers(months: Array) -> NDArray[np.float64]:
    if not any_true(pc.ascii_is_alpha(months)):
        return floats(months)
    names = pc.utf8_lower(pc.utf8_slice_codeunits(months, 0, 3))
    return np.asarray(pc.index_in(names, pa.array([month[:3] for month in _MONTHS])), np.float64) + 1


def seconds_of_day(parts: Mapping[str, Array]) -> NDArray[np.float64]:
    """Seconds since midnight from the groups of `CLOCK`."""
    hour, half = floats(parts["hour"]), pc.utf8_lower(parts["half"])
    hour = np.where(_flags(pc.equal(half, "")), hour, hour % 12 + 12 * _flags(pc.equal(half, "p")))
    fraction = floats(pc.binary_join_element_wise("0.", parts["fraction"], ""))
    return hour * 3600 + floats(parts["minute"]) * 60 + floats(parts["second"]) + fraction


def _flags(mask: Array) -> NDArray[np.bool_]:
    return np.asarray(mask.fill_null(False))
