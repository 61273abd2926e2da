"""Forests and bagged trees, whose trees are dealt out among the workers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray
from sklearn.base import clone

from weald.dask.connection import Client, Future, worker_threads
from weald.dask.table import Rows, SpreadTable, row_uniforms
from weald.data.schema import Schema
from weald.estimators.bagged import Bagged
from weald.methods.bagging import MEMBERS_WITHOUT_CURVE, TreeLearner
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats
from weald.tasks import Task

_PART_OF_MEMORY = 1 / 8  # for a share's rows: a worker also holds its own partitions, the bins, and the trees
_MEMORY_WITHOUT_LIMIT = 2**33


def grow_forest(client: Client, estimator: Bagged, table: SpreadTable, seed: int) -> TreeSum:
    """Each tree draws its rows from the whole table if a worker can hold that, or else from one random share of it."""
    outline = table.outline
    bags = estimator._bags(outline, seed)
    if not isinstance(estimator._learner(outline, bags), TreeLearner):
        raise ValueError(
            f"weald.dask.fit can bag only weald's unpruned trees, not {estimator.estimator!r}. "
            "To spread the members of any other, fit it under joblib's Dask backend."
        )
    seeds = bags.seeds(MEMBERS_WITHOUT_CURVE if estimator.n_estimators == "auto" else estimator.n_estimators)
    threads, n_shares = worker_threads(client), _count_shares(client, table)
    # Every share gets as many trees as the others, and every worker some.
    n_tasks = min(len(seeds), n_shares * math.ceil(len(threads) / n_shares))
    shares = [_share(client, table, seed, number, n_shares) for number in range(min(n_shares, n_tasks))]
    blank = clone(estimator)
    blank.n_jobs = estimator.n_jobs or min(threads.values())  # a subclass need not have it as a parameter
    addresses = list(threads)
    tasks = [
        client.submit(
            _grow,
            *(blank, table.schema, table.task, table.class_factors, shares[task % n_shares], some_seeds),
            workers=[addresses[task % len(addresses)]],  # or Dask would run them all where the rows are
            allow_other_workers=True,
            pure=False,
        )
        for task, some_seeds in enumerate(np.array_split(seeds, n_tasks))
    ]
    return _merge(client.gather(tasks), estimator._prior_vote(outline))


def _count_shares(client: Client, table: SpreadTable) -> int:
    memory = min(client.run(_memory_limit, on_error="ignore").values(), default=_MEMORY_WITHOUT_LIMIT)
    n_bytes = sum(client.gather(client.map(_count_bytes, table.pieces, pure=False)))
    return math.ceil(n_bytes / (memory * _PART_OF_MEMORY))


def _memory_limit(dask_worker: Any) -> int:
    return int(dask_worker.memory_manager.memory_limit or _MEMORY_WITHOUT_LIMIT)


def _count_bytes(rows: Rows) -> int:
    return int(sizeof(rows))


def _share(client: Client, table: SpreadTable, seed: int, number: int, n_shares: int) -> list[Future]:
    if n_shares == 1:
        return table.pieces
    return list(client.map(_deal, table.pieces, table.starts[:-1], seed=seed, number=number, of=n_shares, pure=False))


def _deal(rows: Rows, first_row: int, seed: int, number: int, of: int) -> Rows:
    return rows.take(np.flatnonzero((row_uniforms("shares", seed, first_row, len(rows.y)) * of).astype(int) == number))


def _grow(
    estimator: Bagged, schema: Schema, task: Task, factors: Floats | None, pieces: list[Rows], seeds: NDArray[np.uint64]
) -> Any:
    data = Rows.join(pieces).as_training_set(schema, task, factors)
    learner = estimator._learner(data, estimator._bags(data, seed=0))  # each tree's bag follows from its own seed
    return learner.combine(learner.fit(seeds))


def _merge(parts: list[TreeSum], prior_vote: float) -> TreeSum:
    first = parts[0]  # so that equal offsets average to exactly themselves
    trees = tuple(tree for part in parts for tree in part.trees)
    return replace(
        first,
        trees=trees,
        weights=np.concatenate([part.weights for part in parts]),
        outputs=np.concatenate([part.outputs for part in parts]),
        offset=first.offset + np.mean([part.offset - first.offset for part in parts], axis=0),
        divisor=len(trees) + prior_vote,
    )
