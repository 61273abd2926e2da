"""Classification and regression trees, held to an exhaustive search and to scikit-learn."""

import numpy as np
import pytest
import sklearn.tree
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import weald
from tests.kernel.tables import LAYOUTS, awkward_table, bin_numbers, pick, random_weights
from tests.peers import ABSOLUTE_ERROR
from tests.reference.prediction import leaves, rows_at_nodes
from tests.reference.splits import Search, assert_grown_greedily, cost
from weald import _kernel
from weald.data.training import prepare
from weald.methods.bags import Bags
from weald.methods.tree import TreeSettings, grow_trees
from weald.tasks import Classification, Regression

CRITERIA = ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
SEED = 7


def is_for_classes(criterion):
    return criterion in ("gini", "entropy")


def random_target(rng, criterion, n_rows):
    if is_for_classes(criterion):
        classes = rng.integers(0, pick(rng, 2, 2, 3, 7, 12, 30), n_rows)  # each count has a search of its own
        return np.unique(classes, return_inverse=True)[1]
    if criterion == "poisson":
        return rng.poisson(pick(rng, 0.5, 5), n_rows) * pick(rng, 1, 0.3)
    return rng.normal(size=n_rows).round(pick(rng, 0, 9))


def grow(X, y, weights, criterion, bags=None, categorical="auto", **settings):
    weights = None if (weights == 1).all() else weights
    data = prepare(
        X,
        y,
        Classification if is_for_classes(criterion) else Regression,
        sample_weight=weights,
        categorical_features=categorical,
    )
    return grow_trees(data, TreeSettings(criterion, **settings), np.array([SEED], np.uint64), 1, bags)[0]


def search_of(X, y, weights, criterion, **rules):
    if criterion == "poisson":  # no leaf may predict 0
        allowed = rules.get("may_be_leaf", len)
        rules["may_be_leaf"] = lambda rows: allowed(rows) and y[rows].any()
    return Search(X, lambda rows: cost(criterion, y[rows], weights[rows]), **rules)


def assert_nodes_describe_their_rows(tree, X, y, weights, criterion):
    for at, rows in rows_at_nodes(tree, X).items():
        node, value, w = tree.nodes[at], tree.values[at], weights[rows]
        assert node["n_rows"] == len(rows)
        assert node["weight"] == pytest.approx(w.sum())
        if is_for_classes(criterion):
            assert_allclose(value, np.bincount(y[rows], w, len(value)) / w.sum())
        else:
            least = pytest.approx(cost(criterion, y[rows], w), abs=1e-9)
            if criterion == "absolute_error":
                assert w @ np.abs(y[rows] - value) == least
            else:
                assert value == pytest.approx(np.average(y[rows], weights=w), abs=1e-12)
            assert tree.impurities[at] * w.sum() == least
        if node["left"] and not np.isnan(X[rows, node["feature"]]).any():
            left, right = tree.nodes["weight"][node["left"] : node["left"] + 2]
            assert left >= right if node["missing_left"] else right >= left


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(25))
def test_every_split_is_the_best_that_the_limits_allow(criterion, seed):
    rng = np.random.default_rng([seed, CRITERIA.index(criterion)])
    n_rows = pick(rng, 2, 9, 16, 17, 40, 60)
    X, y, weights = awkward_table(rng, n_rows), random_target(rng, criterion, n_rows), random_weights(rng, n_rows)
    limits = {
        "max_depth": pick(rng, None, None, 1, 4),
        "max_leaf_nodes": pick(rng, None, None, 2, 7),
        "min_samples_split": pick(rng, 2, 2, 9),
        "min_samples_leaf": pick(rng, 1, 1, 3),
        "min_weight_fraction_leaf": pick(rng, 0, 0, 0.083),
        "min_impurity_decrease": pick(rng, 0, 0, 0.011),
        "max_bins": pick(rng, None, None, 2, 9),
    }
    tree = grow(LAYOUTS[pick(rng, *LAYOUTS)](X), y, weights, criterion, **limits)

    assert_nodes_describe_their_rows(tree, X, y, weights, criterion)
    total, least_weight = weights.sum(), limits["min_weight_fraction_leaf"] * weights.sum()
    search = search_of(
        bin_numbers(X, weights, limits["max_bins"]) if limits["max_bins"] else X,
        y,
        weights,
        criterion,
        may_be_leaf=lambda rows: len(rows) >= limits["min_samples_leaf"] and weights[rows].sum() >= least_weight,
        may_split=lambda rows: len(rows) >= limits["min_samples_split"] and np.ptp(y[rows]) > 0,
    )
    stops = {"max_depth": limits["max_depth"], "max_leaves": limits["max_leaf_nodes"]}
    assert_grown_greedily(tree, X, search, tolerance=1e-9, min_gain=limits["min_impurity_decrease"] * total, **stops)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(6))
