"""What boosting does when it is left to choose. docs/defaults.md gives the reasons and the evidence."""

from dataclasses import asdict, dataclass, replace
from math import sqrt
from typing import Any

import numpy as np
import pandas as pd

from weald.data.folds import Fold
from weald.data.training import TrainingSet
from weald.methods.boosting import Booster, BoostingSettings, Problem
from weald.methods.early_stopping import STRIDE, Judge, Run, advance
from weald.model.scorers import Scorer
from weald.runtime.arrays import Floats

PLAIN_ROUNDS = 100  # where nothing is held out to choose by
HELD_OUT = 0.1  # the share of the rows in a single hold-out
_BLEND_PARTS = 10


def is_large(data: TrainingSet) -> bool:
    """Then one hold-out judges as well as folds would, and one shape must do."""
    return data.n_rows > 50_000


def plain_settings(n_rows: int, given: dict[str, Any]) -> BoostingSettings:
    return replace(BoostingSettings(min_samples_leaf=int(np.clip(n_rows // 50, 1, 20))), **given)


def most_rounds(n_rows: int) -> int:
    """On a few rows that can be told apart, the held-out loss would creep down for ever."""
    return int(np.clip(4 * n_rows, 200, 3000))


def shapes(data: TrainingSet, given: dict[str, Any]) -> list[BoostingSettings]:
    """The kinds of tree to try. What the user has `given` overrides each."""
    # More rows bear larger trees and longer steps, and so need fewer rounds.
    growth = sqrt(max(1, data.n_rows / 8000))

    def shape(rate: float, leaves: int, features: float, **others: Any) -> BoostingSettings:
        settings = BoostingSettings(
            learning_rate=round(min(0.3, rate * sqrt(growth)), 3),
            max_leaf_nodes=min(255, round(leaves * growth)),
            max_features=max(1, round(features * data.schema.n_features)),
            l2_regularization=1.0,
        )
        return replace(settings, **(others | given))

    if is_large(data):
        return [shape(0.02 * sqrt(growth), 24, 0.5)]
    sharp = shape(0.07, 12, 0.5, min_samples_leaf=2, subsample=0.9)
    smooth = shape(0.07, 24, 1.0, min_samples_leaf=1, splitter="random")
    nearly_additive = shape(0.15, 4, 0.7, min_samples_leaf=1, subsample=0.8, splitter="random")
    return list(dict.fromkeys([sharp, smooth, nearly_additive]))


def patience_for(shape: BoostingSettings) -> int:
    return int(np.clip(2.5 / shape.learning_rate, 10, 200))


@dataclass(frozen=True)
class Outcome:
    scorer: Scorer
    recipe: pd.DataFrame
    losses: Floats  # of the shape with the largest share, after each round
    held_out_scores: Floats | None  # a row a case, NaN where a row was never held out


def boost_plainly(
    learner: type[Booster], problem: Problem, settings: BoostingSettings, n_rounds: int, seed: int, n_threads: int
) -> Outcome:
    booster = _boost(learner(problem, settings, None, None, seed, n_threads), n_rounds)
    recipe = pd.DataFrame([describe(settings, 0, n_rounds, np.nan, 1.0)])
    return Outcome(learner.average([(booster, n_rounds, 1.0)]), recipe, np.empty(0), None)


def boost_with_early_stopping(
    learner: type[Booster],
    problem: Problem,
    candidates: list[BoostingSettings],
    held_out: list[Fold] | TrainingSet,
    max_rounds: int,
    patience: int | None,
    seed: int,
    n_threads: int,
) -> Outcome:
    """Boost each shape on each fold, and average all those models with the shares that do best on held-out rows."""
    folds: list[Fold | None] = [None] if isinstance(held_out, TrainingSet) else list(held_out)
    validation = held_out if isinstance(held_out, TrainingSet) else None
    threads_each = max(1, n_threads // (len(folds) * len(candidates)))
    seeds = iter(range(seed, 2**32))
    runs = [
        Run(
            [learner(problem, shape, fold, validation, next(seeds), threads_each) for fold in folds],
            max_rounds,
            patience or patience_for(shape),
        )
        for shape in candidates
    ]
    judge = Judge.of(runs[0].boosters)
    going = runs
    while going := [run for run in going if run.rounds_left and not _is_hopeless(run, runs)]:
        advance(going, judge, n_threads // threads_each)

    shares = _blend(runs, judge)
    chosen = [(run, share) for run, share in zip(runs, shares, strict=True) if share]
    if isinstance(held_out, list) and _leaves_rows_unused(held_out, problem.data.n_rows):
        fresh = [learner(problem, run.boosters[0].settings, None, None, next(seeds), n_threads) for run, _ in chosen]
        members = [(_boost(b, run.n_rounds), run.n_rounds, s) for b, (run, s) in zip(fresh, chosen, strict=True)]
    else:
        members = [(booster, run.n_rounds, share / len(folds)) for run, share in chosen for booster in run.boosters]

    scores = None
    if isinstance(held_out, list):
        scores = np.full((problem.data.n_rows, problem.n_outputs), np.nan)
        scores[np.concatenate([test for _, test in held_out])] = sum(s * run.held_out_scores.T for run, s in chosen)
    described = zip(candidates, runs, shares, strict=True)
    recipe = pd.DataFrame([describe(shape, len(folds), run.n_rounds, run.loss, s) for shape, run, s in described])
    return Outcome(learner.average(members), recipe, np.array(runs[int(np.argmax(shares))].losses), scores)


def _is_hopeless(run: Run, runs: list[Run]) -> bool:
    """Whether it is clearly behind, by more than twice what the second half of its rounds gained."""
    if len(run.losses) < 100 or len(run.losses) % STRIDE:
        return False
    lag = run.loss - min(other.loss for other in runs)
    return lag > max(0.02 * abs(run.loss), 2 * (run.losses[len(run.losses) // 2] - run.loss))


def _boost(booster: Booster, n_rounds: int) -> Booster:
    for _ in range(n_rounds):
        booster.add_round()
    return booster


def _leaves_rows_unused(folds: list[Fold], n_rows: int) -> bool:
    """As folds in time order do with the latest rows, which matter most. The folds then only choose the rounds."""
    return len(folds) > 1 and len(np.unique(np.concatenate([train for train, _ in folds]))) < n_rows


def _blend(runs: list[Run], judge: Judge) -> list[float]:
    """Hands out the parts one by one, each to the run that then gives the least loss (Caruana et al. 2004)."""
    parts, total = [0] * len(runs), np.zeros_like(runs[0].held_out_scores)
    for count in range(1, _BLEND_PARTS + 1):
        best = int(np.argmin([judge((total + run.held_out_scores) / count) for run in runs]))
        parts[best] += 1
        total += runs[best].held_out_scores
    return [n / _BLEND_PARTS for n in parts]


def describe(settings: BoostingSettings, n_folds: int, n_rounds: int, loss: float, share: float) -> dict[str, Any]:
    chosen = {name: value for name, value in asdict(settings).items() if name != "monotonic_cst"}
    return {"share": share, "n_estimators": n_rounds, "n_folds": n_folds, "held_out_loss": loss, **chosen}
