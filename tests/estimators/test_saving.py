import copy
import datetime as dt
import enum
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import weald
from tests.model import zoo
from weald.estimators.saving import from_bytes, to_bytes

X, TARGETS = zoo.table()


def reloaded(model):
    return from_bytes(to_bytes(model), "The file")


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_a_loaded_model_is_whole(kind, tmp_path):
    model = zoo.fitted(kind)
    model.save(tmp_path / "model.weald")
    loaded = weald.load(tmp_path / "model.weald")
    assert (type(loaded), repr(loaded)) == (type(model), repr(model))
    assert vars(loaded).keys() == vars(model).keys() - {"_held_out"}
    zoo.assert_same_responses(model, loaded, zoo.table(seed=1)[0])
    for name in ("classes_", "feature_names_in_", "feature_importances_", "oob_decision_function_", "in_bag_counts_"):
        np.testing.assert_array_equal(getattr(loaded, name, None), getattr(model, name, None), strict=True)
    assert to_bytes(loaded) == to_bytes(model)


@pytest.mark.parametrize("kind", ["tree_pruned", "tree_best_first", "forest_numbers"])
def test_a_loaded_model_has_the_same_nodes_and_explanations(kind):
    model, loaded = zoo.fitted(kind), reloaded(zoo.fitted(kind))
    np.testing.assert_array_equal(weald.explain(loaded, X).values, weald.explain(model, X).values)
    np.testing.assert_array_equal(loaded.apply(X), model.apply(X))
    trees = [getattr(each, "estimators_", [each])[0].tree_ for each in (model, loaded)]
    for name in (
        "children_left",
        "feature",
        "threshold",
        "value",
        "impurity",
        "n_node_samples",
        "weighted_n_node_samples",
    ):
        np.testing.assert_array_equal(*(getattr(tree, name) for tree in trees))


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_every_kind_of_model_pickles_and_copies(kind):
    model = zoo.fitted(kind)
    zoo.assert_same_responses(model, pickle.loads(pickle.dumps(model)), X)
    zoo.assert_same_responses(model, copy.deepcopy(model), X)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(), st.floats(-1e300, 1e300), st.floats(1e-9, 1e9)), min_size=1, max_size=20))
def test_a_tree_on_any_numbers_predicts_the_same_bits(rows):
    x, y, weights = np.array(rows).T
    model = weald.DecisionTreeRegressor().fit(x[:, None], y, weights)
    assert reloaded(model).predict(x[:, None]).tobytes() == model.predict(x[:, None]).tobytes()


@pytest.mark.parametrize("x", [[2e-9, 3e-9, 7e-9, 8e-9], 1.8e9 + np.arange(4)])
def test_close_values_stay_apart(x):
    table = np.reshape(x, (4, 1))
    assert reloaded(weald.DecisionTreeClassifier().fit(table, [0, 0, 1, 1])).predict(table).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([-1, 5], np.int8),
        np.array([2**64 - 1, 0], np.uint64),
        np.array([2**70, 0]),
        np.array([1, 2], np.float32),
        np.array(["naïve\n", ""]),
        np.array(["a", "b"], "T"),
        np.array([b"\xff", b"a"]),
        np.array(["2024-01-01", "1900-01-01"], "M8[D]"),
        pd.Series(["yes", "no"]),
        pd.Series([dt.date(2024, 1, 1), dt.date(2024, 1, 2)]),
        pd.Series([("a", 1), ("b", 2)]),
        pd.Series(pd.date_range("2024", periods=2, tz="Europe/Paris")),
        pd.Series(pd.period_range("2024", periods=2, freq="Q")),
        pd.Series(pd.to_timedelta([1, 2], "h"), dtype=object),
        pd.cut([1, 9], 2),
    ],
)
def test_labels_of_any_type_come_back(labels):
    model = weald.DecisionTreeClassifier().fit([[0], [1]], labels)
    np.testing.assert_array_equal(reloaded(model).predict([[0], [1]]), np.asarray(labels), strict=True)


@pytest.mark.parametrize(
    "parameters",
    [
        {"categorical_features": X.columns[2:4]},
        {"categorical_features": {"count"}},
        {"class_weight": {np.str_("low"): np.float32(2)}, "max_depth": np.int64(3)},
        {"pruning": "cost_complexity", "cv": [(np.arange(100), range(100, 150))]},
    ],
)
def test_a_loaded_model_fits_again_as_the_saved_one_did(parameters):
    model = weald.DecisionTreeClassifier(random_state=0, **parameters).fit(X, TARGETS["grade"])
    zoo.assert_same_responses(model, clone(reloaded(model)).fit(X, TARGETS["grade"]), X)


