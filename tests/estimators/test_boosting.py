import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from sklearn import ensemble
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeRegressor

import weald
from weald import losses

rng = np.random.default_rng(0)
N = 200
X = rng.integers(0, 60, (N, 3)) / 16 - 2
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.3 * rng.normal(size=N)
TWO, THREE, COUNTS = np.digitize(Y, [0]), np.digitize(Y, [-0.5, 0.5]), rng.poisson(np.exp(Y / 2 + 1))

PLAIN = {
    "n_estimators": 8,
    "learning_rate": 0.3,
    "max_leaf_nodes": 4,
    "min_samples_leaf": 10,
    "l2_regularization": 0.0,
    "random_state": 0,
}


def regressor(**settings):
    return weald.GradientBoostingRegressor(**PLAIN | settings)


def classifier(**settings):
    return weald.GradientBoostingClassifier(**PLAIN | settings)


class LogCosh(losses.Loss):
    def value(self, y, raw):
        return np.logaddexp(raw - y, y - raw)

    def gradient(self, y, raw):
        return np.tanh(raw - y)


class Logistic(losses.Loss):
    def value(self, y, raw):
        return np.logaddexp(0, raw) - y * raw

    def gradient(self, y, raw):
        return (1 + np.tanh(raw / 2)) / 2 - y


class NewtonLogistic(Logistic):
    def hessian(self, y, raw):
        return (1 - np.tanh(raw / 2) ** 2) / 4


class Scripted(losses.SquaredError):
    """It learns as squared error does, but its held-out losses are given."""

    def __init__(self, script):
        vars(self)["script"] = list(script)

    def value(self, y, raw):
        return np.full(len(y), self.script.pop(0) if self.script else 9.0)


@pytest.mark.parametrize(("loss", "y"), [("squared_error", Y), ("poisson", COUNTS)])
@pytest.mark.parametrize("l2", [0.0, 5.0])
def test_newton_steps_on_numbers_are_scikit_learns(loss, y, l2):
    settings = {"loss": loss, "l2_regularization": l2}
    shared = {name: value for name, value in (PLAIN | settings).items() if name != "n_estimators"}
    peer = ensemble.HistGradientBoostingRegressor(max_iter=8, **shared).fit(X, y)
    assert_allclose(list(regressor(**settings).fit(X, y).staged_predict(X)), list(peer.staged_predict(X)), atol=1e-4)


def test_newton_steps_on_two_classes_are_scikit_learns():
    shared = {name: value for name, value in PLAIN.items() if name != "n_estimators"}
    peer = ensemble.HistGradientBoostingClassifier(max_iter=8, **shared).fit(X, TWO)
    assert_allclose(classifier().fit(X, TWO).decision_function(X), peer.decision_function(X), atol=1e-4)


