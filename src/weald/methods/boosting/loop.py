"""The boosting loop. Boosters advance in step until they stop improving, run out of rounds or time, or are stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from weald.losses.communicator import Communicator
from weald.methods.boosting.booster import Booster
from weald.methods.boosting.evaluation import Evaluation, Evaluator, Look
from weald.methods.boosting.plan import Shape
from weald.runtime.arrays import Floats
from weald.runtime.cancellation import Deadline
from weald.runtime.progress import Pace
from weald.runtime.threads import map_in_threads

_STRIDE = 25  # the most rounds between looks at the boosters together, so that threads seldom wait for each other
_MOST_SCORES = 2**22  # that a run holds during a stride
_NO_DEADLINE = Deadline()


@dataclass(eq=False)
class Run:
    """Boosters of one shape, one for each fold, and the round at which they did best together."""

    shape: Shape
    boosters: list[Booster]
    evaluations: list[Evaluation] = field(default_factory=list)  # after each round
    n_rounds: int = 0
    scores: Floats = field(init=False)  # of the watched rows, at that round
    is_dropped: bool = False
    _has_moved: bool = False

    @property
    def best(self) -> Evaluation:
        return self.evaluations[self.n_rounds - 1]

    @property
    def rounds_left(self) -> int:
        """Before it stops, unless it improves."""
        end, patience = self.shape.max_rounds, self.shape.patience
        if patience is not None:
            end = min(end, max(1, self.n_rounds) + patience)
        return 0 if self.is_dropped else end - len(self.evaluations)

    def record(self, evaluation: Evaluation, scores: Floats) -> None:
        self.evaluations.append(evaluation)
        if self.n_rounds == 0 or self.shape.patience is None or self._improves(evaluation):
            self.n_rounds, self.scores = len(self.evaluations), scores

    def _improves(self, evaluation: Evaluation) -> bool:
        """A score such as F1 can stay level through the first rounds. Until it moves, the loss decides."""
        self._has_moved |= evaluation.cost != self.evaluations[0].cost
        return evaluation.cost < self.best.cost if self._has_moved else evaluation.loss < self.best.loss


def boost(
    runs: Sequence[Run], evaluate: Evaluator, deadline: Deadline, communicator: Communicator, n_threads: int
) -> Iterator[Evaluation]:
    """Yields after each round, with the evaluation of the run that leads. The first round is never cut short.

    All its state is in the runs. So the caller may stop at any round, and runs that hold rounds carry on from them.
    """
    pace, most_at_once = Pace(), max(1, _MOST_SCORES // max(1, evaluate.n_scores))

    def advance(n_rounds: int, task: tuple[int, Booster]) -> list[Look]:
        (fold, booster), looks = task, []
        for _ in range(n_rounds):
            booster.add_round()
            looks.append(evaluate.look_at(booster, fold))
        return looks

    while live := [run for run in runs if run.rounds_left]:
        n_done, tasks = len(live[0].evaluations), [task for run in live for task in enumerate(run.boosters)]
        if n_done and deadline.is_set and communicator.total(deadline.has_passed):
            return
        n_at_once = _share_threads([booster for _, booster in tasks], n_threads)
        stride = 1
        if len(tasks) > 1:
            stride = pace.next_batch(min(most_at_once, _STRIDE - n_done % _STRIDE, *(run.rounds_left for run in live)))
        looks = None
        # The machines of a cluster wait for each other within a round, so they can stop only between rounds.
        with (deadline if n_done and communicator.is_alone else _NO_DEADLINE).cutting_short():
            looks = iter(map_in_threads(partial(advance, stride), tasks, n_at_once))
        if looks is None:
            return
        by_run = [[next(looks) for _ in run.boosters] for run in live]
        for step in range(stride):
            for run, by_fold in zip(live, by_run, strict=True):
                run.record(*evaluate.pool([of_fold[step] for of_fold in by_fold]))
            yield min(run.evaluations[-1] for run in runs)
            if deadline.is_set and communicator.is_alone and deadline.has_passed:  # a slow scorer, or callback
                return
        if (n_done + stride) % _STRIDE == 0:
            for run in live:
                run.is_dropped = _is_hopeless(run, runs)


def _share_threads(boosters: list[Booster], n_threads: int) -> int:
    """Returns how many run at once. Threads that are left over go to those with the largest trees."""
    n_at_once = 1 if any(booster.is_heavy for booster in boosters) else min(n_threads, len(boosters))
    for rank, booster in enumerate(sorted(boosters, key=lambda each: -(each.settings.max_leaf_nodes or 0))):
        booster.n_threads = n_threads // n_at_once + (rank < n_threads % n_at_once)
    return n_at_once


def _is_hopeless(run: Run, runs: Sequence[Run]) -> bool:
    """Whether it is clearly behind, by more than twice what the second half of its rounds gained."""
    if len(run.evaluations) < 100 or run.shape.patience is None:
        return False
    cost, halfway = run.best.cost, run.evaluations[len(run.evaluations) // 2].cost
    # Under a logarithmic link the unit of y shifts the loss, so its size says nothing.
    clearly = 0.1 * (run.evaluations[0].cost - cost) if run.boosters[0].link in ("log", "score") else 0.02 * abs(cost)
    return cost - min(other.best.cost for other in runs) > max(clearly, 2 * (halfway - cost))
