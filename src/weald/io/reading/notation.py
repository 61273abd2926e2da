"""The decimal mark and the order of day and month: settled once for each column, from the whole file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from weald.io.reading.cells import TextColumn, any_true, holds
from weald.io.reading.dates import depends_on_order, may_depend_on_order, order_shown
from weald.io.reading.numbers import decimal_shown, depends_on_decimal
from weald.io.reading.options import Kind, ReadOptions, option, quoted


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
    percentages: set[str] = field(default_factory=set)

    def habits(self) -> Habits:
        decimal, order = self.options.decimal, self.options.date_order
        return Habits(decimal or _agreed(self.decimals), order or _agreed(self.orders), sorted(self.percentages))

    def observe(self, column: TextColumn, kind: Kind | None) -> None:
        """Learn what these cells show. All batches must be observed before any is typed."""
        if not column.is_text:
            return
        for of_kind, given, known, shown in (
            ("number", self.options.decimal, self.decimals, decimal_shown),
            ("date", self.options.date_order, self.orders, order_shown),
        ):
            is_open = kind in (None, of_kind) and given is None and column.name not in known
            if is_open and (found := shown(column.written)):
                known[column.name] = found

    def decimal(self, column: TextColumn, notes: list[str]) -> str:
        if settled := self.options.decimal or self.decimals.get(column.name):
            return settled
        cells, elsewhere = column.written, set(self.decimals.values()) or {self.in_training.decimal or "."}
        # Semicolons separate where the comma is the decimal mark, so beside them 1.234 is in doubt too.
        trusts_point = elsewhere <= {"."} and self.separator != ";"
        for mark in "," if trusts_point else ",.":
            if not holds(cells, mark.encode()) or not any_true(doubtful := depends_on_decimal(cells, mark)):
                continue
            if agreed := _agreed(self.decimals) or self.in_training.decimal:
                notes.append(_borrowed(column, f"the decimal mark {agreed!r}", self.decimals, "decimal"))
                return agreed
            problem = f"may hold a decimal mark or a thousands mark. Set {option('decimal')} to '.' or ','."
            raise column.refusal(doubtful, problem)
        return "."

    def order(self, column: TextColumn, notes: list[str]) -> str:
        if settled := self.options.date_order or self.orders.get(column.name):
            return settled
        if not may_depend_on_order(column.cells) or not any_true(doubtful := depends_on_order(column.cells)):
            return "dmy"
        if agreed := _agreed(self.orders) or self.in_training.date_order:
            notes.append(_borrowed(column, f"the date order {agreed!r}", self.orders, "date_order"))
            return agreed
        problem = f"may have the day or the month first. Set {option('date_order')} to 'dmy' or 'mdy'."
        raise column.refusal(doubtful, problem)


def _agreed(by_column: Mapping[str, str]) -> str | None:
    choices = set(by_column.values())
    return choices.pop() if len(choices) == 1 else None


def _borrowed(column: TextColumn, what: str, by_column: Mapping[str, str], name: str) -> str:
    precedent = "like the other columns" if _agreed(by_column) else "as in training"
    return f"Column {quoted(column.name)} is read with {what}, {precedent}. If not, set {option(name)}."
