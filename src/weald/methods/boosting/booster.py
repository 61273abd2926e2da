"""One boosted model as it grows, whatever its base learner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self, TypeAlias, TypeVar

import numpy as np

from weald.data.training import TrainingSet
from weald.losses.objective import Objective
from weald.methods.boosting.settings import BoostingSettings
from weald.model.scorers import Additive
from weald.runtime.arrays import Floats, Matrix
from weald.tasks.links import Link

_Kind = TypeVar("_Kind")
Members: TypeAlias = Sequence[tuple[_Kind, int, float]]  # boosters, each with its number of rounds and its share


class Booster(ABC):
    """It learns from its objective's rows, and keeps the scores of every row of `data` and of `X_val`.

    `n_threads` may be changed between rounds.
    """

    is_heavy = False  # whether a round takes so much memory that boosters should take turns, with all the threads

    def __init__(
        self,
        data: TrainingSet,
        X_val: Matrix | None,
        objective: Objective,
        link: Link,
        settings: BoostingSettings,
        seed: int,
        n_threads: int,
    ) -> None:
        self.data, self.X_val, self.objective, self.link = data, X_val, objective, link
        self.settings, self.n_threads = settings, n_threads
        self.random = np.random.PCG64(seed)
        self.start = objective.start(n_threads)
        self.scores = objective.first_scores(self.start)
        self.validation_scores = np.repeat(self.start[:, None], 0 if X_val is None else X_val.shape[0], axis=1)
        self._set_up()

    def build_on(self, earlier: Additive, scores: Floats, validation_scores: Floats | None = None) -> None:
        """Start from the scores of an earlier model, and with the seeds that it would have drawn next."""
        self.start = np.zeros_like(self.start)
        self.scores[:] = scores.T if self.objective.offsets is None else scores.T + self.objective.offsets
        if validation_scores is not None:
            self.validation_scores[:] = validation_scores.T
        self.random.advance(len(earlier.tree_sum.trees) if earlier.tree_sum else 0)

    def training_loss(self) -> float:
        """Where it learns from every row. On a cluster it is this machine's part."""
        return self.objective.own_loss(self.scores, self.n_threads)

    @abstractmethod
    def _set_up(self) -> None: ...

    @abstractmethod
    def add_round(self) -> None: ...

    @classmethod
    @abstractmethod
    def average(cls, members: Members[Self]) -> Additive:
        """A round of the result is a round of every member that has one left."""


def average_start(members: Members[Booster]) -> Floats:
    first = members[0][0].start  # so that equal starts average to exactly themselves
    return first + np.sum([share * (booster.start - first) for booster, _, share in members], axis=0)  # type: ignore[no-any-return]
