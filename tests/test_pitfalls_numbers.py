"""Values, targets and weights that tree libraries have got wrong, put to every learner."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor as ExactForest
from sklearn.metrics import mean_absolute_error

import weald
from tests.learners import CLASSIFIERS, LEARNERS, REGRESSORS, default, each, plain, quick, responses

RANDOM_THRESHOLDS = ("ExtraTrees",)


def column(*values):
    return np.array(values)[:, None]


def assert_predicts(model, X, expected):
    assert_allclose(model.predict(X), expected, rtol=1e-12, atol=1e-12 * np.ptp(expected))


@each(LEARNERS)
@pytest.mark.parametrize(
    "x",
    [
        [2e-9, 3e-9, 7e-9, 8e-9],
        [1.8e9, 1.8e9 + 1, 1.8e9 + 2, 1.8e9 + 3],
        [1 + 2**-52, 1 + 2**-51],
        [1.2e308, 1.6e308],
        [-1.6e308, 1.6e308],
        [0, 5e-324],
    ],
    ids=str,
)
def test_close_and_huge_values_are_told_apart_also_after_saving(name, x, tmp_path):
    X, y = column(*x), np.repeat([0, 1], len(x) // 2)
    model = plain(name).fit(X, y)
    model.save(tmp_path / "model.weald")
    for fitted in (model, weald.load(tmp_path / "model.weald")):
        assert_predicts(fitted, X, y)
        assert_predicts(fitted, column(-np.inf, np.inf), [0, 1])  # so the threshold is finite


@each(LEARNERS)
def test_integers_too_long_for_a_float_are_named_in_a_warning(name):
    with pytest.warns(UserWarning, match="'serial'") as caught:
        plain(name).fit(pd.DataFrame({"serial": [2**53, 2**53 + 1, 0, 0], "x": [0, 1, 0, 0]}), [0, 1, 0, 0])
    assert {warning.filename for warning in caught} == {__file__}


@each(REGRESSORS, but=RANDOM_THRESHOLDS)
@pytest.mark.parametrize(("scale", "shift"), [(1e-10, 0), (1, 1e12), (1e-150, 0), (1e150, 0)])
def test_the_scale_of_the_target_does_not_matter(name, scale, shift):
    y = np.array([0, 0, 1, 1]) * scale + shift
    model = plain(name).fit(column(1, 2, 3, 4), y)
    rounding = 1e-14 * scale if name.startswith("GradientBoosting") else 0  # it adds a leaf to a constant
    assert_allclose(model.predict(column(1, 2.5, 2.5001, 4)), y, rtol=0, atol=rounding)


@each(REGRESSORS, but=("WeightedEnsemble",))
@pytest.mark.parametrize("scale", [2.0**-660, 2.0**660])
def test_importances_survive_a_target_whose_squares_do_not(name, scale):
    X = np.random.default_rng(0).normal(size=(100, 3))
    y = X @ [3, 2, 1]
    usual, extreme = (plain(name, max_depth=3).fit(X, target).feature_importances_ for target in (y, y * scale))
    assert_allclose(extreme, usual, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("DecisionTreeRegressor", {}),
        ("RandomForestRegressor", {"n_estimators": 5}),
        ("GradientBoostingRegressor", {"loss": "absolute_error", "n_estimators": 100, "learning_rate": 0.1}),
        ("GradientBoostingRegressor", {"loss": "huber", "n_estimators": 100, "learning_rate": 0.1}),
    ],
    ids=str,
)
def test_one_outlier_leaves_the_other_rows_well_fitted(name, settings):
    x = np.linspace(0, 1, 10_000)
    y = np.where(np.arange(len(x)) == 5_000, 1e9, x)
    errors = np.abs(default(name, **settings).fit(x[:, None], y).predict(x[:, None]) - x)
    assert np.quantile(errors, 0.98) < 0.02


@each(["RandomForestRegressor", "BaggingRegressor"])
def test_a_forest_follows_a_smooth_feature_as_closely_as_an_exact_one(name):
    x, fresh = np.random.default_rng(0).lognormal(sigma=2, size=(2, 50_000, 1))
    ours, exact = (
        np.abs(model.fit(x, x[:, 0]).predict(fresh) / fresh[:, 0] - 1).mean()
        for model in (quick(name), ExactForest(8, random_state=0))
    )
    assert ours < 1.2 * exact


@each(LEARNERS)
def test_infinities_and_missing_values_get_leaves_of_their_own(name):
    X, y = column(-np.inf, 2, np.inf, np.nan), [10, 20, 30, 40]
    assert_predicts(plain(name).fit(X, y), X, y)


@each(REGRESSORS, but=RANDOM_THRESHOLDS)
def test_weights_move_the_split_and_the_leaves(name):
    model = plain(name, max_depth=1).fit(column(1, 2, 3), [0, 6, 10], [1, 4, 4])
    assert_predicts(model, column(1, 2.5, 2.5001), [4.8, 4.8, 10])


@each(LEARNERS, but=RANDOM_THRESHOLDS)
def test_a_row_of_no_weight_does_not_move_a_threshold(name):
    model = plain(name).fit(column(0, 1, 10), [0, 10**9, 1], [1, 0, 1])
    assert_predicts(model, column(5, 5.0001), [0, 1])


@each(LEARNERS)
def test_two_weighted_rows_among_fifty_never_give_nan(name):
    X, y = column(*range(50)), np.arange(50) % 2
    assert np.isfinite(responses(default(name).fit(X, y, np.isin(X[:, 0], [10, 31]) * 1.0), X)).all()


@each(LEARNERS)
@pytest.mark.parametrize("scale", [1, 2**-40])
def test_a_split_is_found_beside_one_huge_weight(name, scale):
    y = np.repeat([0, 1], 100)
    weights = np.where(np.arange(200) == 0, 1e9, 1) * scale
    assert_allclose(plain(name).fit(y[:, None], y, weights).predict([[0], [1]]), [0, 1], atol=1e-6)


@each(LEARNERS)
@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, 1, np.nan, np.nan], None, "y .*(NaN|missing).* row 2"),
        ([0, 1, 0, 1], [1, -1, 1, -1], "negative.* row 1"),
        ([0, 1, 0, 1], [1, 1, 1, np.nan], "weight.* row 3"),
        ([0, 1, 0, 1], [0, 0, 0, 0], "weights are zero"),
        ([0, 1, 0], None, "4 rows but y has 3"),
        ([0, 1, 0, 1], [1, 1], "4 rows but sample_weight has 2"),
    ],
)
def test_bad_targets_and_weights_are_refused_by_cause_and_row(name, y, weights, message):
    with pytest.raises(ValueError, match=message):
        default(name).fit(column(1, 2, 3, 4), y, weights)


@each(LEARNERS)
def test_a_table_of_no_rows_is_refused(name):
    with pytest.raises(ValueError, match=r"no rows|0 sample"):
        default(name).fit(np.empty((0, 1)), [])


@each(LEARNERS)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_value_that_is_missing_only_at_prediction_follows_the_heavier_child(name, sign):
    y = np.array([0, 0, 0, 1, 1, 1, 1, 1])
    X = y[:, None] if name.startswith(RANDOM_THRESHOLDS) else column(0, 1, 2, 10, 11, 12, 13, 14)
    assert_predicts(plain(name).fit(sign * X, y), [[np.nan]], [1])


@each(LEARNERS)
def test_being_missing_can_be_the_signal(name):
    model = plain(name).fit(column(7, 7, np.nan, np.nan), [0, 0, 1, 1])
    assert_predicts(model, column(-np.inf, 7, np.inf, np.nan), [0, 0, 0, 1])


@each(LEARNERS)
@pytest.mark.parametrize("position", [0, 4, 9])
def test_the_one_useful_column_is_found_among_constant_ones(name, position):
    y = np.arange(20) % 2
    X = np.insert(np.ones((20, 9)), position, y, axis=1)
    assert_predicts(plain(name, max_features=1).fit(X, y), X, y)


@each(LEARNERS, but=("WeightedEnsemble",))
def test_constant_columns_give_one_leaf_and_no_importance(name):
    X = np.ones((20, 9))
    model = plain(name).fit(X, np.arange(20) % 4 == 0 if name in CLASSIFIERS else np.arange(20))
    assert not model.apply(X).any()
    assert_array_equal(model.feature_importances_, np.zeros(9))


@each(REGRESSORS)
def test_whole_weights_equal_repeated_rows(name):
    rng = np.random.default_rng(0)
    X, y, repeats = rng.normal(size=(40, 1)), rng.normal(size=40), rng.integers(0, 4, 40)
    weighted = plain(name, max_depth=3).fit(X, y, repeats)
    repeated = plain(name, max_depth=3).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert mean_absolute_error(weighted.predict(X), repeated.predict(X)) < 1e-6
