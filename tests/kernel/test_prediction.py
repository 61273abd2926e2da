"""Every way of predicting, held to the slow walk on trees of any shape."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.kernel.tables import LAYOUTS, pick
from tests.reference import prediction
from weald.model.scorers import TreeSum
from weald.model.tree import NODE, Tree

EXTREMES = [-np.inf, -1.7e308, -1e39, -5e-324, 0.0, 5e-324, 1 + 2**-52, 1 + 2**-23, 1e39, 1.7e308, np.inf]
N_NUMBERS = 3  # and then one categorical feature


def random_tree(rng, n_leaves, width, thresholds, n_levels, is_chain=False):
    nodes, categories, open_leaves = np.zeros(2 * n_leaves - 1, NODE), [], [0]
    nodes["feature"] = -1
    for left in range(1, len(nodes), 2):
        node = nodes[open_leaves.pop(-1 if is_chain else rng.integers(len(open_leaves)))]
        node["left"], node["missing_left"] = left, rng.integers(2)
        node["feature"], node["threshold"] = rng.integers(N_NUMBERS + (n_levels > 0)), rng.choice(thresholds)
        if node["feature"] == N_NUMBERS:
            listed = np.flatnonzero(rng.random(n_levels) < pick(rng, 0.05, 0.5))
            node["is_categorical"], node["threshold"] = True, len(categories)
            node["lists_missing_side"] = rng.integers(2)
            categories += [len(listed), *listed]
        open_leaves += [left, left + 1]
    return Tree(nodes, rng.normal(size=(len(nodes), width)), np.empty(0), np.array(categories, np.int32))


def sum_of(rng, trees, n_outputs):
    outputs = np.array([rng.integers(n_outputs - tree.values.shape[1] + 1) for tree in trees], np.int32)
    weights = pick(rng, np.ones(len(trees)), rng.normal(size=len(trees)))
    return TreeSum(tuple(trees), weights, outputs, rng.normal(size=n_outputs), N_NUMBERS + 1)


def rows_around(rng, thresholds, n_levels, n_rows, dtype):
    """At the thresholds, a step to either side of them, and missing."""
    with np.errstate(over="ignore"):
        at = rng.choice(thresholds, (n_rows, N_NUMBERS)).astype(dtype)
        numbers = np.choose(rng.integers(3, size=at.shape), [at, np.nextafter(at, -np.inf), np.nextafter(at, np.inf)])
    X = np.column_stack([numbers, rng.integers(0, n_levels + 2, n_rows).astype(dtype)])
    X[rng.random(X.shape) < pick(rng, 0, 0.1)] = np.nan
    return X


def assert_predicts_as_the_slow_walk(rng, model, X):
    sums = prediction.sums(model, X)
    leaves = np.column_stack([prediction.leaves(tree, X) for tree in model.trees])
    for layout in LAYOUTS.values():
        for n_rows in (1, 2, pick(rng, 15, 16, 17), pick(rng, 63, 64, 65), len(X)):
            first, n_threads = rng.integers(len(X) - n_rows + 1), pick(rng, 1, 3)
            some = slice(first, first + n_rows)
            assert_array_equal(model.scores(layout(X[some]), n_threads), sums[some])
            assert_array_equal(model.leaves(layout(X[some]), n_threads), leaves[some])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_levels", [0, 5, 300])
@pytest.mark.parametrize("n_leaves", [1, 2, 8, 16, 17, 33, 64, 65, 128, 129, 257, 700])
def test_trees_of_any_size_predict_as_the_slow_walk(n_leaves, n_levels, dtype):
    rng = np.random.default_rng([n_leaves, n_levels, np.dtype(dtype).itemsize])
    thresholds = np.concatenate([EXTREMES, rng.normal(size=pick(rng, 10, 2_000))])
    n_outputs = pick(rng, 1, 1, 2, 3, 10)
    width, n_trees = pick(rng, 1, n_outputs), pick(rng, 1, 3, 2 + 600 // (n_leaves + 15))
    trees = [random_tree(rng, n_leaves, width, thresholds, n_levels, is_chain=t == 2) for t in range(n_trees)]
    X = rows_around(rng, thresholds, n_levels, 1_100, dtype)
    assert_predicts_as_the_slow_walk(rng, sum_of(rng, trees, n_outputs), X)


def test_small_and_deep_trees_predict_together():
    rng = np.random.default_rng(0)
    thresholds = rng.normal(size=500)
    trees = [random_tree(rng, pick(rng, 1, 4, 60, 400), 1, thresholds, 70) for _ in range(20)]
    assert_predicts_as_the_slow_walk(rng, sum_of(rng, trees, 2), rows_around(rng, thresholds, 70, 5_000, np.float64))


@pytest.mark.parametrize("n_thresholds", [127, 128, 253, 254, 255, 256, 257, 32_768, 65_534, 65_535, 65_536, 65_537])
def test_thresholds_that_just_fill_or_overflow_a_code_stay_apart(n_thresholds):
    # A balanced search tree whose leaves, from the left, hold 0, 1, 2 and so on.
    spans, nodes = [(0, n_thresholds)], np.zeros(2 * n_thresholds + 1, NODE)
    splits = {}
    for at, (low, high) in enumerate(spans):
        if low < high:
            middle = (low + high) // 2
            splits[at] = middle, len(spans)
            spans += [(low, middle), (middle + 1, high)]
    nodes["threshold"][list(splits)], nodes["left"][list(splits)] = np.transpose(list(splits.values()))
    nodes["feature"] = np.where(nodes["left"], 0, -1)
    nodes["missing_left"] = nodes["left"] > 0
    tree = Tree(nodes, np.array(spans, float)[:, :1].copy(), np.empty(0), np.empty(0, np.int32))
    model = TreeSum((tree, tree), np.full(2, 0.5), np.zeros(2, np.int32), np.zeros(1), 1)  # one is never coded

    x = np.arange(n_thresholds + 1.0)
    assert_array_equal(model.scores(np.append(x, np.nan)[:, None], 2)[:, 0], np.append(x, 0))


@pytest.mark.parametrize(("field", "value"), [("left", 2), ("left", -1), ("feature", 4), ("feature", -1)])
def test_a_tree_that_points_outside_itself_or_the_table_is_refused(field, value):
    rng = np.random.default_rng(0)
    tree = random_tree(rng, 2, 1, [0.5], 0)
    tree.nodes[field][0] = value
    with pytest.raises(ValueError, match="tree"):
        sum_of(rng, [tree], 1).scores(np.zeros((1, 4)), 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_levels", [0, 5, 62, 64, 300])
def test_a_booster_that_serves_one_row_after_another_predicts_as_the_slow_walk(n_levels, dtype):
    rng = np.random.default_rng(n_levels)
    thresholds = np.concatenate([EXTREMES, rng.normal(size=50)])
    trees = [random_tree(rng, pick(rng, 1, 2, 9, 40), 1, thresholds, n_levels) for _ in range(300)]
    model, X = sum_of(rng, trees, pick(rng, 1, 3)), rows_around(rng, thresholds, n_levels, 240, dtype)
    found = [model.scores(rows, 1) for rows in np.split(X, [*range(1, 200), 210, 230])]
    assert_array_equal(np.vstack(found), prediction.sums(model, X))
