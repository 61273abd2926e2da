"""A loss, bound to the rows that it learns from."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.data.training import TrainingSet
from weald.losses.base import Bound, Loss
from weald.losses.communicator import Communicator
from weald.losses.groups import Groups
from weald.losses.joint import JointLoss
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks.links import Link

# Copies of a row are added exactly up to this total. Beyond it, rounding each row first would cost too many bits.
_MOST_REPEATS = 2**26


@dataclass(frozen=True, eq=False)
class Objective:
    """It takes and gives numbers for all of a machine's rows, but only the targets of `rows` have any effect.

    Scores have a row for each output and a column for each case.
    """

    loss: Loss
    n_outputs: int
    y: NDArray[Any]
    weights: Floats | None
    total_weight: float  # of the whole table
    weight_unit: float  # what the given weights were divided by
    observations: float  # that a weight of 1 stands for, or 0 if every row is one
    are_repeats: bool  # whether the weights are whole counts, to be added exactly as copies would be
    communicator: Communicator
    offsets: Floats | None = None  # that the scores start from
    rows: IndexArray | None = None  # None is all of them

    @classmethod
    def of(cls, loss: Loss, data: TrainingSet, communicator: Communicator) -> "Objective":
        n_outputs = loss._count_outputs(data.task.n_classes)
        if data.task.is_plain:
            loss._check_target(*communicator.allreduce(np.array([-data.y.min(), data.y.max()]), np.maximum) * [-1, 1])
        weights, unit = data.weights, 1.0
        if weights is not None:
            everyone = communicator.spanning(Groups(np.zeros(data.n_rows, np.int32), 1, None, math.nan, 1))
            median = float(everyone.quantiles(weights, 0.5)[0])
            unit = min(1.0, median) if data.weights_are_counts else median
            with np.errstate(over="ignore"):
                weights = weights / unit if communicator.total(bool((weights != unit).any())) else None
        total = communicator.total(float(data.n_rows if weights is None else weights.sum()))
        if not np.isfinite(total):
            raise ValueError("The weights add up to more than a float can hold. Scale them down.")
        observations = unit if data.weights_are_counts else 0.0
        are_whole = weights is not None and observations == 1 and not communicator.total(bool((weights % 1).any()))
        are_repeats = are_whole and total <= _MOST_REPEATS
        offsets = None if data.offsets is None else np.ascontiguousarray(data.offsets.T)
        return cls(loss, n_outputs, data.y, weights, total, unit, observations, are_repeats, communicator, offsets)

    @cached_property
    def is_held_out(self) -> NDArray[np.bool_] | None:
        if self.rows is None:
            return None
        flags = np.ones(len(self.y), bool)
        flags[self.rows] = False
        return flags

    def start(self, n_threads: int) -> Floats:
        """The best constant for each output."""
        if self.offsets is not None and not isinstance(self.loss, JointLoss):
            return self.loss._start_above(self._own(self.offsets), self._own_y, self._one_group(n_threads))
        return self.loss._start(self._own_y, self.n_outputs, self._one_group(n_threads))

    def first_scores(self, start: Floats) -> Floats:
        return np.repeat(start[:, None], len(self.y), axis=1) if self.offsets is None else self.offsets + start[:, None]

    def hessian_unit(self, link: Link, n_threads: int) -> float:
        """What stands to this loss as a hessian of 1 does to the log loss or squared error, whatever the unit of y.

        On a logarithmic scale it is the dispersion at the start: the gradient's mean square over the mean hessian.
        """
        if self.loss._is_in_standard_units or not self.loss._has_hessian:
            return 1.0
        scores = self._own(self.first_scores(self.start(n_threads)))
        derivatives, rows = self.loss._derivatives(self._own_y, scores), self._one_group(n_threads)
        gradients, hessians = derivatives[..., 0], derivatives[..., 1]
        unit = float(rows.means(hessians.mean(axis=0))[0])
        if unit and link not in ("identity", "sorted", "score"):
            with np.errstate(over="ignore"):
                unit = float(rows.means((gradients / unit * gradients).mean(axis=0))[0])
            unit *= self.n_outputs / max(1, self.n_outputs - 1)  # as the hessians of several classes are scaled
        mantissa, exponent = math.frexp(unit if 0 < unit < math.inf else 1)
        return math.ldexp(float(np.float32(mantissa)), exponent)  # so that the order of addition does not show

    def for_round(self, scores: Floats, n_threads: int) -> "Objective":
        """Some losses take a scale from the residuals of each round."""
        if not self.loss._adapts:
            return self
        return replace(self, loss=self.loss._for_round(self._own_y, self._own(scores), self._one_group(n_threads)))

    def gradients(self, scores: Floats) -> Floats:
        gradients = np.zeros_like(scores)
        gradients[:, self._positions] = self.loss._gradients(self._own_y, self._own(scores))
        return gradients

    def derivatives(self, scores: Floats, out: Floats, n_threads: int) -> float:
        """Write a gradient and a hessian for each score. A held-out row's are not to be read.

        A compiled loss of all the rows gives `own_loss` on the way, and returns it.
        """
        if self._bound:
            return self._bound(scores, out, n_threads) / self.total_weight
        if compiled := self.loss._compiled:
            weights = self.weights if self.rows is None else None
            return compiled(self.y, scores, weights, out, n_threads) / self.total_weight
        out[:, self._positions] = self.loss._derivatives(self._own_y, self._own(scores))
        return np.nan

    def own_loss(self, scores: Floats, n_threads: int) -> float:
        """This machine's part of the mean loss of all the rows."""
        if self._bound:
            return self._bound(scores, None, n_threads) / self.total_weight
        return self.loss._total(self.y, scores, self.weights, n_threads) / self.total_weight

    def steps(
        self, scores: Floats, output: int, leaves: NDArray[np.int32], n_leaves: int, limit: float, n_threads: int
    ) -> Floats:
        """What to add to one output in each leaf to minimise the loss of its rows."""
        groups = self._groups(self._own(leaves), n_leaves, n_threads)
        return self.loss._steps(self._own_y, self._own(scores), output, groups, limit)

    @property
    def is_compiled(self) -> bool:
        return self.loss._compiled is not None or isinstance(self.loss, JointLoss)

    @cached_property
    def _bound(self) -> Bound | None:
        if not isinstance(self.loss, JointLoss):
            return None
        return self.loss.bind(self.y, self.weights, np.arange(len(self.y)) if self.rows is None else self.rows)

    @property
    def _picked(self) -> IndexArray | None:
        """The rows that the loss is given. A compiled one gets all, which is quicker, with the others in no group."""
        return None if self.is_compiled else self.rows

    @property
    def _positions(self) -> IndexArray | slice:
        return slice(None) if self._picked is None else self._picked

    @cached_property
    def _own_y(self) -> NDArray[Any]:
        return self._own(self.y)

    @cached_property
    def _group_of_row(self) -> NDArray[np.int32]:
        return (
            np.zeros(len(self.y), np.int32)
            if self.is_held_out is None
            else self._own(self.is_held_out).astype(np.int32)
        )

    def _one_group(self, n_threads: int) -> Groups:
        return self._groups(self._group_of_row, 1, n_threads)

    def _own(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self._picked is None else values.take(self._picked, axis=-1)

    def _groups(self, of_row: NDArray[np.int32], n_groups: int, n_threads: int) -> Groups:
        weights = None if self.weights is None else self._own(self.weights)
        return self.communicator.spanning(Groups(of_row, n_groups, weights, self.total_weight, n_threads))
