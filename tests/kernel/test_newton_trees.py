"""The booster's trees, held to an exhaustive search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernel.tables import LAYOUTS, awkward_table, bin_numbers, learned_leaves, pick, random_weights
from tests.reference.prediction import leaves, rows_at_nodes
from tests.reference.splits import Search, assert_grown_greedily, newton_cost, newton_step
from weald import _kernel
from weald.data.bins import binned
from weald.data.training import prepare
from weald.model.tree import Tree
from weald.tasks import Regression


def assert_grows_as_the_reference(rng, X, max_bins, max_leaves, n_threads=1):
    """With random weights, held-out rows, limits and penalties, for two trees of one grower."""
    n_rows = len(X)
    weights, held_out = random_weights(rng, n_rows), rng.random(n_rows) < pick(rng, 0, 0.3)
    data = prepare(LAYOUTS[pick(rng, *LAYOUTS)](X), np.zeros(n_rows), Regression, sample_weight=weights)
    l1, l2, max_depth, min_gain = pick(rng, 0, 0, 0.7), pick(rng, 0, 2), pick(rng, 0, 0, 3), pick(rng, 0, 0, 0.4)
    least_rows, least_hessian, share = pick(rng, 1, 1, 4), pick(rng, 0, 0, 1.7), pick(rng, 1, 1, 0.7)
    limits = {"max_depth": max_depth, "max_leaves": max_leaves, "min_gain": min_gain}
    grower = _kernel.GradientGrower(
        binned(data, max_bins, n_threads),
        weights=None if (weights == 1).all() else weights,
        are_repeats=bool((weights % 1 == 0).all() and (weights != 1).any()),
        held_out=held_out if held_out.any() else None,
        limits=_kernel.Limits(min_rows_leaf=least_rows, min_weight_leaf=least_hessian, **limits),
        penalties=_kernel.Penalties(l1=l1, l2=l2),
        n_threads=n_threads,
    )
    codes = bin_numbers(X, weights, max_bins or n_rows)

    def check(tree, learns, derivatives):
        gradients, hessians = (derivatives * weights[:, None])[learns].T

        def sums(rows):
            return gradients[rows].sum(), hessians[rows].sum(), l1, l2

        for at, rows in rows_at_nodes(tree, X[learns]).items():
            assert tree.nodes["n_rows"][at] == len(rows)
            assert tree.nodes["weight"][at] == pytest.approx(weights[learns][rows].sum())
            assert_allclose(tree.values[at], newton_step(*sums(rows)), rtol=1e-6, atol=1e-9)
        search = Search(
            codes[learns],
            cost=lambda rows: newton_cost(*sums(rows)),
            may_be_leaf=lambda rows: len(rows) >= least_rows and hessians[rows].sum() >= least_hessian,
        )
        assert_grown_greedily(tree, X[learns], search, tolerance=1e-6, **limits | {"max_depth": max_depth or None})

    for seed in range(2):
        derivatives = np.column_stack([rng.normal(size=n_rows), rng.uniform(0.05, 1, n_rows)])
        tree = Tree.from_kernel(grower.grow(derivatives.copy(), share, seed))
        learns = learned_leaves(grower, len(X)) < len(tree.nodes)
        assert not (learns & held_out).any()
        assert share < 1 or (learns | held_out).all()
        check(tree, learns, derivatives)

        scores = np.zeros(n_rows)
        grower.add_values(tree.values[:, 0], 0.5, scores)
        assert_array_equal(scores, 0.5 * tree.values[leaves(tree, X), 0])


@pytest.mark.parametrize("seed", range(40))
def test_every_split_is_the_best_that_the_limits_and_penalties_allow(seed):
    rng = np.random.default_rng(seed)
    X = awkward_table(rng, pick(rng, 12, 17, 40, 65))
    assert_grows_as_the_reference(rng, X, max_bins=pick(rng, 255, 255, 2, 9), max_leaves=pick(rng, 0, 2, 9, 20))


@pytest.mark.parametrize(
    ("n_rows", "n_features", "max_bins"),
    [(300, 2, 255), (300, 2, 256), (400, 2, None), (100, 33, 4), (100, 70, 2), (20_000, 3, 5)],
)
def test_wide_codes_many_features_and_rows_shared_among_threads_are_searched_alike(n_rows, n_features, max_bins):
    rng = np.random.default_rng([n_rows, n_features, max_bins or 0])
    X = awkward_table(rng, n_rows, n_features)
    X[:, 0] = np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows))
    assert_grows_as_the_reference(rng, X, max_bins, max_leaves=6, n_threads=3)


@pytest.mark.parametrize("seed", range(6))
def test_with_plenty_of_rows_in_each_level_categories_are_split_into_the_best_subsets(seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(0, 6, 3_000)
    X = np.where(levels == 5, pick(rng, 5, np.nan), levels)[:, None]
    gradients = rng.permutation(6)[levels] ** 1.5 + rng.normal(size=3_000) / 10
    table = binned(prepare(X, gradients, Regression, categorical_features=[0]), 255, 1)
    settings = {"limits": _kernel.Limits(), "penalties": _kernel.Penalties(), "n_threads": 1}
    grower = _kernel.GradientGrower(table, weights=None, are_repeats=False, held_out=None, **settings)
    tree = Tree.from_kernel(grower.grow(np.column_stack([gradients, np.ones(3_000)]), 1, 0))

    search = Search(X, lambda rows: newton_cost(gradients[rows].sum(), len(rows), 0, 0), categorical=(0,))
    assert_grown_greedily(tree, X, search, tolerance=1e-6)
    assert_array_equal(learned_leaves(grower, len(X)), leaves(tree, X))
