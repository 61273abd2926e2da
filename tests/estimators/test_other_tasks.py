"""Several targets, ranking and survival: what each learns, and what all must be able to do."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

import weald
from tests.learners import default
from tests.model.onnx.test_export import run
from tests.tables_of_tasks import labels, patients, searches, several
from tests.tables_to_derive_from import reviews

STEMS = ["DecisionTree", "Bagging", "RandomForest", "ExtraTrees", "GradientBoosting"]
OF_NUMBERS, OF_LABELS = ([stem + kind for stem in STEMS] for kind in ("Regressor", "Classifier"))
OF_SURVIVAL = ["GradientBoostingSurvival", "RandomSurvivalForest"]
NAMES = [*OF_NUMBERS, *OF_LABELS, *OF_SURVIVAL, "GradientBoostingRanker"]


def table_for(name, seed=0):
    """The features, the target and any further arguments."""
    if name.endswith("Ranker"):
        X, y, queries = searches(80, seed)
        return X, y, {"groups": queries}
    return *(patients if name in OF_SURVIVAL else labels if name in OF_LABELS else several)(600, seed)[:2], {}


@cache
def fitted(name):
    X, y, given = table_for(name)
    return getattr(weald, name)(random_state=0).fit(X, y, **given)


@pytest.mark.parametrize("name", NAMES)
def test_it_learns(name):
    X, y, given = table_for(name, seed=1)
    assert fitted(name).score(X, y, **given) > (0.72 if name in OF_SURVIVAL else 0.95 if given else 0.78)
    if name in OF_NUMBERS:
        assert r2_score(y, fitted(name).predict(X), multioutput="raw_values").min() > 0.8


@pytest.mark.parametrize("name", NAMES)
def test_a_file_a_pickle_and_the_threads_change_no_bit(name, tmp_path):
    (X, y, given), model, new = table_for(name), fitted(name), table_for(name, seed=1)[0]
    model.save(tmp_path / "model.weald")
    alone = clone(model).set_params(n_jobs=1).fit(X, y, **given)
    for twin in (weald.load(tmp_path / "model.weald"), pickle.loads(pickle.dumps(model)), alone):
        assert_array_equal(twin.predict(new), model.predict(new))
        if name in OF_SURVIVAL:
            assert_array_equal(twin.predict_survival(new, [0.5, 1]), model.predict_survival(new, [0.5, 1]))


@pytest.mark.parametrize("name", NAMES)
def test_it_explains_and_exports(name):
    model, X = fitted(name), table_for(name, seed=1)[0][:60]
    explanation, exported = weald.explain(model, X), run(model, X)
    raw = model._model.raw_scores(X, 1).reshape(explanation.base_values.shape)
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, raw, rtol=1e-6, atol=1e-12)
    assert model.feature_importances_[0] > model.feature_importances_[2]
    if name in OF_LABELS:
        assert exported["label"].tolist() == model.predict(X).tolist()
        assert_allclose(exported["probabilities"].T, [each[:, 1] for each in model.predict_proba(X)], rtol=1e-12)
    else:
        assert_allclose(exported["prediction"], model.predict(X), rtol=1e-9)


@pytest.mark.parametrize("name", [*OF_SURVIVAL, "GradientBoostingRanker", "RandomForestRegressor"])
def test_it_reads_text_and_takes_weights(name):
    (X, y), (new, new_y) = reviews(500), reviews(200, seed=1)
    lives = pd.DataFrame({"time": np.where(y, 1, 3), "event": True})
    target = lives if name in OF_SURVIVAL else y if name.endswith("Ranker") else np.column_stack([y, X.noise])
    model = getattr(weald, name)(n_estimators=20).fit(
        X, target, 1 + np.arange(500) % 3 / 2, groups=np.arange(500) // 10
    )
    scores = model.predict(new).reshape(200, -1)[:, 0]
    assert np.mean((scores > np.median(scores)) == new_y) > 0.8


def test_a_tree_of_several_targets_is_scikit_learns_on_standardised_ones():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 4)).astype(np.float32), rng.uniform(1, 2, 300)
    Y = (X @ rng.normal(size=(4, 6)) + rng.normal(size=(300, 6))) * 10.0 ** np.arange(6)
    units = np.sqrt(np.diag(np.cov(Y.T, aweights=weights, ddof=0)))
    expected = DecisionTreeRegressor(min_samples_leaf=5, random_state=0).fit(X, Y / units, weights).predict(X) * units
    assert_allclose(weald.DecisionTreeRegressor(min_samples_leaf=5).fit(X, Y, weights).predict(X), expected)


def test_labels_keep_their_values_and_what_cannot_take_several_says_so():
    (X, Y), model = labels(600), fitted("RandomForestClassifier")
    assert [pair.tolist() for pair in model.classes_] == [["no", "yes"], ["down", "up"]]
    assert model.score(X, Y[["tiny", "big"]]) == model.score(X, Y)
    assert default("RandomForestClassifier", oob_score=True).fit(X, Y).oob_score_ == pytest.approx(0.87, abs=0.07)
    for estimator, y, message in [
        (weald.AdaBoostClassifier(), Y, "several targets"),
        (weald.DecisionTreeClassifier(pruning="cost_complexity"), Y, "Pruning is for one target"),
        (weald.DecisionTreeClassifier(), Y.assign(big=X.kind), "In the target 'big'.* two values"),
        (weald.GradientBoostingRegressor(loss="huber"), X[["a", "noise"]], "is for one target"),
        (weald.GradientBoostingRegressor(), X[["a", "b"]], r"In the target 'b'.*first in row \d"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.fit(X, y)


def test_a_ranker_takes_rows_in_any_order_and_learns_nothing_from_what_a_query_shares():
    (X, y, queries), (new, new_y, new_queries) = searches(80), searches(80, seed=1)
    order, ranker = np.argsort(queries, kind="stable"), weald.GradientBoostingRanker(n_estimators=15, max_depth=1)
    expected = ranker.fit(X, y, groups=queries).predict(new)
    assert_array_equal(
        ranker.fit(X.iloc[order], y[order], groups=[f"q{q}" for q in queries[order]]).predict(new), expected
    )
    assert ranker.feature_importances_[1] == 0
    ranker.set_params(scoring="ndcg@10").fit(X, y, groups=queries, X_val=new, y_val=new_y, groups_val=new_queries)
    assert ranker.history_.score.max() == pytest.approx(ranker.score(new, new_y, groups=new_queries))


@pytest.mark.parametrize("name", OF_SURVIVAL)
def test_survival_curves_are_near_the_true_ones(name):
    (X, _, hazards), times = patients(500, seed=1), [1.0, 0.0, 0.2, 0.5]
    curves = fitted(name).predict_survival(X, times)
    assert np.abs(curves - np.exp(-np.outer(hazards, np.add(times, 0.005)))).mean() < 0.07
    assert np.diff(curves[:, np.argsort(times)]).max() <= 0


@pytest.mark.parametrize("name", OF_SURVIVAL)
def test_a_model_that_cannot_split_gives_the_nelson_aalen_curve_of_records_too(name):
    y = np.array([(True, 1.0), (True, 2.0), (False, 2.0), (True, 2.0), (True, 4.0)], [("died", "?"), ("days", "f8")])
    model = getattr(weald, name)(n_estimators=2).fit(np.zeros((5, 1)), y, [1, 1, 1, 2, 1])
    hazards = -np.log(model.predict_survival(np.zeros((1, 1)), [0.5, 1, 3, 9]))
    assert_allclose(hazards, [np.cumsum([0, 1 / 6, 3 / 5, 1])], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "y", "groups", "message"),
    [
        ("GradientBoostingRanker", [0, 1, 2], None, "needs groups"),
        ("GradientBoostingRanker", [0, -1, 2], [1, 1, 1], "negative, first in row 1"),
        ("GradientBoostingRanker", [0, 1, 2], [1, 2, 3], "no order to learn"),
        ("GradientBoostingSurvival", [[1, 1], [2, 0], [-1, 1]], None, "time is negative, first in row 2"),
        ("RandomSurvivalForest", [[1, 1], [2, 2], [1, 0]], None, "not yes or no, first in row 1"),
        ("RandomSurvivalForest", [[1, "no"], [2, "no"], [1, "No"]], None, "no events at all"),
        ("GradientBoostingSurvival", [1, 2, 3], None, "needs two columns"),
    ],
)
def test_a_bad_target_is_refused_with_its_first_row(name, y, groups, message):
    with pytest.raises(ValueError, match=message):
        getattr(weald, name)().fit(np.zeros((3, 1)), y, groups=groups)


def test_targets_in_another_order_go_by_name():
    model, (X, Y, _) = fitted("GradientBoostingRegressor"), table_for("GradientBoostingRegressor")
    turned = Y.iloc[:, ::-1]
    assert model.score(X, turned) == model.score(X, Y)
    assert_array_equal(model.refit(X, turned).predict(X), model.refit(X, Y).predict(X))


def test_events_that_all_have_no_weight_are_refused():
    X, y, _ = patients(100)
    with pytest.raises(ValueError, match="Every row with an event has a weight of 0"):
        weald.RandomSurvivalForest().fit(X, y, sample_weight=y["event"] == 0)
