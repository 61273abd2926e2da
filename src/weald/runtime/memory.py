"""Refusing a fit that cannot fit in memory, before the system ends it without a word."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ALWAYS_FITS = 2**26  # bytes. Small fits do not ask the system.


class NotEnoughMemoryError(MemoryError, ValueError):
    """A `ValueError` too, since the user can mend it."""


def has_room(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= _room()


def require(n_bytes: float, what: str, remedy: str) -> None:
    if not has_room(n_bytes):
        raise NotEnoughMemoryError(
            f"{what} would take about {_in_gigabytes(n_bytes)} of memory, but this process can have only "
            f"{_in_gigabytes(_room())} more. {remedy}"
        )


@contextmanager
def explaining_shortage(estimator: object, X: object) -> Iterator[None]:
    """For a shortage that was not foreseen. The kernel's own error says only "std::bad_alloc"."""
    try:
        yield
    except NotEnoughMemoryError:
        raise
    except MemoryError as error:
        shape: tuple[int, ...] = getattr(X, "shape", ())
        table = f" on {shape[0]:,} rows and {shape[1]:,} columns" if len(shape) == 2 else ""
        raise NotEnoughMemoryError(
            f"Memory ran out while fitting {type(estimator).__name__}{table}. Try smaller trees (max_leaf_nodes), "
            "fewer of them (n_estimators), fewer threads (n_jobs), or a sample of the rows."
        ) from error


def _room() -> float:
    """The most that this process could still get, if no other needed any. Only Linux says."""
    status, machine = _read("/proc/self/status"), _read("/proc/meminfo")
    if not (status and machine):
        return math.inf
    container = _number(r"(\d+)", _read("/sys/fs/cgroup/memory.max"))
    memory = min(_bytes("MemTotal", machine), container) + _bytes("SwapTotal", machine)
    addresses = _number(r"Max address space +(\d+)", _read("/proc/self/limits"))
    return max(0, min(memory - _bytes("RssAnon", status), addresses - _bytes("VmSize", status)))


def _read(path: str) -> str:
    return Path(path).read_text(errors="replace") if Path(path).exists() else ""


def _number(pattern: str, text: str, default: float = math.inf) -> float:
    return int(found[1]) if (found := re.search(pattern, text)) else default


def _bytes(name: str, text: str) -> float:
    return 1024 * _number(rf"{name}:\s+(\d+)", text, 0)


def _in_gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB"
