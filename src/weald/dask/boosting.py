"""Data-parallel boosting. Every worker runs the ordinary booster on its own rows, and they share each sum."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, cast

import dask
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald import _kernel
from weald.dask.bins import Edges, choose_edges
from weald.dask.connection import Client, worker_threads
from weald.dask.groups import SharedGroups
from weald.dask.table import Rows, SpreadTable, row_uniforms
from weald.dask.team import Disbanded, Team, run_team
from weald.data.bins import binned
from weald.data.schema import Schema
from weald.data.training import TrainingSet
from weald.estimators.boosting import GradientBoosting
from weald.losses import Loss
from weald.methods import recipe
from weald.methods.boosting import MOST_REPEATS, BoostingSettings, Problem, TreeBooster
from weald.methods.early_stopping import Judge, Run
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats
from weald.runtime.threads import count_threads
from weald.tasks import Task

logger = logging.getLogger("weald.dask")

_FEWEST_HELD_OUT = 10
_MOST_ROWS = 2**31 - 1  # a bin's count of rows and its hessian share 63 bits


@dataclass(frozen=True)
class Plan:
    schema: Schema
    task: Task
    n_rows: int
    loss: Loss
    settings: BoostingSettings
    max_rounds: int
    held_out: float  # the share of the rows that judge when to stop, or 0
    patience: int
    seed: int
    n_jobs: int | None


@dataclass(frozen=True)
class Progress:
    """All that is needed to carry on from the last whole round, on any workers."""

    scorer: TreeSum
    losses: list[float]
    random: np.random.Generator


@dataclass(frozen=True)
class Finished:
    outcome: recipe.Outcome
    task: Task
    traffic: dict[str, float]


def boost(client: Client, estimator: GradientBoosting, table: SpreadTable, seed: int) -> Finished:
    """When a worker is lost, the others hand in the trees so far, and the rows are shared out afresh."""
    plan = _plan(estimator, table, seed)
    edges = choose_edges(client, table, plan.settings.max_bins)
    progress, n_trees, n_failures = None, 0, 0
    while n_failures <= dask.config.get("distributed.scheduler.allowed-failures"):
        so_far = progress and client.scatter(progress, hash=False)
        arguments: dict[str, Sequence[Any]] = {
            address: (plan, edges, so_far, table.pieces[first:last], table.starts[first])
            for address, first, last in _share_out(table.starts, worker_threads(client))
        }
        answer = run_team(client, _boost_own_rows, arguments)
        if isinstance(answer, Finished):
            message = "%(trees)d trees cost a worker %(round_trips)d round trips, %(bytes)d bytes, %(seconds).1f s."
            logger.info(message, answer.traffic)
            return answer
        n_failures += 1
        if answer is not None and len(answer.scorer.trees) > n_trees:
            progress, n_trees, n_failures = answer, len(answer.scorer.trees), 0
        logger.warning("A worker was lost. Boosting carries on from %d trees.", n_trees)
    raise RuntimeError(
        f"Boosting broke off {n_failures} times without adding a tree. The workers may lack the memory for their "
        "rows, or be unable to reach each other, or have lost scattered data that Dask cannot compute again."
    )


def _plan(estimator: GradientBoosting, table: SpreadTable, seed: int) -> Plan:
    """The recipe for a large table, whatever the size: one shape of tree, and at most one hold-out."""
    if table.n_rows > _MOST_ROWS:
        raise ValueError(f"Boosting can fit at most {_MOST_ROWS:,} rows, but X has {table.n_rows:,}.")
    data, held_out = table.outline, 0.0
    if estimator._stops_early(has_validation=False):
        share = recipe.HELD_OUT if isinstance(estimator.validation_fraction, str) else estimator.validation_fraction
        is_held = row_uniforms("hold-out", seed, 0, min(data.n_rows, 2**20)) < share
        held_out = share if _FEWEST_HELD_OUT <= is_held.sum() < len(is_held) else 0.0
    given = estimator._given_settings(data.schema, data.n_rows, data.task.n_classes)
    settings = recipe.plain_settings(data.n_rows, given)
    if not isinstance(estimator.n_estimators, str):
        max_rounds = int(estimator.n_estimators)
    elif held_out:
        settings, max_rounds = recipe.shapes(data, given)[0], recipe.most_rounds(data.n_rows)
    else:
        max_rounds = recipe.PLAIN_ROUNDS
    patience = (
        recipe.patience_for(settings) if isinstance(estimator.n_iter_no_change, str) else estimator.n_iter_no_change
    )
    loss, n_jobs = estimator._loss(), estimator.n_jobs
    return Plan(data.schema, data.task, data.n_rows, loss, settings, max_rounds, held_out, patience, seed, n_jobs)


def _share_out(starts: list[int], threads: dict[str, int]) -> list[tuple[str, int, int]]:
    """A run of pieces for each worker, with rows in proportion to its threads."""
    ends = np.cumsum(list(threads.values())) / sum(threads.values()) * starts[-1]
    cuts = [0, *(int(np.abs(np.array(starts) - end).argmin()) for end in ends)]
    return [
        (address, first, last) for address, (first, last) in zip(threads, pairwise(cuts), strict=True) if first < last
    ]


def _boost_own_rows(
    team: Team, plan: Plan, edges: list[Edges], progress: Progress | None, pieces: list[Rows], first_row: int
) -> Finished | Progress | None:
    try:
        booster = _SharedBooster(team, plan, edges, progress, pieces, first_row)
        judge = _SharedJudge.on(team, booster) if plan.held_out else None
    except Disbanded:
        return None
    losses = list(progress.losses) if progress else []
    run = Run([booster], plan.max_rounds, plan.patience, losses, int(np.argmin(losses)) + 1 if losses else 0)
    while run.rounds_left if judge else booster.n_rounds < plan.max_rounds:
        n_done, random = booster.n_rounds, deepcopy(booster.random)
        try:
            booster.add_round()
            if judge:
                run.record(booster.held_out_scores(), judge)
        except Disbanded:
            return Progress(booster.scorer(n_done), run.losses, random) if n_done else None
    n_rounds, loss = (run.n_rounds, run.loss) if judge else (plan.max_rounds, np.nan)
    described = pd.DataFrame([recipe.describe(plan.settings, int(bool(judge)), n_rounds, loss, 1.0)])
    outcome = recipe.Outcome(booster.scorer(n_rounds), described, np.array(run.losses), None)
    traffic = asdict(team.traffic) | {"trees": len(booster.trees)}
    return Finished(outcome, booster.problem.task, traffic)


class _SharedProblem(Problem):
    """Its rows are this worker's, but what it says of the target and the weights holds for the whole table."""

    def __init__(self, team: Team, data: TrainingSet, loss: Loss, n_table_rows: int) -> None:
        self.team = team
        least, most = team.allreduce(np.array([-data.y.min(), data.y.max()]), np.maximum) * [-1, 1]
        super().__init__(replace(data, y=np.array([least, most], data.y.dtype), weights=None), loss)
        self.data, self.weights, self.total_weight = data, data.weights, n_table_rows
        if data.weights is None:
            return
        are_whole = not team.allreduce(np.array([int(data.repeats is None)]))[0]
        weights = data.weights
        if not are_whole:
            everyone = SharedGroups(np.zeros(data.n_rows, np.int32), 1, None, team)
            self.weights = weights = weights / everyone.quantiles(weights, 0.5)[0]
        self.total_weight = float(team.allreduce(np.array([weights.sum()]))[0])
        if not np.isfinite(self.total_weight):
            raise ValueError("The weights add up to more than a float can hold. Scale them down.")
        self.are_repeats = are_whole and self.total_weight <= MOST_REPEATS

    def groups(self, of_row: NDArray[np.int32], n_groups: int) -> SharedGroups:
        return SharedGroups(of_row, n_groups, self.weights, self.team)


