"""Giving a column of text its type: the one that its cells suggest, or the one that a model expects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from weald.io.arrow_text import as_text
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
from weald.io.reading.dates import looks_like_date, only_resemble_months, parse_dates
from weald.io.reading.notation import Notation
from weald.io.reading.notes import Note, literal
from weald.io.reading.numbers import (
    CURRENCY,
    GAP_MARKERS,
    SPREADSHEET_ERRORS,
    WITH_UNIT,
    is_code,
    looks_numeric,
    parse_numbers,
)
from weald.io.reading.options import Kind, ReadOptions, option
from weald.io.reading.plain_columns import PlainColumns
from weald.io.reading.time_zones import in_zone
from weald.runtime.words import listed, quoted

_TRUE = pa.array(["true", "t", "yes", "y", "1", "1.0"])
_FALSE = pa.array(["false", "f", "no", "n", "0", "0.0"])
_FEW_LEVELS = 10
_MANY_LEVELS = 200
_MONTH_AND_NUMBER = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)-\d\d"


@dataclass
class Typist:
    """Types columns, and notes what the user should know about them."""

    options: ReadOptions
    notation: Notation
    plain: PlainColumns = field(default_factory=PlainColumns)
    zones: Mapping[str, str] = field(default_factory=dict)
    """Of the model's columns that had one in training."""
    notes: list[Note] = field(default_factory=list)

    def convert(self, column: TextColumn, kind: Kind) -> Array:
        """The column as the given kind. A cell that does not fit is refused."""
        if kind == "category":
            return self._categories(column)
        if kind == "number" and (numbers := self._plain_numbers(column)) is not None:
            return numbers
        column = self._without_gaps(column)
        values = {"number": self._numbers, "date": self._dates, "boolean": _booleans}[kind](column)
        if values.null_count > column.cells.null_count:
            problem = f"is not a {kind}. Mend the cell, or list it in {option('missing')} if it marks a gap."
            raise column.refusal(_strays(column, values), problem + self._notation_hint(column, kind))
        return self._without_declared_numbers(values)

    def guess(self, column: TextColumn) -> Array:
        if column.name in self.options.categories:
            return self._categories(column)
        if (numbers := self._plain_numbers(column)) is not None:
            return numbers
        if column.name in self.plain.booleans:
            return self.plain.booleans[column.name]
        if column.name in self.plain.words:
            return self._text(column, self._without_gaps(column).cells)
        filled = self._without_gaps(column)
        probe = sample(filled.cells)
        if len(probe) and count_true(matches(probe, "true|false")) == len(probe):
            values = _booleans(filled)
            if values.null_count == filled.cells.null_count:
                return values
        if 2 * count_true(looks_like_date(probe)) > len(probe) and not only_resemble_months(filled.cells):
            dates = self._dates(filled)
            if 2 * pc.count(dates).as_py() >= pc.count(filled.cells).as_py():
                return self._refuse_strays(filled, dates, "date")
        numbers = self._guess_numbers(filled, probe)
        return self._text(column, probe) if numbers is None else numbers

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
            said = f"In the target {{example}} is kept as a class. If it marks a gap, list it in {option('missing')}."
            self._note(column, said, f"{quoted(column.name)}, {listed(suspects)}")
        self._note_twins(column, labels)
        return labels

    def as_stored(self, column: TextColumn) -> Array:
        """A column that its file has typed already. Only the user's options change it."""
        if pa.types.is_dictionary(column.cells.type):
            return _without_levels(column.cells, self.options.missing or ())
        if column.name in self.options.categories:
            column = replace(column, cells=as_text(column.cells))
        if column.is_text:
            return column.without(self.options.missing or ()).cells
        return self._in_zone(column, self._without_declared_numbers(column.cells))

    def _plain_numbers(self, column: TextColumn) -> Array | None:
        numbers = self.plain.numbers.get(column.name)
        if numbers is None or not self.notation.confirms(column.name, numbers):
            return None
        self._note_lost_percentages(column)
        return self._without_declared_numbers(numbers.values)

    def _text(self, column: TextColumn, probe: Array) -> Array:
        text = self._categories(column)
        self._note_twins(column, probe)
        if len(probe) and holds(text, b"-") and pc.all(matches(probe, _MONTH_AND_NUMBER)).as_py():
            self._note_text(column, "the number in {example} may be a day or a year", probe.drop_null()[0].as_py())
        return text.cast(pa.float64()) if text.null_count == len(text) else text

    def _note(self, column: TextColumn, template: str, example: str = "") -> None:
        self.notes.append(Note(column.name, template, example))

    def _without_gaps(self, column: TextColumn) -> TextColumn:
        if column.name in self.plain.without_markers:
            return column
        return column.without([*GAP_MARKERS, *(self.options.missing or ())])

    def _without_declared_numbers(self, values: Array) -> Array:
        """A marker -999 also stands for -999.0."""
        if not self.options.missing or not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
            return values
        markers = parse_numbers(pa.chunked_array([self.options.missing], pa.string()), self.options.decimal or ".")
        return blank(values, pc.is_in(_as_floats(values), _as_floats(markers).drop_null()))

    def _categories(self, column: TextColumn) -> Array:
        if column.name in self.plain.without_markers:
            return column.cells
        if self.options.missing is not None:
            return column.without([*SPREADSHEET_ERRORS, *self.options.missing]).cells
        cells = column.without([*SPREADSHEET_ERRORS, "NA"]).cells
        if cells.null_count > column.cells.null_count and any_true(pc.equal(column.cells, "NA")):
            remedy = f"To keep it as a category, set {option('missing')} to ''."
            self._note(column, f"In {{column}}, 'NA' is read as missing. {remedy}")
        return cells

    def _guess_numbers(self, column: TextColumn, probe: Array) -> Array | None:
        """The column as numbers, or None if it is text."""
        numeric = count_true(looks_numeric(probe))
        if numeric == 0 and len(probe) and count_true(matches(probe, WITH_UNIT)) == len(probe):
            self._note_text(column, "{its} numbers carry a unit, as in {example}", probe[0].as_py())
        if numeric == 0 or (2 * numeric < len(probe) and len(pc.unique(probe)) > numeric + 2):
            return None
        if not _has_fractions(column.cells, probe) and is_code(column.written):
            return None
        numbers = self._numbers(column)
        if numbers.null_count > column.cells.null_count and _is_mixed_text(column, numbers):
            if 2 * numeric >= len(probe):
                example = column.cells.filter(_strays(column, numbers))[0].as_py()
                self._note_text(column, "{it} {has} many cells like {example} among {its} numbers", example)
            return None
        return self._without_declared_numbers(self._refuse_strays(column, numbers, "number"))

    def _note_text(self, column: TextColumn, reason: str, cell: str) -> None:
        self._note(column, f"{{Column}} {{is}} read as categories, because {reason}.", quoted(cell))

    def _note_twins(self, column: TextColumn, cells: Array) -> None:
        """Single letters and the many levels of a code may well differ only in case."""
        levels, seen = pc.unique(cells).drop_null(), dict[str, str]()
        for level in levels.to_pylist() if len(levels) <= _MANY_LEVELS else ():
            if len(level) > 1 and (twin := seen.setdefault(plain_spelling(level), level)) != level:
                pair = literal(f"{quoted(twin)} and {quoted(level)}")
                self._note(column, f"In {{column}}, {pair} are read as two values. If they are one, spell them alike.")
                return

    def _numbers(self, column: TextColumn) -> Array:
        numbers = parse_numbers(column.written, self.notation.decimal(column, self.notes))
        if column.stored is not None and column.stored.null_count < len(column.stored):
            numbers = _whole_if_possible(pc.coalesce(column.stored, _as_floats(numbers)))
        if holds(column.cells, b"%:$\xc2\xe2DRPF"):
            self._check_units(column, numbers)
        self._note_lost_percentages(column)
        return numbers

    def _note_lost_percentages(self, column: TextColumn) -> None:
        if column.name in self.notation.in_training.percentages and not holds(column.cells, b"%"):
            said = "{Column} held percentages in training, but {has} no % signs here."
            self._note(column, f"{said} So 0.12 is read as 12%, and 12 as 1,200%.")

    def _check_units(self, column: TextColumn, numbers: Array) -> None:
        cells = blank(column.written, pc.is_null(numbers))
        percent = pc.match_substring(cells, "%")
        if any_true(percent):
            bare = pc.and_(pc.invert(percent), pc.not_equal(numbers, 0))
            if any_true(bare):
                raise column.refusal(bare, "stands among percentages. Write all of them with a % sign, or none.")
            self._note(column, "{Column} {holds} percentages: 12% is read as 0.12.")
            self.notation.percentages.add(column.name)
        if any_true(pc.match_substring(cells, ":")):
            self._note(column, "{Column} {holds} times: 08:30 is read as 30,600 seconds.")
        currency = extract(cells, f".*?(?P<currency>{CURRENCY}).*")["currency"]
        if len(currencies := pc.unique(currency).drop_null()) > 1:
            problem = f"stands among amounts in {currencies[0]}. Convert the column to one currency."
            raise column.refusal(pc.not_equal(currency, currencies[0]), problem)

    def _dates(self, column: TextColumn) -> Array:
        return self._in_zone(column, parse_dates(column.cells, self.notation.order(column, self.notes)))

    def _in_zone(self, column: TextColumn, values: Array) -> Array:
        return in_zone(column, values, self.options.time_zone, self.zones.get(column.name), self.notes)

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


def _without_levels(ordered: Array, markers: Sequence[str]) -> Array:
    if not markers:
        return ordered
    categories = ordered.to_pandas().cat
    return pa.chunked_array([pa.array(categories.remove_categories(categories.categories.intersection(markers)))])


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
