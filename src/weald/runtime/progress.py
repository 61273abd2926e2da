"""How far a fit has come, and showing it."""

import math
import sys
from dataclasses import dataclass
from shutil import get_terminal_size
from time import perf_counter
from typing import Self

from weald.runtime.cancellation import Deadline

_BAR_WIDTH = 20
_SECONDS_BETWEEN_DRAWINGS = 0.1
_SECONDS_A_BATCH = 0.25


@dataclass(frozen=True)
class Progress:
    """What a callback is given after each round. `seconds` count from the start of the fit."""

    round: int
    seconds: float
    loss: float = math.nan
    score: float = math.nan


class Meter:
    """A bar in a terminal or a notebook. Anywhere else, a line every `verbose` steps and one for the last."""

    def __init__(
        self, verbose: int, deadline: Deadline, step: str, total: int, loss: str = "loss", score: str = ""
    ) -> None:
        self._every, self._deadline, self._total = int(verbose), deadline, total
        self._step, self._loss, self._score = step, loss, score  # what they are called
        self._draws_bar = bool(verbose) and (sys.stdout.isatty() or "ipykernel" in type(sys.stdout).__module__)
        self._latest = self._shown = Progress(0, -math.inf)
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._latest is not self._shown:
            self._show()
        if self._width:
            print(flush=True)

    def update(self, progress: Progress) -> None:
        if not self._every or progress.round <= self._latest.round:
            return
        self._latest = progress
        if self._draws_bar:
            is_due = progress.seconds >= self._shown.seconds + _SECONDS_BETWEEN_DRAWINGS
        else:
            is_due = progress.round % self._every == 0
        if is_due:
            self._show()

    def _show(self) -> None:
        self._shown = now = self._latest
        figures = [(self._loss, now.loss), (self._score, now.score)]
        parts = [f"{name} {value:.5g}" for name, value in figures if name and not math.isnan(value)]
        line = "  ".join([f"{self._step} {now.round}/{self._total}", *parts, f"{now.seconds:.1f} s"])
        if not self._draws_bar:
            print(line, flush=True)
            return
        n_full = round(_BAR_WIDTH * min(1, max(now.round / self._total, now.seconds / self._deadline.seconds)))
        line = f"[{'#' * n_full:<{_BAR_WIDTH}}] {line}".ljust(self._width)
        if sys.stdout.isatty():
            line = line[: get_terminal_size().columns - 1]  # a line that wraps cannot be drawn over
        self._width = len(line)
        print(f"\r{line}", end="", flush=True)


class Pace:
    """Sizes batches of steps by the last one's time. Threads then seldom wait, and a deadline wastes little work."""

    def __init__(self, least: int = 1) -> None:
        self._least, self._size, self._start = least, 0, 0.0

    def next_batch(self, most: int) -> int:
        """A multiple of `least`, unless that is more than `most`."""
        now = perf_counter()
        affordable = int(self._size * _SECONDS_A_BATCH / max(now - self._start, 1e-6))
        self._size, self._start = min(most, max(1, affordable // self._least) * self._least), now
        return self._size