def test_the_first_round_on_three_classes_is_friedmans():
    settings = {"n_estimators": 1, "learning_rate": 0.3, "max_leaf_nodes": 4, "min_samples_leaf": 10}
    weights = np.linspace(0.5, 2, N)  # so that no splits tie
    peer = ensemble.GradientBoostingClassifier(**settings).fit(X, THREE, weights)
    assert_allclose(classifier(**settings).fit(X, THREE, weights).predict_proba(X), peer.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("loss", [LogCosh(), losses.AbsoluteError(), losses.Quantile(0.8)])
def test_without_a_hessian_each_leaf_of_a_least_squares_tree_is_searched(loss):
    weights = np.random.default_rng(1).uniform(0.5, 2, N)

    def best_step(rows, raw):
        return minimize_scalar(lambda step: weights[rows] @ loss.value(Y[rows], raw[rows] + step), tol=1e-13).x

    start = np.full(N, best_step(np.arange(N), np.zeros(N)))
    stages = list(regressor(loss=loss, n_estimators=3).fit(X, Y, weights).staged_predict(X))
    for before, after in zip([start, *stages], stages, strict=False):
        before = np.where(np.isclose(before, Y, rtol=0, atol=1e-9), Y, before)  # on the kink of a loss
        tree = DecisionTreeRegressor(max_leaf_nodes=4, min_samples_leaf=10).fit(X, -loss.gradient(Y, before), weights)
        leaves = tree.apply(X)
        steps = {leaf: best_step(leaves == leaf, before) for leaf in set(leaves)}
        assert_allclose(after, before + 0.3 * np.array([steps[leaf] for leaf in leaves]), atol=1e-6)


def test_a_users_loss_with_a_hessian_gives_the_built_in_model():
    ours, built_in = (classifier(loss=loss).fit(X, TWO).predict_proba(X) for loss in (NewtonLogistic(), "log_loss"))
    assert_allclose(ours, built_in, atol=1e-6)


@pytest.mark.parametrize("loss", [Logistic(), "exponential"])
def test_other_losses_of_classes_give_probabilities_about_as_good(loss):
    found, usual = (
        log_loss(TWO[150:], classifier(loss=each).fit(X[:150], TWO[:150]).predict_proba(X[150:]))
        for each in (loss, "log_loss")
    )
    assert found < 1.15 * usual


def test_a_users_loss_works_with_the_defaults_and_its_model_is_kept(tmp_path):
    model = weald.GradientBoostingRegressor(loss=LogCosh(), learning_rate=0.5, cv=2, random_state=0).fit(X, Y)
    model.save(tmp_path / "model.weald")
    assert model.score(X, Y) > 0.8
    for copy in (weald.load(tmp_path / "model.weald"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [("gradient", np.zeros(3), "shape"), ("gradient", np.full(N, np.nan), "NaN"), ("hessian", -np.ones(N), "negative")],
)
def test_a_faulty_loss_is_named(method, answer, message):
    faulty = type("Faulty", (LogCosh,), {method: lambda self, y, raw: answer})
    with pytest.raises(ValueError, match=f"Faulty.{method} returned.* {message}"):
        regressor(loss=faulty()).fit(X, Y)


def test_penalties_shrink_a_leaf_as_the_formula_says():
    x, y = np.repeat([[0], [1]], 10, axis=0), np.repeat([-3, 3], 10)
    model = regressor(n_estimators=1, learning_rate=1.0, l1_regularization=6, l2_regularization=2).fit(x, y)
    assert_allclose(model.predict([[0], [1]]), np.array([-1, 1]) * (30 - 6) / (10 + 2))


@pytest.mark.parametrize("sampling", [{"subsample": 0.5}, {"max_features": 1}, {"splitter": "random"}], ids=str)
def test_sampling_follows_the_seed(sampling):
    one, same, other = (regressor(**sampling, random_state=seed).fit(X, Y).predict(X) for seed in (1, 1, 2))
    assert_array_equal(one, same)
    assert not np.allclose(one, other)


def test_each_stage_is_the_model_of_that_many_rounds():
    model = classifier(subsample=0.7).fit(X, THREE)
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(model, f"staged_{method}")(X))
        assert len(stages) == 8
        for rounds in (1, 5, 8):
            shorter = classifier(subsample=0.7, n_estimators=rounds).fit(X, THREE)
            assert_allclose(stages[rounds - 1], getattr(shorter, method)(X), atol=1e-12)


def test_the_last_stage_of_averaged_fold_models_is_the_model():
    model = weald.GradientBoostingRegressor(learning_rate=0.5, random_state=0).fit(X, Y)
    stages = list(model.staged_predict(X))
    assert len(stages) == model.n_estimators_
    assert_allclose(stages[-1], model.predict(X), atol=1e-12)


def test_early_stopping_keeps_the_best_round_in_predictions_importances_and_file(tmp_path):
    script = [0.9, 0.7, 0.6, 0.65, 0.66]
    model = regressor(loss=Scripted(script), n_iter_no_change=2).fit(X, Y, X_val=X[:4], y_val=Y[:4])
    assert_allclose(model.validation_loss_, script)
    model.save(tmp_path / "model.weald")
    three = regressor(n_estimators=3).fit(X, Y)
    for stopped in (model, weald.load(tmp_path / "model.weald")):
        assert stopped.n_estimators_ == len(stopped.estimators_) == 3
        assert_allclose(stopped.predict(X), three.predict(X))
        assert_allclose(stopped.feature_importances_, three.feature_importances_)


def test_held_out_losses_are_those_of_the_stages():
    weights = np.linspace(0.5, 2, 50)
    model = classifier(n_estimators=200, n_iter_no_change=5)
    model.fit(X[:150], THREE[:150], X_val=X[150:], y_val=THREE[150:], sample_weight_val=weights)
    expected = [log_loss(THREE[150:], stage, sample_weight=weights) for stage in model.staged_predict_proba(X[150:])]
    assert_allclose(model.validation_loss_[:-5], expected)
    assert model.validation_loss_.argmin() + 1 == model.n_estimators_ < 200


def test_rows_that_are_split_off_stop_it_on_noise():
    noise = np.random.default_rng(1).normal(size=N)
    assert regressor(n_estimators=500, early_stopping=True, validation_fraction=0.3).fit(X, noise).n_estimators_ < 20


@pytest.mark.parametrize("loss", ["squared_error", "quantile", "huber", LogCosh()])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_constraint_holds_beside_gaps_and_a_category(loss, sign):
    frame = pd.DataFrame({"kind": list("ababab"), "x": [1, 2, 3, 4, np.nan, np.nan]})
    model = regressor(loss=loss, monotonic_cst={"x": sign}, min_samples_leaf=1, n_estimators=30)
    model.fit(frame, sign * np.array([1, 6, 2, 9, 20, -20]))
    curves = sign * np.array([model.predict(pd.DataFrame({"kind": k, "x": np.linspace(0, 5, 51)})) for k in "ab"])
    assert (np.diff(curves) >= 0).all()
    assert np.ptp(curves, axis=1).max() > 0


@pytest.mark.parametrize("make", [regressor, classifier])
def test_a_monotone_constraint_holds_in_deep_trees_against_the_data(make):
    model = make(monotonic_cst=[1, -1, 0], max_leaf_nodes=31, min_samples_leaf=2).fit(X, TWO)
    for feature, sign in enumerate([1, -1]):
        moved = [np.where(np.arange(3) == feature, value, X) for value in np.linspace(-2, 2, 30)]
        scores = [getattr(model, "decision_function", model.predict)(each) for each in moved]
        assert (sign * np.diff(scores, axis=0) >= 0).all()


def test_quantiles_never_cross():
    x = np.arange(1.0, 25)
    model = regressor(loss="quantile", quantile=[0.45, 0.5, 0.55], min_samples_leaf=1, n_estimators=30)
    found = model.fit(x[:, None], x * (-1) ** x).predict(np.linspace(0, 25, 101)[:, None])
    assert found.shape == (101, 3)
    assert (np.diff(found, axis=1) >= 0).all()


def test_quantiles_cover_their_share_of_the_rows():
    found = regressor(loss="quantile", quantile=[0.1, 0.9], n_estimators=30).fit(X, Y).predict(X)
    assert_allclose((Y[:, None] < found).mean(axis=0), [0.1, 0.9], atol=0.04)


@pytest.mark.parametrize("y", [np.arange(200) // 4, np.isin(np.arange(2000), [700, 1500])], ids=["fifty", "rare"])
@pytest.mark.parametrize("settings", [{"min_samples_leaf": 1, "max_leaf_nodes": 31}, {}], ids=["deep", "shallow"])
def test_vanishing_hessians_leave_scores_finite_and_better_than_the_prior(y, settings):
    x = np.arange(len(y))[:, None]
    model = classifier(learning_rate=1.0, n_estimators=30, **settings).fit(x, y)
    assert np.isfinite(model.decision_function(x)).all()
    assert log_loss(y, model.predict_proba(x)) < log_loss(y, np.tile(np.bincount(y) / len(y), (len(y), 1)))


def test_one_outlier_does_not_blunt_a_users_loss():
    x = np.linspace(0, 1, 1_000)
    model = regressor(loss=LogCosh(), n_estimators=30, max_leaf_nodes=8, min_samples_leaf=20)
    errors = np.abs(model.fit(x[:, None], np.where(x == x[500], 1e9, x)).predict(x[:, None]) - x)
    assert np.quantile(errors, 0.9) < 0.02


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (regressor(loss="hinge"), Y, "'loss'.*'poisson'"),
        (regressor(loss=losses.LogLoss()), Y, "loss for classes"),
        (classifier(loss=losses.Huber()), TWO, "loss for regression"),
        (classifier(loss="exponential"), THREE, "two classes"),
        (regressor(loss="poisson"), Y, "y >= 0"),
        (regressor(early_stopping=True), Y * 1e200, "Rescale"),
        (regressor(early_stopping=True), Y * 1e-200, "Rescale"),
        (regressor(quantile=0.3), Y, "quantile is for"),
        (regressor(learning_rate=0), Y, "'learning_rate'"),
        (regressor(monotonic_cst=[1, 0]), Y, "monotonic_cst must have -1, 0 or 1"),
        (regressor(monotonic_cst={"size": 1}), Y, "monotonic_cst names 'size'"),
        (classifier(monotonic_cst=[1, 0, 0]), THREE, "monotonic_cst needs two classes"),
    ],
)
def test_a_bad_parameter_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
