"""The decimal mark and the order of day and month: settled once for each column, from the whole file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from weald.data.reading.cells import Column, any_true, holds
from weald.data.reading.dates import depends_on_order, may_depend_on_order, order_shown
from weald.data.reading.numbers import decimal_shown, depends_on_decimal
from weald.data.reading.options import Kind, ReadOptions, option, quoted


@dataclass
class Notation:
    """An option decides first, then a column's own cells, then the other columns if they agree."""

    options: ReadOptions
    separator: str | None
    decimals: dict[str, str] = field(default_factory=dict)
    orders: dict[str, str] = field(default_factory=dict)

    def observe(self, column: Column, kind: Kind | None) -> None:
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

    def decimal(self, column: Column, notes: list[str]) -> str:
        if settled := self.options.decimal or self.decimals.get(column.name):
            return settled
        cells, elsewhere = column.written, set(self.decimals.values())
        # Semicolons separate where the comma is the decimal mark, so beside them 1.234 is in doubt too.
        trusts_point = elsewhere <= {"."} and self.separator != ";"
        for mark in "," if trusts_point else ",.":
            if not holds(cells, mark.encode()) or not any_true(doubtful := depends_on_decimal(cells, mark)):
                continue
            if agreed := _agreed(self.decimals):
                notes.append(_borrowed(column, f"the decimal mark {agreed!r}", "decimal"))
                return agreed
            problem = f"may hold a decimal mark or a thousands mark. Set {option('decimal')} to '.' or ','."
            raise column.refusal(doubtful, problem)
        return "."

    def order(self, column: Column, notes: list[str]) -> str:
        if settled := self.options.date_order or self.orders.get(column.name):
            return settled
        if not may_depend_on_order(column.cells) or not any_true(doubtful := depends_on_order(column.cells)):
            return "dmy"
        if agreed := _agreed(self.orders):
            notes.append(_borrowed(column, f"the date order {agreed!r}", "date_order"))
            return agreed
        problem = f"may have the day or the month first. Set {option('date_order')} to 'dmy' or 'mdy'."
        raise column.refusal(doubtful, problem)


def _agreed(by_column: Mapping[str, str]) -> str | None:
    choices = set(by_column.values())
    return choices.pop() if len(choices) == 1 else None


def _borrowed(column: Column, what: str, name: str) -> str:
    return f"Column {quoted(column.name)} is read with {what}, like the other columns. If not, set {option(name)}."
