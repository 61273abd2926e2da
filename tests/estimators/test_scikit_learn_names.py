"""Small parts of scikit-learn's interface, each against scikit-learn or against its definition."""

from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree

import weald
from tests.learners import CLASSIFIERS, LEARNERS, each, quick

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 4)).astype(np.float32)
Y = X[:, 0] + RNG.normal(size=200)
COUNTS = RNG.poisson(np.exp(Y))


def fitted(name):
    return quick(name).fit(X, Y > 0 if name in CLASSIFIERS else Y)


@pytest.mark.parametrize(
    ("name", "criterion", "theirs", "y"),
    [
        ("DecisionTreeClassifier", "log_loss", "log_loss", Y > 0),
        ("DecisionTreeRegressor", "friedman_mse", "squared_error", Y),
        ("DecisionTreeRegressor", "poisson", "poisson", COUNTS * RNG.uniform(1, 2, 200)),  # whole counts tie
    ],
)
def test_a_criterion_grows_scikit_learns_tree(name, criterion, theirs, y):
    ours = getattr(weald, name)(criterion=criterion, max_depth=3, min_samples_leaf=15, random_state=0).fit(X, y)
    peer = getattr(tree, name)(criterion=theirs, max_depth=3, min_samples_leaf=15, random_state=0).fit(X, y)
    assert_allclose(ours.predict(X), peer.predict(X))
    assert_allclose(np.sort(ours.tree_.impurity), np.sort(peer.tree_.impurity), atol=1e-12)
    assert_allclose(ours.feature_importances_, peer.feature_importances_)


def test_the_poisson_criterion_predicts_no_zero_and_takes_no_negative_count():
    assert weald.RandomForestRegressor(3, criterion="poisson").fit(X, COUNTS).predict(X).min() > 0
    pruned = weald.DecisionTreeRegressor(criterion="poisson", pruning="cost_complexity", random_state=0)
    assert 1 < pruned.fit(X, COUNTS).get_n_leaves() < 20
    with pytest.raises(ValueError, match="negative"):
        pruned.fit(X, Y)


@each(LEARNERS, but=("DecisionTree", "WeightedEnsemble"))
def test_an_ensemble_is_a_sequence_of_its_members(name):
    model = fitted(name)
    expected = [member.predict(X) for member in model.estimators_]
    assert len(model) == len(expected) == 8
    assert_array_equal([member.predict(X) for member in model], expected)
    assert_array_equal(model[-1].predict(X), expected[-1])
    assert_array_equal([member.predict(X) for member in model[1::3]], expected[1::3])
    with pytest.raises(IndexError):
        model[8]


@each([name for name in LEARNERS if "Boost" in name])
def test_staged_scores_end_at_the_score(name):
    model, y, weights = fitted(name), Y > 0 if name in CLASSIFIERS else Y, np.arange(200) % 3
    scores = list(model.staged_score(X, y, weights))
    assert len(scores) == 8
    assert scores[0] < scores[-1] == pytest.approx(model.score(X, y, weights))


def test_the_arrays_of_a_tree_find_each_rows_leaf():
    model = fitted("DecisionTreeRegressor")
    assert_array_equal(model.tree_.value[model.tree_.apply(X), 0, 0], model.predict(X))
    assert (model.tree_.decision_path(X) != model.decision_path(X)).nnz == 0


def test_a_fitted_tree_has_scikit_learns_counts():
    ours, peer = (
        kind(max_features="sqrt").fit(X, COUNTS % 3)
        for kind in (weald.DecisionTreeClassifier, tree.DecisionTreeClassifier)
    )
    for name in "max_features_", "n_outputs_", "tree_.n_features", "tree_.n_outputs", "tree_.n_classes":
        assert attrgetter(name)(ours) == attrgetter(name)(peer)


def test_a_bootstrap_may_draw_more_rows_than_there_are():
    assert weald.RandomForestRegressor(1, max_samples=1.5).fit(X, Y).in_bag_counts_.sum() == 300


def test_features_can_be_drawn_with_replacement():
    model = weald.BaggingRegressor(n_estimators=20, bootstrap_features=True, random_state=0).fit(X, Y)
    assert 2 < np.mean([len(set(columns)) for columns in model.estimators_features_]) < 3.3  # 2.73 on average


def test_from_dtype_and_no_patience_mean_what_they_do_in_scikit_learn():
    table = pd.DataFrame({"shop": pd.Categorical(np.arange(200) % 4), "x": X[:, 0]})
    model = weald.GradientBoostingRegressor(categorical_features="from_dtype", n_iter_no_change=None).fit(table, Y)
    assert model.n_iter_ == 100
    assert model.is_categorical_.tolist() == [True, False]
    assert any(member.tree_.categories for member in model)
