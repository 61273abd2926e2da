"""The loss and the score of a round."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weald.data.training import TrainingSet
from weald.losses.base import as_raw
from weald.losses.joint import JointLoss
from weald.losses.objective import Objective
from weald.methods.boosting.booster import Booster
from weald.methods.scoring import Scoring
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks import Task


class Evaluation(NamedTuple):
    cost: float  # the score, turned so that the lower is the better. Tuples compare by it, and then by the loss.
    loss: float
    score: float


class Look(NamedTuple):
    """At one booster after a round."""

    loss: float  # its part of the mean over all the folds and machines
    scores: Floats  # of the rows that it is evaluated on


class Evaluator:
    """On the rows that each fold `tests`, pooled, or else on the validation rows, or else on the training rows.

    Without `scoring`, the loss is also the score.
    """

    def __init__(
        self,
        data: TrainingSet,
        tests: Sequence[IndexArray],
        validation: TrainingSet | None,
        objective: Objective,
        task: Task,
        scoring: Scoring | None,
        decides: bool,
    ) -> None:
        self._loss, self._communicator = objective.loss, objective.communicator
        self._tests, self._task, self._scoring, self._decides = tests, task, scoring, decides
        self.is_held_out = bool(tests or validation)
        data, rows = validation or data, np.concatenate(tests) if tests else slice(None)
        self._y = data.y[rows]
        self.n_scores = len(self._y) * objective.n_outputs
        self._offsets = None if validation is None or validation.offsets is None else validation.offsets.T
        if scoring:
            self._rows = (data.take(np.asarray(rows)) if tests else data).renumbered().without_class_weights()
        if self.is_held_out:
            weights = np.ones(len(self._y)) if data.weights is None else data.weights[rows]
            self._shares = weights / self._communicator.total(weights.sum())
            self._ends = ends = np.cumsum([len(test) for test in tests[:-1]], dtype=np.intp)
            self._parts = list(map(self._bound_to, np.split(self._y, ends), np.split(self._shares, ends)))
        if decides and len(self._y):
            self._loss._check_for_stopping(self._y)

    def look_at(self, booster: Booster, fold: int) -> Look:
        """It runs on the booster's own thread."""
        if self._tests:
            scores = booster.scores.take(self._tests[fold], axis=1)
        else:
            scores = (booster.scores if self._scoring and not self.is_held_out else booster.validation_scores).copy()
        if self._offsets is not None:
            scores += self._offsets
        if self._decides:
            return Look(self._parts[fold](scores, booster.n_threads), scores)
        # A fit that chooses nothing needs only gradients, so it must not fail for want of the loss's value.
        with suppress(ValueError, NotImplementedError), np.errstate(all="ignore"):
            if self.is_held_out:
                return Look(self._parts[fold](scores, booster.n_threads), scores)
            return Look(booster.training_loss(), scores)
        return Look(math.nan, scores)

    def pool(self, looks: Sequence[Look]) -> tuple[Evaluation, Floats]:
        """Of one look at each fold."""
        scores = looks[0].scores if len(looks) == 1 else np.concatenate([look.scores for look in looks], axis=1)
        return self._evaluation(sum(look.loss for look in looks), scores), scores

    def __call__(self, scores: Floats) -> Evaluation:
        if isinstance(self._loss, JointLoss):  # which compares only the rows of one fold with each other
            by_fold = zip(self._parts, np.split(scores, self._ends, axis=1), strict=True)
            return self._evaluation(sum(part(np.ascontiguousarray(some), 1) for part, some in by_fold), scores)
        return self._evaluation(self._bound_to(self._y, self._shares)(scores, 1), scores)

    def _evaluation(self, own_loss: float, scores: Floats) -> Evaluation:
        loss = self._communicator.total(own_loss)
        if self._scoring is None:
            return Evaluation(loss, loss, loss)
        rows, task = self._rows, self._task
        answers = task.answers(rows.y, rows.weights, task.respond(np.ascontiguousarray(scores.T)))
        try:
            score = self._scoring.score(answers, rows, raw=as_raw(scores))
        except (TypeError, ValueError) as error:
            call = f"scorer(model, X, y{'' if rows.weights is None else ', sample_weight=...'})"
            raise ValueError(f"scoring={self._scoring.name!r} must give one number as {call}, but: {error}") from error
        return Evaluation(math.inf if math.isnan(score) else -self._scoring.sign * score, loss, score)

    def _bound_to(self, y: NDArray[Any], shares: Floats) -> Callable[[Floats, int], float]:
        """The loss of these rows, from their scores and a number of threads."""
        if not isinstance(self._loss, JointLoss):
            return lambda scores, n_threads: self._loss._total(y, scores, shares, n_threads) if len(y) else 0.0
        bound, lock = self._loss.bind(y, shares, np.arange(len(y))), Lock()

        def total(scores: Floats, n_threads: int) -> float:
            with lock:  # the boosters of one fold share it
                return bound(scores, None, n_threads)

        return total
