"""What the user may say about a file, and how messages speak of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

Kind = Literal["number", "category", "boolean", "date"]


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`, which describes them. None leaves the choice to the file's content."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    missing: Sequence[str] | None = None
    categories: Sequence[str] = ()
    time_zone: str | None = None
    skip_bad_lines: bool = False
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):  # a real tab is hard to type in a shell
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"{option('separator')} must be one ASCII character or 'tab', not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise ValueError(f"{option('date_order')} must be 'dmy', 'mdy' or 'ymd', not {self.date_order!r}.")
        if self.header_line is not None and self.header_line < 0:
            raise ValueError(f"{option('header_line')} must be a line number, or 0 for none, not {self.header_line}.")
        if self.time_zone is not None:
            try:
                pa.scalar(0, pa.timestamp("s", self.time_zone or "?")).cast(pa.string())
            except (pa.ArrowInvalid, TypeError):
                raise ValueError(
                    f"{option('time_zone')} must be a zone such as 'Europe/Paris', or an offset such as '+05:30', "
                    f"not {self.time_zone!r}."
                ) from None
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise ValueError(f"{option('encoding')} must name an encoding, not {self.encoding!r}.") from None


def option(name: str) -> str:
    """An option's name as both Python and the command line spell it."""
    return f"{name}= (--{name.replace('_', '-')})"
