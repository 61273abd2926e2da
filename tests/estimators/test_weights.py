"""What the weights of rows and of classes must do, in every learner."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chisquare
from sklearn.neighbors import KNeighborsClassifier

import weald
from tests.learners import CLASSIFIERS, LEARNERS, default, each, quick, responses


def rare_yes(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3))
    return X, rng.random(n_rows) < 0.05 + 0.4 * X[:, 0]


def noisy(name, n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(size=n_rows) / 2
    return X, y > 0 if name in CLASSIFIERS else y


@pytest.mark.parametrize("kind", [weald.RandomForestClassifier, weald.BaggingClassifier, weald.ExtraTreesClassifier])
def test_class_weights_move_bagged_trees_steeply(kind):
    (X, y), (new, _) = rare_yes(1_000, 0), rare_yes(2_000, 1)
    low, plain, high = (
        kind(n_estimators=50, class_weight=weights, random_state=0).fit(X, y).predict(new).mean()
        for weights in [{False: 20, True: 1}, None, {False: 1, True: 20}]
    )
    assert low < 0.02 < plain < 0.2 < 0.55 < high


@each(CLASSIFIERS, but=("DecisionTree", "WeightedEnsemble"))
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("by_row", [False, True])
def test_raising_the_weight_of_a_class_does_not_lower_its_recall(name, seed, by_row):
    (X, y), (new, truth) = rare_yes(600, seed), rare_yes(2_000, 9)
    recalls = []
    for weight in 0.1, 1, 10:
        model = default(name, n_estimators=30)
        if by_row or "class_weight" not in model.get_params():
            model.fit(X, y, np.where(y, weight, 1))
        else:
            model.set_params(class_weight={True: weight}).fit(X, y)
        recalls.append(model.predict(new)[truth].mean())
    assert recalls == sorted(recalls)
    # Whole weights are repeats in a plain model, and repeats do not move the pure leaves of extra trees.
    assert recalls[2] > recalls[0] + (0 if by_row and name.startswith("ExtraTrees") else 0.2)


def test_weights_reach_a_bagged_member_that_takes_none():
    (X, y), (new, _) = rare_yes(500, 0), rare_yes(500, 1)
    model = weald.BaggingClassifier(KNeighborsClassifier(), n_estimators=5, random_state=0)
    assert model.fit(X, y).predict(new).mean() < 0.3 < 0.6 < model.fit(X, y, np.where(y, 20, 1)).predict(new).mean()


def test_a_bag_draws_each_row_as_often_as_its_weight_says():
    weights = np.random.default_rng(0).lognormal(size=40)
    forest = weald.RandomForestRegressor(200, max_depth=1, random_state=0).fit(np.eye(40), np.arange(40), weights)
    assert chisquare(forest.in_bag_counts_.sum(axis=0), weights / weights.sum() * 8_000).pvalue > 0.01


def test_balanced_subsample_balances_the_bags():
    X, y = rare_yes(1_000, 0)
    forest = weald.RandomForestClassifier(20, class_weight="balanced_subsample", random_state=0).fit(X, y)
    assert_allclose(forest.in_bag_counts_ @ y / 1_000, 0.5, atol=0.06)


@each(LEARNERS, but="WeightedEnsemble")
@pytest.mark.parametrize("are_whole", [False, True])
def test_the_unit_of_the_weights_does_not_change_what_auto_learns(name, are_whole):
    (X, y), rng = noisy(name), np.random.default_rng(1)
    weights = rng.integers(1, 4, 200) if are_whole else rng.lognormal(size=200)
    model = default(name, pruning="cost_complexity") if name.startswith("DecisionTree") else default(name)
    expected = responses(model.fit(X, y, weights), X)
    for unit in 2.0**-40, 1_024:
        assert_allclose(responses(model.fit(X, y, weights * unit), X), expected, atol=1e-9)


@each(LEARNERS)
def test_nearly_equal_weights_give_nearly_equal_models(name):
    (X, y), new = noisy(name), noisy(name, 2_000, seed=1)
    model = quick(name, l2_regularization=1_000) if name.startswith("GradientBoosting") else quick(name)
    whole, fractional = (model.fit(X, y, np.full(200, weight)).score(*new) for weight in (100, 100.5))
    assert whole == pytest.approx(fractional, abs=0.02)


def test_a_given_penalty_is_in_the_unit_of_the_weights():
    model = weald.GradientBoostingRegressor(n_estimators=1, learning_rate=1, min_samples_leaf=1, l2_regularization=50)
    for weight in 0.01, 100, 100.5:
        step = model.fit([[0], [1]], [-1, 1], [weight, weight]).predict([[1]])
        assert step == pytest.approx(weight / (weight + 50))


@pytest.mark.parametrize("weight", [1, 1_000, 0.001])
def test_coverage_counts_observations_and_not_weight(weight):
    X, y = noisy("numbers", 30)
    model = weald.IntervalRegressor(coverage=0.99, random_state=0).fit(X, y, np.full(30, weight))
    with pytest.warns(UserWarning, match="infinite"):
        assert np.isinf(model.predict_interval(X)).all()
