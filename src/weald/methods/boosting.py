"""Gradient boosting (Friedman 2001): one model, a round at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.bins import binned
from weald.data.folds import Fold
from weald.data.training import TrainingSet
from weald.losses import Loss
from weald.losses.groups import Groups
from weald.model.scorers import Scorer, TreeSum
from weald.model.tree import Tree
from weald.runtime.arrays import Floats
from weald.tasks.links import Link

# On a logarithmic scale, the most that one round may move a score. Newton's step has no bound as hessians vanish.
_LONGEST_MOVE = 1.5
_CATEGORY_GUARD = 0.8  # the best split of noise in two gains 2 / pi of what a leaf for each level would
_LEAST_CLASS_HESSIAN = 1e-3  # in a leaf, so that splits are not spent on rows that are already certain
# Copies of a row are added exactly up to this total. Beyond it, rounding each row first would cost too many bits.
MOST_REPEATS = 2**26


@dataclass(frozen=True)
class BoostingSettings:
    """The defaults are those of one plain model."""

    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 20
    min_impurity_decrease: float = 0.0
    max_features: int | None = None
    subsample: float = 1.0
    splitter: str = "best"
    l1_regularization: float = 0.0
    l2_regularization: float = 0.0
    max_bins: int | None = 255
    monotonic_cst: tuple[int, ...] = ()  # by feature; empty if there is none

    def limits(self, total_weight: float, link: Link) -> _kernel.Limits:
        least_hessian = _LEAST_CLASS_HESSIAN * min(1, 1e6 / total_weight)  # a rare class starts with its tiny share
        return _kernel.Limits(
            max_depth=self.max_depth or 0,
            max_leaves=self.max_leaf_nodes or 0,
            min_rows_split=self.min_samples_split,
            min_rows_leaf=self.min_samples_leaf,
            min_weight_leaf=least_hessian if link in ("logit", "softmax") else 0,
            min_gain=self.min_impurity_decrease * total_weight,
            max_features=self.max_features or 0,
            random_thresholds=self.splitter == "random",
            category_guard=_CATEGORY_GUARD,
        )

    def longest_step(self, link: Link) -> float:
        return np.inf if link in ("identity", "sorted") else _LONGEST_MOVE / self.learning_rate

    def penalties(self, link: Link) -> _kernel.Penalties:
        return _kernel.Penalties(
            l1=self.l1_regularization,
            l2=self.l2_regularization,
            max_step=self.longest_step(link),
            monotone=self.monotonic_cst,
        )


class Problem:
    """The rows and the loss, which all the boosters of one fit share."""

    def __init__(self, data: TrainingSet, loss: Loss) -> None:
        self.data, self.loss = data, loss
        self.n_outputs = loss._count_outputs(data.y, data.task.n_classes)
        self.task = data.task.boosted(loss.link, self.n_outputs)
        self.link = self.task.link
        self.are_repeats = data.repeats is not None and data.total_weight <= MOST_REPEATS
        # Penalties are in units of a row, so weights that do not count rows are scaled to a median of 1.
        is_scaled = data.weights is not None and data.repeats is None
        self.weights = data.weights / np.median(data.weights) if is_scaled else data.weights  # type: ignore[operator,arg-type]
        self.total_weight = data.n_rows if self.weights is None else float(self.weights.sum())

    def groups(self, of_row: NDArray[np.int32], n_groups: int) -> Groups:
        return Groups(of_row, n_groups, self.weights)


class Booster(ABC):
    """It learns from a fold's training rows, or from all. It keeps the scores of every row, and of `validation`."""

    def __init__(
        self,
        problem: Problem,
        settings: BoostingSettings,
        fold: Fold | None,
        validation: TrainingSet | None,
        seed: int,
        n_threads: int,
    ) -> None:
        self.problem, self.settings, self.n_threads = problem, settings, n_threads
        self.fold, self.validation = fold, validation
        self.random = np.random.default_rng(seed)
        data = problem.data
        self.learners = problem.groups(np.zeros(data.n_rows, np.int32), 1)
        if fold is not None:
            self.learners.of_row[:] = 1
            self.learners.of_row[fold[0]] = 0
        self.start = problem.loss._start(data.y, problem.n_outputs, self.learners)
        self.scores = np.repeat(self.start[:, None], data.n_rows, axis=1)
        self.validation_scores = np.repeat(self.start[:, None], validation.n_rows if validation else 0, axis=1)
        self._set_up()

    def held_out_scores(self) -> Floats:
        return self.validation_scores.copy() if self.fold is None else self.scores.take(self.fold[1], axis=1)

    @abstractmethod
    def _set_up(self) -> None: ...

    @abstractmethod
    def add_round(self) -> None: ...

    @classmethod
    @abstractmethod
    def average(cls, members: Sequence[tuple[Self, int, float]]) -> Scorer:
        """Of boosters, each with its number of rounds and its share. They step together."""


