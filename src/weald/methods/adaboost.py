"""AdaBoost (Freund and Schapire 1995), as SAMME for classes (Zhu et al. 2009) and R2 for numbers (Drucker 1997)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.training import TrainingSet
from weald.methods.fit import Context
from weald.methods.weak_learners import WeakLearner
from weald.methods.weights import count_evidence
from weald.model.scorers import Scorer
from weald.runtime.arrays import Floats
from weald.runtime.cancellation import Deadline
from weald.runtime.progress import Progress

# Of a row's absolute error over the largest.
R2_LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda relative: relative,
    "square": np.square,
    "exponential": lambda relative: 1 - _kernel.exp(-relative),
}
_ROUNDING = 1e-10  # an error this near to the limit is at the limit
_LEAST_ERROR = 1e-16  # bounds a vote, which a rate above 2 would otherwise make grow without end
_LEAST_FACTOR = 1e-100  # keeps every row's weight positive, and its square a normal number


@dataclass(frozen=True)
class Rules:
    learning_rate: float
    resample: bool
    max_error: float | None  # None is chance
    max_retries: int
    loss: str = "linear"


class AdaBooster:
    """One run of AdaBoost, which can be taken further."""

    def __init__(self, data: TrainingSet, learner: WeakLearner, rules: Rules, seed: int) -> None:
        self.data, self.learner, self.rules = data, learner, rules
        self.members: list[Any] = []
        self.votes: list[float] = []
        self.errors: list[float] = []
        self.has_ended = False
        self.odds_of_chance = max(1, data.task.n_classes - 1)  # against a blind guess
        chance = self.odds_of_chance / (self.odds_of_chance + 1)
        self.max_error = min(chance, rules.max_error or chance)
        self._weights = np.ones(data.n_rows) if data.weights is None else data.weights
        self._total_weight = data.total_weight
        self._random = np.random.default_rng(seed)

    def run_to(self, n_rounds: int) -> None:
        while len(self.members) < n_rounds and not self.has_ended:
            _kernel.checkpoint()  # another library's member has none of its own
            member, losses, error = self._fit_acceptable_member()
            if not self._accepts(error):
                self.has_ended = True
                if not (self.members or self.data.task.n_classes or self.rules.max_error):
                    self._add(member, 1.0, error)  # R2's error is relative, so a high one need not mean a bad fit
                return
            vote = self._vote(error)
            self._add(member, vote, error)
            self.has_ended = error == 0  # no row is left to attend to
            self._reweigh(vote, losses)

    def run_within(self, n_rounds: int, context: Context) -> bool:
        """Whether there was time for them all. The first round is never cut short."""
        deadline = context.deadline
        with context.meter("round", n_rounds, "weighted error") as meter:
            while (n_done := len(self.members)) < n_rounds and not self.has_ended:
                if n_done and deadline.has_passed:
                    return False
                with (deadline if n_done else Deadline()).cutting_short():
                    self.run_to(n_done + 1)
                if len(self.members) > n_done:
                    meter.update(Progress(n_done + 1, deadline.elapsed, self.errors[-1]))
        return True

    @property
    def total_vote(self) -> float:
        """Added in order. Python's own sum rounds in another way from 3.12 on."""
        return float(np.cumsum([0, *self.votes])[-1])

    def scorer(self, divisor: float = 1.0) -> Scorer:
        return self.learner.combine(self.data, self.members, np.array(self.votes), divisor)

    def vote_shares(self, rows: TrainingSet, n_threads: int) -> Floats:
        """Each class's share of the vote for these rows. In regression, the weighted median."""
        return self.scorer(self.total_vote).scores(self.learner.table(rows), n_threads)

    def _add(self, member: Any, vote: float, error: float) -> None:
        self.members.append(member)
        self.votes.append(vote)
        self.errors.append(error)

    def _fit_acceptable_member(self) -> tuple[Any, Floats, float]:
        """Or the last that was tried. A retry always resamples, since the same weights would give the same member."""
        for attempt in range(1 + self.rules.max_retries):
            resample = self.rules.resample or attempt > 0
            weights = self._draw() if resample else self._weights
            member, predicted = self.learner.fit(self.data, weights, resample, int(self._random.integers(2**31 - 1)))
            losses = self._losses(predicted)
            error = float((self._weights * losses).sum()) / self._total_weight
            if self._accepts(error):
                break
        return member, losses, error

    def _accepts(self, error: float) -> bool:
        return error < self.max_error * (1 - _ROUNDING)

    def _draw(self) -> Floats:
        """How often each row is in a sample, of as many rows, that is drawn by weight."""
        ends = self._weights.cumsum()
        drawn = ends[:-1].searchsorted(np.sort(self._random.random(len(ends))) * ends[-1], side="right")
        return np.bincount(drawn, minlength=len(ends)).astype(np.float64)

    def _losses(self, predicted: NDArray[Any]) -> Floats:
        """From 0 to 1 for each row."""
        if self.data.task.n_classes:
            return np.asarray(predicted != self.data.y, np.float64)
        errors = np.abs(predicted - self.data.y)
        return R2_LOSSES[self.rules.loss](errors / (errors.max() or 1))

    def _vote(self, error: float) -> float:
        """log(1 / beta). A member without error is taken to have missed one row more, of half a row's weight."""
        odds = (1 - error) / max(error, _LEAST_ERROR) if error else 2 * count_evidence(self.data).sum()
        return self.rules.learning_rate * float(_kernel.log(np.array([odds * self.odds_of_chance]))[0])

    def _reweigh(self, vote: float, losses: Floats) -> None:
        """Multiply each weight by beta to the power of 1 - loss, and restore the total."""
        weights = self._weights * _kernel.exp(vote * (losses - losses.max()))
        self._weights = np.maximum(weights / weights.sum(), _LEAST_FACTOR) * self._total_weight
