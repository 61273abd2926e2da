"""A loss, and what boosting works out from its gradient."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from weald.losses.groups import Groups, line_search
from weald.runtime.arrays import Floats
from weald.tasks.links import Link

# Of (y, scores, weights, out, n_threads). It returns the weighted sum of the losses, and writes derivatives to `out`.
Compiled: TypeAlias = Callable[[NDArray[Any], Floats, Floats | None, Floats | None, int], float]
# The same without `y` and `weights`, which it has been bound to.
Bound: TypeAlias = Callable[[Floats, Floats | None, int], float]


class Loss(ABC):
    """Write `value` and `gradient`, and each leaf's step is found by line search. Add `hessian` for Newton steps.

    Each takes the targets `y` and the raw scores `raw`, and returns a number for each score. In classification `y`
    holds positions in `classes_`, and `raw` the log odds of the second class. With more than two classes `raw` has a
    column for each, which goes through softmax, and `value` returns one number a row.

    Attributes
    ----------
    link : "identity" or "log"
        In regression, whether a raw score is the prediction or its logarithm.
    """

    link: ClassVar[Link] = "identity"

    @abstractmethod
    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        """The loss of each row."""

    @abstractmethod
    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        """Its derivative by the raw score."""

    def hessian(self, y: NDArray[Any], raw: Floats) -> Floats:
        """Its second derivative, which must not be negative."""
        raise NotImplementedError

    # The rest is what an `Objective` calls. There `scores` has a row for each output: the transpose of `raw`.

    @property
    def _has_hessian(self) -> bool:
        return type(self).hessian is not Loss.hessian

    @property
    def _compiled(self) -> Compiled | None:
        """The kernel's form of it, if there is one. A subclass has its own gradient, and so has none."""
        return None

    @property
    def _is_in_standard_units(self) -> bool:
        """Whether it is one of the losses that the default penalties were chosen for."""
        return False

    @property
    def _adapts(self) -> bool:
        """Whether `_for_round` gives another loss."""
        return False

    def _count_outputs(self, n_classes: int) -> int:
        return n_classes if n_classes > 2 else 1

    def _check_target(self, least: float, most: float) -> None:  # noqa: B027
        """Refuse one that the loss does not suit."""

    def _unfit_rows(self, y: NDArray[Any]) -> tuple[NDArray[np.bool_], str] | None:
        """Those whose targets it cannot take, and what it needs."""
        return None

    def _check_for_stopping(self, y: NDArray[Any]) -> None:  # noqa: B027
        """Refuse held-out targets on which its values could not be compared."""

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        """The best constant."""
        return self._start_above(np.zeros((n_outputs, len(y))), y, rows)

    def _start_above(self, offsets: Floats, y: NDArray[Any], rows: Groups) -> Floats:
        """The best constant to add to them."""
        start, n_outputs = np.zeros(len(offsets)), len(offsets)
        limit = 30 if y.dtype.kind == "i" else 700 if self.link == "log" else np.inf
        for _ in range(1 if n_outputs == 1 else 5):
            for output in range(n_outputs):
                start[output] += self._steps(y, offsets + start[:, None], output, rows, limit)[0]
        return np.where(np.abs(start) < 1e299, start, 0)  # or else no constant is best

    def _for_round(self, y: NDArray[Any], scores: Floats, rows: Groups) -> "Loss":
        return self

    def _values(self, y: NDArray[Any], scores: Floats) -> Floats:
        return self._checked("value", y, scores, y.shape)

    def _total(self, y: NDArray[Any], scores: Floats, weights: Floats | None, n_threads: int) -> float:
        if compiled := self._compiled:
            return compiled(y, scores, weights, None, n_threads)
        losses = self._values(y, scores)
        return float((losses if weights is None else losses * weights).sum())

    def _gradients(self, y: NDArray[Any], scores: Floats) -> Floats:
        return self._checked("gradient", y, scores, as_raw(scores).shape).T.reshape(scores.shape)

    def _derivatives(self, y: NDArray[Any], scores: Floats) -> Floats:
        out = np.empty((*scores.shape, 2))
        out[..., 0] = self._gradients(y, scores)
        out[..., 1] = self._checked("hessian", y, scores, as_raw(scores).shape).T if self._has_hessian else 1
        return out

    def _steps(self, y: NDArray[Any], scores: Floats, output: int, groups: Groups, limit: float) -> Floats:
        """What to add to one output of each group's rows to minimise their loss."""
        moved, gradients = scores.copy(), self._gradients(y, scores)[output]
        # A loss such as Cox's is flat under a shift. What is left of its slope is rounding, which leads nowhere.
        is_flat = np.abs(groups.sums(gradients)) <= 1e-10 * groups.sums(np.abs(gradients))

        def slopes_at(steps: Floats) -> Floats:
            moved[output] = scores[output] + groups.spread(steps)
            return np.where(is_flat, 0, groups.sums(self._gradients(y, moved)[output]))

        return line_search(slopes_at, groups.n_groups, limit)

    def _checked(self, method: str, y: NDArray[Any], scores: Floats, shape: tuple[int, ...]) -> Floats:
        found = np.asarray(getattr(self, method)(y, as_raw(scores)), np.float64)
        name = f"{type(self).__name__}.{method}"
        if found.shape != shape:
            raise ValueError(f"{name} returned the shape {found.shape}, but {shape} is needed.")
        if np.isnan(found).any():
            raise ValueError(f"{name} returned NaN.")
        if method == "hessian" and (found < 0).any():
            raise ValueError(f"{name} returned a negative number. Clip it, or leave the method out for a line search.")
        return found


def as_raw(scores: Floats) -> Floats:
    return scores[0] if len(scores) == 1 else scores.T


def as_scores(raw: Floats) -> Floats:
    return np.atleast_2d(np.asarray(raw, np.float64).T)
