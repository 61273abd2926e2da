import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

import weald


def wave(X):
    return np.sin(6 * X[:, 0])


def chances(X):
    second = np.where((X[:, 0] > 0.5) ^ (X[:, 1] > 0.7), 0.85, 0.15)
    return np.column_stack([1 - second, second])


def simulate(classify, n_rows=1200):
    random = np.random.default_rng(0)
    X = random.random((n_rows, 2))
    if classify:
        return X, np.where(random.random(n_rows) < chances(X)[:, 1], "yes", "no"), chances
    return X, wave(X) + random.normal(0, 0.5, n_rows), wave


def split_up(estimator, X, y, truth=None, **options):
    return weald.bias_variance(estimator, X, y, truth=truth, **{"n_resamples": 20, "random_state": 0} | options).iloc[0]


@pytest.mark.parametrize("tree", [weald.DecisionTreeRegressor, weald.DecisionTreeClassifier])
def test_depth_trades_bias_for_variance(tree):
    data = simulate(tree is weald.DecisionTreeClassifier)
    shallow, middling, deep = (split_up(tree(max_depth=depth), *data) for depth in (1, 4, None))
    assert shallow["bias"] > 2 * middling["bias"]
    assert shallow["variance"] < middling["variance"] < deep["variance"]
    assert middling["loss"] < min(shallow["loss"], deep["loss"])


@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_bagging_cuts_variance(kind):
    data = simulate(kind == "Classifier")
    tree = split_up(getattr(weald, f"DecisionTree{kind}")(), *data)
    bag = split_up(getattr(weald, f"Bagging{kind}")(n_estimators=25, n_jobs=1), *data)
    assert bag["variance"] < 0.7 * tree["variance"]
    assert bag["noise"] == tree["noise"]


def test_least_squares_has_the_variance_and_noise_that_theory_gives():
    random = np.random.default_rng(1)
    X = random.normal(size=(2000, 10))
    parts = split_up(LinearRegression(), X, X.sum(axis=1) + random.normal(0, 2, 2000), X.sum(axis=1), n_resamples=60)
    assert parts["variance"] == pytest.approx(4 * 11 / 1500, rel=0.2)
    assert parts["noise"] == pytest.approx(4, rel=0.15)


def test_a_constant_guess_has_the_parts_worked_by_hand():
    X, y = np.zeros((40, 1)), np.tile([0, 1, 2, 2], 10)
    parts = split_up(DummyClassifier(strategy="constant", constant=1), X, y, np.tile([0.2, 0.3, 0.5], (40, 1)))
    assert parts.to_dict() == pytest.approx({"loss": 0.7, "bias": 0.2, "variance": 0, "noise": 0.5})


def test_a_coin_has_the_loss_of_a_coin():
    X, y, _ = simulate(True)
    assert split_up(DummyClassifier(strategy="uniform"), X, y)["loss"] == pytest.approx(0.5, abs=0.02)


def test_noise_is_not_told_from_bias_without_the_truth():
    X, y, truth = simulate(False)
    tree = weald.DecisionTreeRegressor(max_depth=2)
    blind, told = split_up(tree, X, y), split_up(tree, X, y, truth)
    assert list(blind.index) == ["loss", "bias_and_noise", "variance"]
    assert blind["variance"] == told["variance"]
    assert blind["bias_and_noise"] == pytest.approx(told["bias"] + told["noise"], rel=0.1)


def test_rows_of_no_weight_leave_no_trace():
    X, y, _ = simulate(False, 100)
    weights = np.arange(100) % 2
    weighted = split_up(LinearRegression(), X, y, wave(X), sample_weight=weights)
    pd.testing.assert_series_equal(weighted, split_up(LinearRegression(), X[1::2], y[1::2], wave))


def test_no_group_is_both_fitted_and_tested():
    class Recogniser(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.seen_ = X["group"]
            return self

        def predict(self, X):
            return X["group"].isin(self.seen_).to_numpy(float)

    X = pd.DataFrame({"group": np.repeat(np.arange(20), 5)})
    assert split_up(Recogniser(), X, np.zeros(100), groups=X["group"])["loss"] == 0
    assert split_up(Recogniser(), X, np.zeros(100))["loss"] > 0.5


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (StandardScaler(), {}, "'estimator' parameter"),
        (LinearRegression(), {"n_resamples": 1}, "'n_resamples' parameter"),
        (LinearRegression(), {"truth": [1, 2]}, r"of shape \(8,\)"),
        (LinearRegression(), {"truth": np.full(8, np.nan)}, "NaN"),
        (LinearRegression(), {"groups": np.zeros(8)}, "none can be held out"),
        (DummyClassifier(), {"truth": np.ones((8, 2))}, "sum to 1"),
    ],
)
def test_bad_input_is_refused_by_name(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        weald.bias_variance(estimator, np.arange(8.0)[:, None], np.arange(8) % 2, **options)
