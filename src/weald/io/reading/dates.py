"""Dates and times as people write them."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.io.reading.cells import Array, any_true, by_distinct, extract, floats, matches, sample

CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?:\p{Zs}?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<zone_hour>[01]\d|2[0-3]):?(?P<zone_minute>[0-5]\d)?)"
_TIME = rf"(?:(?:T|,? +){CLOCK} ?{_ZONE}?)?"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = f"(?P<month>{'|'.join(f'{month}|{month[:3]}' for month in _MONTHS)}|sept)\\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"

_DAY_MONTH_YEAR = rf"{_WEEKDAY}{_DAY}[- /]?{_MONTH}[- /,]*{_YEAR}{_TIME}"
_COMPACT = (
    r"(?P<year>\d{4})-?(?P<month>\d\d)-?(?P<day>\d\d)[T ](?P<hour>\d\d):?(?P<minute>[0-5]\d)"
    rf"(?::?(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?(?P<half>) ?{_ZONE}?"
)
_CLEAR_FORMS = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d{{1,2}})[-/.](?P<day>\d{{1,2}}){_TIME}",
    _COMPACT,
    _DAY_MONTH_YEAR,
    rf"{_WEEKDAY}{_MONTH}[- ]{_DAY}[- ,]+{_YEAR}{_TIME}",
)
# The first day of the month stands for it. The year is a likely one, since 1234-05 is more often a code.
_MONTH_YEAR = r"(?P<year>(?:1[7-9]|2[01])\d\d)"
_MONTH_NUMBER = r"(?P<month>0[1-9]|1[0-2])"
_MONTH_FORMS = (
    rf"{_MONTH_YEAR}[-/m]{_MONTH_NUMBER}",
    rf"(?P<month>0?[1-9]|1[0-2])[-/]{_MONTH_YEAR}",
    rf"{_MONTH}[- /,]*{_MONTH_YEAR}",
    rf"{_MONTH_YEAR}[- /]{_MONTH}",
)
# These are read day first, and swapped if need be. 1.2.10 is a version, not a date.
_ORDERED_FORMS = (
    rf"(?P<day>\d{{1,2}})[-/](?P<month>\d{{1,2}})[-/]{_YEAR}{_TIME}",
    rf"(?P<day>\d{{1,2}})\. ?(?P<month>\d{{1,2}})\. ?(?P<year>\d{{4}}){_TIME}",
    rf"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d){_TIME}",
)
_FORMS = _CLEAR_FORMS + _MONTH_FORMS + _ORDERED_FORMS
_TWO_NUMBERS = r"\d+[-/]\d+"
_NO_TIME = ("hour", "minute", "second", "fraction", "half", "sign", "zone_hour", "zone_minute")


def _matches_any(cells: Array, forms: tuple[str, ...]) -> Array:
    return matches(cells, "|".join(forms))


def looks_like_date(cells: Array) -> Array:
    return _matches_any(cells, _FORMS)


def may_depend_on_order(cells: Array) -> Array:
    return _matches_any(cells, _ORDERED_FORMS)


def depends_on_order(cells: Array, orders: Sequence[str]) -> Array:
    """Which cells are one date in one of these orders, and another date in another."""
    first, *others = (parse_dates(cells, order) for order in orders)
    return reduce(pc.or_kleene, (pc.not_equal(first, other) for other in others))


def only_resemble_months(cells: Array) -> bool:
    """Whether 2011-12 is a season, a week or a code here: 2012-13 is there too, or each spans two years."""
    if not any_true(matches(sample(cells), _TWO_NUMBERS)):
        return False
    distinct = pc.unique(cells).drop_null()
    if any_true(pc.and_not(matches(distinct, _TWO_NUMBERS), _matches_any(distinct, _MONTH_FORMS))):
        return True
    parts = extract(distinct, r"(?P<first>\d{4})[-/](?P<second>\d\d)")
    return len(distinct) > 1 and bool(np.all((floats(parts["first"]) + 1) % 100 == floats(parts["second"])))


def written_offsets(cells: Array) -> list[str]:
    """Each offset from UTC that the times name, as "+05:30" or "UTC", and "" if some name none."""
    # A time's first digits change from row to row, and say nothing of its zone.
    ends = pc.unique(pc.replace_substring_regex(cells, r"^.*?(?:\d:\d\d|\d{8}[Tt ]\d{4})[\d:.,]*", "@")).drop_null()
    parts = extract(ends, rf"@.*?{_ZONE}")
    minutes = np.unique(_seconds_east(parts) // 60)
    return ["" if np.isnan(east) else _offset_name(int(east)) for east in minutes]


def _offset_name(minutes: int) -> str:
    return "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(minutes), 60)) if minutes else "UTC"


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
    is_zoned = False
    for form in _FORMS:
        if moments.null_count and any_true(fits := matches(cells, form)):
            parts = extract(cells, form)
            if form in _MONTH_FORMS:
                parts |= dict.fromkeys(_NO_TIME, pc.if_else(fits, "", None)) | {"day": pc.if_else(fits, "1", None)}
            if form in _ORDERED_FORMS and order == "mdy":
                parts["day"], parts["month"] = parts["month"], parts["day"]
            if form in (*_ORDERED_FORMS, _DAY_MONTH_YEAR) and order == "ymd":
                day, year = parts["day"], parts["year"]
                is_short = pc.equal(pc.binary_length(year), 2)
                parts["year"] = pc.if_else(is_short, day, year if form == _DAY_MONTH_YEAR else None)
                parts["day"] = pc.if_else(is_short, year, day)
            is_zoned |= "zone" in parts and any_true(pc.not_equal(parts["zone"], ""))
            moments = pc.coalesce(moments, _assemble(parts))
    return moments.cast(pa.timestamp("us", "UTC")) if is_zoned else moments


def _seconds_east(parts: Mapping[str, Array]) -> NDArray[np.float64]:
    seconds = floats(parts["zone_hour"]) * 3600 + floats(parts["zone_minute"]) * 60
    return np.where(_flags(pc.equal(parts["sign"], "-")), -seconds, seconds)


def _assemble(parts: Mapping[str, Array]) -> Array:
    year, month, day = floats(parts["year"]), _month_numbers(parts["month"]), floats(parts["day"])
    century = np.where(year < 69, 2000, 1900)  # as in POSIX
    year = np.where(_flags(pc.equal(pc.binary_length(parts["year"]), 2)), century + year, year)
    clock = seconds_of_day(parts)
    seconds = clock - _seconds_east(parts)

    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + np.nan_to_num(day - 1).astype(np.int64)
    exists = (
        (year >= 100) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months) & (clock <= 24 * 3600)
    )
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
