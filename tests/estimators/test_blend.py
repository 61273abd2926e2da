import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.estimator_checks import check_estimator

import weald
from weald import WeightedEnsembleClassifier, WeightedEnsembleRegressor
from weald.data.training import prepare
from weald.tasks import Regression

CLASSES = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
NUMBERS = make_regression(200, 4, noise=5, random_state=0)
CLASSIFIERS = [
    ("line", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("tree", weald.DecisionTreeClassifier(max_depth=2)),
]
REGRESSORS = [("line", LinearRegression()), ("nearest", KNeighborsRegressor(1))]


@pytest.mark.parametrize(("voting", "method"), [("soft", "predict_proba"), ("hard", "predict")])
@pytest.mark.parametrize("weights", ["equal", [2, 3, 4]])
def test_given_weights_vote_as_in_scikit_learn(voting, method, weights):
    ours = WeightedEnsembleClassifier(CLASSIFIERS, weights=weights, voting=voting).fit(*CLASSES)
    theirs = VotingClassifier(CLASSIFIERS, weights=None if weights == "equal" else weights, voting=voting).fit(*CLASSES)
    np.testing.assert_allclose(getattr(ours, method)(CLASSES[0]), getattr(theirs, method)(CLASSES[0]))


def test_given_weights_average_as_in_scikit_learn():
    ours = WeightedEnsembleRegressor(REGRESSORS, weights=[3, 1]).fit(*NUMBERS)
    theirs = VotingRegressor(REGRESSORS, weights=[3, 1]).fit(*NUMBERS)
    np.testing.assert_allclose(ours.predict(NUMBERS[0]), theirs.predict(NUMBERS[0]))
    assert ours.weights_.tolist() == [0.75, 0.25]


def test_a_member_that_only_remembers_its_rows_earns_little_weight():
    assert WeightedEnsembleRegressor(REGRESSORS, random_state=0).fit(*NUMBERS).weights_[0] > 0.95


@pytest.mark.parametrize("memory", [KNeighborsRegressor(1), weald.BaggingRegressor(n_estimators=20)])
def test_groups_stop_a_member_from_earning_weight_by_remembering(memory):
    groups = np.repeat(np.arange(20), 5)
    X, y = groups[:, None], (-1.0) ** groups
    blend = WeightedEnsembleRegressor([("memory", memory), ("mean", DummyRegressor())], random_state=0)
    assert blend.fit(X, y).weights_[0] > 0.9
    assert blend.fit(X, y, groups=groups).weights_[0] < 0.1


def test_time_order_holds_though_the_first_rows_are_never_tested():
    x = np.arange(60.0)
    members = [("bag", weald.BaggingRegressor(n_estimators=20)), ("line", LinearRegression())]
    blend = WeightedEnsembleRegressor(members, random_state=0)
    assert blend.fit(x[:, None], x**1.5).weights_[0] > 0.7
    assert blend.set_params(cv=TimeSeriesSplit(3)).fit(x[:, None], x**1.5).weights_[0] < 0.1


def test_a_member_with_held_out_responses_of_its_own_is_fitted_once(monkeypatch):
    fits, fit = [], weald.RandomForestRegressor._fit
    monkeypatch.setattr(weald.RandomForestRegressor, "_fit", lambda *args: fits.append(args[1].n_rows) or fit(*args))
    blend = WeightedEnsembleRegressor([("forest", weald.RandomForestRegressor()), ("mean", DummyRegressor())])
    assert blend.fit(*NUMBERS).weights_.tolist() == [1, 0]
    assert fits == [200]


class Logged(weald.DecisionTreeRegressor):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, np.log(y), sample_weight)

    def predict(self, X):
        return np.exp(super().predict(X))


@pytest.mark.parametrize(
    "fitted",
    [
        lambda X, y: weald.BaggingRegressor(Logged(), n_estimators=3).fit(X, y),
        lambda X, y: weald.AdaBoostRegressor(Logged(), n_estimators=3).fit(X, y),
        lambda X, y: WeightedEnsembleRegressor([("a", Logged()), ("b", Logged(pruning="cost_complexity"))]).fit(X, y),
        lambda X, y: weald.tune(Logged(), X, y, grid={"max_depth": [1, 2]}),
        lambda X, y: weald.compare(X, y, methods=[Logged()]).refit(),
    ],
)
def test_a_subclass_is_fitted_and_asked_through_its_own_methods(fitted):
    X, y = np.tile([[0], [1]], (30, 1)), np.tile([10.0, 20.0], 30)
    np.testing.assert_allclose(fitted(X, y).predict([[0], [1]]), [10, 20])