def test_a_loaded_forest_grows_on_from_where_it_stopped():
    forest = weald.RandomForestRegressor(n_estimators=2, warm_start=True, random_state=0).fit(X, TARGETS["number"])
    resumed = reloaded(forest).set_params(n_estimators=3).fit(X, TARGETS["number"])
    zoo.assert_same_responses(zoo.fitted("forest_numbers"), resumed, X)


class OwnPoisson(weald.losses.Poisson):
    pass


def test_a_model_with_a_users_own_loss_keeps_its_link():
    model = weald.GradientBoostingRegressor(loss=OwnPoisson(), n_estimators=3).fit(X, TARGETS["count"])
    loaded = reloaded(model)
    assert loaded._model.task.link == "log"
    np.testing.assert_array_equal(list(loaded.staged_predict(X)), list(model.staged_predict(X)))
    with pytest.raises(ValueError, match="loss was code \\('OwnPoisson'\\)"):
        loaded.fit(X, TARGETS["count"])


@pytest.mark.parametrize(
    ("model", "name", "replacement"),
    [
        (weald.DecisionTreeRegressor(pruning="cost_complexity", cv=KFold(2)), "cv", 2),
        (weald.DecisionTreeRegressor(random_state=np.random.RandomState(0)), "random_state", 0),
        (weald.RandomForestRegressor(n_estimators=3, oob_score=lambda y, predictions: 0.0), "oob_score", True),
        (
            weald.BaggingRegressor(weald.DecisionTreeRegressor(pruning="reduced_error", cv=KFold(2)), n_estimators=2),
            "estimator__cv",
            2,
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_a_parameter_that_is_code_does_not_stop_a_save_but_must_be_given_again_to_refit(model, name, replacement):
    model = clone(model).fit(X, TARGETS["number"])
    loaded = reloaded(reloaded(model))
    zoo.assert_same_responses(model, loaded, X)
    for again in (loaded, clone(loaded)):
        with pytest.raises(ValueError, match=rf"set_params\({name}=\.\.\.\)"):
            again.fit(X, TARGETS["number"])
    zoo.assert_same_responses(model, loaded, X)
    loaded.set_params(**{name: replacement}).fit(X, TARGETS["number"])


class Shifted(weald.DecisionTreeRegressor):
    def predict(self, X):
        return super().predict(X) + 1


class Answer(enum.StrEnum):
    NO = "no"
    YES = "yes"


@pytest.mark.parametrize(
    ("model", "y", "name"),
    [
        (weald.BaggingRegressor(Ridge(), n_estimators=2), [0, 1], "Ridge"),
        (Shifted(), [0, 1], "Shifted"),
        (weald.DecisionTreeClassifier(), np.array(list(Answer), object), "Answer"),
    ],
)
def test_a_model_that_needs_code_is_refused_and_still_pickles(model, y, name, tmp_path):
    model = clone(model).fit([[0], [1]], y)
    with pytest.raises(ValueError, match=f"{name}.*joblib"):
        model.save(tmp_path / "model.weald")
    assert not list(tmp_path.iterdir())
    zoo.assert_same_responses(model, pickle.loads(pickle.dumps(model)), [[0], [1]])


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    path = tmp_path / "model.weald"
    zoo.fitted("tree").save(path)
    with pytest.raises(NotFittedError):
        weald.DecisionTreeClassifier().save(path)
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises((OSError, ValueError), match="No space"):
        zoo.fitted("forest").save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == to_bytes(zoo.fitted("tree"))


@pytest.mark.parametrize(
    ("kind", "table"),
    [
        ("RandomForestClassifier", weald.datasets.load_spam),
        ("RandomForestRegressor", lambda: make_friedman1(2000, noise=1, random_state=0)),
    ],
)
def test_a_forest_takes_a_tenth_of_the_space_of_scikit_learns(kind, table):
    ours, theirs = (
        getattr(library, kind)(n_estimators=20, max_features="sqrt", random_state=0) for library in (weald, ensemble)
    )
    limit = len(pickle.dumps(theirs.fit(*table()))) / 10
    assert len(to_bytes(ours.fit(*table()))) < limit
    assert len(pickle.dumps(ours)) < limit
