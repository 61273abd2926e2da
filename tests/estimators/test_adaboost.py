import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from weald import AdaBoostClassifier, AdaBoostRegressor, DecisionTreeClassifier, DecisionTreeRegressor

STUMP = DecisionTreeClassifier(max_depth=1)


def classes(n_classes=2, n_rows=300):
    X, y = make_classification(n_rows, 6, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=0)
    return X.astype(np.float32), y


def numbers(n_rows=300):
    return make_friedman1(n_rows, 6, noise=1, random_state=0)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("rate", [0.5, 1])
@pytest.mark.parametrize("base", [DecisionTreeClassifier, tree.DecisionTreeClassifier])
def test_samme_equals_scikit_learns_where_no_splits_tie(n_classes, rate, base):
    X, y = classes(n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    options = {"n_estimators": 20, "learning_rate": rate, "random_state": 0}
    ours = AdaBoostClassifier(base(max_depth=2), **options).fit(X, y, weights)
    theirs = ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=2), **options).fit(X, y, weights)
    np.testing.assert_allclose(ours.estimator_errors_, theirs.estimator_errors_, rtol=1e-9)
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_, rtol=1e-9)
    np.testing.assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
@pytest.mark.parametrize("base", [DecisionTreeRegressor, tree.DecisionTreeRegressor])
def test_r2_follows_druckers_steps(loss, base):
    X, y = numbers()
    weights, answers, votes = np.ones(len(y)), [], []
    for _ in range(8):
        answers.append(tree.DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, y, weights).predict(X))
        relative = np.abs(answers[-1] - y) / np.abs(answers[-1] - y).max()
        losses = {"linear": relative, "square": relative**2, "exponential": 1 - np.exp(-relative)}[loss]
        mean = np.average(losses, weights=weights)
        weights = weights * (mean / (1 - mean)) ** (1 - losses)
        votes.append(np.log((1 - mean) / mean))
    model = AdaBoostRegressor(base(max_depth=3), n_estimators=8, loss=loss, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.estimator_weights_, votes)
    medians = np.quantile(answers, 0.5, axis=0, weights=votes, method="inverted_cdf")
    np.testing.assert_allclose(model.predict(X), medians)
    stages = list(model.staged_predict(X))
    np.testing.assert_allclose([stages[0], stages[-1]], [answers[0], medians])


@pytest.mark.parametrize("base", [None, STUMP])
@pytest.mark.parametrize("rounds", [50, "auto"])
def test_separable_rows_end_it_after_one_finite_vote(base, rounds):
    X, y = np.arange(8.0)[:, None], np.repeat([0, 1], 4)
    model = AdaBoostClassifier(base, n_estimators=rounds, random_state=0).fit(X, y)
    assert model.estimator_errors_.tolist() == [0]
    assert 0 < model.estimator_weights_[0] < np.inf
    np.testing.assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("rounds", [50, "auto"])
