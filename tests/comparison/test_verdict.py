import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.preprocessing import StandardScaler

import weald
from tests.plot.comparisons import table
from weald.evaluation.linear_reference import LinearReference


def standings(result):
    return result.summary().set_index("method")["standing"].to_dict()


def flips(n, seed, strength):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, strength * X[:, 0] + rng.normal(size=n) > 0.3 * np.hypot(strength, 1)


def test_a_twin_is_as_good_and_a_stump_is_worse():
    X, y = table()
    methods = {
        "line": LinearRegression(),
        "twin": LinearRegression(),
        "stump": weald.DecisionTreeRegressor(max_depth=1),
    }
    result = weald.compare(pd.get_dummies(X, drop_first=True), y, methods=methods, n_jobs=1)
    assert [standings(result)[name] for name in methods] == ["winner", "as good", "worse"]
    means = result.summary().set_index("method")["mean"]
    assert f"RMSE is {1 - means['line'] / means['baseline']:.0%} lower" in str(result.verdict)


def test_a_gap_that_few_folds_cannot_settle_is_not_called_as_good():
    X, y = table()
    stumps = {f"stump {k}": weald.DecisionTreeRegressor(max_depth=1) for k in range(6)}
    found = {
        standings(weald.compare(X[["signal"]], y, methods={"line": Ridge()} | stumps, cv=cv, n_repeats=1, n_jobs=1))[
            "stump 0"
        ]
        for cv in (2, 4)
    }
    assert found == {"cannot tell", "probably worse"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_82_against_62_percent_beats_the_baseline_even_in_two_folds_and_a_guess_is_no_tie(seed, metric):
    methods = {"model": LogisticRegression(), "guess": DummyClassifier(strategy="stratified")}
    result = weald.compare(*flips(400, seed, 1.5), methods=methods, metric=metric, cv=2, n_repeats=1, n_jobs=1)
    assert result.verdict.headline == "The winner is model"
    guess = result.summary().set_index("method").loc["guess"]
    assert (guess["tied"], guess["standing"]) == (False, "no clear gain")


def test_coin_flips_seldom_beat_the_baseline():
    methods = {"stump": weald.DecisionTreeClassifier(max_depth=1), "line": LogisticRegression()}
    results = (
        weald.compare(*flips(150, seed, 0), methods=methods, metric="accuracy", cv=3, n_repeats=1, n_jobs=1)
        for seed in range(40)
    )
    assert sum(result.verdict.beats_baseline for result in results) <= 2


def test_the_linear_reference_cannot_win_and_says_when_trees_are_not_worth_it():
    X, y = table()
    result = weald.compare(X, y, methods=["tree", weald.DecisionTreeRegressor(max_depth=1)], n_jobs=1)
    assert (result.methods[0], result.winner) == ("linear", "tree")
    assert "trees are not worth it here" in str(result.verdict)
    (pair,) = result.differences().query("method == 'tree' and other != 'baseline'").itertuples()
    assert pair.p_adjusted == pytest.approx(pair.p_value)  # two methods make one test, whatever the references
    curved = weald.compare(X, X["signal"].abs(), methods=["tree"], n_jobs=1)
    assert "trees are worth it here" in str(curved.verdict)


@pytest.mark.parametrize("loss", ["SquaredError", "LogLoss", "Poisson"])
def test_the_linear_reference_is_scikit_learns_with_the_same_penalty(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(5, [1, 10, 0.1], size=(300, 3))
    scaled = StandardScaler().fit_transform(X)
    counts = rng.poisson(np.exp(scaled @ [0.5, -0.3, 0.1]))
    y = counts > 1 if loss == "LogLoss" else counts
    model = LinearReference(getattr(weald.losses, loss)()).fit(X, y)
    if loss == "LogLoss":
        found, expected = (
            model.predict_proba(X),
            LogisticRegression(C=1 / model.penalty_).fit(scaled, y).predict_proba(scaled),
        )
    else:
        peer = (
            Ridge(model.penalty_) if loss == "SquaredError" else PoissonRegressor(alpha=model.penalty_ * y.mean() / 300)
        )
        found, expected = model.predict(X), peer.fit(scaled, y).predict(scaled)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_the_columns_are_not_said_to_say_little_if_a_linear_model_learns_from_them():
    result = weald.compare(*flips(300, 0, 2), methods=[DummyClassifier()], n_repeats=1, n_jobs=1)
    assert result.verdict.headline == "No method clearly beats the baseline, but a linear model does"
    assert "may say little" not in str(result.verdict)
