"""Bagging (Breiman 1996), of which a random forest (Breiman 2001) is a case, and its out-of-bag estimates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from weald.data.training import TrainingSet
from weald.methods.bags import Bags, Seeds
from weald.methods.fit import Context
from weald.methods.members import answer, committee_of, fit_member
from weald.methods.tree import TreeSettings, grow_trees
from weald.model.committee import Committee
from weald.model.scorers import Scorer, TreeSum
from weald.model.tree import NODE, Tree
from weald.runtime import memory
from weald.runtime.arrays import Floats
from weald.runtime.cancellation import Deadline
from weald.runtime.progress import Meter, Pace, Progress
from weald.runtime.threads import configured_as_here

# How the number of members is chosen when it is left open.
BATCH = 25
FEWEST, MOST = 100, 300
MEMBERS_WITHOUT_CURVE = 200  # where no row is ever left out
MOST_BYTES = 2**29  # past FEWEST, no trees are added to a model of this size

MOST_DENSE_CLASSES = 32  # with more, a share for each class in every node would be most of a forest's memory


class Learner(Protocol):
    """What is bagged. An answer has a row for each case, and a column for each class or just one."""

    def fit(self, seeds: Seeds) -> list[Any]: ...

    def answers(self, members: Sequence[Any], rows: Sequence[NDArray[np.intp]]) -> Iterator[Floats]:
        """Each member's answer for its own list of training rows."""

    def count_bytes(self, members: Sequence[Any]) -> int: ...

    @property
    def most_bytes(self) -> int:
        """That one member can take, or 0 if that is unknown."""

    def combine(self, members: Sequence[Any]) -> Scorer: ...


@dataclass(frozen=True)
class TreeLearner:
    """Trees, grown a batch at a time on shared bins."""

    data: TrainingSet
    bags: Bags
    settings: TreeSettings
    votes: bool
    prior_vote: float  # the part of a vote that goes to the classes' shares of the whole table
    n_threads: int

    def fit(self, seeds: Seeds) -> list[Tree]:
        is_sparse = self.data.task.n_classes > MOST_DENSE_CLASSES
        return grow_trees(self.data, self.settings, seeds, self.n_threads, self.bags, sparse_values=is_sparse)

    def answers(self, members: Sequence[Tree], rows: Sequence[NDArray[np.intp]]) -> Iterator[Floats]:
        trees = self.combine(members)
        for tree, leaves, some in zip(trees.terms, trees.leaves(self.data.X, self.n_threads).T, rows, strict=True):
            yield tree.leaf_values(leaves[some])

    def count_bytes(self, members: Sequence[Tree]) -> int:
        return sum(tree.n_bytes for tree in members)

    @property
    def most_bytes(self) -> int:
        width = min(self.data.task.n_outputs, MOST_DENSE_CLASSES)
        return 2 * self.data.n_rows * (NODE.itemsize + 8 * (width + 1))

    def combine(self, members: Sequence[Tree]) -> TreeSum:
        n_trees = len(members)
        return TreeSum(
            trees=tuple(members),
            weights=np.ones(n_trees),
            outputs=np.zeros(n_trees, np.int32),
            offset=self.prior_vote * self.data.prior,
            n_features=self.data.schema.n_features,
            divisor=n_trees + self.prior_vote,
            votes=self.votes,
        )


@dataclass(frozen=True)
class AnyLearner:
    """Clones of an estimator. Each comes with the positions of its columns."""

    data: TrainingSet
    bags: Bags
    estimator: Any
    unanimous: Any  # stands in where a bag holds one class, which many classifiers refuse
    n_columns: int
    replaces_columns: bool  # whether they are drawn with replacement. One that is drawn twice is given once.
    votes: bool
    n_jobs: int | None
    most_bytes = 0

    def fit(self, seeds: Seeds) -> list[tuple[Any, list[int]]]:
        subspaces = [self._draw_columns(seed) for seed in seeds.tolist()]
        fitted = Parallel(self.n_jobs)(map(self._task, seeds.tolist(), subspaces))
        return list(zip(fitted, subspaces, strict=True))

    def answers(self, members: Sequence[tuple[Any, list[int]]], rows: Sequence[NDArray[np.intp]]) -> Iterator[Floats]:
        for (member, columns), some in zip(members, rows, strict=True):
            if len(some):
                yield answer(member, self.data.take(some).table(columns), self.data.task, vote=self.votes)
            else:
                yield np.empty((0, self.data.task.n_outputs))

    def count_bytes(self, members: Sequence[Any]) -> int:
        return 0  # unknown

    def combine(self, members: Sequence[tuple[Any, list[int]]]) -> Committee:
        fitted, columns = zip(*members, strict=True)
        return committee_of(
            fitted, np.ones(len(fitted)), "vote" if self.votes else "mean", self.data.task, columns=columns
        )

    def _draw_columns(self, seed: int) -> list[int]:
        drawn = np.random.default_rng(seed).choice(len(self.data.schema.columns), self.n_columns, self.replaces_columns)
        return sorted(set(drawn.tolist()))

    def _task(self, seed: int, columns: list[int]) -> Any:
        rows = self.bags.rows(self.data, seed)
        estimator = self.unanimous if rows.task.n_classes and np.ptp(rows.y) == 0 else self.estimator
        subspace = columns if len(columns) < len(rows.schema.columns) else None
        return delayed(configured_as_here(fit_member))(estimator, rows, columns=subspace, seed=seed % 2**31)


