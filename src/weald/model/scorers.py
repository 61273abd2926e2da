"""The ways in which a model turns an encoded matrix into raw scores, a row a case."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.model.file.trees import trees_from_bytes, trees_to_bytes
from weald.model.tree import Tree
from weald.runtime.arrays import Floats, Matrix


class Scorer(ABC):
    reads_features: ClassVar[bool] = True  # an encoded matrix, and not the caller's table

    @property
    @abstractmethod
    def n_scores(self) -> int: ...

    @property
    def tree_sum(self) -> "TreeSum | None":
        """The trees, if it is made of nothing else."""
        return None

    @abstractmethod
    def scores(self, X: Any, n_threads: int, /) -> Floats: ...

    @abstractmethod
    def staged_scores(self, X: Any, n_threads: int, /) -> Iterator[Floats]: ...


class Additive(Scorer):
    """One that is a sum of rounds, as a booster's is."""

    @property
    @abstractmethod
    def n_rounds(self) -> int: ...

    @abstractmethod
    def first_rounds(self, n_rounds: int) -> Self: ...

    @abstractmethod
    def followed_by(self, later: Self) -> Self:
        """The sum of the two. The later one may know more levels of a category."""


@dataclass(frozen=True, eq=False)
class TreeSum(Additive):
    """(offset + the sum of weight * leaf values) / divisor. Dividing last keeps a unanimous forest's answer exact."""

    trees: tuple[Tree, ...]
    weights: Floats
    outputs: NDArray[np.int32]  # the first score that each tree adds to
    offset: Floats
    n_features: int
    divisor: float = 1.0
    votes: bool = False  # a leaf gives 1 to its largest class, and not its shares
    stage_ends: NDArray[np.int32] | None = None  # how many trees there are after each round; None is a tree a round

    @property
    def n_scores(self) -> int:
        return len(self.offset)

    @property
    def tree_sum(self) -> "TreeSum":
        return self

    @property
    def n_rounds(self) -> int:
        return len(self.round_ends)

    @property
    def round_ends(self) -> NDArray[np.int32]:
        return np.arange(1, len(self.trees) + 1, dtype=np.int32) if self.stage_ends is None else self.stage_ends

    def first_rounds(self, n_rounds: int) -> Self:
        ends = self.round_ends[:n_rounds]
        kept = slice(ends[-1])
        return replace(
            self, trees=self.trees[kept], weights=self.weights[kept], outputs=self.outputs[kept], stage_ends=ends
        )

    def followed_by(self, later: Self) -> Self:
        return replace(
            self,
            trees=self.trees + later.trees,
            weights=np.append(self.weights, later.weights),
            outputs=np.append(self.outputs, later.outputs),
            offset=self.offset + later.offset,
            stage_ends=np.append(self.round_ends, later.round_ends + len(self.trees)),
        )

    @cached_property
    def terms(self) -> tuple[Tree, ...]:
        """The trees with the values that are really added."""
        return tuple(tree.as_votes() for tree in self.trees) if self.votes else self.trees

    def scores(self, X: Matrix, n_threads: int) -> Floats:
        sums = self._predictor.sums(X, n_threads)
        if self.divisor != 1:
            sums /= self.divisor
        return sums

    def leaves(self, X: Matrix, n_threads: int) -> NDArray[np.int32]:
        return self._predictor.leaves(X, n_threads)

    def staged_scores(self, X: Matrix, n_threads: int) -> Iterator[Floats]:
        """After each round. The last equals `scores` to the bit."""
        sums = np.tile(self.offset, (X.shape[0], 1))
        reached = self._leaves_by_tree(X, n_threads)
        for begin, end in pairwise([0, *self.round_ends.tolist()]):
            for t in range(begin, end):
                tree, first = self.terms[t], self.outputs[t]
                sums[:, first : first + tree.width] += self.weights[t] * tree.leaf_values(next(reached))
            yield sums / self.divisor

    def _leaves_by_tree(self, X: Matrix, n_threads: int) -> Iterator[NDArray[np.int32]]:
        batch = 64  # trees, so that memory does not grow with the model
        for first in range(0, len(self.trees), batch):
            yield from self._predictor_of(slice(first, first + batch)).leaves(X, n_threads).T

    @cached_property
    def _predictor(self) -> _kernel.Predictor:
        return self._predictor_of(slice(None))

    def _predictor_of(self, some: slice) -> _kernel.Predictor:
        return _kernel.Predictor(self.terms[some], self.weights[some], self.outputs[some], self.offset, self.n_features)

    def __getstate__(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"trees": trees_to_bytes(self.trees, self.n_features)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, trees=trees_from_bytes(state["trees"]))


@dataclass(frozen=True, eq=False)
class TreeMedian(Scorer):
    """The weighted median of regression trees, which is how AdaBoost.R2 predicts."""

    members: TreeSum

    n_scores = 1

    @property
    def tree_sum(self) -> TreeSum:
        return self.members

    def scores(self, X: Matrix, n_threads: int) -> Floats:
        block = max(1, 2**22 // len(self.members.trees))
        starts = range(0, X.shape[0], block)
        parts = [weighted_median(self._answers(X[i : i + block], n_threads), self.members.weights) for i in starts]
        return np.concatenate(parts)[:, None]

    def staged_scores(self, X: Matrix, n_threads: int) -> Iterator[Floats]:
        answers = self._answers(X, n_threads)
        for end in range(1, answers.shape[1] + 1):
            yield weighted_median(answers[:, :end], self.members.weights[:end])[:, None]

    def _answers(self, X: Matrix, n_threads: int) -> Floats:
        reached = zip(self.members.trees, self.members.leaves(X, n_threads).T, strict=True)
        return np.column_stack([tree.values[leaves, 0] for tree, leaves in reached])


def weighted_median(answers: Floats, weights: Floats) -> Floats:
    """Of each row: the lowest answer with at least half of the weight at or below it."""
    order = np.argsort(answers, axis=1, kind="stable")
    below = np.cumsum(weights[order], axis=1)
    rows = np.arange(len(answers))
    return np.asarray(answers[rows, order[rows, (below >= below[:, -1:] / 2).argmax(axis=1)]])