class TreeBooster(Booster):
    cluster: _kernel.Cluster | None = None

    def _set_up(self) -> None:
        problem, settings = self.problem, self.settings
        self.trees: list[Tree] = []  # round after round, one for each output
        self._derivatives = np.empty((*self.scores.shape, 2))
        self._penalties = settings.penalties(problem.link)
        self._grower = _kernel.GradientGrower(
            binned(problem.data, settings.max_bins, self.n_threads),
            weights=problem.weights,
            are_repeats=problem.are_repeats,
            held_out=None if self.fold is None else self.learners.of_row.astype(bool),
            limits=settings.limits(problem.total_weight, problem.link),
            penalties=self._penalties,
            n_threads=self.n_threads,
            cluster=self.cluster,
        )

    def add_round(self) -> None:
        y, rate = self.problem.data.y, self.settings.learning_rate
        loss = self.problem.loss._for_round(y, self.scores, self.learners)
        loss._derivatives(y, self.scores, self._derivatives, self.n_threads)
        self._derivatives[:, self.learners.of_row == 1] = 0  # or held-out targets would set the scale of quantisation
        for output, derivatives in enumerate(self._derivatives):
            seed = self.random.bit_generator.random_raw()
            tree = self._grow(derivatives, seed)
            if not loss._has_hessian:
                leaves = self.problem.groups(self._grower.leaves(), len(tree.nodes))
                steps = loss._steps(y, self.scores, output, leaves, self.settings.longest_step(self.problem.link))
                _kernel.settle_steps(tree, self._penalties, steps)
                tree.values[:, 0] = steps
            self._grower.add_values(tree.values, rate, self.scores[output])
            if self.validation:
                alone = _sum_of([tree], [rate], [0], np.zeros(1), self.problem.data, None)
                self.validation_scores[output] += alone.scores(self.validation.X, self.n_threads)[:, 0]
            self.trees.append(tree)

    def _grow(self, derivatives: Floats, seed: int) -> Tree:
        return Tree.from_kernel(self._grower.grow(derivatives, self.settings.subsample, seed))

    @classmethod
    def average(cls, members: Sequence[tuple[Self, int, float]]) -> Scorer:
        problem = members[0][0].problem
        trees, weights, stage_ends = [], [], []
        for stage in range(max(n_rounds for _, n_rounds, _ in members)):
            for booster, n_rounds, share in members:
                if stage < n_rounds:
                    trees += booster.trees[stage * problem.n_outputs : (stage + 1) * problem.n_outputs]
                    weights += [share * booster.settings.learning_rate] * problem.n_outputs
            stage_ends.append(len(trees))
        offset = average_start(members)
        return _sum_of(trees, weights, np.arange(len(trees)) % problem.n_outputs, offset, problem.data, stage_ends)


def average_start(members: Sequence[tuple[Booster, int, float]]) -> Floats:
    first = members[0][0].start  # so that equal starts average to exactly themselves
    return first + np.sum([share * (booster.start - first) for booster, _, share in members], axis=0)  # type: ignore[no-any-return]


def _sum_of(
    trees: list[Tree],
    weights: list[float],
    outputs: Sequence[int] | NDArray[np.intp],
    offset: Floats,
    data: TrainingSet,
    stage_ends: list[int] | None,
) -> TreeSum:
    ends = None if stage_ends is None else np.array(stage_ends, np.int32)
    n_features = data.schema.n_features
    return TreeSum(tuple(trees), np.array(weights), np.array(outputs, np.int32), offset, n_features, stage_ends=ends)
