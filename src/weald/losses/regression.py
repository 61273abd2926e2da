"""Losses of a predicted number."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.losses.base import Compiled, Loss
from weald.losses.groups import Groups, line_search
from weald.runtime.arrays import Floats


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the squared residual. It fits the mean."""

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(np.square(raw - y) / 2)

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(raw - y)

    def hessian(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.ones_like(raw)

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        rough = rows.means(y)
        return rough + rows.means(y - rough)  # the second pass mends what a large offset cost the first

    def _check_for_stopping(self, y: NDArray[Any]) -> None:
        if (size := max(y.max(), -y.min())) and not 1e-152 < size < 1e152:  # squares would overflow or vanish
            raise ValueError(f"y reaches {size:g}, too extreme a scale to stop early by squared error. Rescale it.")

    @property
    def _compiled(self) -> Compiled | None:
        return _kernel.squared_error if type(self) is SquaredError else None

    @property
    def _is_in_standard_units(self) -> bool:
        return type(self) is SquaredError


@dataclass(frozen=True)
class AbsoluteError(Loss):
    """The size of the residual. It fits the median."""

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(np.abs(raw - y))

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(np.sign(raw - y))

    @property
    def _compiled(self) -> Compiled | None:
        return _kernel.absolute_error if type(self) is AbsoluteError else None

    def _steps(self, y: NDArray[Any], scores: Floats, output: int, groups: Groups, limit: float) -> Floats:
        return groups.quantiles(y, 0.5, scores[0])


@dataclass(frozen=True)
class Quantile(Loss):
    """The pinball loss. With several ascending levels the model predicts a column for each, and they never cross."""

    quantile: float | tuple[float, ...] = 0.5

    def __post_init__(self) -> None:
        levels = self._levels
        is_numbers = levels.ndim == 1 and levels.size and levels.dtype.kind == "f"
        if not is_numbers or not (np.diff(levels, prepend=0, append=1) > 0).all():
            raise ValueError(f"quantile must be a level between 0 and 1, or ascending ones, not {self.quantile!r}.")

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        losses: Floats = self.gradient(y, raw) * (raw.T - y).T
        return losses if losses.ndim == 1 else losses.mean(axis=1)

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        excess = (raw.T - y).T
        return np.asarray((excess > 0) - self._levels * (excess != 0))

    @property
    def _levels(self) -> Floats:
        return np.atleast_1d(self.quantile)

    @property
    def _compiled(self) -> Compiled | None:
        return partial(_kernel.pinball, levels=self._levels.tolist()) if type(self) is Quantile else None

    def _count_outputs(self, n_classes: int) -> int:
        return len(self._levels)

    def _steps(self, y: NDArray[Any], scores: Floats, output: int, groups: Groups, limit: float) -> Floats:
        return groups.quantiles(y, self._levels[output], scores[output])


@dataclass(frozen=True)
class Huber(Loss):
    """Squared error for residuals up to `delta`, and absolute error beyond.

    Without `delta`, each round takes the given `quantile` of the residuals' sizes (Friedman 2001), and held-out rows
    are scored by absolute error, which does not change from round to round.
    """

    delta: float | None = None
    quantile: float = 0.9

    def __post_init__(self) -> None:
        if self.delta is not None and not _is_between(self.delta, 0, np.inf):
            raise ValueError(f"delta must be a positive number or None, not {self.delta!r}.")
        if not _is_between(self.quantile, 0, 1):
            raise ValueError(f"The Huber loss's quantile must be one level between 0 and 1, not {self.quantile!r}.")

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        size: Floats = np.abs(raw - y)
        if self.delta is None:
            return size
        inner = np.minimum(size, self.delta)
        return np.asarray(inner * (size - inner / 2))

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(np.sign(raw - y) if self.delta is None else np.clip(raw - y, -self.delta, self.delta))

    @property
    def _compiled(self) -> Compiled | None:
        if type(self) not in (Huber, _HuberOfRound):
            return None
        return _kernel.absolute_error if self.delta is None else partial(_kernel.huber, delta=self.delta)

    @property
    def _adapts(self) -> bool:
        return self.delta is None

    def _for_round(self, y: NDArray[Any], scores: Floats, rows: Groups) -> Loss:
        return _HuberOfRound(float(rows.quantiles(y, self.quantile, scores[0], of_sizes=True)[0]) or None)

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        return rows.quantiles(y, 0.5) if self.delta is None else super()._start(y, n_outputs, rows)

    def _steps(self, y: NDArray[Any], scores: Floats, output: int, groups: Groups, limit: float) -> Floats:
        if self.delta is None or self._compiled is None:
            return super()._steps(y, scores, output, groups, limit)
        # The means are exact to a share of the reach, so it is kept no longer than the residuals need.
        largest = float(groups.quantiles(y, 1, scores[0], of_sizes=True).max())
        reach = min(self.delta, 2 * largest) or self.delta
        return line_search(lambda steps: -groups.clipped_means(y, scores[0], steps, reach), groups.n_groups, limit)


class _HuberOfRound(Huber):
    def _steps(self, y: NDArray[Any], scores: Floats, output: int, groups: Groups, limit: float) -> Floats:
        """One step from the median towards the minimum, as in Friedman. It nearly arrives, as few rows are clipped."""
        medians = groups.quantiles(y, 0.5, scores[0])
        return medians + groups.clipped_means(y, scores[0], medians, self.delta) if self.delta else medians


@dataclass(frozen=True)
class Poisson(Loss):
    """Half the Poisson deviance, up to a constant. It fits the mean of counts, and predicts no negative number."""

    link = "log"

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(_kernel.exp(raw) - y * raw)

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(_kernel.exp(raw) - y)

    def hessian(self, y: NDArray[Any], raw: Floats) -> Floats:
        return _kernel.exp(raw)

    @property
    def _compiled(self) -> Compiled | None:
        return _kernel.poisson if type(self) is Poisson else None

    def _unfit_rows(self, y: NDArray[Any]) -> tuple[NDArray[np.bool_], str]:
        return y < 0, "The Poisson loss needs y >= 0, but y is negative"

    def _check_target(self, least: float, most: float) -> None:
        if least < 0 or most == 0:
            raise ValueError(f"The Poisson loss needs y >= 0 and not all 0, but y is from {least} to {most}.")

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        mean = rows.means(y)
        return _kernel.log(np.where(mean > 0, mean, 1e-9))  # a fold may hold only zeros


def _is_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low < float(value) < high
