"""All that reaches the terminal passes through here, so that a user's text stays text."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd

_UNDERLINED_HEAD = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_FIRST_LOG_SECONDS, _MOST_LOG_SECONDS = 3, 60  # between lines, which grow rarer as a run goes on
_messages = Console(stderr=True, markup=False, emoji=False, highlight=False)


def text(content: object, style: str = "") -> Text:
    """With no markup, and with control characters spelt out as Python does."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in str(content)), style)


def number(value: float, decimals: int) -> str:
    if value != value:
        return "-"
    return f"{value:,.{decimals}f}" if decimals <= 8 and abs(value) < 1e12 else f"{value:.3e}"


def table(head: Sequence[object], rows: Iterable[Sequence[object]], *, left: int = 1) -> Table:
    """The first columns are flush left, and the rest flush right. A cell that is too wide is folded, never cut."""
    made = Table(box=_UNDERLINED_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="bold")
    for position, name in enumerate(head):
        made.add_column(text(name), justify="left" if position < left else "right", overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return made


def show(*parts: RenderableType) -> None:
    """Results, on standard output."""
    Console(markup=False, emoji=False, highlight=False, width=width()).print(Group(*parts))


def width() -> int:
    """Of standard output. A file or a pipe has no edge to wrap at."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 200


def note(message: str) -> None:
    _say(text(message, "dim"))


def introduce(account: Iterable[str], findings: "pd.DataFrame") -> None:
    """How a table was read, and what its audit found."""
    from weald.auditing.audit import QUESTIONS

    for sentence in account:
        note(sentence)
    for kind, message in zip(findings["kind"], findings["message"], strict=True):
        _say(Text.assemble(("Question: " if kind in QUESTIONS else "Warning: ", "bold yellow"), text(message)))
    note(findings.attrs["scope"])


def warn(message: str) -> None:
    _say(Text.assemble(("Warning: ", "bold yellow"), text(message)))


def fail(message: str) -> None:
    _messages.print(Text.assemble(("Error: ", "bold red"), text(_one_line(message))), soft_wrap=True)


def describe_error(error: Exception) -> str:
    """Without the number that Python puts before a system's message."""
    if isinstance(error, OSError) and error.strerror and error.filename is None:
        return error.strerror
    return str(error)


def warning_printer() -> Callable[..., None]:
    """A stand-in for `warnings.showwarning` that says each thing once, however many folds meet it."""
    said: set[str] = set()

    def showwarning(message: Warning | str, *_: Any) -> None:
        line = _one_line(str(message))
        if (matter := getattr(message, "matter", line)) not in said:
            said.add(matter)
            warn(line)

    return showwarning


@contextmanager
def progress(activity: str) -> Iterator[Callable[[int, int], None]]:
    """A bar that the yielded function moves. Off a terminal, it is a line now and then."""
    if not _messages.is_terminal:
        with _log_of(activity) as advance:
            yield advance
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    count = TextColumn("{task.fields[count]}")
    with Progress(
        TextColumn(activity), BarColumn(), count, TimeElapsedColumn(), console=_messages, transient=True
    ) as bar:
        task = bar.add_task("", total=None, count="")
        yield lambda done, total: bar.update(task, completed=done, total=total, count=f"{done}/{total}")


@contextmanager
def telling_of_interrupt() -> Iterator[None]:
    """Show what the library noted on a KeyboardInterrupt, since the command prints no traceback."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        show(*(text(line) for each in getattr(interrupt, "__notes__", []) for line in each.split("\n")))
        raise


@contextmanager
def _log_of(activity: str) -> Iterator[Callable[[int, int], None]]:
    """The lines come by the clock, so that one long fit is not taken for a hang."""
    start, has_ended, counts = monotonic(), Event(), [""]

    def log() -> None:
        while not has_ended.wait(min(max(_FIRST_LOG_SECONDS, (monotonic() - start) / 2), _MOST_LOG_SECONDS)):
            note(f"{activity}: {counts[-1]}{monotonic() - start:.0f} s.")

    note(f"{activity}...")
    logger = Thread(target=log, daemon=True)
    logger.start()
    try:
        yield lambda done, total: counts.append(f"{done} of {total} fits done, ")
    finally:
        has_ended.set()
        logger.join()


def _say(line: Text) -> None:
    _messages.print(line, soft_wrap=not _messages.is_terminal)


def _one_line(message: str) -> str:
    return " ".join(map(str.strip, message.strip().split("\n")))
