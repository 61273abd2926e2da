"""Losses of amounts whose variance grows as a power of their mean, such as claims and prices."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.losses.base import Compiled, Loss
from weald.losses.groups import Groups
from weald.runtime.arrays import Floats


class _PowerLoss(Loss):
    link = "log"
    power: float

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(self._rising(raw) - self._falling(y, raw))

    def hessian(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray((2 - self.power) * self._rising(raw) + (self.power - 1) * self._falling(y, raw))

    def _rising(self, raw: Floats) -> Floats:
        return _kernel.exp((2 - self.power) * raw)

    def _falling(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(y * _kernel.exp((1 - self.power) * raw))

    @property
    def _compiled(self) -> Compiled | None:
        return partial(_kernel.tweedie, power=float(self.power)) if type(self) in (Tweedie, Gamma) else None

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        mean = rows.means(y)
        return _kernel.log(np.where(mean > 0, mean, 1e-9))  # a fold may hold only zeros


@dataclass(frozen=True)
class Tweedie(_PowerLoss):
    """Half the Tweedie deviance, up to a constant. It fits the mean of amounts that are often exactly 0.

    `power` lies between 1, which is the Poisson loss, and 2, which is the gamma loss.
    """

    power: float = 1.5

    def __post_init__(self) -> None:
        if not (isinstance(self.power, Real) and 1 < float(self.power) < 2):
            raise ValueError(f"power must lie between 1 and 2, not {self.power!r}. For those use 'poisson' or 'gamma'.")

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(self._rising(raw) / (2 - self.power) + self._falling(y, raw) / (self.power - 1))

    def _unfit_rows(self, y: NDArray[Any]) -> tuple[NDArray[np.bool_], str]:
        return y < 0, "The Tweedie loss needs y >= 0, but y is negative"

    def _check_target(self, least: float, most: float) -> None:
        if least < 0 or most == 0:
            raise ValueError(f"The Tweedie loss needs y >= 0 and not all 0, but y is from {least} to {most}.")


@dataclass(frozen=True)
class Gamma(_PowerLoss):
    """Half the gamma deviance, up to a constant. It fits the mean of positive amounts by their relative errors."""

    power = 2.0

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray(self._falling(y, raw) + raw)

    def _unfit_rows(self, y: NDArray[Any]) -> tuple[NDArray[np.bool_], str]:
        return y <= 0, "The gamma loss needs y > 0, but y is zero or negative"

    def _check_target(self, least: float, most: float) -> None:
        if least <= 0:
            raise ValueError(f"The gamma loss needs y > 0, but y goes down to {least}. The Tweedie loss takes zeros.")
