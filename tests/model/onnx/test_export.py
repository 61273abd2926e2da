import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes, load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import weald
from tests.model import zoo


def as_input(column, declared):
    """As docs/onnx.md prescribes."""
    if declared == "tensor(string)":
        return np.array(["" if pd.isna(cell) else str(cell) for cell in column], object)
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0, tz=column.dt.tz and "UTC").as_unit("s")).dt.total_seconds()
    return column.to_numpy(float, na_value=np.nan)


def run(model, X):
    exported = weald.to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    if isinstance(X, np.ndarray):
        feed = {"X": X.astype(float)}
    else:
        pairs = zip(session.get_inputs(), X.items(), strict=True)
        feed = {given.name: as_input(column, given.type) for given, (_, column) in pairs}
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


def assert_agrees(model, X):
    names = {"predict": "prediction", "predict_proba": "probabilities", "predict_interval": "interval"}
    found, expected = run(model, X), {names[method]: value for method, value in zoo.responses(model, X).items()}
    if "probabilities" in expected:
        assert found.pop("label").tolist() == expected.pop("prediction").tolist()
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-12, atol=1e-12, strict=True)


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_onnxruntime_agrees_with_every_kind_of_model(kind):
    assert_agrees(zoo.fitted(kind), zoo.table(500, seed=1)[0])


@pytest.mark.parametrize("family", ["RandomForest", "AdaBoost", "GradientBoosting"])
def test_onnxruntime_agrees_on_real_tables(family):
    for task, (X, y) in [
        ("Classifier", weald.datasets.load_spam()),
        ("Classifier", load_digits(return_X_y=True)),
        ("Regressor", load_diabetes(return_X_y=True)),
    ]:
        assert_agrees(getattr(weald, family + task)(n_estimators=10, random_state=0).fit(X[::3], y[::3]), X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_at_and_beside_each_threshold_reach_the_same_leaves(dtype):
    limits = np.finfo(dtype)
    x = np.array([-np.inf, -limits.max, 0, 1e-9, 0.1, 1 + limits.eps, 1 + 2 * limits.eps, limits.max, np.inf], dtype)
    model = weald.DecisionTreeRegressor().fit(x[:, None], np.arange(len(x)))
    thresholds = model.tree_.threshold[model.tree_.feature >= 0]
    with np.errstate(over="ignore"):
        probes = np.concatenate([x, thresholds, np.nextafter(thresholds, np.inf), np.nextafter(thresholds, -np.inf)])
    assert run(model, x[:, None])["prediction"].tolist() == list(range(len(x)))
    assert_agrees(model, probes[:, None])


@pytest.mark.parametrize("like", [0, 1, 2])
def test_missing_values_go_left_right_or_alone(like):
    X = np.array([[1.0], [2.0], [np.nan]])
    assert run(weald.DecisionTreeClassifier().fit(X, [0, 1, like]), X)["label"].tolist() == [0, 1, like]


def test_a_set_of_categories_is_split_from_another_and_unseen_text_is_missing():
    model = weald.DecisionTreeRegressor().fit(pd.DataFrame({"wood": ["ash", "elm", "oak", None]}), [1, 5, 1, 9])
    found = run(model, pd.DataFrame({"wood": ["oak", "elm", "ash", "", "yew"]}))
    assert found["prediction"].tolist() == [1, 5, 1, 9, 9]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, 40, 300]), st.sampled_from([1, 2, 3, None]))
def test_forests_of_any_shape_on_categories_agree(seed, n_levels, depth):
    random = np.random.default_rng(seed)
    codes = random.integers(0, n_levels, (600, 3))
    X = pd.DataFrame(codes.astype(str), columns=list("abc")).mask(random.random(codes.shape) < 0.1)
    y = np.where(X["a"].isna(), 2, (codes[:, 0] % 3 == 0) ^ (codes[:, 1] % 2))
    for kind in (weald.RandomForestRegressor, weald.ExtraTreesClassifier):
        assert_agrees(kind(n_estimators=4, max_depth=depth, random_state=seed).fit(X, y), X)


def test_tied_classes_get_the_same_label():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(3000, 3)), random.integers(0, 3, 3000)
    for n_trees in (4, 70):
        model = weald.RandomForestClassifier(n_estimators=n_trees, min_samples_leaf=3, random_state=0)
        model.fit(X[:30], y[:30])
        np.testing.assert_array_equal(run(model, X)["probabilities"], model.predict_proba(X))
        assert_agrees(model, X)


