"""The decimal mark and the order of day, month and year: settled once for each column, from the whole file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from weald.io.reading.cells import TextColumn, any_true, holds
from weald.io.reading.date_order import OrderEvidence
from weald.io.reading.dates import depends_on_order
from weald.io.reading.notes import Note
from weald.io.reading.numbers import decimal_shown, depends_on_decimal
from weald.io.reading.options import Kind, ReadOptions, option
from weald.io.reading.plain_columns import PlainColumns, PlainNumbers


@dataclass(frozen=True)
class Habits:
    """How a file wrote its numbers and dates. A model keeps this, since a file of a few rows may not show it."""

    decimal: str | None = None
    date_order: str | None = None
    percentages: Sequence[str] = ()


@dataclass
class Notation:
    """An option decides first, then a column's own cells, then the other columns if they agree, then `in_training`."""

    options: ReadOptions
    separator: str | None
    in_training: Habits = Habits()
    decimals: dict[str, str] = field(default_factory=dict)
    orders: dict[str, str] = field(default_factory=dict)
    """Of the columns whose own cells allow only one."""
    evidence: dict[str, OrderEvidence] = field(default_factory=dict)
    customary_orders: dict[str, str] = field(default_factory=dict)
    percentages: set[str] = field(default_factory=set)

    def habits(self) -> Habits:
        order = self.options.date_order or _agreed(self.orders or self.customary_orders)
        return Habits(self.options.decimal or _agreed(self.decimals), order, sorted(self.percentages))

    def observe(self, column: TextColumn, kind: Kind | None, plain: PlainColumns) -> None:
        """Learn what these cells show. All batches must be observed before any is typed."""
        name = column.name
        if not column.is_text or name in plain.words or name in plain.booleans:
            return
        if kind in (None, "number") and self.options.decimal is None and name not in self.decimals:
            if numbers := plain.numbers.get(name):
                mark = numbers.mark if numbers.shows_decimal else None
            else:
                mark = decimal_shown(column.written)
            if mark:
                self.decimals[name] = mark
        if kind in (None, "date") and name not in plain.numbers:
            evidence = self.evidence.setdefault(name, OrderEvidence())
            evidence.observe(column.written)
            self.orders.pop(name, None)
            if len(possible := evidence.possible()) == 1:
                self.orders[name] = possible[0]

    def confirms(self, name: str, numbers: PlainNumbers) -> bool:
        """Whether the mark in these numbers is the column's decimal mark, with nothing to remark on."""
        settled = self.options.decimal or self.decimals.get(name)
        return numbers.mark in (None, settled or ("." if self._trusts_point() else None))

    def _trusts_point(self) -> bool:
        """Semicolons separate where the comma is the decimal mark, so beside them 1.234 is in doubt too."""
        elsewhere = self.decimals.values() or [self.in_training.decimal]
        return self.separator != ";" and "," not in elsewhere

    def decimal(self, column: TextColumn, notes: list[Note]) -> str:
        if settled := self.options.decimal or self.decimals.get(column.name):
            return settled
        cells = column.written
        for mark in "," if self._trusts_point() else ",.":
            if not holds(cells, mark.encode()) or not any_true(doubtful := depends_on_decimal(cells, mark)):
                continue
            if agreed := _agreed(self.decimals) or self.in_training.decimal:
                notes.append(_borrowed(column, f"the decimal mark {agreed!r}", self.decimals, "decimal"))
                return agreed
            problem = f"may hold a decimal mark or a thousands mark. Set {option('decimal')} to '.' or ','."
            raise column.refusal(doubtful, problem)
        return "."

    def order(self, column: TextColumn, notes: list[Note]) -> str:
        evidence, given = self.evidence.get(column.name, OrderEvidence()), self.options.date_order
        if given and (given != "ymd" or evidence.may_start_with_year):  # 'ymd' is not meant for 31/01/2024
            return given
        possible = evidence.possible()
        if (
            not evidence.dates
            or len(possible) == 1
            or not any_true(doubtful := depends_on_order(column.cells, possible))
        ):
            return possible[0]
        if (agreed := _agreed(self.orders) or self.in_training.date_order) in possible:
            notes.append(_borrowed(column, f"the date order {agreed!r}", self.orders, "date_order"))
            return agreed
        if customary := evidence.customary():
            self.customary_orders[column.name] = customary
            said = f"{{Column}} {{is}} read with the date order {customary!r}. If that is wrong, set "
            others = " or ".join(repr(order) for order in possible if order != customary)
            notes.append(Note(column.name, f"{said}{option('date_order')} to {others}."))
            return customary
        firsts = " or the ".join({"d": "day", "m": "month", "y": "year"}[order[0]] for order in possible)
        choices = " or ".join(map(repr, possible))
        raise column.refusal(
            doubtful, f"is ambiguous: it may have the {firsts} first. Set {option('date_order')} to {choices}."
        )


def _agreed(by_column: Mapping[str, str]) -> str | None:
    choices = set(by_column.values())
    return choices.pop() if len(choices) == 1 else None


def _borrowed(column: TextColumn, what: str, by_column: Mapping[str, str], name: str) -> Note:
    precedent = "like the other columns" if _agreed(by_column) else "as in training"
    return Note(column.name, f"{{Column}} {{is}} read with {what}, {precedent}. If not, set {option(name)}.")
