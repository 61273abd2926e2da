"""The default booster on more than 50,000 rows."""

import numpy as np
from numpy.testing import assert_array_equal

import weald

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (56_000, 4))
Y = np.sin(6 * X[:, 0] * X[:, 1]) + (X[:, 2] > 0.37) + rng.normal(0, 0.3, len(X))


def test_mixed_trees_are_large_and_random_or_small_and_best():
    def first_tree(splitter, seed, n_leaves=40):
        settings = {"splitter": splitter, "max_leaf_nodes": n_leaves, "random_state": seed}
        return weald.GradientBoostingRegressor(n_estimators=1, **settings).fit(X[:3000], Y[:3000])._trees.trees[0]

    sizes = []
    for seed in range(45):
        mixed = first_tree("mixed", seed)
        sizes.append(mixed.n_leaves)
        assert_array_equal(mixed.nodes, first_tree("best" if sizes[-1] == 16 else "random", seed, sizes[-1]).nodes)
    assert set(sizes) == {16, 40}
    assert 8 <= sizes.count(16) <= 22


def test_the_default_comes_close_to_the_noise_and_can_be_fitted_again():
    model = weald.GradientBoostingRegressor(random_state=0).fit(X[:51_000], Y[:51_000])
    assert model.recipe_.splitter.tolist() == ["mixed"]
    assert np.std(model.predict(X[51_000:]) - Y[51_000:]) < 0.315
    assert model.refit(X[:2000], Y[:2000]).recipe_.splitter.tolist() == ["mixed"]
