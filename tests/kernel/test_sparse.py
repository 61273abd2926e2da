"""A sparse table stays sparse, and gives the model of its dense copy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import weald
from tests.kernel.tables import pick, random_weights
from weald.data.bins import binned
from weald.data.training import prepare
from weald.tasks import Regression


def sparse_table(rng, n_rows, n_features=60):
    """Counts, signed numbers, gaps, stored zeros, a full column, an empty one, and a category in column 0."""
    X = np.where(rng.random((n_rows, n_features)) < rng.uniform(0.005, 0.07, n_features), 1.0, 0)
    X[:, ::3] *= rng.integers(1, 5, X[:, ::3].shape)
    X[:, 1::3] *= rng.normal(size=X[:, 1::3].shape)
    X[:, :9][rng.random((n_rows, 9)) < 0.02] = np.nan
    X[:, 10], X[:, 11] = rng.normal(size=n_rows), 0
    y = np.nan_to_num(X, nan=3) @ rng.normal(size=n_features) + rng.normal(size=n_rows) / 3
    stored = sparse.csr_matrix(X)
    stored.data[::50] = 0
    assert binned(prepare(stored, y, Regression), 255, 1).is_sparse
    return stored, y


def assert_same_trees(model, X, y, weights):
    found, expected = (model.fit(table, y, weights)._model.scorer.tree_sum.trees for table in (X, X.toarray()))
    assert max(len(tree.nodes) for tree in expected) > 3
    for tree, twin in zip(found, expected, strict=True):
        for name in ("nodes", "values", "categories"):
            assert_array_equal(getattr(tree, name), getattr(twin, name))
    assert_array_equal(model.predict(X), model.predict(X.toarray()))


@pytest.mark.parametrize("seed", range(30))
def test_boosting(seed):
    rng = np.random.default_rng(seed)
    X, y = sparse_table(rng, pick(rng, 150, 900, 40_000 if seed < 9 else 400))
    settings = {
        "n_estimators": 3,
        "min_samples_leaf": pick(rng, 1, 3, 20),
        "max_features": pick(rng, None, 0.3),
        "subsample": pick(rng, 1, 0.6),
        "splitter": pick(rng, "best", "best", "random"),
        "max_bins": pick(rng, 255, 4, None),
        "categorical_features": pick(rng, "auto", [0]),
        "n_jobs": pick(rng, 1, 3, 16),
        "random_state": seed,
    }
    if seed % 2:
        model = weald.GradientBoostingRegressor(loss=pick(rng, "squared_error", "huber"), **settings)
    else:
        model = weald.GradientBoostingClassifier(vector_leaves=pick(rng, True, False), **settings)
        y = np.digitize(y, [-0.5, 0.5])
    assert_same_trees(model, X, y, pick(rng, None, random_weights(rng, len(y))))


@pytest.mark.parametrize("seed", range(60))
def test_trees_and_forests(seed):
    rng = np.random.default_rng(seed)
    X, y = sparse_table(rng, pick(rng, 150, 900))
    family, is_classes = pick(rng, "DecisionTree", "RandomForest", "ExtraTrees"), seed % 3 > 0
    model = getattr(weald, family + ("Classifier" if is_classes else "Regressor"))(
        criterion=pick(rng, "gini", "gini", "entropy") if is_classes else pick(rng, "squared_error", "absolute_error"),
        min_samples_leaf=pick(rng, 1, 1, 7),
        min_weight_fraction_leaf=pick(rng, 0, 0, 0.01),
        max_features=pick(rng, None, "sqrt"),
        categorical_features=pick(rng, "auto", [0]),
        n_jobs=pick(rng, 1, 3),
        random_state=seed,
        **({} if family == "DecisionTree" else {"n_estimators": 2}),
    )
    target = np.digitize(y, pick(rng, [0], [-1, 0, 1])) if is_classes else y
    assert_same_trees(model, X, target, pick(rng, None, random_weights(rng, len(y))))


@pytest.mark.parametrize(
    "model", [weald.AdaBoostRegressor(n_estimators=3), weald.BaggingRegressor(n_estimators=2, max_features=0.5)]
)
def test_other_ensembles(model):
    assert_same_trees(model.set_params(random_state=0), *sparse_table(np.random.default_rng(0), 500), None)


def test_a_large_quota_of_features_is_drawn_alike_and_met_on_average():
    X, y = sparse_table(np.random.default_rng(0), 200, 3000)
    assert_same_trees(weald.GradientBoostingRegressor(n_estimators=2, max_features=0.5, random_state=0), X, y, None)
    stumps = weald.GradientBoostingRegressor(
        n_estimators=200, max_depth=1, learning_rate=1e-6, max_features=0.4, random_state=0
    )
    roots = [tree.nodes["feature"][0] for tree in stumps.fit(X, X[:, 10].toarray().ravel())._trees.trees]
    assert np.mean(np.equal(roots, 10)) == pytest.approx(0.4, abs=0.1)


@pytest.mark.native
@pytest.mark.parametrize(
    "model",
    [
        weald.GradientBoostingRegressor(n_estimators=2),
        weald.RandomForestRegressor(2, max_depth=3),
        weald.DecisionTreeRegressor(max_depth=2),
    ],
)
def test_a_table_whose_dense_codes_would_take_terabytes_is_fitted(model):
    n_rows, n_features = 4_000_000, 200_000
    rows = np.arange(0, n_rows, 10)
    X = sparse.csr_matrix((np.ones(len(rows)), (rows, np.where(rows % 20, rows % n_features, 1))), (n_rows, n_features))
    y = X[:, 1].toarray().ravel()
    assert np.corrcoef(model.set_params(random_state=1).fit(X, y).predict(X[:1000]), y[:1000])[0, 1] > 0.99
