"""A fold's score is the one that a user gets from the fold's training rows alone."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error

import weald
from weald import _kernel
from weald.data.schema import UnseenCategoryWarning

ESTIMATORS = {
    "tree": weald.DecisionTreeRegressor(random_state=0),
    "forest": weald.RandomForestRegressor(5, max_features=0.5, random_state=0),
    "boosting": weald.GradientBoostingRegressor(n_estimators=5, min_samples_leaf=2, random_state=0),
}


def table_with_rare_levels(seed, n_rows=90):
    rng = np.random.default_rng(seed)
    shop = np.where(rng.random(n_rows) < 0.2, None, [f"shop {k}" for k in rng.zipf(1.4, n_rows)])
    X = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.r_[40, rng.integers(0, 9, n_rows - 1)], "D"),
            "shop": shop,
            "grade": pd.Categorical(rng.zipf(2, n_rows)),
            "note": ["only one"] + [None] * (n_rows - 1),
        }
    )
    X["twin"] = 2 * X.x
    X["size"] = pd.Categorical.from_codes(np.r_[2, rng.choice([0, 1, 3], n_rows - 1)], ["S", "M", "L", "XL"], True)
    X["local"] = X.day.dt.tz_localize("America/New_York") + pd.to_timedelta(rng.integers(0, 24, n_rows), "h")
    X["closed"] = pd.Series([pd.Timestamp("2024-03-01")] + [None] * (n_rows - 1), dtype=object)
    return X, (X.x + 10 * X.shop.isna() + 3 * X["size"].cat.codes).to_numpy() + rng.normal(size=n_rows)


def score_alone(estimator, X, y, train, test):
    model = clone(estimator).fit(X.iloc[train], y[train])
    with warnings.catch_warnings(action="ignore", category=UnseenCategoryWarning):
        return root_mean_squared_error(y[test], model.predict(X.iloc[test]))


@pytest.mark.parametrize("seed", range(4))
def test_a_level_of_the_test_fold_alone_is_missing(seed):
    X, y = table_with_rare_levels(seed)
    X = X.set_axis(range(X.shape[1]), axis=1) if seed == 3 else X
    result = weald.compare(X, y, methods=ESTIMATORS, cv=3, n_repeats=1)
    for name, estimator in ESTIMATORS.items():
        expected = [score_alone(estimator, X, y, fold.train, fold.test) for fold in result.folds]
        np.testing.assert_allclose(result.scores.query(f"method == '{name}' and metric == 'rmse'")["value"], expected)


def test_so_it_is_for_each_round_of_a_search():
    X, y = table_with_rare_levels(0)
    folds, booster = [(np.arange(30, 90), np.arange(30)), (np.arange(30), np.arange(30, 90))], ESTIMATORS["boosting"]
    tuned = weald.tune(booster, X, y, grid={"n_estimators": [2, 5]}, cv=folds)
    for n_rounds, mean in zip([2, 5], tuned.candidates_["mean"], strict=True):
        shorter = clone(booster).set_params(n_estimators=n_rounds)
        assert mean == pytest.approx(np.mean([score_alone(shorter, X, y, *fold) for fold in folds]))


def test_a_level_of_weightless_rows_alone_is_new_to_the_refitted_model():
    X, y = table_with_rare_levels(0)
    X.loc[0, "shop"], weights = "only one", (np.arange(len(y)) > 0).astype(float)
    model = weald.compare(X, y, methods=["tree"], sample_weight=weights, cv=2, n_repeats=1).refit()
    with pytest.warns(UnseenCategoryWarning, match="only one"):
        model.predict(X)
    model.predict(X.assign(shop=None, grade=None, note="ignored, as the column was empty"))


def test_a_folds_model_has_the_schema_of_a_users():
    X, y = table_with_rare_levels(0)
    folds = [(np.arange(30, 90), np.arange(30)), (np.arange(60), np.arange(60, 90))]
    found = weald.compare(X, y, methods=[ESTIMATORS["tree"]], cv=folds)._first_fold_model()._model.schema
    expected = clone(ESTIMATORS["tree"]).fit(X[30:], y[30:])._model.schema
    for column, users in zip(found.columns, expected.columns, strict=True):
        assert column == users or (column.is_empty and users.is_empty)
    assert found.columns[found.names.index("size")].levels == ("S", "M", "L", "XL")
    assert found.columns[found.names.index("local")].zone == "America/New_York"


def test_the_methods_of_a_fold_still_share_its_bins(monkeypatch):
    calls, choose_bins = [], _kernel.choose_bins
    monkeypatch.setattr(_kernel, "choose_bins", lambda *arguments: calls.append(1) or choose_bins(*arguments))
    forests = [weald.RandomForestRegressor(n_trees) for n_trees in (2, 3, 4)]
    weald.compare(*table_with_rare_levels(0), methods=forests, cv=3, n_repeats=1, n_jobs=1)
    assert len(calls) == 3


def test_nothing_that_looks_at_a_folds_model_warns_of_new_levels(tmp_path):
    X, y = table_with_rare_levels(1)
    methods = {"forest": ESTIMATORS["forest"], "tree": "tree", "blend": "blend"}
    with warnings.catch_warnings(record=True, action="always") as caught:
        options = {"metric": "neg_max_error", "drop_correlated": 0.9, "tune": True, "cv": 2, "n_repeats": 1}
        result = weald.compare(X, y, methods=methods, **options)
        result.refit("blend")
        result.report(tmp_path / "report.html")
        weald.plot.learning_curve(result)
        weald.bias_variance(ESTIMATORS["tree"], X, y, n_resamples=3)
    assert [str(each.message) for each in caught] == []
