"""Numbers as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weald.io.reading.cells import Array, any_true, blank, by_distinct, extract, holds, matches, sample
from weald.io.reading.dates import CLOCK, seconds_of_day

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!")
_GAP_WORDS = ("NA", "N/A", "N.A.", "NaN", "NaT", "Null", "None", "<NA>")
GAP_MARKERS = (
    *SPREADSHEET_ERRORS,
    *dict.fromkeys(spell(word) for word in _GAP_WORDS for spell in (str, str.lower, str.upper)),
    *("?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "\\N", "-nan"),
)
"""What stands for a missing value among numbers, dates and booleans."""

CURRENCY = r"(?:\p{Sc}|R\$|US\$|USD|EUR|GBP|CHF)"
WITH_UNIT = r"-?[\d.,]*\d ?[\pL°/²³]{1,8}"
_SPACE = r"\p{Zs}"
_GROUP = rf"[{_SPACE}'\x{{2019}}]"
_MINUS = r"[-\x{2212}\x{2013}]"
_PLAIN = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)"


def _pattern(decimal: str) -> str:
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:{group}\d{{2}})*(?:{group}\d{{3}})+|(?:{_GROUP}\d{{3}})+)"
    if decimal == ",":  # groups of two are Indian usage, which has a decimal point; here they would be dates
        whole = whole.replace(rf"(?:{group}\d{{2}})*", "")
    digits = rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+)"
    sign = rf"(?:\+|{_MINUS})"
    amount = rf"(?:{CURRENCY}{_SPACE}?)?{digits}(?:{_SPACE}?(?:{CURRENCY}|%))?"
    return (
        rf"{sign}?(?:{amount}|{digits}e{sign}?\d+|inf|infinity)|{CURRENCY}{_SPACE}?{sign}{digits}"
        rf"|(?:{CURRENCY}{_SPACE}?)?\({amount}\)|{amount}{_MINUS}"
    )


_NUMBER = {decimal: _pattern(decimal) for decimal in ".,"}


def looks_numeric(cells: Array) -> Array:
    return matches(cells, f"{_NUMBER['.']}|{_NUMBER[',']}|{CLOCK}")


def decimal_shown(cells: Array) -> str | None:
    """The decimal mark of the first cell that makes sense with only one of the two."""
    if not holds(cells, b".,") or not any_true(looks_numeric(sample(cells))):
        return None
    for part in (cells[:100], cells):
        with_point, with_comma = (matches(part, _NUMBER[decimal]) for decimal in ".,")
        first = pc.index(pc.xor(with_point, with_comma), True).as_py()
        if first >= 0:
            return "." if with_point[first].as_py() else ","
    return None


def depends_on_decimal(cells: Array, mark: str) -> Array:
    """Which cells are numbers with this mark in them, as 1.234 is."""
    return pc.and_(pc.match_substring(cells, mark), matches(cells, _NUMBER[mark]))


def is_code(cells: Array) -> bool:
    """Whether digits here name something rather than count it: there is a leading zero, or no integer holds them."""
    digits = cells.filter(pc.or_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 18)))
    digits = digits.filter(pc.greater(pc.binary_length(digits), 1))
    long = digits.filter(pc.ascii_is_decimal(digits))
    return any_true(pc.starts_with(long, "0")) or (not holds(cells, b".,") and _cast(long, pa.int64()) is None)


def parse_numbers(cells: Array, decimal: str) -> Array:
    """Integers or floats, and null where a cell is no number. A percentage is a fraction; a time of day is seconds."""
    if decimal == "." or not holds(cells, b".,"):
        plain = _parse_plain(cells)
        if plain is not None:
            return plain
    elif not holds(cells, b"."):
        plain = _parse_plain(pc.replace_substring(cells, ",", "."))
        if plain is not None:
            return plain
    return by_distinct(cells, lambda distinct: _parse_dressed(distinct, decimal))


def _parse_plain(cells: Array) -> Array | None:
    # A cast that fails is slow, so a sample goes first. Arrow would take 0x10 for an integer.
    if not pc.all(matches(sample(cells), _PLAIN), min_count=0).as_py() or holds(cells, b"xX"):
        return None
    return _narrowest(cells)


def _narrowest(cells: Array) -> Array | None:
    integers = None if holds(cells, b".eEiI") else _cast(cells, pa.int64())
    return _cast(cells, pa.float64()) if integers is None else integers


def _cast(cells: Array, to: pa.DataType) -> Array | None:
    try:
        return cells.cast(to)
    except pa.ArrowInvalid:
        return None


def _parse_dressed(cells: Array, decimal: str) -> Array:
    text = blank(cells, pc.invert(matches(cells, _NUMBER[decimal])))
    for pattern, replacement in (
        (rf"(?i){CURRENCY}|{_GROUP}|[+){',' if decimal == '.' else '.'}]", ""),
        (rf"{_MINUS}|\(", "-"),
        ("^(.*)-$", r"-\1"),
        (",", "."),
        ("%", "e-2"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    numbers = _narrowest(pa.chunked_array([text]))
    assert numbers is not None
    if numbers.null_count < len(numbers):
        return numbers
    seconds = seconds_of_day(extract(cells, CLOCK))
    return pa.array(seconds, mask=np.isnan(seconds))
