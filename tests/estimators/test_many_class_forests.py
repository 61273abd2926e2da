"""A forest of many classes keeps sparse shares. It is held to the same forest with a share for each class."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import weald
from weald.estimators.saving import to_bytes

FORESTS = {
    "full trees": lambda: weald.RandomForestClassifier(n_estimators=12, oob_score=True),
    "mixed leaves": lambda: weald.RandomForestClassifier(n_estimators=12, oob_score=True, max_leaf_nodes=20),
    "votes": lambda: weald.BaggingClassifier(n_estimators=12, oob_score=True, voting="hard", max_features=1),
}


def assert_same(found, expected):
    assert_allclose(found, expected, rtol=0, atol=1e-14)


def table(n_rows, n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    return (rng.normal(size=(n_classes, 5))[y] + rng.normal(0, 0.5, (n_rows, 5))).round(1), y


@pytest.mark.filterwarnings("ignore:.*every bag")
@pytest.mark.parametrize("kind", FORESTS)
def test_sparse_shares_change_no_result(kind, monkeypatch):
    X, y = table(400, 40)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    sparse = FORESTS[kind]().set_params(random_state=0).fit(X, y, sample_weight=weights)
    monkeypatch.setattr("weald.methods.bagging.MOST_DENSE_CLASSES", 40)
    dense = FORESTS[kind]().set_params(random_state=0).fit(X, y, sample_weight=weights)
    assert [forest._trees.trees[0].has_sparse_values for forest in (sparse, dense)] == [True, False]

    for rows in (X[:1], X):
        assert_same(sparse.predict_proba(rows), dense.predict_proba(rows))
    assert_same(sparse.oob_decision_function_, dense.oob_decision_function_)
    assert_same(weald.explain(sparse, X[:5]).values, weald.explain(dense, X[:5]).values)
    assert_same(sparse.feature_importances_, dense.feature_importances_)
    assert_same(sparse.estimators_[0].tree_.value, dense.estimators_[0].tree_.value)
    assert_same(pickle.loads(pickle.dumps(sparse)).predict_proba(X), dense.predict_proba(X))


@pytest.mark.filterwarnings("ignore:.*classes")
def test_the_size_of_a_forest_follows_its_leaves_and_not_its_classes():
    forest = weald.RandomForestClassifier(n_estimators=3, random_state=0).fit(*table(2_000, 1_000))
    n_nodes = sum(len(tree.nodes) for tree in forest._trees.trees)
    assert sum(tree.n_bytes for tree in forest._trees.trees) < 50 * n_nodes
    assert len(to_bytes(forest)) < 20 * n_nodes
