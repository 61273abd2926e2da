"""Losses that are not a function of one target and one score: of several targets, of a query's rows, of survival.

Each is bound to its rows once, so that whatever it sorts or transposes is not done again in every round.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.losses.base import Bound, Loss
from weald.losses.classification import LogLoss
from weald.losses.groups import Groups
from weald.losses.regression import SquaredError
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks.ranking import gains_of

RANKED_DEPTH = 30  # the places of a query that count


class JointLoss(Loss):
    @abstractmethod
    def bind(self, y: NDArray[Any], weights: Floats | None, rows: IndexArray) -> Bound:
        """The derivatives of `rows` owe nothing to any other row's target."""

    def value(self, y: NDArray[Any], raw: Floats) -> Floats:
        raise NotImplementedError("A joint loss has a total, but no value for each row.")

    def gradient(self, y: NDArray[Any], raw: Floats) -> Floats:
        return self._derivatives(y, np.atleast_2d(raw.T))[..., 0].T.reshape(raw.shape)

    def sampled(self, y: NDArray[Any], share: float, seed: int) -> NDArray[np.bool_] | None:
        """The rows that a tree sees, where they cannot be drawn one by one."""
        return None

    @property
    def _has_hessian(self) -> bool:
        return True

    @property
    def _is_in_standard_units(self) -> bool:
        return True

    def _derivatives(self, y: NDArray[Any], scores: Floats) -> Floats:
        out = np.empty((*scores.shape, 2))
        self.bind(y, None, np.arange(len(y)))(scores, out, 1)
        return out

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        return np.zeros(n_outputs)


@dataclass(frozen=True)
class SeveralSquaredErrors(JointLoss):
    """Each target is measured in a unit of its own. So are its derivatives, and a step must be multiplied by it."""

    units: tuple[float, ...]

    def bind(self, y: NDArray[Any], weights: Floats | None, rows: IndexArray) -> Bound:
        by_output, units = np.ascontiguousarray(y.T), np.array(self.units)
        return lambda scores, out, n_threads: _kernel.several_losses(by_output, scores, weights, out, n_threads, units)

    def _count_outputs(self, n_classes: int) -> int:
        return len(self.units)

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        return np.concatenate([SquaredError()._start(column, 1, rows) for column in y.T])


@dataclass(frozen=True)
class SeveralLogLosses(JointLoss):
    n_labels: int

    link = "sigmoid"

    def bind(self, y: NDArray[Any], weights: Floats | None, rows: IndexArray) -> Bound:
        by_output = np.ascontiguousarray(y.T)
        return lambda scores, out, n_threads: _kernel.several_losses(by_output, scores, weights, out, n_threads, None)

    def _count_outputs(self, n_classes: int) -> int:
        return self.n_labels

    def _start(self, y: NDArray[Any], n_outputs: int, rows: Groups) -> Floats:
        return np.concatenate([LogLoss()._start(column.astype(np.int32), 1, rows) for column in y.T])


@dataclass(frozen=True)
class Cox(JointLoss):
    link = "score"

    def bind(self, y: NDArray[Any], weights: Floats | None, rows: IndexArray) -> Bound:
        return _kernel.CoxLoss(y["time"].copy(), y["event"].astype(np.float64), weights, rows)


@dataclass(frozen=True)
class LambdaRank(JointLoss):
    """Its value is 1 - NDCG, of which the derivatives are a smooth stand-in."""

    link = "score"

    def bind(self, y: NDArray[Any], weights: Floats | None, rows: IndexArray) -> Bound:
        return _kernel.LambdaRank(gains_of(y["relevance"]), y["query"].astype(np.float64), weights, rows, RANKED_DEPTH)

    def sampled(self, y: NDArray[Any], share: float, seed: int) -> NDArray[np.bool_]:
        return np.asarray((np.random.default_rng(seed).random(y["query"].max() + 1) < share)[y["query"]])

    @property
    def _is_in_standard_units(self) -> bool:
        return False
