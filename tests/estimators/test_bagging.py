import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

import weald
from weald import BaggingClassifier, BaggingRegressor, DecisionTreeClassifier, DecisionTreeRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 6))
Y = X.sum(axis=1) + RNG.normal(size=120)
LABELS = np.array(["low", "middle", "high"])[np.digitize(Y, [-1, 1])]


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_each_member_is_the_estimator_fitted_on_its_own_rows_and_columns():
    weights = np.random.default_rng(1).uniform(0.5, 2, 120) * (np.arange(120) % 7 > 0)
    model = BaggingRegressor(LinearRegression(), n_estimators=5, max_features=0.5, oob_score=True, random_state=0)
    model.fit(X, Y, weights)
    draws = zip(model.estimators_samples_, model.estimators_features_, strict=True)
    answers = np.array([LinearRegression().fit(X[r][:, c], Y[r]).predict(X[:, c]) for r, c in draws])
    assert {len(columns) for columns in model.estimators_features_} == {3}
    assert len(set(map(tuple, model.estimators_features_))) > 1
    assert_allclose(model.predict(X), answers.mean(axis=0))
    left_out = np.ma.array(answers, mask=(model.in_bag_counts_ > 0) | (weights == 0))
    assert_allclose(model.oob_prediction_, left_out.mean(axis=0).filled(np.nan))


@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_the_fast_path_for_trees_changes_no_answer(voting):
    class Foreign(DecisionTreeClassifier):
        pass

    fast, slow = (
        BaggingClassifier(kind(max_depth=2), n_estimators=6, voting=voting, oob_score=True, random_state=0)
        for kind in (DecisionTreeClassifier, Foreign)
    )
    assert_allclose(
        fast.fit(X[:, :1], LABELS).predict_proba(X[:, :1]), slow.fit(X[:, :1], LABELS).predict_proba(X[:, :1])
    )
    assert_allclose(fast.oob_decision_function_, slow.oob_decision_function_)
    assert hasattr(fast, "feature_importances_")
    assert not hasattr(slow, "feature_importances_")


def test_a_tree_in_a_random_subspace_splits_on_no_other_feature():
    model = BaggingRegressor(n_estimators=10, max_features=2, random_state=0).fit(X, Y)
    used = [frozenset(np.flatnonzero(tree.feature_importances_)) for tree in model.estimators_]
    assert {len(features) for features in used} == {2}
    assert len(set(used)) > 3


def test_a_base_tree_that_prunes_is_pruned_in_every_bag(tmp_path):
    base = DecisionTreeRegressor(pruning="cost_complexity", cv=3)
    model = BaggingRegressor(base, n_estimators=3, max_features=4, random_state=0).fit(X, Y)
    assert all(member.pruning_table_["chosen"].any() for member in model.estimators_)
    model.save(tmp_path / "bag.weald")
    assert_array_equal(weald.load(tmp_path / "bag.weald").predict(X), model.predict(X))


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_a_pipeline_is_given_the_callers_own_text():
    table = pd.DataFrame({"tree": np.random.default_rng(1).choice(["ash", "elm", "oak"], 120)})
    base = make_pipeline(OneHotEncoder(), RidgeClassifier())
    model = BaggingClassifier(base, n_estimators=3, oob_score=True, random_state=0).fit(table, table["tree"] == "elm")
    assert model.oob_score_ == 1
    assert model.predict(pd.DataFrame({"extra": [1, 2], "tree": ["oak", "elm"]})).tolist() == [False, True]


def test_a_bag_that_holds_one_class_votes_for_it():
    y = np.repeat([30, 10, 20], [6, 6, 1])
    model = BaggingClassifier(LogisticRegression(), n_estimators=8, max_samples=2, random_state=0).fit(X[:13], y)
    lone = [(m, y[rows[0]]) for m, rows in enumerate(model.estimators_samples_) if np.ptp(y[rows]) == 0]
    assert lone
    assert all((model.estimators_[m].predict(X) == label).all() for m, label in lone)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_warm_start_of_any_estimator_equals_one_fit():
    warm = BaggingRegressor(Ridge(), n_estimators=2, max_features=3, warm_start=True, random_state=0).fit(X, Y)
    whole = BaggingRegressor(Ridge(), n_estimators=5, max_features=3, random_state=0).fit(X, Y)
    assert_array_equal(warm.set_params(n_estimators=5).fit(X, Y).predict(X), whole.predict(X))
    with pytest.raises(ValueError, match="must be the same"):
        warm.set_params(estimator=None).fit(X, Y)


@pytest.mark.parametrize(
    ("base", "message"), [(Ridge(), "must be a classifier"), (DecisionTreeClassifier(max_depth=0), "'max_depth'")]
)
def test_an_unsuitable_estimator_is_refused(base, message):
    with pytest.raises(ValueError, match=message):
        BaggingClassifier(base).fit(X, LABELS)


def test_bagging_of_a_foreign_estimator_is_a_scikit_learn_estimator():
    resamples = {f"check_sample_weight_equivalence_on_{kind}_data": "resamples rows" for kind in ("dense", "sparse")}
    check_estimator(BaggingRegressor(Ridge(), n_estimators=2), on_skip=None, expected_failed_checks=resamples)


def test_a_class_weighed_down_to_almost_nothing_wins_no_leaf():
    model = BaggingClassifier(n_estimators=5, class_weight={"low": 1e-6}, random_state=0).fit(X, LABELS)
    assert set(model.predict(X)) == {"middle", "high"}
