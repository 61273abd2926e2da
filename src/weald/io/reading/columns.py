"""Giving a column of text its type: the one that its cells suggest, or the one that a model expects."""

from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from weald.io.reading.cells import (
    Array,
    TextColumn,
    any_true,
    blank,
    count_true,
    extract,
    holds,
    matches,
    plain_spelling,
    sample,
)
from weald.io.reading.dates import has_zone, looks_like_date, parse_dates
from weald.io.reading.notation import Notation
from weald.io.reading.numbers import CURRENCY, GAP_MARKERS, SPREADSHEET_ERRORS, is_code, looks_numeric, parse_numbers
from weald.io.reading.options import Kind, ReadOptions, listed, option, quoted

_TRUE = pa.array(["true", "t", "yes", "y", "1", "1.0"])
_FALSE = pa.array(["false", "f", "no", "n", "0", "0.0"])
_FEW_LEVELS = 10
_MANY_LEVELS = 200
_WITH_UNIT = r"-?[\d.,]*\d ?[\pL°/²³]{1,8}"


@dataclass
class Typist:
    """Types columns, and notes what the user should know about them."""

    options: ReadOptions
    notation: Notation
    notes: list[str] = field(default_factory=list)

    def convert(self, column: TextColumn, kind: Kind) -> Array:
        """The column as the given kind. A cell that does not fit is refused."""
        if kind == "category":
            return self._categories(column)
        column = self._without_gaps(column)
        values = {"number": self._numbers, "date": self._dates, "boolean": _booleans}[kind](column)
        if values.null_count > column.cells.null_count:
            problem = f"is not a {kind}. Mend the cell, or list it in {option('missing')} if it marks a gap."
            raise column.refusal(_strays(column, values), problem + self._notation_hint(column, kind))
        return self._without_declared_numbers(values)

    def guess(self, column: TextColumn) -> Array:
        if column.name in self.options.categories:
            return self._categories(column)
        filled = self._without_gaps(column)
        probe = sample(filled.cells)
        if len(probe) and count_true(matches(probe, "true|false")) == len(probe):
            values = _booleans(filled)
            if values.null_count == filled.cells.null_count:
                return values
        if 2 * count_true(looks_like_date(probe)) > len(probe):
            dates = self._dates(filled)
            if 2 * pc.count(dates).as_py() >= pc.count(filled.cells).as_py():
                return self._refuse_strays(filled, dates, "date")
        numbers = self._guess_numbers(filled, probe)
        if numbers is not None:
            return numbers
        text = self._categories(column)
        self._note_twins(column, probe)
        return text.cast(pa.float64()) if text.null_count == len(text) else text

    def target(self, column: TextColumn) -> Array:
        """Numbers, or else labels as they are typed: NA may well be a class."""
        if column.name not in self.options.categories:
            filled = self._without_gaps(column)
            numbers = self._guess_numbers(filled, sample(filled.cells))
            if numbers is not None and not _is_signed_pair(filled.cells, numbers):
                return numbers
        labels = column.without([*SPREADSHEET_ERRORS, *(self.options.missing or ())]).cells
        distinct = pc.unique(labels).drop_null().to_pylist()
        suspects = [label for label in distinct if label in GAP_MARKERS and label.lower() != "none"]
        if suspects and self.options.missing is None:
            self.notes.append(
                f"In the target {quoted(column.name)}, {listed(suspects)} is kept as a class. "
                f"If it marks a gap, list it in {option('missing')}."
            )
        self._note_twins(column, labels)
        return labels

    def as_stored(self, column: TextColumn) -> Array:
        """A column that its file has typed already. Only the user's options change it."""
        if column.name in self.options.categories:
            column = replace(column, cells=column.cells.cast(pa.string()))
        if column.is_text:
            return column.without(self.options.missing or ()).cells
        return self._without_declared_numbers(column.cells)

    def _without_gaps(self, column: TextColumn) -> TextColumn:
        return column.without([*GAP_MARKERS, *(self.options.missing or ())])

    def _without_declared_numbers(self, values: Array) -> Array:
        """A marker -999 also stands for -999.0."""
        if not self.options.missing or not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
            return values
        markers = parse_numbers(pa.chunked_array([self.options.missing], pa.string()), self.options.decimal or ".")
        return blank(values, pc.is_in(_as_floats(values), _as_floats(markers).drop_null()))

    def _categories(self, column: TextColumn) -> Array:
        if self.options.missing is not None:
            return column.without([*SPREADSHEET_ERRORS, *self.options.missing]).cells
        cells = column.without([*SPREADSHEET_ERRORS, "NA"]).cells
        if cells.null_count > column.cells.null_count and any_true(pc.equal(column.cells, "NA")):
            self.notes.append(
                f"In column {quoted(column.name)}, 'NA' is read as missing. "
                f"To keep it as a category, set {option('missing')} to ''."
            )
        return cells

    def _guess_numbers(self, column: TextColumn, probe: Array) -> Array | None:
        """The column as numbers, or None if it is text."""
        numeric = count_true(looks_numeric(probe))
        if numeric == 0 and len(probe) and count_true(matches(probe, _WITH_UNIT)) == len(probe):
            self._note_text(column, f"its numbers carry a unit, as in {quoted(probe[0].as_py())}")
        if numeric == 0 or (2 * numeric < len(probe) and len(pc.unique(probe)) > numeric + 2):
            return None
        if not _has_fractions(column.cells, probe) and is_code(column.written):
            return None
        numbers = self._numbers(column)
        if numbers.null_count > column.cells.null_count and _is_mixed_text(column, numbers):
            if 2 * numeric >= len(probe):
                example = column.cells.filter(_strays(column, numbers))[0].as_py()
                self._note_text(column, f"it has many cells like {quoted(example)} among its numbers")
            return None
        return self._without_declared_numbers(self._refuse_strays(column, numbers, "number"))

    def _note_text(self, column: TextColumn, reason: str) -> None:
        self.notes.append(f"Column {quoted(column.name)} is read as categories, because {reason}.")

    def _note_twins(self, column: TextColumn, cells: Array) -> None:
        """Single letters and the many levels of a code may well differ only in case."""
        levels, seen = pc.unique(cells).drop_null(), dict[str, str]()
        for level in levels.to_pylist() if len(levels) <= _MANY_LEVELS else ():
            if len(level) > 1 and (twin := seen.setdefault(plain_spelling(level), level)) != level:
                self.notes.append(
                    f"In column {quoted(column.name)}, {quoted(twin)} and {quoted(level)} are read as two values. "
                    "If they are one, spell them alike."
                )
                return

    def _numbers(self, column: TextColumn) -> Array:
        numbers = parse_numbers(column.written, self.notation.decimal(column, self.notes))
        if column.stored is not None and column.stored.null_count < len(column.stored):
            numbers = _whole_if_possible(pc.coalesce(column.stored, _as_floats(numbers)))
        if holds(column.cells, b"%:$\xc2\xe2DRPF"):
            self._check_units(column, numbers)
        if column.name in self.notation.in_training.percentages and not holds(column.cells, b"%"):
            self.notes.append(
                f"Column {quoted(column.name)} held percentages in training, but has no % signs here. "
                "So 0.12 is read as 12%, and 12 as 1,200%."
            )
        return numbers

    def _check_units(self, column: TextColumn, numbers: Array) -> None:
        cells = blank(column.written, pc.is_null(numbers))
        percent = pc.match_substring(cells, "%")
        if any_true(percent):
            bare = pc.and_(pc.invert(percent), pc.not_equal(numbers, 0))
            if any_true(bare):
                raise column.refusal(bare, "stands among percentages. Write all of them with a % sign, or none.")
            self.notes.append(f"Column {quoted(column.name)} holds percentages: 12% is read as 0.12.")
            self.notation.percentages.add(column.name)
        if any_true(pc.match_substring(cells, ":")):
            self.notes.append(f"Column {quoted(column.name)} holds times: 08:30 is read as 30,600 seconds.")
        currency = extract(cells, f".*?(?P<currency>{CURRENCY}).*")["currency"]
        if len(currencies := pc.unique(currency).drop_null()) > 1:
            problem = f"stands among amounts in {currencies[0]}. Convert the column to one currency."
            raise column.refusal(pc.not_equal(currency, currencies[0]), problem)

    def _dates(self, column: TextColumn) -> Array:
        dates = parse_dates(column.cells, self.notation.order(column, self.notes))
        if dates.type.tz and any_true(pc.invert(has_zone(sample(column.cells)))):
            self.notes.append(f"In column {quoted(column.name)}, times without a zone are read as UTC.")
        return dates

    def _refuse_strays(self, column: TextColumn, values: Array, kind: Kind) -> Array:
        if values.null_count == column.cells.null_count:
            return values
        raise column.refusal(
            _strays(column, values),
            f"stands among {kind}s. Mend the cell or remove the row. If it marks a gap, list it in "
            f"{option('missing')}; if the column is text, list the column in {option('categories')}."
            + self._notation_hint(column, kind),
        )

    def _notation_hint(self, column: TextColumn, kind: Kind) -> str:
        decimal = self.options.decimal or self.notation.decimals.get(column.name)
        order = self.options.date_order or self.notation.orders.get(column.name)
        if kind == "number" and decimal and holds(column.cells, b"," if decimal == "." else b"."):
            return f" The column is read with {option('decimal')} {decimal!r}."
        return f" The column is read with {option('date_order')} {order!r}." if kind == "date" and order else ""


