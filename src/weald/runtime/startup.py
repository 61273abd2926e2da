"""Keeping the start of a short command short."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Modules are never garbage, yet looking through them for some takes a quarter of a short run."""
    if "numpy" in sys.modules:  # a larger program runs the command, and its objects must not be frozen
        yield
        return
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