class _SharedBooster(TreeBooster):
    def __init__(
        self, team: Team, plan: Plan, edges: list[Edges], progress: Progress | None, pieces: list[Rows], first_row: int
    ) -> None:
        n_threads = team.n_threads if plan.n_jobs is None else count_threads(plan.n_jobs)
        data = Rows.join(pieces).as_training_set(plan.schema, plan.task)
        binned(data, plan.settings.max_bins, n_threads, [_kernel.FeatureBins(*some) for some in edges])
        data.X = np.empty((data.n_rows, 0))  # the bins replace this copy of the pieces
        fold = None
        if plan.held_out:
            is_held = row_uniforms("hold-out", plan.seed, first_row, data.n_rows) < plan.held_out
            fold = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        problem = _SharedProblem(team, data, plan.loss, plan.n_rows)
        self.cluster = _kernel.Cluster(
            first_row=first_row,
            n_table_rows=plan.n_rows,
            table_weight=0 if problem.weights is None else problem.total_weight,
            allreduce=team.allreduce,
        )
        super().__init__(problem, plan.settings, fold, None, plan.seed, n_threads)
        if progress:
            self.trees, self.random = list(progress.scorer.trees), deepcopy(progress.random)
            self.scores[:] = np.concatenate([progress.scorer.scores(piece.X, n_threads) for piece in pieces]).T

    @property
    def n_rounds(self) -> int:
        return len(self.trees) // self.problem.n_outputs

    def scorer(self, n_rounds: int) -> TreeSum:
        return cast(TreeSum, self.average([(self, n_rounds, 1.0)]))


@dataclass(frozen=True)
class _SharedJudge(Judge):
    team: Team

    @classmethod
    def on(cls, team: Team, booster: TreeBooster) -> "_SharedJudge":
        assert booster.fold is not None
        data, rows = booster.problem.data, booster.fold[1]
        weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
        return cls(booster.problem.loss, data.y[rows], weights / team.allreduce(np.array([weights.sum()])), team)

    def __call__(self, scores: Floats) -> float:
        return float(self.team.allreduce(np.array([super().__call__(scores) if len(self.y) else 0.0]))[0])
