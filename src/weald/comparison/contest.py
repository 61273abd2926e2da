"""Running the methods on the folds."""

import math
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from weald.comparison.entrants import Entrants, blend_of
from weald.evaluation.catalogue import BASELINE, BLEND, METHODS
from weald.evaluation.fitting import filtered, out_of_fold
from weald.evaluation.parallel import OnProgress, Workers
from weald.evaluation.problem import Problem
from weald.evaluation.schedule import OPENING_FOLDS, all_at_once, within
from weald.evaluation.splits import OuterFold
from weald.methods.blending import learn_weights
from weald.runtime.arrays import Floats
from weald.runtime.cancellation import Deadline
from weald.tasks.metrics import Answers

# Under a time limit: one that is sure to be quick, and then those that most often win.
_BY_URGENCY = (BASELINE, "tree", "boosting", "forest", "extra_trees", "bagging", "adaboost")


@dataclass(frozen=True)
class FoldResult:
    """Of one method in one fold. It has either an `error`, or `answers` and `scores`."""

    seconds: float
    answers: Answers | None = None
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    model: Any = None  # of the first fold only, so that a report can look inside it
    inner_responses: Floats | None = None  # for the training rows, and only until the fold is blended
    inner_seconds: float = 0.0  # which only the blend needs, and so is charged with


@dataclass
class Tally:
    wanted: list[str]  # the references and the methods, less those that a good enough one made needless
    finished: dict[tuple[str, int], FoldResult] = field(default_factory=dict)  # by method and position in the splits


@dataclass(frozen=True)
class Contest:
    problem: Problem
    entrants: Entrants
    folds: list[OuterFold]
    test: OuterFold | None  # the final hold-out, which has no say in any choice
    n_jobs: int | None

    @property
    def splits(self) -> list[OuterFold]:
        return self.folds if self.test is None else [*self.folds, self.test]

    def run(self, tally: Tally, good_enough: float | None, deadline: Deadline, progress: OnProgress | None) -> None:
        """It fills `tally` as fits finish, so that they are there however it ends."""
        references, n_fits = self.entrants.references, len(tally.wanted) * len(self.splits)
        methods = tally.wanted[len(references) :]  # in the order of their turns
        stages = [list(methods)] if good_enough is None else [[name] for name in methods]
        stages[0][:0] = references
        workers = Workers(self.problem, self.splits, self.entrants.cutoff, self.n_jobs)
        for stage in stages:
            with closing(self._run_stage(stage, workers, deadline)) as results:
                for name, f, outcome in results:
                    tally.finished[name, f] = outcome
                    if progress:
                        progress(len(tally.finished), n_fits)
            outcomes = [tally.finished.get((stage[-1], f)) for f in range(len(self.folds))]
            if good_enough is not None and self._reaches(outcomes, good_enough):
                tally.wanted = [name for name in tally.wanted if (name, 0) in tally.finished]
                break

    def new_tally(self, good_enough: float | None) -> Tally:
        methods = self.entrants.methods
        return Tally(
            [*self.entrants.references, *(sorted(methods, key=_complexity) if good_enough is not None else methods)]
        )

    def _reaches(self, outcomes: list[FoldResult | None], goal: float) -> bool:
        scoring, scored = self.entrants.scoring, [outcome for outcome in outcomes if outcome and not outcome.error]
        mean = pd.Series([outcome.scores[scoring.name] for outcome in scored]).mean()
        return len(scored) == len(outcomes) and bool(scoring.sign * mean >= scoring.sign * goal)

    def _run_stage(
        self, stage: Sequence[str], workers: Workers, deadline: Deadline
    ) -> Generator[tuple[str, int, FoldResult], None, None]:
        members = self.entrants.members if BLEND in stage else ()
        names = [name for name in dict.fromkeys([*stage, *members]) if name != BLEND]
        names.sort(key=_urgency if deadline.is_set else lambda name: (name != BASELINE, -_complexity(name)))
        names.sort(key=lambda name: name in self.entrants.references[1:])  # a linear model is the least missed
        every = range(len(self.splits))
        jobs = {
            name: [partial(_attempt, self.entrants, name, name in members, f == 0) for f in every] for name in names
        }
        # The final hold-out comes straight after the opening folds, since the user asked for it by name.
        order = sorted(every, key=lambda f: OPENING_FOLDS - 0.5 if f == len(self.folds) else f)
        n_needed = 1 + (BASELINE in names)
        results = (
            within(deadline, workers, jobs, order, n_needed=n_needed) if deadline.is_set else all_at_once(workers, jobs)
        )
        unblended: dict[int, dict[str, FoldResult]] = defaultdict(dict)
        with closing(results):
            for name, f, outcome in results:
                if name in stage:
                    yield name, f, replace(outcome, inner_responses=None)
                if name in members:
                    unblended[f][name] = outcome
                    if len(unblended[f]) == len(members):
                        yield BLEND, f, self._blend(f, unblended.pop(f))

    def _blend(self, f: int, outcomes: dict[str, FoldResult]) -> FoldResult:
        """No member is fitted again. The weights come from the training rows alone."""
        start = perf_counter() - sum(outcome.seconds + outcome.inner_seconds for outcome in outcomes.values())
        members = {name: outcomes[name] for name in self.entrants.members if outcomes[name].inner_responses is not None}
        try:
            if not members:
                raise ValueError("Every member of the blend failed.")
            train, test = self.problem.take(self.splits[f].train), self.problem.take(self.splits[f].test)
            inner = [each.inner_responses for each in members.values() if each.inner_responses is not None]
            weights = learn_weights(self.entrants.unfitted(members), inner, train.data)
            outer = [each.answers.responses for each in members.values() if each.answers is not None]
            answers = test.answers(np.average(outer, axis=0, weights=weights))
            scores, seconds, model = self.entrants.scoring.all_scores(answers, test.data), perf_counter() - start, None
            if f == 0:
                models = {name: each.model for name, each in members.items()}
                model = blend_of(
                    models, weights, *filtered(self.entrants.cutoff, self.problem.alone(self.splits[f].train))
                )
            return FoldResult(seconds, answers, scores, model=model)
        except Exception as error:
            return FoldResult(perf_counter() - start, error=_describe(error))


def _attempt(
    entrants: Entrants, name: str, is_member: bool, keep_model: bool, train: Problem, test: Problem, n_threads: int
) -> FoldResult:
    start = perf_counter()
    try:
        model = entrants.fit(name, train, n_threads)
        answers = test.answers_of(model, n_threads)
        scores = entrants.scoring.all_scores(answers, test.data, model)
    except Exception as error:  # whatever it is, it must not cost the other methods their results
        return FoldResult(perf_counter() - start, error=_describe(error))
    outcome = FoldResult(perf_counter() - start, answers, scores, model=model if keep_model else None)
    if not is_member:
        return outcome
    try:
        inner = out_of_fold(model, train, entrants.seed, n_threads)
    except Exception:  # it needs more rows than an inner fold has: its own score stands, and the blend goes without it
        return outcome
    return replace(outcome, inner_responses=inner, inner_seconds=perf_counter() - start - outcome.seconds)


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _urgency(name: str) -> int:
    return _BY_URGENCY.index(name) if name in _BY_URGENCY else len(_BY_URGENCY)


def _complexity(name: str) -> float:
    """Other estimators come after weald's single methods."""
    if name in (BASELINE, BLEND):
        return -math.inf if name == BASELINE else math.inf
    return METHODS.index(name) if name in METHODS else len(METHODS)
