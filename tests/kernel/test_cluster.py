"""Growers that each hold some of the rows, and allreduce their sums, grow the trees of one that holds them all."""

import gc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.kernel.tables import awkward_table, learned_leaves, pick, random_weights
from weald import _kernel
from weald.model.tree import Tree


class Threads:
    """A cluster whose machines are threads."""

    def __init__(self, size):
        self.arrays, self.barrier = [None] * size, Barrier(size, timeout=60)

    def allreduce(self, rank, array, operation):
        self.arrays[rank] = array
        self.barrier.wait()
        total = operation.reduce(self.arrays)
        self.barrier.wait()
        array[:] = total


def make_grower(X, bins, *, weights=None, held_out=None, n_threads=1, **settings):
    settings = {"are_repeats": False, "limits": _kernel.Limits(), "penalties": _kernel.Penalties()} | settings
    table = _kernel.BinnedTable(X, bins, 1)
    return _kernel.GradientGrower(table, weights=weights, held_out=held_out, n_threads=n_threads, **settings)


def lone_machine(allreduce, n_rows=2_000, **limits):
    """A cluster of one, with derivatives for it to learn."""
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    bins = _kernel.choose_bins(X, np.zeros(4, np.int32), None, 16, 1)
    cluster = _kernel.Cluster(first_row=0, n_table_rows=n_rows, table_weight=n_rows, allreduce=allreduce)
    grower = make_grower(X, bins, weights=np.ones(n_rows), limits=_kernel.Limits(**limits), cluster=cluster)
    return grower, np.column_stack([np.sin(2 * X).sum(axis=1), np.ones(n_rows)])


@pytest.mark.parametrize("max_leaves", [0, 2, 7, 40])
@pytest.mark.parametrize("seed", range(16))
def test_a_cluster_grows_the_trees_of_one_machine(seed, max_leaves):
    rng = np.random.default_rng([seed, max_leaves])
    n_rows, n_levels = pick(rng, 60, 700, 700, 12_000, 40_000), pick(rng, 3, 30, 300)
    levels = np.where(rng.random(n_rows) < pick(rng, 0, 0.1), np.nan, rng.integers(0, n_levels, n_rows))
    X = np.column_stack([levels, awkward_table(rng, n_rows)])
    weights, held_out = pick(rng, None, random_weights(rng, n_rows)), pick(rng, None, rng.random(n_rows) < 0.3)
    bins = _kernel.choose_bins(X, np.array([n_levels, 0, 0, 0], np.int32), weights, pick(rng, 9, 255), 1)
    settings = {
        "are_repeats": weights is not None and (weights % 1 == 0).all().item(),
        "limits": _kernel.Limits(
            max_leaves=max_leaves,
            max_depth=pick(rng, 0, 0, 4),
            min_rows_leaf=pick(rng, 1, 5),
            max_features=pick(rng, 0, 2),
            random_thresholds=pick(rng, False, False, True),
            category_guard=0.8,
        ),
        "penalties": _kernel.Penalties(l2=pick(rng, 0, 2), monotone=pick(rng, [], [0, 1, 0, -1])),
        "n_threads": pick(rng, 1, 3),
    }
    share = pick(rng, 1, 0.6)
    # Gradients of 1 and -1 make many leaves tie for their turn.
    smooth = np.column_stack([np.nan_to_num(levels) % 3 + rng.normal(size=n_rows), rng.uniform(0.05, 1, n_rows)])
    tied = np.column_stack([rng.choice([-1.0, 1.0], n_rows), np.ones(n_rows)])

    def grow(rows, cluster=None):
        own_weights, own_held_out = (None if part is None else part[rows] for part in (weights, held_out))
        grower = make_grower(X[rows], bins, weights=own_weights, held_out=own_held_out, cluster=cluster, **settings)
        trees, leaves, scores = [], [], np.zeros(len(X[rows]))
        for tree_seed, derivatives in enumerate([smooth, tied]):
            tree = grower.grow(derivatives[rows].copy(), share, tree_seed)
            grower.add_values(tree[1], 0.5, scores)
            trees.append([part.tobytes() for part in tree])
            leaves.append(learned_leaves(grower, len(X[rows])))
        return trees, np.column_stack([*leaves, scores])

    cuts = [0, *np.sort(rng.choice(np.arange(1, n_rows), pick(rng, 1, 2), replace=False)), n_rows]
    portions = [slice(*ends) for ends in pairwise(cuts)]
    threads = Threads(len(portions))

    def grow_portion(rank):
        cluster = _kernel.Cluster(
            first_row=portions[rank].start,
            n_table_rows=n_rows,
            table_weight=0 if weights is None else weights.sum(),
            allreduce=lambda array, operation: threads.allreduce(rank, array, operation),
        )
        return grow(portions[rank], cluster)

    with ThreadPoolExecutor(len(portions)) as pool:
        trees_of, answers_of = zip(*pool.map(grow_portion, range(len(portions))), strict=True)
    trees, answers = grow(slice(None))
    assert all(own == trees for own in trees_of)
    assert_array_equal(np.concatenate(answers_of), answers)


def test_without_a_limit_on_the_leaves_a_round_trip_carries_a_level_of_the_tree():
    calls = []
    grower, derivatives = lone_machine(lambda array, operation: calls.append(len(array)), max_depth=5)
    assert Tree.from_kernel(grower.grow(derivatives, 1, 0)).n_leaves > 25
    assert len(calls) == 5 + 2  # and one each for the scale of the gradients and for the leaves' weights


@pytest.mark.parametrize("n_good_calls", range(4))
def test_a_failed_allreduce_raises_through_grow_and_its_array_outlives_the_grower(n_good_calls):
    arrays = []

    def allreduce(array, operation):
        arrays.append((array, array.copy()))
        if len(arrays) > n_good_calls:
            raise ConnectionError

    grower, derivatives = lone_machine(allreduce, max_depth=2)
    with pytest.raises(ConnectionError):
        grower.grow(derivatives, 1, 0)
    del grower
    gc.collect()
    assert_array_equal(*arrays[-1])
    arrays.clear()


@pytest.mark.parametrize(("first_row", "table_weight", "message"), [(1, 0, "past the table"), (0, 5, "weight")])
def test_a_cluster_that_does_not_fit_the_rows_is_refused(first_row, table_weight, message):
    X = np.arange(5.0)[:, None]
    cluster = _kernel.Cluster(first_row=first_row, n_table_rows=5, table_weight=table_weight, allreduce=print)
    with pytest.raises(ValueError, match=message):
        make_grower(X, _kernel.choose_bins(X, np.zeros(1, np.int32), None, 4, 1), cluster=cluster)
