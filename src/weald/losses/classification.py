"""Losses of class probabilities."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.losses.base import Compiled, Loss, as_raw, as_scores
from weald.losses.groups import Groups
from weald.runtime.arrays import Floats


class _ClassLoss(Loss):
    """Least where the probabilities are the true ones, so the best constant is the classes' shares."""

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        n_classes = max(2, n_outputs)
        totals = replace(rows, of_row=np.where(rows.of_row, n_classes, y), n_groups=n_classes).sums(None)
        if not totals.all():  # a class that only the held-out rows have starts as half a row, or it would sink the mean
            everywhere = replace(rows, of_row=y, n_groups=n_classes).sums(None)
            totals = np.where(totals > 0, totals, np.minimum(everywhere, 1) / 2)
        shares = totals / (totals.sum() or 1)
        logs = _kernel.log(np.where(shares > 0, shares, 1e-9))
        return logs[1:] - logs[0] if n_outputs == 1 else logs


@dataclass(frozen=True)
class LogLoss(_ClassLoss):
    """Minus the logarithm of the true class's probability."""

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        return _kernel.log_losses(y, as_scores(raw))

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        return self._derivative(y, raw, 0)

    def hessian(self, y: NDArray[Any], raw: Floats) -> Floats:
        """With K > 2 classes it is scaled by K / (K - 1), since all the classes step at once (Friedman 2001)."""
        return self._derivative(y, raw, 1)

    def _derivative(self, y: NDArray[Any], raw: Floats, which: int) -> Floats:
        scores = as_scores(raw)
        out = np.empty((*scores.shape, 2))
        _kernel.log_loss(y, scores, None, out, 1)
        return as_raw(out[..., which])

    @property
    def _compiled(self) -> Compiled | None:
        return _kernel.log_loss if type(self) is LogLoss else None

    @property
    def _is_in_standard_units(self) -> bool:
        return type(self) is LogLoss


@dataclass(frozen=True)
class Exponential(_ClassLoss):
    """AdaBoost's loss, for two classes: exp(-margin), where the margin is half the true class's log odds."""

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        return _kernel.exp((0.5 - y) * raw)

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        return np.asarray((0.5 - y) * self.value(y, raw))

    def hessian(self, y: NDArray[Any], raw: Floats) -> Floats:
        return self.value(y, raw) / 4

    @property
    def _compiled(self) -> Compiled | None:
        return _kernel.exponential if type(self) is Exponential else None

    def _count_outputs(self, n_classes: int) -> int:
        if n_classes != 2:
            raise ValueError(f"The exponential loss needs two classes, but y has {n_classes}. Use loss='log_loss'.")
        return 1
