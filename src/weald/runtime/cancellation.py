"""Stopping work that is under way, in the kernel too: at another thread's word, or at a deadline."""

import math
import platform
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from time import perf_counter

from weald import _kernel

_thread = threading.local()


@contextmanager
def watching(check: Callable[[], None]) -> Iterator[None]:
    """The long loops on this thread call `check` now and then, after any outer checks. It stops them by raising."""
    outer: Callable[[], None] | None = getattr(_thread, "check", None)

    def check_all() -> None:
        if outer:
            outer()
        check()

    _thread.check = check_all
    _kernel.watch(check_all)
    try:
        yield
    finally:
        _thread.check = outer
        _kernel.watch(outer)


def check_for_interrupt() -> None:
    """For a long loop in Python, as the kernel does in its own."""
    if check := getattr(_thread, "check", None):
        check()


class _TimeUp(BaseException):
    """Like Ctrl-C, it is no failure of the work, so a handler of errors must not catch it."""


class Deadline:
    """It counts from when it is made. With no `seconds`, it never passes."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = math.inf if seconds is None else float(seconds)
        self._start = perf_counter()

    @property
    def is_set(self) -> bool:
        return self.seconds < math.inf

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._start

    @property
    def remaining(self) -> float:
        return self.seconds - self.elapsed

    @property
    def has_passed(self) -> bool:
        return self.remaining <= 0

    def part(self, fraction: float) -> "Deadline":
        """One that counts from the same start, and passes when this fraction of the remaining time has."""
        part = copy(self)
        part.seconds = min(self.seconds, self.elapsed + fraction * self.remaining)
        return part

    def cutting_short(self) -> AbstractContextManager[None]:
        """Once the deadline has passed, the block ends at the kernel's next checkpoint, and the code after it runs."""
        return self._cutting_short() if self.is_set else nullcontext()

    def __getstate__(self) -> tuple[float, float, float, str]:
        return self.seconds, self._start, self.elapsed, platform.node()

    def __setstate__(self, state: tuple[float, float, float, str]) -> None:
        """The processes of one machine share its clock. Another machine takes up the count where it was sent."""
        self.seconds, start, elapsed, machine = state
        self._start = start if machine == platform.node() else perf_counter() - elapsed

    @contextmanager
    def _cutting_short(self) -> Iterator[None]:
        def check() -> None:
            if self.has_passed:
                raise _TimeUp(self)

        try:
            with watching(check):
                yield
        except _TimeUp as time_up:
            if time_up.args[0] is not self:
                raise