def test_the_parts_of_a_date_are_right_on_every_day_of_four_centuries():
    times = pd.Series(np.arange("1799-12-01", "2201-04-01", np.timedelta64(23 * 3600 + 1, "s"), "M8[s]"))
    X = pd.DataFrame({"when": times})
    for part in (times.dt.month, times.dt.day_of_week, times.dt.hour):
        model = weald.DecisionTreeRegressor().fit(X[::101], part[::101])
        np.testing.assert_array_equal(run(model, X)["prediction"], part)


def test_a_tree_of_one_leaf_and_an_empty_column_are_exported():
    X = pd.DataFrame({"empty": [None] * 4, "same": [1.0] * 4})
    assert_agrees(weald.RandomForestClassifier(n_estimators=3).fit(X, [0, 1, 1, 1]), X)
    assert_agrees(weald.DecisionTreeRegressor().fit(X, [0, 1, 1, 1]), X)


def test_an_array_with_declared_categories_is_still_one_matrix():
    X = np.array([[0.0, 1], [7, 2], [9.5, 3], [7, 4], [-0.0, 5], [np.nan, 6]])
    model = weald.DecisionTreeRegressor(categorical_features=[0]).fit(X, [1, 5, 1, 5, 1, 8])
    assert run(model, X)["prediction"].tolist() == [1, 5, 1, 5, 1, 8]


def test_codes_too_long_for_a_double_are_given_as_text():
    X = pd.DataFrame({"account": pd.Categorical([2**53, 2**53 + 1])})
    assert run(weald.DecisionTreeClassifier().fit(X, [0, 1]), X)["label"].tolist() == [0, 1]


def test_a_column_named_like_an_output_gets_an_underscore():
    X = pd.DataFrame([[0.0, 1, 2, 3], [1, 1, 2, 3]], columns=["label", "label_", "t0", "größe (m²)"])
    model = weald.DecisionTreeClassifier().fit(X, ["no", "yes"])
    assert [given.name for given in weald.to_onnx(model).graph.input] == ["label__", "label_", "t0", "größe (m²)"]
    assert_agrees(model, X)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8"])
def test_numeric_labels_keep_their_type(dtype):
    X, y = np.array([[0.0], [1.0]]), np.array([1, 0], dtype)
    np.testing.assert_array_equal(run(weald.DecisionTreeClassifier().fit(X, y), X)["label"], y, strict=True)


def test_a_member_that_never_saw_a_class_gives_it_nothing():
    X, y = np.arange(13.0)[:, None], np.array([30] * 6 + [10] * 6 + [20])
    member = weald.DecisionTreeClassifier(class_weight="balanced")
    model = weald.BaggingClassifier(member, n_estimators=8, max_samples=4, random_state=0).fit(X, y)
    assert any(len(each.classes_) < 3 for each in model.estimators_)
    assert_agrees(model, X)


def test_what_cannot_be_exported_is_refused_by_name():
    class Shifted(weald.DecisionTreeRegressor):
        def predict(self, X):
            return super().predict(X) + 1

    X, y = np.arange(8.0)[:, None], np.arange(8.0)
    for model, name in [
        (weald.BaggingRegressor(Ridge(), n_estimators=2), "Ridge"),
        (Ridge(), "Ridge"),
        (Shifted(), "Shifted"),
    ]:
        with pytest.raises(ValueError, match=f"Cannot export {name} to ONNX"):
            weald.to_onnx(model.fit(X, y))
    mixed = pd.DataFrame({"shop": pd.Categorical([10, "10"])})
    with pytest.raises(ValueError, match="column 'shop'"):
        weald.to_onnx(weald.DecisionTreeRegressor().fit(mixed, [0, 1]))
    with pytest.raises(NotFittedError):
        weald.to_onnx(weald.DecisionTreeRegressor())


def test_a_model_beyond_the_size_of_an_onnx_file_is_refused(monkeypatch):
    monkeypatch.setattr("weald.model.onnx.graph._LARGEST_MESSAGE", 1000)
    with pytest.raises(ValueError, match="2 GB"):
        weald.to_onnx(zoo.fitted("forest_numbers"))


def test_a_missing_extra_gets_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r'pip install "weald\[onnx\]"'):
        weald.to_onnx(zoo.fitted("tree"))


@pytest.mark.parametrize("unit", [1e-50, 1e50])
@pytest.mark.parametrize("kind", ["boosting_huber", "boosting_linear", "forest_numbers", "adaboost_median"])
def test_the_runtime_drops_no_constant_for_being_tiny(kind, unit):
    X, targets = zoo.table()
    model = zoo.KINDS[kind][1]().set_params(random_state=0).fit(X, targets["number"] * unit)
    np.testing.assert_allclose(run(model, X)["prediction"] / unit, model.predict(X) / unit, atol=1e-9)
