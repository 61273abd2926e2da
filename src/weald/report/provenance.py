"""What it takes to get the same results again."""

import platform
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from weald.comparison.results import Results

_PACKAGES = ("weald", "numpy", "pandas", "scipy", "sklearn", "matplotlib")
_ARRAYS = ("groups", "time", "sample_weight", "offset", "exposure")


def python_call(results: Results) -> list[str]:
    """The lines of a call. What has a value for each row, and a list of folds, stands as a name."""
    arguments = results._arguments | {"random_state": results.random_state}
    given = [f"{name}={_written(name, value)}" for name, value in arguments.items()]
    return ["weald.compare(", *(f"    {argument}," for argument in ("X, y", *given)), ")"]


def versions(results: Results) -> Iterator[tuple[str, str]]:
    """Of Python, of what weald stands on, and of the libraries of any other estimators."""
    yield "Python", platform.python_version()
    estimators = results._contest.entrants.estimators.values()
    parts = [part for estimator in estimators for part in (estimator, *estimator.get_params().values())]
    others = sorted(type(part).__module__.partition(".")[0] for part in parts if hasattr(part, "fit"))
    for package in dict.fromkeys([*_PACKAGES, *others]):
        if version := getattr(sys.modules.get(package), "__version__", None):
            yield "scikit-learn" if package == "sklearn" else package, version


def _written(name: str, value: Any) -> str:
    is_rows = name in _ARRAYS or (name == "cv" and not (np.isscalar(value) or hasattr(value, "split")))
    return name if is_rows else " ".join(repr(value).split())
