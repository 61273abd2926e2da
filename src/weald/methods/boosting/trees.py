"""Gradient boosting with trees: one for each output in a round, or one for them all with a vector in each leaf."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.bins import binned
from weald.losses.joint import JointLoss, SeveralSquaredErrors
from weald.losses.objective import Objective
from weald.methods.boosting.booster import Booster, Members, average_start
from weald.model.anatomy import alone
from weald.model.scorers import TreeSum
from weald.model.tree import Tree
from weald.runtime.arrays import Floats

_HEAVY_BINS = 2**21  # a tree's histograms then take some 200 MB


class TreeBooster(Booster):
    def _set_up(self) -> None:
        self.rounds: list[list[Tree]] = []
        self._table = binned(self.data, self.settings.max_bins, self.n_threads)
        self._has_vectors = self.settings.vector_leaves and len(self.scores) > 1
        self.is_heavy = self._table.n_bins * (4 if self._has_vectors else 1) > _HEAVY_BINS
        self._derivatives = np.zeros((*self.scores.shape, 2))
        self._has_derivatives = False  # of the present scores
        self._sketch = _kernel.empty_sketch(self.data.n_rows if self._has_vectors else 0)
        self._leaves = np.empty(self.data.n_rows, np.int32)
        self._penalties = self.settings.penalties(self.link, self.data.schema)
        self._grower_threads = 0

    def add_round(self) -> None:
        if self._grower_threads != self.n_threads:
            self._grower, self._grower_threads = self._new_grower(), self.n_threads
        objective = self.objective.for_round(self.scores, self.n_threads)
        if not self._has_derivatives:
            objective.derivatives(self.scores, self._derivatives, self.n_threads)
        self._has_derivatives = False
        if self._has_vectors:
            self.rounds.append([self._add(self._grow_for_all(objective), slice(None))])
        else:
            outputs = range(len(self.scores))
            self.rounds.append([self._add(self._grow_for(objective, k), slice(k, k + 1)) for k in outputs])

    def training_loss(self) -> float:
        """The kernel's losses give it along with the next round's derivatives."""
        if not self.objective.is_compiled or self.objective.loss._adapts:
            return super().training_loss()
        self._has_derivatives = True
        return self.objective.derivatives(self.scores, self._derivatives, self.n_threads)

    def _new_grower(self) -> _kernel.GradientGrower:
        objective = self.objective
        return (_kernel.SketchGrower if self._has_vectors else _kernel.GradientGrower)(
            self._table,
            weights=objective.weights,
            are_repeats=objective.are_repeats,
            observations=objective.observations,
            held_out=objective.is_held_out,
            limits=self.settings.limits(objective.total_weight, self.link),
            penalties=self._penalties,
            n_threads=self.n_threads,
            cluster=objective.communicator.cluster(0 if objective.weights is None else objective.total_weight),
        )

    def _grow(self, derivatives: Floats, seed: int) -> Tree:
        if self.settings.splitter == "mixed":
            self._grower.set_limits(self.settings.mixed_tree(seed).limits(self.objective.total_weight, self.link))
        loss, share = self.objective.loss, self.settings.subsample
        if (
            share < 1
            and isinstance(loss, JointLoss)
            and (drawn := loss.sampled(self.objective.y, share, seed)) is not None
        ):
            derivatives, share = derivatives * drawn[:, None], 1.0
        return Tree.from_kernel(self._grower.grow(derivatives, share, seed))

    def _grow_for(self, objective: Objective, output: int) -> Tree:
        tree = self._grow(self._derivatives[output], self.random.random_raw())
        if not objective.loss._has_hessian:
            tree.values[:, 0] = self._searched_steps(objective, tree, output, self._find_leaves())
        return tree

    def _grow_for_all(self, objective: Objective) -> Tree:
        seed, n_outputs = self.random.random_raw(), len(self.scores)
        _kernel.write_sketch(self._derivatives, seed, self._sketch, self.n_threads)
        tree = self._grow(self._sketch, seed)
        leaves = self._find_leaves()
        if not objective.loss._has_hessian:
            steps = [self._searched_steps(objective, tree, output, leaves) for output in range(n_outputs)]
            return tree.with_values(np.column_stack(steps))
        sums = objective.communicator.in_turn(
            np.zeros((n_outputs, len(tree.nodes) + 1, 2)),
            lambda sums: _kernel.add_to_leaves(self._derivatives, leaves, objective.weights, sums, self.n_threads),
        )
        return tree.with_values(_kernel.vector_steps(tree, sums, self._penalties))

    def _find_leaves(self) -> NDArray[np.int32]:
        self._grower.write_leaves(self._leaves)
        return self._leaves

    def _searched_steps(self, objective: Objective, tree: Tree, output: int, leaves: NDArray[np.int32]) -> Floats:
        limit = self.settings.longest_step(self.link)
        steps = objective.steps(self.scores, output, leaves, len(tree.nodes), limit, self.n_threads)
        _kernel.settle_steps(tree, self._penalties, steps)
        return steps

    def _add(self, tree: Tree, outputs: slice) -> Tree:
        rate, loss = self.settings.learning_rate, self.objective.loss
        if isinstance(loss, SeveralSquaredErrors):
            tree = tree.with_values(tree.values * loss.units[outputs])
        self._grower.add_values(tree.values, rate, self.scores[outputs])
        if self.X_val is not None:
            values = alone(tree, self.data.schema.n_features).scores(self.X_val, self.n_threads)
            self.validation_scores[outputs] += rate * values.T
        return tree

    @classmethod
    def average(cls, members: Members[Self]) -> TreeSum:
        terms: list[tuple[Tree, float, int]] = []  # each with its weight and its first output
        stage_ends = []
        for stage in range(max(n_rounds for _, n_rounds, _ in members)):
            for booster, n_rounds, share in members:
                if stage < n_rounds:
                    weight = share * booster.settings.learning_rate
                    terms += [(tree, weight, output) for output, tree in enumerate(booster.rounds[stage])]
            stage_ends.append(len(terms))
        trees, weights, outputs = zip(*terms, strict=True)
        return TreeSum(
            trees=trees,
            weights=np.array(weights),
            outputs=np.array(outputs, np.int32),
            offset=average_start(members),
            n_features=max(booster.data.schema.n_features for booster, _, _ in members),
            stage_ends=np.array(stage_ends, np.int32),
        )
