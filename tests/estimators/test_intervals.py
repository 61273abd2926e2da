import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import check_estimator

import weald
from weald.data.training import prepare
from weald.methods.intervals import conformal_margin, split_for_calibration
from weald.tasks import Regression


def fanning(n, seed=0):
    """The noise grows tenfold along x."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.uniform(0.1, 1, n), "town": rng.choice(["Ayr", "Ely"], n)})
    return X, (3 * (X.town == "Ely") + X.x * rng.normal(size=n)).to_numpy()


def covered(model, X, y):
    low, high = model.predict_interval(X).T
    return (low <= y) & (y <= high)


def rows(y, **extras):
    return prepare(np.zeros((len(y), 1)), y, Regression, **extras)


def margin(y, coverage, **extras):
    return conformal_margin(np.zeros(len(y)), np.zeros(len(y)), rows(y, **extras), coverage)


@pytest.fixture(scope="module")
def model():
    return weald.IntervalRegressor(random_state=0).fit(*fanning(2000))


def test_intervals_cover_and_are_wider_where_the_noise_is_larger(model):
    X, y = fanning(5000, seed=1)
    assert 0.86 < covered(model, X, y).mean() < 0.94
    widths = np.ptp(model.predict_interval(X), axis=1)
    assert widths[X.x > 0.8].mean() > 2.5 * widths[X.x < 0.3].mean()


def test_bounds_never_cross_each_other_or_the_prediction():
    x = np.arange(1.0, 41)[:, None]
    model = weald.IntervalRegressor(coverage=0.02, random_state=0).fit(x, x[:, 0] * (-1) ** x[:, 0])
    low, high = model.predict_interval(x).T
    assert (low <= model.predict(x)).all()
    assert (model.predict(x) <= high).all()


@pytest.mark.parametrize(
    ("n", "coverage", "rank"), [(9, 0.9, 9), (19, 0.9, 18), (20, 0.9, 19), (99, 0.07, 7), (8, 0.9, np.inf)]
)
def test_the_margin_counts_the_row_to_come(n, coverage, rank):
    assert margin(np.arange(n, 0, -1.0), coverage) == pytest.approx(rank)


def test_whole_weights_are_repeats_and_others_have_no_unit():
    y, weights = np.arange(1.0, 31), 1 + np.arange(30) % 4
    assert margin(y, 0.8, sample_weight=weights) == margin(np.repeat(y, weights), 0.8)
    assert margin(y, 0.8, sample_weight=np.full(30, 1e-9)) == margin(y, 0.8)


def test_a_group_counts_as_one_observation():
    y = np.arange(1.0, 21)
    assert margin(np.repeat(y, 5), 0.9, groups=np.repeat(y, 5)) == margin(y, 0.9)


def test_tied_targets_on_a_bound_are_covered():
    X, _ = fanning(200)
    for y in (np.full(200, 0.1), np.where(X.town == "Ely", 0.7, 0.1)):
        assert covered(weald.IntervalRegressor(random_state=0).fit(X, y), X, y).mean() >= 0.9


def test_no_group_is_on_both_sides():
    data = rows(np.arange(100.0), groups=np.arange(100) // 5)
    (fitting, calibration), _ = split_for_calibration(data, "auto", 0.9, 0)
    assert not set(data.groups[fitting]) & set(data.groups[calibration])
    assert len(set(data.groups[calibration])) >= 9


def test_under_time_order_the_last_fold_calibrates_and_the_booster_never_sees_it():
    X, y = fanning(300)
    late = np.arange(300) >= 225
    plain, moved = (
        weald.IntervalRegressor(cv=TimeSeriesSplit(3), random_state=0).fit(X, y + shift * late) for shift in (0, 1)
    )
    assert moved.margin_ > plain.margin_ + 0.5
    np.testing.assert_array_equal(
        *(replace(m._model.scorer, offset=np.zeros(3)).scores(np.eye(2), 1) for m in (plain, moved))
    )


def test_a_row_of_weight_zero_is_as_if_deleted():
    X, y = fanning(120)
    kept = np.arange(120) % 4 > 0
    model = weald.IntervalRegressor(coverage=0.8, cv=KFold(3), random_state=0)
    weighted = model.fit(X, np.where(kept, y, 1e9), kept).predict_interval(X)
    np.testing.assert_allclose(weighted, model.fit(X[kept], y[kept]).predict_interval(X))


@pytest.mark.parametrize("n", [1, 2, 16])
def test_too_few_rows_give_infinite_bounds_and_say_why(n, tmp_path):
    X, y = fanning(n)
    weald.IntervalRegressor(random_state=0).fit(X, y).save(tmp_path / "few.weald")
    model = weald.load(tmp_path / "few.weald")
    with pytest.warns(UserWarning, match="coverage of 0.9 needs 9 rows"):
        assert model.predict_interval(X).tolist() == [[-np.inf, np.inf]] * n
    assert np.abs(model.predict(X)).max() < 10


def test_twice_the_fewest_calibration_rows_are_enough():
    X, y = fanning(18)
    assert np.isfinite(weald.IntervalRegressor(random_state=0).fit(X, y).predict_interval(X)).all()


def test_a_saved_or_pickled_model_keeps_its_bounds(model, tmp_path):
    X, _ = fanning(50, seed=2)
    model.save(tmp_path / "model.weald")
    for twin in (weald.load(tmp_path / "model.weald"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(twin.predict_interval(X), model.predict_interval(X))


def test_the_bounds_can_be_explained(model):
    X, y = fanning(200, seed=2)
    found = weald.explain(model, X)
    assert found.output_names == ["low", "prediction", "high"]
    np.testing.assert_allclose(np.sort(found.base_values + found.values.sum(axis=1))[:, ::2], model.predict_interval(X))
    assert weald.importance(model, X, y).feature[0] == "town"


@pytest.mark.parametrize("coverage", [0, 1, 90, None])
def test_coverage_must_be_a_share(coverage):
    with pytest.raises(ValueError, match="coverage"):
        weald.IntervalRegressor(coverage=coverage).fit(*fanning(20))


def test_it_is_a_scikit_learn_estimator():
    check_estimator(weald.IntervalRegressor(), on_skip=None)
