"""Data-parallel boosting. Every worker runs the ordinary trainer on its own rows, and they allreduce each sum."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import dask
import numpy as np

from weald import _kernel
from weald.dask.bins import Edges, choose_edges
from weald.dask.communicator import TeamCommunicator
from weald.dask.connection import Client, logger, worker_threads
from weald.dask.table import Rows, SpreadTable
from weald.dask.targets import count_kinds, describe_wild_targets, is_held_out
from weald.dask.team import Disbanded, Team, run_team
from weald.data.bins import binned
from weald.data.schema import Schema
from weald.losses import Poisson, SquaredError
from weald.methods.boosting.plan import Outline, Plan, Request, make_plan, plan_without_held_out
from weald.methods.boosting.recipe import EFFORTS
from weald.methods.boosting.trainer import Checkpoint, Trainer, meter_for
from weald.methods.boosting.views import View
from weald.methods.fit import Context, Fit
from weald.runtime.notices import warn
from weald.runtime.progress import Progress
from weald.runtime.threads import count_threads
from weald.tasks import Task

_FEWEST_HELD_OUT = 10
_MOST_ROWS = 2**31 - 1  # a bin's count of rows and its hessian share 63 bits


@dataclass(frozen=True)
class _Job:
    """What every worker is told."""

    plan: Plan
    schema: Schema
    task: Task
    n_rows: int
    context: Context
    n_jobs: int | None


def boost(client: Client, request: Request, table: SpreadTable, context: Context, n_jobs: int | None) -> Fit:
    """When a worker is lost or stays paused, the others hand in a checkpoint, and the rows are shared out afresh."""
    if table.n_rows > _MOST_ROWS:
        raise ValueError(f"Boosting can fit at most {_MOST_ROWS:,} rows, but X has {table.n_rows:,}.")
    if type(request.loss) in (SquaredError, Poisson) and (wild := describe_wild_targets(client, table)):
        warn(wild)
    plan = _plan(client, request, table, context.seed)
    edges = choose_edges(client, table, plan.shapes[0].settings.max_bins)
    job = _Job(plan, table.schema, table.task, table.n_rows, context, n_jobs)

    checkpoint, n_trees, n_failures = None, 0, 0
    with meter_for(plan, context, 0, plan.split != "none") as meter:
        while n_failures <= dask.config.get("distributed.scheduler.allowed-failures"):
            so_far = checkpoint and client.scatter(checkpoint, hash=False)
            arguments: dict[str, Sequence[Any]] = {
                address: (job, edges, so_far, table.pieces[first:last], table.starts[first])
                for address, first, last in _share_out(table.starts, worker_threads(client))
            }
            match run_team(client, _boost_own_rows, arguments, meter.update if context.verbose else None):
                case (Fit() as fit, traffic):
                    for row in fit.attributes["history_"].itertuples(index=False):
                        meter.update(Progress(*row))  # the last rounds, which no poll has brought
                    message = (
                        "%(trees)d trees cost a worker %(round_trips)d round trips, %(bytes)d bytes, %(seconds).1f s."
                    )
                    logger.info(message, traffic)
                    return fit
                case Checkpoint() as later if later.n_trees > n_trees:
                    checkpoint, n_trees, n_failures = later, later.n_trees, 0
                case _:
                    n_failures += 1
            logger.warning("A worker was lost or paused. Boosting carries on from %d trees.", n_trees)
    raise RuntimeError(
        f"Boosting broke off {n_failures} times without adding a tree. The workers may lack the memory for their "
        "rows, or be unable to reach each other, or have lost scattered data that Dask cannot compute again."
    )


def _plan(client: Client, request: Request, table: SpreadTable, seed: int) -> Plan:
    outline = Outline(table.n_rows, table.schema.n_features, table.task.n_classes, is_spread=True)
    request = replace(request, effort=EFFORTS["quick"])
    plan = make_plan(request, outline)
    is_held = is_held_out(plan.fraction, seed, 0, min(table.n_rows, 2**20))
    if not _FEWEST_HELD_OUT <= is_held.sum() < len(is_held):
        return make_plan(replace(request, stops_early=False), outline)
    kinds = count_kinds(client, table, request.loss, plan.fraction, seed)
    if kinds and not kinds.can_choose_rounds:
        plan = plan_without_held_out(request, replace(outline, n_rare=kinds.n_rare))
        warn(
            f"{kinds.describe_too_rare()}: the hold-out does not leave some on both sides. So nothing was held out, "
            f"and the number of rounds is {plan.shapes[0].max_rounds:,}. To choose it, give n_estimators."
        )
    return plan


def _share_out(starts: list[int], threads: dict[str, int]) -> list[tuple[str, int, int]]:
    """A run of pieces for each worker, with rows in proportion to its threads."""
    ends = np.cumsum(list(threads.values())) / sum(threads.values()) * starts[-1]
    cuts = [0, *(int(np.abs(np.array(starts) - end).argmin()) for end in ends)]
    return [
        (address, first, last) for address, (first, last) in zip(threads, pairwise(cuts), strict=True) if first < last
    ]


def _boost_own_rows(
    team: Team, job: _Job, edges: list[Edges], checkpoint: Checkpoint | None, pieces: list[Rows], first_row: int
) -> tuple[Fit, dict[str, float]] | Checkpoint | None:
    plan, n_threads = job.plan, team.n_threads if job.n_jobs is None else count_threads(job.n_jobs)
    data = Rows.join(pieces).as_training_set(job.schema, job.task)
    binned(data, plan.shapes[0].settings.max_bins, n_threads, [_kernel.FeatureBins(*some) for some in edges])
    data.X = np.empty((data.n_rows, 0))  # the bins replace this copy of the pieces
    is_held = is_held_out(plan.fraction, job.context.seed, first_row, data.n_rows)
    folds = [] if plan.split == "none" else [(np.flatnonzero(~is_held), np.flatnonzero(is_held))]
    observers = [lambda progress, _: team.post(progress)] if job.context.verbose else []
    context = replace(job.context, n_threads=n_threads, verbose=0, observers=observers)
    trainer = None
    try:
        trainer = Trainer(
            [View([data])], plan, context, folds=folds, communicator=TeamCommunicator(team, first_row, job.n_rows)
        )
        if checkpoint:
            trainer.restore(checkpoint, [piece.X for piece in pieces])
        trainer.run()
    except Disbanded:
        return trainer.checkpoint() if trainer else None
    return trainer.fit(), asdict(team.traffic) | {"trees": trainer.n_trees}
