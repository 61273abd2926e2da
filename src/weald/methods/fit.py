"""What every method is given beside its rows and settings, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from weald.model.model import Model
from weald.runtime.arrays import Floats
from weald.runtime.cancellation import Deadline
from weald.runtime.progress import Meter, Progress


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    held_out: Floats | None = None  # for each training row, the responses of a model that did not see it, or NaN
    attributes: dict[str, Any] = field(default_factory=dict)  # for the estimator: plain data, in names that end in "_"
    estimators: Sequence[Any] = ()  # those that a committee's members came from


# It is given a function that makes the fit so far, and says whether to stop.
Observer: TypeAlias = Callable[[Progress, Callable[[], Fit]], bool | None]


@dataclass(frozen=True)
class Context:
    seed: int
    n_threads: int
    deadline: Deadline = field(default_factory=Deadline)
    verbose: int = 0
    observers: Sequence[Observer] = ()

    def part(self, fraction: float) -> "Context":
        """With this fraction of the time that is left."""
        return replace(self, deadline=self.deadline.part(fraction))

    def meter(self, step: str, total: int, loss: str = "loss", score: str = "") -> Meter:
        return Meter(self.verbose, self.deadline, step, total, loss, score)

    def after_round(self, progress: Progress, fit_so_far: Callable[[], Fit]) -> bool:
        """Whether to stop. Every observer hears of the round, even if another has asked to."""
        return True in [observer(progress, fit_so_far) for observer in self.observers]