def _booleans(column: TextColumn) -> Array:
    words = pc.ascii_lower(column.cells)
    truth = pc.is_in(words, _TRUE)
    return blank(truth, pc.invert(pc.or_(truth, pc.is_in(words, _FALSE))))


def _is_signed_pair(cells: Array, numbers: Array) -> bool:
    """Whether these are the labels +1 and -1, which as numbers would lose a sign."""
    return holds(cells, b"+") and numbers.null_count == 0 and set(pc.unique(cells).to_pylist()) == {"+1", "-1"}


def _strays(column: TextColumn, values: Array) -> Array:
    return pc.and_(pc.is_valid(column.cells), pc.is_null(values))


def _has_fractions(cells: Array, probe: Array) -> bool:
    return holds(cells, b".,") and 2 * count_true(matches(probe, r".*\d[.,]\d.*")) > len(probe)


def _is_mixed_text(column: TextColumn, numbers: Array) -> bool:
    """Whether words among numbers are the column's nature (2, 4, more; tickets) rather than slips or gap markers."""
    words = column.cells.filter(_strays(column, numbers))
    count, levels = pc.count(numbers).as_py(), pc.count_distinct(numbers).as_py()
    is_whole = pa.types.is_integer(numbers.type)
    if len(words) >= count:
        return bool(pc.count_distinct(words).as_py() > 2 or (levels <= _FEW_LEVELS and (is_whole or len(words) > 2)))
    if len(words) <= max(2, count // 20):
        return False
    return bool(levels <= _FEW_LEVELS or (is_whole and pc.count_distinct(words).as_py() > _FEW_LEVELS))


def _as_floats(numbers: Array) -> Array:
    return numbers.cast(pa.float64(), safe=False)


def _whole_if_possible(numbers: Array) -> Array:
    try:
        return numbers.cast(pa.int64())
    except pa.ArrowInvalid:
        return numbers
