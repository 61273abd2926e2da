"""What dates such as 01/02/24 show of the order of their day, month and year."""

import datetime as dt
import re
from dataclasses import dataclass, field

import pyarrow.compute as pc

from weald.io.reading.cells import Array, any_true, extract, holds, sample
from weald.io.reading.dates import may_depend_on_order

ORDERS = ("dmy", "mdy", "ymd")

_FEWEST_DAYS = 60
_NUMBERS = r"(?P<numbers>\d+[-/.] ?\d+[-/.] ?\d+).*"


@dataclass
class OrderEvidence:
    """The distinct dates of one column, without their times."""

    dates: set[tuple[int, ...]] = field(default_factory=set)
    may_start_with_year: bool = True
    has_dashes: bool = False

    def observe(self, cells: Array) -> None:
        if not holds(cells, b"-/.") or not any_true(may_depend_on_order(sample(cells))):
            return
        distinct = pc.unique(cells)
        for date in pc.unique(extract(distinct.filter(may_depend_on_order(distinct)), _NUMBERS)["numbers"]).to_pylist():
            first, second, third = re.findall(r"\d+", date)
            self.dates.add((int(first), int(second), int(third)))
            self.may_start_with_year &= len(first) == 2 == len(third)
            self.has_dashes |= "-" in date

    def possible(self) -> list[str]:
        """The orders that make dates of the most cells. A slip in one cell is then refused by its line."""
        orders = ORDERS if self.may_start_with_year else ORDERS[:2]
        fits = {order: sum(_fits(date, order) for date in self.dates) for order in orders}
        return [order for order in orders if fits[order] == max(fits.values())]

    def customary(self) -> str | None:
        """31/01/24 could be a day of 2031, but with slashes or points the year is seldom first.

        With dashes it often is, and so it may be wherever the first number varies less than the last. But it is no
        chance if the dates make a long run of days in one order alone.
        """
        possible = self.possible()
        if len(possible) < 2 or "ymd" not in possible:
            return None
        if len(daily := [order for order in possible if self._is_run_of_days(order)]) == 1:
            return daily[0]
        if self.has_dashes or len(possible) > 2:
            return None
        firsts, _, lasts = zip(*self.dates, strict=True)
        return possible[0] if max(firsts) - min(firsts) >= max(lasts) - min(lasts) else None

    def _is_run_of_days(self, order: str) -> bool:
        try:
            year, month, day = map(order.index, "ymd")
            days = [dt.date(2000 + date[year], date[month], date[day]).toordinal() for date in self.dates]
        except ValueError:
            return False
        return len(days) >= max(_FEWEST_DAYS, 0.95 * (max(days) - min(days)))


def _fits(date: tuple[int, ...], order: str) -> bool:
    return 1 <= date[order.index("d")] <= 31 and 1 <= date[order.index("m")] <= 12
