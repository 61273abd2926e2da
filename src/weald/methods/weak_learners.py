"""What AdaBoost boosts: weald's own trees on shared bins, or any estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from weald.data.training import TrainingSet
from weald.methods.members import answer, committee_of, fit_member
from weald.methods.tree import TreeSettings, grow_trees
from weald.model.anatomy import alone
from weald.model.scorers import Scorer, TreeMedian, TreeSum
from weald.runtime.arrays import Floats


class WeakLearner(Protocol):
    def fit(self, data: TrainingSet, weights: Floats, is_resample: bool, seed: int) -> tuple[Any, NDArray[Any]]:
        """A member fitted to these weights, and its prediction for each row in the form of `data.y`.

        The weights of a resample say how often each row was drawn.
        """

    def combine(self, data: TrainingSet, members: Sequence[Any], votes: Floats, divisor: float) -> Scorer:
        """The members' votes for each class over `divisor`, or the weighted median of their numbers."""

    def table(self, data: TrainingSet) -> Any:
        """These rows in the form that the combined members read."""


@dataclass(frozen=True)
class WeakTrees:
    settings: TreeSettings
    n_threads: int

    def fit(self, data: TrainingSet, weights: Floats, is_resample: bool, seed: int) -> tuple[Any, NDArray[Any]]:
        seeds, leaves = np.array([seed], np.uint64), np.full(data.n_rows, -1, np.int32)
        (tree,) = grow_trees(data, self.settings, seeds, self.n_threads, weights=weights, leaves=leaves)
        if leaves.min() < 0:  # some rows were not drawn, so the grower never saw them
            leaves = alone(tree, data.schema.n_features).leaves(data.X, self.n_threads)[:, 0]
        return tree, data.task.choose(tree.values).take(leaves)

    def combine(self, data: TrainingSet, members: Sequence[Any], votes: Floats, divisor: float) -> Scorer:
        outputs, offset = np.zeros(len(members), np.int32), np.zeros(data.task.n_outputs)
        trees = TreeSum(
            tuple(members), votes, outputs, offset, data.schema.n_features, divisor, data.task.n_classes > 0
        )
        return trees if data.task.n_classes else TreeMedian(trees)

    def table(self, data: TrainingSet) -> Any:
        return data.X


@dataclass(frozen=True)
class WeakEstimators:
    estimator: Any

    def fit(self, data: TrainingSet, weights: Floats, is_resample: bool, seed: int) -> tuple[Any, NDArray[Any]]:
        if is_resample:
            rows = replace(data.take(np.repeat(np.arange(data.n_rows), weights.astype(np.intp))), weights=None)
        else:
            rows = replace(data, weights=weights)
        member = fit_member(self.estimator, rows, seed=seed)
        return member, data.task.choose(answer(member, data.table(), data.task, vote=True))

    def combine(self, data: TrainingSet, members: Sequence[Any], votes: Floats, divisor: float) -> Scorer:
        return committee_of(members, votes, "vote" if data.task.n_classes else "median", data.task, divisor=divisor)

    def table(self, data: TrainingSet) -> Any:
        return data.table()