class OutOfBag:
    """For each training row, the mean answer of the members so far that did not see it."""

    def __init__(self, data: TrainingSet, prior_vote: float, keeps_curve: bool) -> None:
        memory.require(
            2 * 8 * data.n_rows * data.task.n_outputs,
            f"The out-of-bag answers for {data.n_rows:,} rows and {data.task.n_outputs:,} classes",
            "Give n_estimators, and leave oob_score off.",
        )
        self.n_members = 0
        self.curve: list[float] = []  # after each member: the error rate, or the mean squared error
        self._data, self._prior_vote, self._keeps_curve = data, prior_vote, keeps_curve
        self._sums = np.tile(prior_vote * data.prior[:, None], data.n_rows)  # a row a class, for speed
        self._counts = np.zeros(data.n_rows)
        self._errors = np.zeros(data.n_rows)

    def add(self, rows: NDArray[np.intp], answers: Floats) -> None:
        self.n_members += 1
        self._counts[rows] += 1
        for sums, column in zip(self._sums, answers.T, strict=True):
            sums[rows] += column
        if self._keeps_curve:
            responses = (self._sums.take(rows, axis=1) / (self._counts[rows] + self._prior_vote)).T
            self._errors[rows] = self._data.task.errors(self._data.y[rows], responses)
            self.curve.append(self._mean(self._errors))

    def responses(self) -> Floats:
        """NaN for a row that has been in every bag."""
        return np.asarray(self._sums / np.where(self._counts > 0, self._counts + self._prior_vote, np.nan)).T

    def squared_error(self) -> float:
        """Of probabilities it is the Brier score, which falls far more smoothly than the error rate."""
        truth = self._data.task.as_responses(self._data.y).T
        widths = np.ptp(truth, axis=1, keepdims=True)  # so that the square cannot overflow
        scaled = (self.responses().T - truth) / np.where(widths, widths, 1)
        return self._mean(np.square(scaled).sum(axis=0))

    def _mean(self, errors: Floats) -> float:
        answered = self._counts > 0
        weights = None if self._data.weights is None else self._data.weights[answered]
        return float(np.average(errors[answered], weights=weights)) if answered.any() else np.nan


class Bagger:
    """Adds to a list of members, and keeps the out-of-bag answers up with it. The first member is never cut short."""

    def __init__(
        self, learner: Learner, bags: Bags, members: list[Any], out_of_bag: OutOfBag | None, context: Context
    ) -> None:
        self._learner, self._bags, self._members, self._out_of_bag = learner, bags, members, out_of_bag
        self._context, self._pace = context, Pace(context.n_threads)

    def bag(self, n_members: int) -> None:
        with self._context.meter("member", n_members) as meter:
            self._check_memory(n_members, meter)
            self._grow_to(n_members, meter)

    def bag_until_level(self, level: float) -> None:
        """Add members until their second half took less than the share `level` off the out-of-bag error.

        The error that is due to having only M members falls as 1 / M. So if the error fell by d between 50 and 100
        members, more members can lower it by about d at most.
        """
        if self._out_of_bag is None:
            return self.bag(MEMBERS_WITHOUT_CURVE)
        errors = {}
        with self._context.meter("member", MOST) as meter:
            self._check_memory(FEWEST, meter)
            for count in range(2 * BATCH, MOST + 1, BATCH):
                if not self._grow_to(count, meter):
                    break
                errors[count] = self._out_of_bag.squared_error()
                if count >= FEWEST and count // 2 in errors:
                    is_level = errors[count // 2] <= errors[count] * (1 + level)
                    if is_level or self._learner.count_bytes(self._members[:count]) > MOST_BYTES:
                        break
        return self._answer_out_of_bag(len(self._members))  # a warm start may have brought more

    def _check_memory(self, n_members: int, meter: Meter) -> None:
        """If it could run short, the first few members tell what all will take."""
        if self._context.deadline.is_set or memory.has_room(n_members * self._learner.most_bytes):
            return
        self._grow_to(min(self._context.n_threads, BATCH, n_members), meter)
        each = self._learner.count_bytes(self._members) / len(self._members)
        memory.require(
            each * (n_members - len(self._members)),
            f"{n_members:,} trees of {each / 1e6:,.1f} MB each",
            "Raise min_samples_leaf, or lower max_samples or n_estimators.",
        )

    def _grow_to(self, n_members: int, meter: Meter) -> bool:
        """Whether there was time."""
        members, deadline, seeds = self._members, self._context.deadline, self._bags.seeds(n_members)
        self._answer_out_of_bag(min(n_members, len(members)))
        while (n_done := len(members)) < n_members:
            if members and deadline.has_passed:
                return False
            is_watched = deadline.is_set or self._context.verbose
            size = self._pace.next_batch(n_members - n_done) if is_watched else n_members
            with (deadline if members else Deadline()).cutting_short():
                members += self._learner.fit(seeds[n_done : n_done + size])
            self._answer_out_of_bag(len(members))
            for count in range(n_done, len(members)):
                meter.update(Progress(count + 1, deadline.elapsed))
        return True

    def _answer_out_of_bag(self, n_members: int) -> None:
        if (out_of_bag := self._out_of_bag) is None:
            return
        seeds = self._bags.seeds(n_members)
        for first in range(out_of_bag.n_members, n_members, BATCH):
            batch = slice(first, min(first + BATCH, n_members))
            left_out = [np.flatnonzero(self._bags.counts(seed) == 0) for seed in seeds[batch].tolist()]
            for rows, answers in zip(left_out, self._learner.answers(self._members[batch], left_out), strict=True):
                out_of_bag.add(rows, answers)