def test_a_bagged_tree_is_the_best_tree_of_the_rows_in_its_bag(criterion, seed):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(rng, 60), random_target(rng, criterion, 60)
    bags = Bags(0, 60, 50, with_replacement=seed > 0)
    tree = grow(X, y, np.ones(60), criterion, bags, max_bins=255)

    counts = bags.counts(SEED)
    assert counts.sum() == 50
    X, y, weights = X[counts > 0], y[counts > 0], counts[counts > 0] * 1.0
    assert_nodes_describe_their_rows(tree, X, y, weights, criterion)
    assert_grown_greedily(tree, X, search_of(X, y, weights, criterion), tolerance=1e-4)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(6))
def test_with_plenty_of_evidence_categories_are_split_into_the_best_subsets(criterion, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.arange(60) % 5, rng.normal(size=60).round()])
    X[rng.random(60) < pick(rng, 0, 0.2), 0] = np.nan
    y = rng.integers(0, 2, 60) if is_for_classes(criterion) else rng.normal(size=60)
    repeats = rng.integers(1, 4, 60) * 1e9  # so many that the smoothing and the guard against luck count for nothing
    tree = grow(X, y, repeats, criterion, categorical=[0])
    assert_grown_greedily(tree, X, search_of(X, y, repeats, criterion, categorical=(0,)), tolerance=1e3)


@pytest.mark.parametrize("criterion", CRITERIA[:4])
@pytest.mark.parametrize("seed", range(6))
def test_random_features_and_thresholds_still_grow_until_no_leaf_can_be_split(criterion, seed):
    rng = np.random.default_rng(seed)
    n_levels = pick(rng, 3, 40, 300)
    X = np.column_stack([rng.permutation(300) % n_levels, awkward_table(rng, 300)])
    y, weights = random_target(rng, criterion, 300), random_weights(rng, 300)
    randomness = {"max_features": pick(rng, 1, 2), "random_thresholds": seed % 2 == 1}
    tree = grow(X, y, weights, criterion, categorical=[0], fit_every_row=True, **randomness)

    assert_nodes_describe_their_rows(tree, X, y, weights, criterion)
    rows = rows_at_nodes(tree, X)
    for leaf in np.flatnonzero(tree.is_leaf):
        assert np.ptp(y[rows[leaf]]) == 0 or all(len(np.unique(x)) == 1 for x in X[rows[leaf]].T)


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=6, unique=True), st.booleans())
def test_any_distinct_numbers_are_told_apart(values, random_thresholds):
    X, y = np.array(values)[:, None], np.arange(len(values), dtype=float)
    tree = grow(X, y, np.ones(len(y)), "squared_error", random_thresholds=random_thresholds)
    assert_array_equal(tree.values[leaves(tree, X), 0], y)


@pytest.mark.parametrize("criterion", [*CRITERIA[:3], ABSOLUTE_ERROR])
@pytest.mark.parametrize(("n_rows", "max_depth"), [(200, 5), (5_000, 5), (70_000, 2)])  # codes of 8, 16 and 32 bits
def test_where_no_splits_tie_the_tree_is_scikit_learns(criterion, n_rows, max_depth):
    if criterion == "absolute_error":
        n_rows = min(n_rows, 1_000)  # older releases of scikit-learn take quadratic time
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.permutation(n_rows) for _ in range(3)]).astype(np.float32)
    y = np.sin(5 * X / n_rows).sum(axis=1) + rng.normal(size=n_rows)
    y, name = (np.digitize(y, [0, 1]), "Classifier") if is_for_classes(criterion) else (y, "Regressor")
    weights = rng.uniform(1, 2, n_rows)
    settings = {"criterion": criterion, "max_depth": max_depth, "min_samples_leaf": 12, "min_impurity_decrease": 1e-9}
    ours, theirs = (
        getattr(library, f"DecisionTree{name}")(**settings).fit(X, y, weights) for library in (weald, sklearn.tree)
    )

    def splits(tree):
        inner = tree.children_left > 0
        return sorted(zip(tree.n_node_samples[inner], tree.feature[inner], tree.threshold[inner], strict=True))

    assert splits(ours.tree_) == splits(theirs.tree_)
    method = "predict_proba" if is_for_classes(criterion) else "predict"
    assert_allclose(getattr(ours, method)(X + 0.25), getattr(theirs, method)(X + 0.25), atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_bins_hold_every_value_once_in_order_and_within_the_limit(seed):
    rng = np.random.default_rng(seed)
    x = awkward_table(rng, 2_000, 1)
    max_bins, values = pick(rng, 2, 16, 255, 256, 4_000), np.unique(x[~np.isnan(x)])
    (bins,) = _kernel.choose_bins(x, np.zeros(1, np.int32), pick(rng, None, random_weights(rng, 2_000)), max_bins, 1)

    assert bins.has_missing == np.isnan(x).any()
    assert min(len(values), max_bins // 2) <= len(bins.lowest) <= max_bins
    assert len(values) > max_bins or len(bins.lowest) == len(values)
    assert_array_equal(np.sum((bins.lowest <= values[:, None]) & (values[:, None] <= bins.highest), axis=1), 1)
    assert (bins.highest[:-1] < bins.lowest[1:]).all()