def test_a_rare_class_and_a_member_without_probabilities_keep_the_columns():
    y = np.array([30] * 6 + [10] * 6 + [20])
    members = [("ridge", RidgeClassifier()), ("tree", weald.DecisionTreeClassifier())]
    blend = WeightedEnsembleClassifier(members, cv=3, random_state=0).fit(y[:, None], y)
    assert blend.predict_proba([[10], [30]]).tolist() == [[1, 0, 0], [0, 0, 1]]


def test_a_category_of_one_row_causes_no_warning_in_the_inner_folds():
    X = pd.DataFrame({"wood": ["ash", "elm"] * 10 + ["oak"]})
    members = [("a", weald.DecisionTreeClassifier(class_weight="balanced")), ("b", weald.DecisionTreeClassifier())]
    assert WeightedEnsembleClassifier(members).fit(X, X["wood"] == "elm").score(X, X["wood"] == "elm") == 1


def test_members_are_parameters_by_name():
    blend = WeightedEnsembleClassifier(clone(WeightedEnsembleClassifier(CLASSIFIERS)).estimators, weights="equal")
    search = GridSearchCV(blend, {"tree__max_depth": [3], "line": [RidgeClassifier()], "line__alpha": [7]}, cv=2)
    members = search.fit(*CLASSES).best_estimator_.named_estimators_
    assert (members.tree.get_depth(), members["line"].alpha) == (3, 7)
    assert blend.get_params()["tree__max_depth"] == 2


def test_the_seed_reaches_members_that_have_none():
    members = [(name, weald.BaggingRegressor(n_estimators=3, random_state=s)) for name, s in (("a", None), ("b", 7))]
    first, second = (WeightedEnsembleRegressor(members, weights="equal", random_state=0).fit(*NUMBERS) for _ in "12")
    np.testing.assert_array_equal(first.predict(NUMBERS[0]), second.predict(NUMBERS[0]))
    assert first.named_estimators_.b.random_state == 7


def test_a_member_is_the_model_it_would_be_alone_unless_it_is_the_second_of_its_class():
    bag = weald.BaggingRegressor(n_estimators=3)
    members = [("line", LinearRegression()), ("first", bag), ("second", bag)]
    _, first, second = WeightedEnsembleRegressor(members, weights="equal", random_state=4).fit(*NUMBERS).estimators_
    alone = clone(bag).set_params(random_state=4).fit(*NUMBERS).predict(NUMBERS[0])
    np.testing.assert_array_equal(first.predict(NUMBERS[0]), alone)
    assert not np.array_equal(second.predict(NUMBERS[0]), alone)


def test_a_blend_of_fitted_members_predicts_as_its_refitted_clone():
    fitted = [(name, clone(member).fit(*NUMBERS)) for name, member in REGRESSORS]
    blend = WeightedEnsembleRegressor._of_fitted(fitted, np.array([0.2, 0.8]), prepare(*NUMBERS, Regression))
    np.testing.assert_array_equal(blend.predict(NUMBERS[0]), clone(blend).fit(*NUMBERS).predict(NUMBERS[0]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"weights": bad}, "2 finite numbers") for bad in ([1], [2, -1], [0, 0], [1, np.nan], ["a", "b"])),
        ({"weights": "best"}, "'weights' parameter"),
        ({"estimators": []}, "one or more"),
        ({"estimators": [LinearRegression()]}, r"\(name, estimator\) pairs"),
        ({"estimators": REGRESSORS * 2}, "distinct names"),
        ({"estimators": [("cv", LinearRegression())]}, "cannot be named 'cv'"),
        ({"estimators": CLASSIFIERS}, "'line' must be a regressor"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        WeightedEnsembleRegressor(REGRESSORS).set_params(**options).fit(*NUMBERS)


def test_row_weights_are_never_dropped_in_silence():
    with pytest.raises(ValueError, match=r"KNeighborsRegressor\.fit takes no sample_weight"):
        WeightedEnsembleRegressor(REGRESSORS).fit(*NUMBERS, sample_weight=np.arange(200))


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_it_passes_scikit_learns_checks(kind):
    # The check of class weights gives a lone tree this limit, but cannot reach into a blend to set it.
    tree = getattr(weald, f"DecisionTree{kind}")
    members = [(f"depth{depth}", tree(max_depth=depth, min_weight_fraction_leaf=0.01)) for depth in (1, 4)]
    check_estimator(getattr(weald, f"WeightedEnsemble{kind}")(members, n_jobs=1), on_skip=None)
