"""The loss and the score of a round."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from weald.data.training import TrainingSet
from weald.losses.base import as_raw
from weald.losses.objective import Objective
from weald.methods.scoring import Scoring
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks import Task

_MOST_TRAINING_ROWS = 10_000


class Evaluation(NamedTuple):
    cost: float  # the score, turned so that the lower is the better. Tuples compare by it, and then by the loss.
    loss: float
    score: float


class Evaluator:
    """Of some rows of `data`, in the order given, or of all. Without `scoring`, the loss is also the score."""

    def __init__(
        self,
        data: TrainingSet,
        rows: IndexArray | None,
        objective: Objective,
        task: Task,
        scoring: Scoring | None,
        decides: bool,
    ) -> None:
        self._loss, self._communicator = objective.loss, objective.communicator
        self._task, self._scoring, self._decides = task, scoring, decides
        some = slice(None) if rows is None else rows
        self._y, self.n_rows = data.y[some], data.n_rows if rows is None else len(rows)
        weights = np.ones(self.n_rows) if data.weights is None else data.weights[some]
        self._shares = weights / self._communicator.total(weights.sum())
        if scoring:
            self._rows = (data if rows is None else data.take(rows)).renumbered()
        if decides and self.n_rows:
            self._loss._check_for_stopping(self._y)

    def __call__(self, scores: Floats) -> Evaluation:
        loss = self._communicator.total(self._loss_of(scores) if self._decides else self._loss_if_any(scores))
        if self._scoring is None:
            return Evaluation(loss, loss, loss)
        rows, task = self._rows, self._task
        answers = task.answers(rows.y, rows.weights, task.respond(np.ascontiguousarray(scores.T)))
        score = self._scoring.score(answers, rows, raw=as_raw(scores))
        return Evaluation(math.inf if math.isnan(score) else -self._scoring.sign * score, loss, score)

    def _loss_of(self, scores: Floats) -> float:
        return float((self._loss._values(self._y, scores) * self._shares).sum()) if self.n_rows else 0.0

    def _loss_if_any(self, scores: Floats) -> float:
        """A fit that chooses nothing needs only gradients, so it must not fail for want of the loss's value."""
        with suppress(ValueError, NotImplementedError), np.errstate(all="ignore"):
            return self._loss_of(scores)
        return math.nan


def training_sample(n_rows: int, objective: Objective) -> IndexArray | None:
    """Evenly spaced rows of the whole table, so that the training loss costs little beside a round. None is all."""
    communicator = objective.communicator
    step = math.ceil(communicator.total(n_rows) / _MOST_TRAINING_ROWS)
    return None if step == 1 else np.arange(-communicator.first_row % step, n_rows, step)
