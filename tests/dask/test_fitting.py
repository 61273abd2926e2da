import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import weald
from tests.dask.clusters import assert_same_model, awkward_table, in_partitions
from weald import GradientBoostingClassifier, GradientBoostingRegressor

pytestmark = pytest.mark.usefixtures("client")

TABLE = np.arange(80.0).reshape(40, 2)
X, Y = da.from_array(TABLE, (10, 2)), da.from_array(TABLE[:, 0], 10)


def with_last(value, rest=TABLE[:, 0]):
    return da.from_array(np.append(rest[:-1], value), 10)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (weald.AdaBoostRegressor(), "AdaBoostRegressor"),
        (weald.DecisionTreeRegressor(), "DecisionTreeRegressor"),
        (Ridge(), "Ridge"),
        (weald.BaggingRegressor(Ridge()), "Ridge"),
        (GradientBoostingRegressor(base_learner="linear"), "base_learner"),
        (GradientBoostingRegressor(cv=3), "cv"),
        (GradientBoostingRegressor(learning_rate=-1), "learning_rate"),
        (weald.RandomForestRegressor(oob_score=True), "oob_score"),
        (weald.RandomForestRegressor(keep_targets=True), "keep_targets"),
        (GradientBoostingRegressor(scoring="mae"), "scoring"),
        (GradientBoostingRegressor(warm_start=True), "warm_start"),
        (weald.RandomForestRegressor(time_limit=5), "time_limit"),
        (weald.RandomForestRegressor(verbose=1), "verbose"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(estimator, name):
    with pytest.raises(ValueError, match=name):
        weald.dask.fit(estimator, X, Y)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((TABLE, Y), "X must be a Dask array or frame"),
        ((Y, Y), "two dimensions"),
        ((X, None), "y must be a Dask array or series"),
        ((X, Y[:-1]), "X has 40 rows but y has 39"),
        ((X, X), "takes one target"),
        ((X[:0], Y[:0]), "X has no rows"),
        ((X, with_last(np.nan)), "partition 3: y contains NaN.* row 9"),
        ((X, Y, with_last(-1)), "partition 3: sample_weight is negative"),
        ((X, Y, 0 * Y), "All weights are zero"),
        ((in_partitions(pd.DataFrame({"a": [1.5] * 20 + ["text"] * 20}), [20]), Y), "'a' is a number in one partition"),
    ],
)
def test_bad_input_is_named_and_the_last_fit_is_kept(arguments, cause):
    model = GradientBoostingRegressor(n_estimators=2).fit(TABLE, TABLE[:, 0])
    with pytest.raises(ValueError, match=cause):
        weald.dask.fit(model, *arguments)
    assert model.n_estimators_ == 2


def test_an_error_on_one_worker_stops_the_other():
    class Broken(weald.losses.SquaredError):
        def gradient(self, y, raw):
            return np.where(y > 70, np.nan, raw - y)

    with pytest.raises(ValueError, match="gradient returned NaN"):
        weald.dask.fit(GradientBoostingRegressor(loss=Broken()), X, Y)
    with pytest.raises(ValueError, match="only one class"):
        weald.dask.fit(GradientBoostingClassifier(), X, 0 * Y)


def test_two_rows_need_only_one_worker_and_no_hold_out():
    model = weald.dask.fit(GradientBoostingRegressor(random_state=0), X[:2], Y[:2])
    assert_same_model(model, GradientBoostingRegressor(early_stopping=False, random_state=0).fit(TABLE[:2], [0, 2]))


def test_columns_of_a_filtered_and_shuffled_frame_stay_in_step():
    frame = pd.DataFrame({"key": np.arange(400) % 7, "word": np.resize(["a", "b", "c"], 400)})
    frame["y"] = frame.word + "!"
    spread = dd.from_pandas(frame, npartitions=4).query("key > 0").shuffle("key")
    model = weald.dask.fit(GradientBoostingClassifier(n_estimators=5), spread[["key", "word"]], spread.y)
    assert model.score(frame, frame.y) == 1
    assert model.predict_proba(frame).max(axis=1).min() > 0.6


