import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold

import weald
from weald import _kernel

X, y = make_friedman1(120, 6, noise=1, random_state=0)
CLASSES = make_classification(90, 5, random_state=0)
FOLDS = KFold(3, shuffle=True, random_state=0)
STUMP = weald.DecisionTreeClassifier(max_depth=1)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (Ridge(), {"alpha": [100, 1, 0.01]}),
        (weald.RandomForestRegressor(random_state=1), {"max_features": [1, 4], "n_estimators": [3, 9]}),
        (weald.AdaBoostRegressor(random_state=1), {"n_estimators": [1, 4, 12]}),
        (weald.GradientBoostingRegressor(random_state=1), {"max_depth": [1, 3], "n_estimators": [2, 10, 30]}),
        (
            weald.GradientBoostingRegressor(early_stopping=True, learning_rate=1, random_state=1),
            {"n_estimators": [5, 30]},
        ),
    ],
)
def test_scores_and_choice_equal_those_of_a_search_that_fits_every_candidate(estimator, grid):
    tuned = weald.tune(estimator, X, y, grid=grid, cv=FOLDS)
    search = GridSearchCV(estimator, grid, cv=FOLDS, scoring="neg_root_mean_squared_error").fit(X, y)
    np.testing.assert_allclose(tuned.candidates_["mean"], -search.cv_results_["mean_test_score"])
    assert tuned.best_params_ == search.best_params_
    np.testing.assert_allclose(tuned.predict(X), search.predict(X))
    assert not hasattr(estimator, "best_params_")


@pytest.mark.parametrize("metric", ["neg_log_loss", "accuracy"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_rounds_are_scored_rightly_by_any_scorer(metric, class_weight):
    estimator, grid = (
        weald.AdaBoostClassifier(STUMP, random_state=0, class_weight=class_weight),
        {"n_estimators": [2, 7]},
    )
    tuned = weald.tune(estimator, *CLASSES, grid=grid, cv=FOLDS, metric=metric)
    search = GridSearchCV(estimator, grid, cv=FOLDS, scoring=metric).fit(*CLASSES)
    np.testing.assert_allclose(tuned.candidates_["mean"], search.cv_results_["mean_test_score"])


def test_a_booster_that_ends_early_still_scores_every_round_count():
    x = np.r_[0:15, 100:115][:, None]
    tuned = weald.tune(
        weald.AdaBoostClassifier(STUMP), x, x[:, 0] > 50, grid={"n_estimators": [1, 9]}, metric="accuracy"
    )
    assert tuned.candidates_["mean"].tolist() == [1, 1]


def test_candidates_share_bins_and_round_counts_share_a_fit(monkeypatch):
    fits, tables = [], []
    fit, table = weald.GradientBoostingRegressor._fit, _kernel.BinnedTable
    monkeypatch.setattr(weald.GradientBoostingRegressor, "_fit", lambda *args: fits.append(1) or fit(*args))
    monkeypatch.setattr(_kernel, "BinnedTable", lambda *args, **named: tables.append(1) or table(*args, **named))
    weald.tune("boosting", X, y, grid={"max_depth": [1, 2], "n_estimators": range(1, 20)}, cv=3, n_jobs=1)
    assert (len(fits), len(tables)) == (3 * 2 + 1, 3 + 1)


def test_the_one_standard_error_rule_takes_the_simplest_that_is_near_the_best():
    tuned = weald.tune(Ridge(), X, y, grid={"alpha": np.logspace(3, -2, 16)}, rule="one_se")
    table = tuned.candidates_
    best, chosen = table["mean"].argmin(), table["chosen"].argmax()
    limit = table["mean"][best] + table["standard_error"][best]
    assert 0 < chosen < best
    assert table["mean"][chosen] <= limit < table["mean"][:chosen].min()
    assert tuned.alpha == table["alpha"][chosen]


@pytest.mark.parametrize("method", ["tree", "bagging", "forest", "extra_trees", "adaboost", "boosting"])
def test_each_method_has_a_space_and_its_tuned_model_saves(method, tmp_path):
    tuned = weald.tune(method, X[:60], y[:60], cv=2)
    assert tuned.candidates_["mean"].nunique() > 1
    assert tuned.candidates_["mean"].min() < y[:60].std()
    tuned.save(tmp_path / "model.weald")
    loaded = weald.load(tmp_path / "model.weald")
    pd.testing.assert_frame_equal(loaded.candidates_, tuned.candidates_)
    np.testing.assert_array_equal(clone(loaded).fit(X[:60], y[:60]).predict(X), tuned.predict(X))


def test_a_parameter_that_the_caller_set_is_not_tuned():
    tuned = weald.tune(weald.GradientBoostingRegressor(n_estimators=5, learning_rate=0.5), X, y, cv=2)
    assert list(tuned.best_params_) == ["max_depth"]
    assert (tuned.n_estimators, tuned.learning_rate) == (5, 0.5)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (Ridge(), {}, "no search space for this Ridge"),
        ("woods", {}, "no method 'woods'"),
        ("tree", {"grid": {"max_depth": 3}}, "'max_depth' a list"),
        ("tree", {"grid": {"depth": [3]}}, "Invalid parameter 'depth'"),
        ("tree", {"grid": []}, "grid must be"),
        ("tree", {"rule": "worst"}, "'best' or 'one_se'"),
    ],
)
def test_a_bad_argument_is_named(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        weald.tune(estimator, X, y, **options)