def test_stumps_on_xor_get_a_clear_message(rounds):
    with pytest.raises(ValueError, match=r"never below 0.5, which is chance. Use a stronger estimator"):
        AdaBoostClassifier(STUMP, n_estimators=rounds).fit([[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 1, 1, 0] * 5)


@pytest.mark.parametrize(
    "model", [AdaBoostClassifier(STUMP), AdaBoostClassifier(), AdaBoostRegressor(DecisionTreeRegressor(max_depth=2))]
)
def test_a_wild_rate_stays_finite(model):
    random = np.random.default_rng(0)
    X, y = random.random((30, 1)), random.integers(2, size=30)
    model.set_params(n_estimators=2000, learning_rate=4, random_state=0).fit(X, y)
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(getattr(model, "predict_proba", model.predict)(X)).all()


def test_a_refused_member_is_retried_a_bounded_number_of_times():
    fits = []

    class Counted(tree.DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            fits.append(sample_weight is None)
            return super().fit(X, y, sample_weight)

    with pytest.raises(ValueError, match=r"in 4 tries .* below 0.01, which is max_error"):
        AdaBoostClassifier(Counted(max_depth=1), n_estimators=5, max_error=0.01, max_retries=3).fit(*classes())
    assert fits == [False, True, True, True]


def test_retries_carry_boosting_further_under_max_error():
    options = {"n_estimators": 60, "max_error": 0.35, "resample": True, "random_state": 0}
    base = DecisionTreeClassifier(max_depth=3)
    once, often = (AdaBoostClassifier(base, max_retries=n, **options).fit(*classes()) for n in (0, 30))
    assert once.n_estimators_ < often.n_estimators_
    assert often.estimator_errors_.max() < 0.35


def test_a_resample_is_drawn_by_weight():
    X, y = np.zeros((4000, 1)), np.tile([0.0, 1.0], 2000)
    model = AdaBoostRegressor(n_estimators=1, resample=True, random_state=0).fit(X, y, 1 + 8 * y)
    assert 0 < abs(model.predict(X[:1])[0] - 0.9) < 0.02


@pytest.mark.parametrize("resample", [False, True])
def test_a_trees_error_counts_every_row_whether_it_was_drawn_or_not(resample):
    random = np.random.default_rng(0)
    X = np.where(random.random((300, 4)) < 0.1, np.nan, random.normal(size=(300, 4)))
    y = np.nansum(X, axis=1) > 0
    base = DecisionTreeClassifier(max_leaf_nodes=12, max_bins=16)
    model = AdaBoostClassifier(base, n_estimators=1, resample=resample, random_state=0).fit(X, y)
    assert model.estimator_errors_[0] == pytest.approx(np.mean(model.predict(X) != y))


def test_an_estimator_that_takes_no_weights_is_resampled():
    X, y = classes()
    model = AdaBoostClassifier(KNeighborsClassifier(25), n_estimators=10, random_state=0).fit(X, y)
    margins, errors = (2 * y - 1) * model.decision_function(X) * model.temperature_, model.estimator_errors_
    assert np.exp(-margins / 2).mean() == pytest.approx(np.prod(2 * np.sqrt(errors * (1 - errors))))  # Freund, Schapire
    assert [type(member) for member in model.estimators_] == [KNeighborsClassifier] * 10
    with pytest.raises(ValueError, match="needs resample=True"):
        model.set_params(resample=False).fit(X, y)


def test_a_pipeline_sees_its_text_columns():
    X = pd.DataFrame({"wood": ["ash", "elm", "oak"] * 10, "noise": np.arange(30.0) % 7})
    base = make_pipeline(make_column_transformer((OneHotEncoder(), ["wood"])), LogisticRegression())
    model = AdaBoostClassifier(base, random_state=0).fit(X, X["wood"] == "elm")
    np.testing.assert_array_equal(model.predict(X[["noise", "wood"]]), X["wood"] == "elm")


def test_a_pruned_tree_is_boosted_as_it_is():
    model = AdaBoostClassifier(DecisionTreeClassifier(ccp_alpha=0.02), n_estimators=3).fit(*classes())
    assert model.estimators_[0].get_n_leaves() == DecisionTreeClassifier(ccp_alpha=0.02).fit(*classes()).get_n_leaves()


@pytest.mark.parametrize("base", [None, tree.DecisionTreeClassifier(max_depth=2)])
@pytest.mark.parametrize("resample", [False, True])
def test_probability_columns_follow_the_classes_though_one_is_rare(base, resample):
    y = np.array([30] * 6 + [10] * 6 + [20])
    model = AdaBoostClassifier(base, resample=resample, cv=3, random_state=0).fit(y[:, None], y)
    assert model.classes_.tolist() == [10, 20, 30]
    assert model.predict_proba([[10], [30]]).argmax(axis=1).tolist() == [0, 2]


def test_one_class_has_probability_one():
    assert AdaBoostClassifier().fit([[0], [1], [2]], ["a"] * 3).predict_proba([[5]]).tolist() == [[1]]


def test_constant_columns_give_a_regressor_the_mean():
    model = AdaBoostRegressor(random_state=0).fit(np.ones((20, 2)), np.tile([0, 1], 10))
    assert model.predict([[1, 1]]).tolist() == [0.5]
    assert not model.feature_importances_.any()


def test_no_group_is_on_both_sides_of_a_trial():
    overlaps = []

    class Watcher(ClassifierMixin, BaseEstimator):
        def fit(self, X, y, sample_weight=None):
            self.classes_, self.seen_ = np.unique(y), X[:, 0]
            return self

        def predict(self, X):
            overlaps.append(np.isin(X[:, 0], self.seen_).mean())
            return X[:, 0] % 2

    groups = np.repeat(np.arange(20), 5)
    AdaBoostClassifier(Watcher(), random_state=0).fit(groups[:, None], groups % 2, groups=groups)
    assert set(overlaps) == {0, 1}
    assert overlaps.count(1) == 6  # each of five folds and the final fit, asked about its own rows


def test_held_out_responses_never_look_ahead_in_time():
    x = np.arange(60.0)
    held_out = AdaBoostRegressor(cv=TimeSeriesSplit(3), random_state=0).fit(x[:, None], x)._held_out[:, 0]
    assert np.isnan(held_out[:15]).all()
    assert (held_out[15:] < np.repeat([15, 30, 45], 15)).all()


def test_the_defaults_are_clearly_better_than_scikit_learns():
    X, y = classes(3, 1200)
    ours, theirs = (m(random_state=0).fit(X[:600], y[:600]) for m in (AdaBoostClassifier, ensemble.AdaBoostClassifier))
    assert log_loss(y[600:], ours.predict_proba(X[600:])) < 0.7 * log_loss(y[600:], theirs.predict_proba(X[600:]))
    X, y = numbers(1200)
    ours, theirs = (m(random_state=0).fit(X[:600], y[:600]) for m in (AdaBoostRegressor, ensemble.AdaBoostRegressor))
    errors = [root_mean_squared_error(y[600:], model.predict(X[600:])) for model in (ours, theirs)]
    assert errors[0] < 0.85 * errors[1]


@pytest.mark.parametrize("rounds", [150, "auto"])
def test_probabilities_are_about_as_sure_as_they_are_right(rounds):
    X, y = classes(2, 3000)
    model = AdaBoostClassifier(n_estimators=rounds, random_state=0).fit(X[:1000], y[:1000])
    assert model.predict_proba(X[1000:]).max(axis=1).mean() == pytest.approx(model.score(X[1000:], y[1000:]), abs=0.03)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_are_the_members_votes_over_the_temperature(n_classes):
    X, y = classes(n_classes)
    model = AdaBoostClassifier(n_estimators=9, random_state=0).fit(X, y)
    ballots = [np.eye(n_classes)[member.predict(X)] for member in model.estimators_]
    scores = np.tensordot(model.estimator_weights_, ballots, 1) / model.temperature_
    np.testing.assert_allclose(model.decision_function(X), np.diff(scores)[:, 0] if n_classes == 2 else scores)
    np.testing.assert_array_equal(list(model.staged_decision_function(X))[8], model.decision_function(X))
    np.testing.assert_array_equal(list(model.staged_predict_proba(X))[8], model.predict_proba(X))


@pytest.mark.parametrize(("model", "data"), [(AdaBoostClassifier, classes()), (AdaBoostRegressor, numbers())])
def test_the_bits_do_not_depend_on_the_threads(model, data):
    one, three = (model(n_jobs=n, random_state=0).fit(*data).estimator_weights_ for n in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AdaBoostClassifier(LinearRegression()), "estimator must be a classifier"),
        (AdaBoostClassifier("tree"), "estimator must be a classifier"),
        (AdaBoostClassifier(DecisionTreeClassifier(max_depth=0)), "'max_depth' parameter"),
        (AdaBoostClassifier(max_error=1), "'max_error' parameter"),
        (AdaBoostRegressor(loss="huber"), "'loss' parameter"),
    ],
)
def test_a_bad_parameter_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*classes())
