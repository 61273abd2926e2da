"""Running the methods on the folds."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from weald.comparison.entrants import Entrants, blend_of
from weald.evaluation.catalogue import BASELINE, BLEND, METHODS
from weald.evaluation.fitting import filtered, out_of_fold
from weald.evaluation.parallel import spread
from weald.evaluation.problem import Problem
from weald.evaluation.splits import OuterFold
from weald.methods.blending import learn_weights
from weald.runtime.arrays import Floats
from weald.tasks.metrics import Answers

OnProgress: TypeAlias = Callable[[int, int], object]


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


@dataclass(frozen=True)
class Contest:
    problem: Problem
    entrants: Entrants
    folds: list[OuterFold]
    test: OuterFold | None  # the final hold-out, which has no say in any choice
    n_jobs: int | None

    def run(self, good_enough: float | None, progress: OnProgress | None) -> dict[str, list[FoldResult]]:
        """Each method's outcome in each fold, and then on the final hold-out."""
        methods = self.entrants.methods
        stages = [list(methods)] if good_enough is None else [[name] for name in sorted(methods, key=_complexity)]
        stages[0].insert(0, BASELINE)
        outcomes: dict[str, list[FoldResult]] = {}
        n_done, n_fits = 0, (len(methods) + 1) * len(self._splits)
        for stage in stages:
            finished = {}
            with closing(self._run_stage(stage)) as results:
                for name, f, outcome in results:
                    finished[name, f] = outcome
                    n_done += 1
                    if progress:
                        progress(n_done, n_fits)
            outcomes |= {name: [finished[name, f] for f in range(len(self._splits))] for name in stage}
            if good_enough is not None and self._reaches(outcomes[stage[-1]], good_enough):
                break
        return outcomes

    @property
    def _splits(self) -> list[OuterFold]:
        return self.folds if self.test is None else [*self.folds, self.test]

    def _reaches(self, outcomes: list[FoldResult], goal: float) -> bool:
        scoring, outcomes = self.entrants.scoring, outcomes[: len(self.folds)]
        if any(outcome.error for outcome in outcomes):
            return False
        mean = pd.Series([outcome.scores[scoring.name] for outcome in outcomes]).mean()
        return bool(scoring.sign * mean >= scoring.sign * goal)

    def _run_stage(self, stage: Sequence[str]) -> Generator[tuple[str, int, FoldResult], None, None]:
        members = self.entrants.members if BLEND in stage else ()
        # The slowest go first, so that the workers finish together.
        names = sorted(dict.fromkeys([*stage, *members]).keys() - {BLEND}, key=lambda n: (_complexity(n), n))[::-1]
        jobs = [
            [partial(_attempt, self.entrants, name, name in members, f == 0) for name in names]
            for f in range(len(self._splits))
        ]
        unblended: dict[int, dict[str, FoldResult]] = defaultdict(dict)
        with closing(spread(jobs, self.problem, self._splits, self.entrants.cutoff, self.n_jobs)) as results:
            for f, j, outcome in results:
                if names[j] in stage:
                    yield names[j], f, replace(outcome, inner_responses=None)
                if names[j] in members:
                    unblended[f][names[j]] = outcome
                    if len(unblended[f]) == len(members):
                        yield BLEND, f, self._blend(f, unblended.pop(f))

    def _blend(self, f: int, outcomes: dict[str, FoldResult]) -> FoldResult:
        """No member is fitted again. The weights come from the training rows alone."""
        start = perf_counter() - sum(outcome.seconds + outcome.inner_seconds for outcome in outcomes.values())
        members = {name: outcomes[name] for name in self.entrants.members if outcomes[name].inner_responses is not None}
        try:
            if not members:
                raise ValueError("Every member of the blend failed.")
            train, test = self.problem.take(self._splits[f].train), self.problem.take(self._splits[f].test)
            inner = [each.inner_responses for each in members.values() if each.inner_responses is not None]
            weights = learn_weights(self.entrants.unfitted(members), inner, train.data)
            outer = [each.answers.responses for each in members.values() if each.answers is not None]
            answers = test.answers(np.average(outer, axis=0, weights=weights))
            scores, seconds, model = self.entrants.scoring.all_scores(answers, test.data), perf_counter() - start, None
            if f == 0:
                models = {name: each.model for name, each in members.items()}
                model = blend_of(models, weights, *filtered(self.entrants.cutoff, train))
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


def _complexity(name: str) -> float:
    """Other estimators come after weald's single methods."""
    if name in (BASELINE, BLEND):
        return -math.inf if name == BASELINE else math.inf
    return METHODS.index(name) if name in METHODS else len(METHODS)
