"""How good a set of held-out predictions is.

These equal scikit-learn's metrics, without the checks that would outweigh the fits when every round of a booster is
scored. A metric that the rows leave undefined, such as AUC on one class, is NaN.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.runtime.arrays import Floats

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Answers:
    """A model's predictions beside the truth. Classes are positions in the sorted labels."""

    y: NDArray[Any]
    weights: Floats | None
    predicted: NDArray[Any]
    probabilities: Floats | None = None
    n_classes: int = 0
    positive: int | None = None  # only where there are two classes
    curves: tuple[Floats, Floats] | None = None  # some times, and each row's chance of surviving them

    @property
    def responses(self) -> Floats:
        return self.predicted[:, None] if self.probabilities is None else self.probabilities

    def mean(self, values: NDArray[Any]) -> float:
        return float(np.average(values, weights=self.weights))

    def take(self, rows: NDArray[np.intp]) -> "Answers":
        taken: dict[str, Any] = {name: getattr(self, name)[rows] for name in self._by_row}
        return replace(self, **taken, curves=self.curves and (self.curves[0], self.curves[1][rows]))

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        """Without curves, since each part has its own times."""
        stacked: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._by_row
        }
        return replace(parts[0], **stacked, curves=None)

    @property
    def _by_row(self) -> list[str]:
        return [name for name in ("y", "weights", "predicted", "probabilities") if getattr(self, name) is not None]

    @cached_property
    def totals(self) -> tuple[Floats, Floats, Floats]:
        """For each class, the weight of the rows that are of it, that are called so, and both."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        right = self.y == self.predicted
        return (
            np.asarray(np.bincount(self.y, weights, self.n_classes), np.float64),
            np.asarray(np.bincount(self.predicted, weights, self.n_classes), np.float64),
            np.asarray(np.bincount(self.y[right], weights[right], self.n_classes), np.float64),
        )


def accuracy(answers: Answers) -> float:
    return answers.mean(answers.y == answers.predicted)


def balanced_accuracy(answers: Answers) -> float:
    actual, _, right = answers.totals
    return float(np.mean(right[actual > 0] / actual[actual > 0]))


def kappa(answers: Answers) -> float:
    actual, called, _ = answers.totals
    if np.count_nonzero(actual) < 2:
        return math.nan
    by_chance = float(np.sum(actual / actual.sum() * called / actual.sum()))
    return (accuracy(answers) - by_chance) / (1 - by_chance)


def f1(answers: Answers) -> float:
    """Of the positive class, or the mean over the classes."""
    actual, called, right = answers.totals
    if answers.positive is not None and not actual[answers.positive]:
        return math.nan
    chosen = actual + called > 0 if answers.positive is None else answers.positive
    return float(np.mean(2 * right[chosen] / (actual + called)[chosen]))


def auc(answers: Answers) -> float:
    """Of the positive class, or the mean over the classes of each against the rest."""
    present = np.flatnonzero(answers.totals[0]).tolist()
    if len(present) < 2:
        return math.nan
    chosen = present if answers.positive is None else [answers.positive]
    return float(np.mean([_area(answers.y == k, answers.responses[:, k], answers.weights) for k in chosen]))


def _area(is_positive: NDArray[np.bool_], scores: Floats, weights: Floats | None) -> float:
    """The chance that a positive row outranks a negative one. A tie counts half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    weights = np.ones(len(scores)) if weights is None else weights
    positives, negatives = np.bincount(ranks, weights * is_positive), np.bincount(ranks, weights * ~is_positive)
    return float(np.sum(positives / positives.sum() * (negatives.cumsum() - negatives / 2)) / negatives.sum())


def log_loss(answers: Answers) -> float:
    of_the_truth = answers.responses[np.arange(len(answers.y)), answers.y]
    return -answers.mean(_kernel.log(np.clip(of_the_truth, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def brier(answers: Answers) -> float:
    """Summed over the classes. Two classes have the same error, which counts once."""
    errors = answers.responses - (answers.y[:, None] == np.arange(answers.n_classes))
    return answers.mean(np.square(errors).sum(axis=1)) / (2 if answers.n_classes == 2 else 1)


def rmse(answers: Answers) -> float:
    return math.sqrt(answers.mean(np.square(answers.y - answers.predicted)))


def mae(answers: Answers) -> float:
    return answers.mean(np.abs(answers.y - answers.predicted))


def r2(answers: Answers) -> float:
    variance = answers.mean(np.square(answers.y - answers.mean(answers.y)))
    return 1 - answers.mean(np.square(answers.y - answers.predicted)) / variance if np.ptp(answers.y) else math.nan


def deviance(answers: Answers, power: float) -> float:
    """Tweedie's. A prediction of 0 or less would make it infinite, so none counts as under a millionth of the mean."""
    y = answers.y
    if y.min() < 0 or (power >= 2 and y.min() == 0):
        raise ValueError(f"This deviance needs y {'> 0' if power >= 2 else '>= 0'}, but y goes down to {y.min():g}.")
    means = np.maximum(answers.predicted, 1e-6 * answers.mean(y) or 1e-300)
    log_means, log_y = _kernel.log(means), _kernel.log(np.where(y > 0, y, 1))
    if power == 1:
        return 2 * answers.mean(y * (log_y - log_means) - y + means)
    if power == 2:
        return 2 * answers.mean(log_means - log_y + y / means - 1)
    of_y, of_means = y * _kernel.exp((1 - power) * log_y), _kernel.exp((1 - power) * log_means)
    return 2 * answers.mean(of_y / ((1 - power) * (2 - power)) + of_means * (means / (2 - power) - y / (1 - power)))


class Metric(NamedTuple):
    function: Callable[[Answers], float]
    greater_is_better: bool
    bounds: tuple[float, float]
    needs_probabilities: bool = False

    def __call__(self, answers: Answers) -> float:
        return math.nan if self.needs_probabilities and answers.probabilities is None else self.function(answers)
