"""Choosing AdaBoost's learner, rounds and temperature on held-out rows."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.folds import Fold
from weald.data.training import TrainingSet
from weald.methods.adaboost import AdaBooster, Rules
from weald.methods.fit import Context
from weald.methods.weak_learners import WeakLearner
from weald.methods.weights import count_evidence
from weald.runtime.arrays import Floats
from weald.runtime.progress import Progress
from weald.runtime.threads import map_in_threads

ROUNDS = (12, 25, 50, 100, 200, 400)
_LEAST_ROUNDS = 50  # before which the loss is too noisy to show that it has levelled off
_LEAST_GAIN = 0.01  # the share of the loss that doubling the rounds must remove for another doubling to be tried
_ENOUGH_TESTS = 600  # held-out rows
_MEAN_LOG_ODDS = 4.0  # of the winner over the runner-up; from 4 to 5 did best on real tables, from stumps to 48 leaves
_STEP = 1.05
_SHARPNESSES = 0.1 * np.full(200, _STEP).cumprod()


@dataclass(frozen=True, eq=False)
class Trial:
    learner: WeakLearner
    n_rounds: int
    loss: float  # log loss, or RMSE
    sharpness: float  # what turns the classes' shares of the vote into logits
    held_out: Floats  # a row for each training row, NaN where no fold tests it


def enough_folds(folds: list[Fold]) -> list[Fold]:
    """The first few, which between them test enough rows to choose by."""
    tested = np.cumsum([len(test) for _, test in folds])
    return folds[: int(np.searchsorted(tested, _ENOUGH_TESTS)) + 1]


def best_trial(
    data: TrainingSet, learners: Sequence[WeakLearner], rules: Rules, folds: list[Fold], context: Context
) -> Trial | None:
    """The learners race, doubling their rounds. None if there is no fold on which one beats chance, or no time."""
    seed, n_threads = context.seed, context.n_threads
    parts = [(data.take(train), data.take(test), test) for train, test in folds]

    def run(boosters: list[AdaBooster], n_rounds: int) -> Trial | None:
        map_in_threads(partial(AdaBooster.run_to, n_rounds=n_rounds), boosters, n_threads)
        scores = np.full((data.n_rows, data.task.n_outputs), np.nan)
        for booster, (_, tested, rows) in zip(boosters, parts, strict=True):
            if booster.members:
                scores[rows] = booster.vote_shares(tested, n_threads)
        return None if np.isnan(scores).all() else Trial(boosters[0].learner, n_rounds, *_assess(scores, data))

    trials: list[Trial] = []
    racing = [[AdaBooster(part[0], each, rules, seed + 1 + k) for k, part in enumerate(parts)] for each in learners]
    with context.meter("trial round", ROUNDS[-1], "held-out loss") as meter, context.deadline.cutting_short():
        for n_rounds in ROUNDS:
            latest = [(boosters, trial) for boosters in racing if (trial := run(boosters, n_rounds))]
            trials += [trial for _, trial in latest]
            racing = [boosters for boosters, trial in latest if _is_promising(trial, trials)]
            if latest:
                meter.update(Progress(n_rounds, context.deadline.elapsed, min(trial.loss for _, trial in latest)))
    return min(reversed(trials), key=lambda trial: trial.loss, default=None)


def _is_promising(trial: Trial, trials: list[Trial]) -> bool:
    """Whether its last doubling gained enough to be worth another, and to catch the leader in two more."""
    if trial.n_rounds < _LEAST_ROUNDS:
        return True
    before = min(each.loss for each in trials if each.learner is trial.learner and each is not trial)
    lag = trial.loss - min(each.loss for each in trials)
    return before - trial.loss > max(_LEAST_GAIN * trial.loss, lag / 2)


def untried_sharpness(booster: AdaBooster, n_threads: int) -> float:
    """With no held-out rows: the best on the training rows, within a bound, since their margins flatter the vote."""
    data = booster.data
    shares = booster.vote_shares(data, n_threads)
    evidence, ranked = count_evidence(data), np.sort(shares, axis=1)
    margin = float(np.average(ranked[:, -1] - ranked[:, -2], weights=evidence)) if data.task.n_classes > 1 else 1.0
    sharpness, _ = _calibrate(shares, data.y, evidence)
    return min(sharpness, _MEAN_LOG_ODDS / (margin or 1))


def _assess(scores: Floats, data: TrainingSet) -> tuple[float, float, Floats]:
    """The loss, sharpness and responses of held-out shares of the vote, or numbers."""
    rows = np.flatnonzero(~np.isnan(scores[:, 0]))
    known, y, evidence = scores[rows], data.y[rows], count_evidence(data)[rows]
    if not data.task.n_classes:
        errors = np.abs(known[:, 0] - y)
        scale = errors.max() or 1
        return scale * np.sqrt(np.average(np.square(errors / scale), weights=evidence)), 1.0, scores
    sharpness, loss = _calibrate(known, y, evidence)
    scores[rows] = _kernel.softmax(sharpness * known)
    return loss, sharpness, scores


def _calibrate(shares: Floats, y: NDArray[Any], evidence: Floats) -> tuple[float, float]:
    """The sharpness of least log loss, and that loss."""
    n_classes = shares.shape[1]
    doubt = 1 / (evidence.sum() + n_classes)  # Laplace's rule: a few rows that are all right do not teach certainty
    targets = (doubt + (1 - n_classes * doubt) * (y[:, None] == np.arange(n_classes))) * (evidence / evidence.sum())[
        :, None
    ]

    def log_loss(sharpness: float) -> float:
        return -float((targets.ravel() * _kernel.log(_kernel.softmax(sharpness * shares))).sum())

    # The loss is convex in the sharpness, so the best is the first that the next does not improve on.
    best = bisect_left(_SHARPNESSES[:-1], True, key=lambda each: log_loss(each * _STEP) >= log_loss(each))
    return float(_SHARPNESSES[best]), log_loss(_SHARPNESSES[best])
