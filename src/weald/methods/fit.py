"""What every method is given beside its rows and settings, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from weald.model.model import Model
from weald.runtime.arrays import Floats


@dataclass(frozen=True)
class Context:
    seed: int
    n_threads: int


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    held_out: Floats | None = None  # for each training row, the responses of a model that did not see it, or NaN
    attributes: dict[str, Any] = field(default_factory=dict)  # for the estimator: plain data, in names that end in "_"
    estimators: Sequence[Any] = ()  # those that a committee's members came from
