"""Gradient boosting with trees."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.bins import binned
from weald.methods.boosting.booster import Booster, Members, average_start
from weald.model.anatomy import alone
from weald.model.scorers import TreeSum
from weald.model.tree import Tree


class TreeBooster(Booster):
    def _set_up(self) -> None:
        objective, settings = self.objective, self.settings
        self.trees: list[Tree] = []  # round after round, one for each output
        self._derivatives = np.empty((*self.scores.shape, 2))
        self._has_derivatives = False  # of the present scores
        self._penalties = settings.penalties(self.link)
        self._grower = _kernel.GradientGrower(
            binned(self.data, settings.max_bins, self.n_threads),
            weights=objective.weights,
            are_repeats=objective.are_repeats,
            held_out=objective.is_held_out,
            limits=settings.limits(objective.total_weight, self.link),
            penalties=self._penalties,
            n_threads=self.n_threads,
            cluster=objective.communicator.cluster(0 if objective.weights is None else objective.total_weight),
        )

    def add_round(self) -> None:
        objective, settings = self.objective.for_round(self.scores), self.settings
        if not self._has_derivatives:
            objective.derivatives(self.scores, self._derivatives, self.n_threads)
        self._has_derivatives = False
        for output, derivatives in enumerate(self._derivatives):
            tree = Tree.from_kernel(self._grower.grow(derivatives, settings.subsample, self.random.random_raw()))
            if not objective.loss._has_hessian:
                limit = settings.longest_step(self.link)
                steps = objective.steps(self.scores, output, self._leaves(), len(tree.nodes), limit)
                _kernel.settle_steps(tree, self._penalties, steps)
                tree.values[:, 0] = steps
            self._grower.add_values(tree.values, settings.learning_rate, self.scores[output])
            if self.X_val is not None:
                values = alone(tree, self.data.schema.n_features).scores(self.X_val, self.n_threads)[:, 0]
                self.validation_scores[output] += settings.learning_rate * values
            self.trees.append(tree)

    def _leaves(self) -> NDArray[np.int32]:
        """Of the latest tree. A row that it did not learn from gets the number of nodes."""
        self._grower.write_leaves(leaves := np.empty(self.data.n_rows, np.int32))
        return leaves

    def training_loss(self) -> float:
        """The kernel's losses give it along with the next round's derivatives."""
        if self.objective.loss._compiled is None:
            return super().training_loss()
        self._has_derivatives = True
        return self.objective.derivatives(self.scores, self._derivatives, self.n_threads)

    @classmethod
    def average(cls, members: Members[Self]) -> TreeSum:
        first = members[0][0]
        n_outputs = first.objective.n_outputs
        trees, weights, stage_ends = [], [], []
        for stage in range(max(n_rounds for _, n_rounds, _ in members)):
            for booster, n_rounds, share in members:
                if stage < n_rounds:
                    trees += booster.trees[stage * n_outputs : (stage + 1) * n_outputs]
                    weights += [share * booster.settings.learning_rate] * n_outputs
            stage_ends.append(len(trees))
        return TreeSum(
            trees=tuple(trees),
            weights=np.array(weights),
            outputs=np.arange(len(trees), dtype=np.int32) % n_outputs,
            offset=average_start(members),
            n_features=first.data.schema.n_features,
            stage_ends=np.array(stage_ends, np.int32),
        )
