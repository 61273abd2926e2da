"""Fast tree ensembles, and an honest comparison of them on your table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from weald.api import *  # noqa: F403

__version__ = "0.1.0"

__all__ = [
    "CorrelationFilter",
    "audit",
    "read_table",
]

_SUBMODULES = ("dask", "datasets", "losses", "plot")


def __getattr__(name: str) -> Any:
    """Import on first use, so that `weald --help` does not wait for the numeric libraries."""
    if name in _SUBMODULES:
        return import_module(f"weald.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'weald' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module("weald.api"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
