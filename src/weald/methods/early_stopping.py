"""Boosting several folds in step, until their held-out loss stops falling."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from weald.data.training import TrainingSet
from weald.losses import Loss
from weald.methods.boosting import Booster
from weald.runtime.arrays import Floats
from weald.runtime.threads import map_in_threads

STRIDE = 25  # rounds between looks at the folds together, so that threads seldom wait for each other


@dataclass(frozen=True)
class Judge:
    """The loss on the rows that were held out: those of each booster in turn."""

    loss: Loss
    y: np.ndarray
    shares: Floats

    @classmethod
    def of(cls, boosters: Sequence[Booster]) -> "Judge":
        data: TrainingSet = boosters[0].validation or boosters[0].problem.data
        rows = np.concatenate([np.arange(data.n_rows) if b.fold is None else b.fold[1] for b in boosters])
        weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
        return cls(boosters[0].problem.loss, data.y[rows], weights / weights.sum())

    def __call__(self, scores: Floats) -> float:
        return float((self.loss._values(self.y, scores) * self.shares).sum())


@dataclass(eq=False)
class Run:
    """Boosters with the same settings, and the round at which they did best together."""

    boosters: list[Booster]
    max_rounds: int
    patience: int
    losses: list[float] = field(default_factory=list)  # after each round
    n_rounds: int = 0
    held_out_scores: Floats = field(init=False)

    @property
    def loss(self) -> float:
        return self.losses[self.n_rounds - 1]

    @property
    def rounds_left(self) -> int:
        """Before it stops, unless it improves."""
        return min(self.max_rounds, max(1, self.n_rounds) + self.patience) - len(self.losses)

    def record(self, scores: Floats, judge: Judge) -> None:
        self.losses.append(judge(scores))
        if self.n_rounds == 0 or self.losses[-1] < self.loss:
            self.n_rounds, self.held_out_scores = len(self.losses), scores


def advance(runs: Sequence[Run], judge: Judge, n_threads: int) -> None:
    """Take the runs a stride further, in step and a booster a thread."""

    def boost(task: tuple[Booster, int]) -> list[Floats]:
        booster, n_rounds = task
        scores = []
        for _ in range(n_rounds):
            booster.add_round()
            scores.append(booster.held_out_scores())
        return scores

    stride = int(np.clip(2**22 // len(judge.y) // runs[0].boosters[0].problem.n_outputs, 1, STRIDE))  # bounds memory
    stride = min(stride, STRIDE - len(runs[0].losses) % STRIDE, *(run.rounds_left for run in runs))
    tasks = [(booster, stride) for run in runs for booster in run.boosters]
    results = iter(map_in_threads(boost, tasks, min(n_threads, len(tasks))))
    for run in runs:
        for of_folds in zip(*(next(results) for _ in run.boosters), strict=True):
            run.record(np.concatenate(of_folds, axis=1), judge)