def test_a_frame_is_predicted_with_its_index_and_classes():
    table, _, labels = awkward_table()
    table.index = table.index[::-1]
    model = GradientBoostingClassifier(n_estimators=3).fit(table, labels)
    spread, expected = in_partitions(table, [0, 300, 300]), model.predict_proba(table)
    lazy = weald.dask.predict(model, spread), weald.dask.predict(model, spread, method="predict_proba")
    assert lazy[0].compute().to_dict() == dict(zip(table.index, model.predict(table), strict=True))
    model.fit(table, labels == "low")  # which must not reach what is already planned
    classes = ["high", "low", "middle"]
    pd.testing.assert_frame_equal(lazy[1].compute(), pd.DataFrame(expected, table.index, classes), check_exact=True)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (weald.AdaBoostRegressor(n_estimators=3), "predict"),
        (GradientBoostingRegressor(n_estimators=3, loss="quantile", quantile=[0.1, 0.5, 0.9]), "predict"),
        (weald.DecisionTreeClassifier(), "predict_proba"),
    ],
)
def test_an_array_is_predicted_block_by_block(model, method):
    expected = getattr(model.fit(TABLE, TABLE[:, 0] // 20), method)(TABLE)
    lazy = weald.dask.predict(model, da.from_array(TABLE, ((15, 0, 25), 1)), method=method)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(lazy.compute(), expected)


def test_prediction_is_lazy_but_checks_the_estimator_at_once():
    model = weald.DecisionTreeRegressor()
    with pytest.raises(ValueError, match="not fitted"):
        weald.dask.predict(model, X)
    with pytest.raises(ValueError, match="has no predict_proba"):
        weald.dask.predict(model.fit(TABLE, TABLE[:, 0]), X, method="predict_proba")
    lazy = weald.dask.predict(model, X.map_blocks(lambda _: 1 / 0, meta=TABLE[:0]))
    with pytest.raises(ZeroDivisionError):
        lazy.compute()


@pytest.mark.parametrize("name", ["callbacks", "init_model", "X_val", "groups", "time"])
def test_an_argument_of_an_ordinary_fit_is_refused_by_name(name):
    with pytest.raises(ValueError, match=f"takes no {name}"):
        weald.dask.fit(GradientBoostingRegressor(), X, Y, **{name: [print]})


def test_the_client_shows_the_rounds_of_the_workers(capsys):
    model = weald.dask.fit(GradientBoostingRegressor(n_estimators=25, verbose=10), X, Y)
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["10/25", "20/25", "25/25"]
    local = GradientBoostingRegressor(n_estimators=25).fit(TABLE, TABLE[:, 0])
    np.testing.assert_allclose(model.history_.loss, local.history_.loss)
    np.testing.assert_array_equal(weald.dask.predict(model, X, n_rounds=3).compute(), local.predict(TABLE, n_rounds=3))


def test_the_workers_stop_together_at_a_time_limit():
    model = weald.dask.fit(GradientBoostingRegressor(n_estimators=10**8, time_limit=0.5), X, Y)
    assert_same_model(model, GradientBoostingRegressor(n_estimators=model.n_estimators_).fit(TABLE, TABLE[:, 0]))


@pytest.mark.parametrize(
    ("name", "n_targets", "given", "message"),
    [
        ("GradientBoostingRanker", 1, {}, "cannot fit a GradientBoostingRanker"),
        ("RandomSurvivalForest", 2, {}, "cannot fit a RandomSurvivalForest"),
        ("RandomForestRegressor", 2, {}, "takes one target"),
        ("GradientBoostingRegressor", 1, {"offset": np.zeros(9)}, "takes no offset"),
    ],
)
def test_other_tasks_are_refused_by_name(name, n_targets, given, message):
    with pytest.raises(ValueError, match=message):
        weald.dask.fit(getattr(weald, name)(), np.zeros((9, 2)), np.zeros((9, n_targets)), **given)
