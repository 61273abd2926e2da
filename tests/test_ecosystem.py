"""weald inside the libraries that people use it with."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shap
from numpy.testing import assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import weald

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.normal(40, 9, 200), "shop": RNG.choice(np.array(["ash", "elm", None]), 200)})
X["pay"], X["day"] = np.where(RNG.random(200) < 0.2, np.nan, RNG.normal(size=200)), pd.date_range("2020", periods=200)
Y = (X.age + 9 * (X.shop == "elm") + RNG.normal(size=200) > 42).to_numpy()


def booster():
    return weald.GradientBoostingClassifier(n_estimators=10, random_state=0)


def test_a_pipeline_within_a_search_is_explained_by_the_columns_that_its_model_sees():
    columns = make_column_transformer((StandardScaler(), ["age"]), (OneHotEncoder(sparse_output=False), ["shop"]))
    rows, grid = X.fillna({"shop": "oak"}), {"gradientboostingclassifier__max_depth": [1, 2]}
    search = GridSearchCV(make_pipeline(columns, booster()), grid, cv=2).fit(rows, Y)
    found = weald.explain(search, rows)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), search.decision_function(rows))
    assert found.feature_names == search.best_estimator_[0].get_feature_names_out().tolist()
    firsts = [weald.importance(search, rows, Y, method=each).feature[0] for each in ("shap", "impurity", "permutation")]
    assert firsts == ["standardscaler__age", "standardscaler__age", "age"]
    with pytest.raises(ValueError, match=r"transforms the rows.*pass model\.best_estimator_\[-1\]"):
        weald.to_onnx(search)


def test_a_search_exports_its_best_estimator():
    search = GridSearchCV(booster(), {"max_depth": [1, 2]}, cv=2).fit(X, Y)
    assert weald.to_onnx(search) == weald.to_onnx(search.best_estimator_)


def test_a_calibrator_is_seen_through_with_a_warning_or_names_its_inner_model():
    calibrated = CalibratedClassifierCV(booster(), cv=2, ensemble=False).fit(X, Y)
    with pytest.warns(UserWarning, match="before its calibration"):
        assert_array_equal(weald.explain(calibrated, X).values, weald.explain(booster().fit(X, Y), X).values)
    for call in (weald.to_onnx, lambda model: weald.explain(model.set_params(ensemble=True).fit(X, Y), X)):
        with pytest.raises(ValueError, match=r"model\.calibrated_classifiers_\[0\]\.estimator"):
            call(calibrated)


def test_another_librarys_trees_are_sent_to_convert():
    with pytest.raises(ValueError, match=r"weald\.convert\(model\[-1\]\)"):
        weald.explain(make_pipeline(RandomForestClassifier(2)).fit(X[["age"]], Y), X[["age"]])


@pytest.mark.filterwarnings("ignore")
def test_shaps_plots_take_text_columns_and_gaps():
    plt.switch_backend("agg")
    found = weald.explain(booster().fit(X, Y), X)
    shap.plots.scatter(found[:, "shop"], color=found, show=False)
    assert {label.get_text() for label in plt.gcf().axes[0].get_xticklabels()} == {"ash", "elm", "(missing)"}
    plt.close("all")
    shap.plots.violin(found, show=False)
    assert plt.gcf().axes[0].get_yticklabels()[-1].get_text() == "age"
    plt.close("all")
    shap.plots.bar(found.cohorts(2).abs.mean(0), show=False)
    assert len(plt.gca().get_legend().get_texts()) == 2
    plt.close("all")
    assert_array_equal(found.data[:, 1][X.shop.notna()], X.shop.dropna())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "make",
    [
        lambda: weald.GradientBoostingClassifier(effort="quick").fit(X, Y),
        lambda: weald.tune("tree", X, Y, cv=2),
        lambda: weald.RandomForestRegressor(5).fit(X, Y),
    ],
)
def test_mlflow_saves_in_its_default_format(make, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.sklearn

    model = make()
    trusted = [f"weald.{type(model).__name__}"]  # which skops asks of any class outside scikit-learn
    mlflow.sklearn.save_model(model, str(tmp_path / "model"), pip_requirements=["weald"], skops_trusted_types=trusted)
    loaded = mlflow.sklearn.load_model(str(tmp_path / "model"))
    assert_array_equal(loaded.predict(X), model.predict(X))
    for name, value in vars(model).items():
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(getattr(loaded, name), value)
