"""Tables with enough rows for narrow sums, and for every way in which threads share a histogram."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weald
from tests.kernel.tables import pick

N = 70_000
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 6))
Y = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + rng.normal(size=N) / 2


def regressor(**settings):
    return weald.GradientBoostingRegressor(**{"n_estimators": 1, "learning_rate": 1, "random_state": 0} | settings)


@pytest.mark.parametrize(
    "weights", [None, rng.integers(1, 4, N), rng.uniform(0.5, 2, N)], ids=["none", "whole", "fractions"]
)
@pytest.mark.parametrize("max_bins", [255, 1000])
def test_each_leaf_is_the_exact_mean_of_its_rows(weights, max_bins):
    model = regressor(max_bins=max_bins).fit(X, Y, weights)
    leaves, w = model.apply(X)[:, 0], np.ones(N) if weights is None else weights
    means = np.bincount(leaves, w * Y)[leaves] / np.bincount(leaves, w)[leaves]
    assert_allclose(model.predict(X), means, atol=1e-9)  # narrow sums alone would be off by 1e-5


def test_the_best_stump_is_found():
    tree = regressor(max_depth=1).fit(X.round(1), Y)._trees.trees[0]
    exact = weald.DecisionTreeRegressor(max_depth=1).fit(X.round(1), Y)._model.scorer.trees[0]
    assert_array_equal(tree.nodes[["feature", "threshold", "n_rows"]], exact.nodes[["feature", "threshold", "n_rows"]])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_gradients_in_one_bin_do_not_overflow(sign):
    x = np.repeat([0.0, 1.0], N // 2)[:, None]
    y = sign * (2 * x[:, 0] - 1) * (2 - 1e-9)
    assert_allclose(regressor().fit(x, y).predict(x), y)


def test_an_outlier_or_a_heavy_row_leaves_the_others_their_precision():
    x, y, weights = X[:, :1].copy(), 1.0 * (X[:, 0] > 0), np.full(N, 0.5)
    x[:2, 0], y[:2] = [9, 10], [1e9, -1e9]
    with pytest.warns(UserWarning, match="far out"):
        assert np.mean(np.abs(regressor(min_samples_leaf=1).fit(x, y).predict(x) - y)[2:] < 0.5) > 0.99
    weights[0], y[:2] = 1e9 + 0.5, 1
    assert np.mean(np.abs(regressor(min_samples_leaf=1).fit(x, y, weights).predict(x) - y) < 0.5) > 0.99


def test_whole_weights_equal_repeats_though_only_the_repeats_make_many_rows():
    counts = rng.integers(1, 9, 12_000)
    weighed = regressor(n_estimators=3, min_samples_leaf=1).fit(X[:12_000], Y[:12_000], counts)
    repeated = regressor(n_estimators=3, min_samples_leaf=1).fit(
        X[:12_000].repeat(counts, 0), Y[:12_000].repeat(counts)
    )
    assert_allclose(weighed.predict(X), repeated.predict(X), atol=1e-8)


def test_a_monotone_constraint_holds_exactly():
    model = regressor(n_estimators=5, monotonic_cst=[-1, 1, 0, 0, 0, 0], max_leaf_nodes=100).fit(X, Y)
    for feature, sign in enumerate([-1, 1]):
        curves = [model.predict(np.where(np.arange(6) == feature, value, X[:300])) for value in np.linspace(-3, 3, 60)]
        assert (sign * np.diff(curves, axis=0) >= 0).all()


@pytest.mark.parametrize("n_jobs", [16, 64])
@pytest.mark.parametrize("loss", ["squared_error", "huber", "quantile", "poisson", "log_loss", "vector"])
def test_many_threads_give_the_same_bits(n_jobs, loss):
    random = np.random.default_rng([n_jobs, len(loss)])
    settings = {"n_estimators": 2, "max_leaf_nodes": 40, "subsample": pick(random, 1, 0.5), "random_state": 0}
    table, weights = np.tile(X, pick(random, 1, 7)), pick(random, None, random.uniform(1, 2, N))
    if loss in ("log_loss", "vector"):
        model, y = weald.GradientBoostingClassifier(vector_leaves=loss == "vector", **settings), np.digitize(Y, [-1, 1])
    else:
        model, y = weald.GradientBoostingRegressor(loss=loss, **settings), np.abs(Y)
    one, many = (model.set_params(n_jobs=n).fit(table, y, weights)._model.raw_scores(table, 1) for n in (1, n_jobs))
    assert_array_equal(one, many)


def test_the_recipe_gives_the_same_bits_as_its_threads_pass_from_booster_to_booster():
    fits = (
        weald.GradientBoostingRegressor(learning_rate=0.7, random_state=0, n_jobs=n).fit(X[:9000], Y[:9000])
        for n in (1, 40)
    )
    assert_array_equal(*(fit.predict(X) for fit in fits))
