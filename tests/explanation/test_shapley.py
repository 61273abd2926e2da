import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import weald
from tests.reference.shapley import shapley_values, tree_shapley_values


def table(n=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size [m²]": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 28, n), "D"),
            "town": rng.choice(np.array(["Ayr", "Ely", "Rye", None]), n),
            "leased": rng.random(n) < 0.5,
        }
    )
    y = X["size [m²]"].fillna(2) * (1 + X.leased) + 2 * (X.town == "Ely") + 2 * (X.opened.dt.day_of_week > 4)
    return X, y.to_numpy() + rng.normal(size=n)


X, NUMBERS = table()
TWO, THREE = np.where(NUMBERS > 1, "yes", "no"), np.digitize(NUMBERS, [0, 2])
FEW = {"n_estimators": 3, "random_state": 0}


def assert_adds_up(explanation, model):
    to_prediction = {
        "prediction": np.asarray,
        "probability": np.asarray,
        "log-odds": lambda total: expit(np.column_stack([-total, total])),
        "softmax score": lambda total: softmax(total, axis=1),
        "log prediction": np.exp,
        "unsorted quantile": np.sort,
    }[explanation.scale]
    total = explanation.base_values + explanation.values.sum(axis=1)
    np.testing.assert_allclose(to_prediction(total), getattr(model, "predict_proba", model.predict)(X), atol=1e-12)


@pytest.fixture(scope="module")
def shap():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pytest.importorskip("shap")


@pytest.mark.parametrize(
    ("model", "y", "scale"),
    [
        (weald.DecisionTreeRegressor(), NUMBERS, "prediction"),
        (weald.ExtraTreesRegressor(**FEW), NUMBERS, "prediction"),
        (weald.RandomForestClassifier(**FEW), TWO, "probability"),
        (weald.RandomForestClassifier(**FEW), THREE, "probability"),
        (weald.BaggingClassifier(voting="hard", **FEW), TWO, "probability"),
        (weald.AdaBoostClassifier(**FEW), TWO, "softmax score"),
        (weald.GradientBoostingClassifier(**FEW), TWO, "log-odds"),
        (weald.GradientBoostingClassifier(**FEW), THREE, "softmax score"),
        (weald.GradientBoostingRegressor(loss="poisson", **FEW), THREE, "log prediction"),
        (weald.GradientBoostingRegressor(loss="quantile", quantile=[0.2, 0.8], **FEW), NUMBERS, "unsorted quantile"),
    ],
)
def test_every_sum_of_trees_is_explained_exactly_on_its_stated_scale(model, y, scale):
    model = clone(model).fit(X, y, np.linspace(1, 3, len(X)))
    found = weald.explain(model, X)
    assert found.scale == scale
    assert found.feature_names == list(X)
    assert_adds_up(found, model)

    rows = model._model.schema.encode(X)
    for row in (0, X["size [m²]"].isna().argmax()):
        size, date, weekday, town, leased = tree_shapley_values(model._model.scorer, rows[row])[0]
        np.testing.assert_allclose(found.values[row], np.squeeze([size, date + weekday, town, leased]), atol=1e-12)


@pytest.mark.parametrize("y", [TWO, THREE])
def test_the_linear_booster_is_explained_against_its_training_rows(y):
    model = weald.GradientBoostingClassifier(base_learner="linear", **FEW).fit(X, y)
    found = weald.explain(model, X)
    assert_adds_up(found, model)

    def mean_score(known):
        return model.decision_function(X.assign(**{X.columns[j]: X.iloc[0, j] for j in known})).mean(axis=0)

    values, base_value = shapley_values(mean_score, X.shape[1])
    np.testing.assert_allclose(found.values[0], values, atol=1e-9)
    np.testing.assert_allclose(found.base_values[0], base_value, atol=1e-9)


def test_values_and_shapes_equal_those_of_shap_for_the_same_tree(shap):
    rows = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    y = np.digitize(rows[:, 0] * rows[:, 1] + rows[:, 2], [-1, 1])
    options, weights = {"max_depth": 3, "min_samples_leaf": 20}, np.sqrt(np.arange(1, 501))  # so that no splits tie
    ours = weald.explain(weald.DecisionTreeClassifier(**options).fit(rows, y, weights), rows)
    theirs = shap.TreeExplainer(DecisionTreeClassifier(**options).fit(rows, y, weights))(rows)
    for name in ("values", "base_values", "data"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12, strict=True)


def test_contributions_add_up_on_a_deep_tree():
    rows, y = np.eye(150), np.arange(150) / 150
    for given in (rows, sparse.csr_array(rows)):
        found = weald.explain(weald.DecisionTreeRegressor().fit(given, y), given)
        np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), y, rtol=0, atol=1e-12)


def test_a_model_without_splits_has_only_a_base_value():
    found = weald.explain(weald.DecisionTreeRegressor().fit(X, np.full(len(X), 7.0)), X[:1])
    assert found.values.tolist() == [[0, 0, 0, 0]]
    assert found.base_values.tolist() == [7]


def test_the_data_are_the_users_values_in_the_fitted_order():
    model = weald.DecisionTreeClassifier().fit(X, TWO)
    row = pd.DataFrame({"extra": 1, "leased": True, "town": "Rye", "opened": X.opened.min(), "size [m²]": [2.5]})
    found = weald.explain(model, row)
    assert found.data.tolist() == [[2.5, "2024-01-01", "Rye", True]]
    assert found.output_names == ["no", "yes"]


def test_a_blend_is_explained_member_by_member_heaviest_first():
    members = [(f"depth {depth}", weald.DecisionTreeClassifier(max_depth=depth)) for depth in (1, 2, 3)]
    blend = weald.WeightedEnsembleClassifier(members, weights=[1, 0, 3]).fit(X, TWO)
    found = weald.explain(blend, X)
    assert list(found) == ["depth 3", "depth 1"]
    for name, explanation in found.items():
        np.testing.assert_array_equal(explanation.values, weald.explain(blend.named_estimators_[name], X).values)
    with pytest.raises(ValueError, match="scales of their own"):
        weald.importance(blend, X, method="shap")


def test_where_there_is_no_exact_answer_it_says_so():
    rows = X[["leased"]]
    with pytest.raises(ValueError, match=r"LinearRegression has no exact.*not one of weald's"):
        weald.explain(LinearRegression().fit(rows, NUMBERS), rows)
    with pytest.raises(ValueError, match=r"no exact.*weighted median"):
        weald.explain(weald.AdaBoostRegressor(**FEW).fit(rows, NUMBERS), rows)
    with pytest.raises(ValueError, match="none of its members"):
        weald.explain(weald.BaggingRegressor(LinearRegression(), **FEW).fit(rows, NUMBERS), rows)
    members = [("line", LinearRegression()), ("tree", weald.DecisionTreeRegressor())]
    with pytest.warns(UserWarning, match="'line' is left out"):
        found = weald.explain(weald.WeightedEnsembleRegressor(members, weights="equal").fit(rows, NUMBERS), rows)
    assert list(found) == ["tree"]
    with pytest.raises(NotFittedError):
        weald.explain(weald.DecisionTreeRegressor(), X)


@pytest.mark.filterwarnings("ignore:::shap")
@pytest.mark.parametrize("columns", [list(X), ["size [m²]"]])
def test_the_plots_of_shap_accept_the_result(shap, columns):
    numbers = weald.explain(weald.DecisionTreeRegressor().fit(X[columns], NUMBERS), X)
    of_one_class = weald.explain(weald.DecisionTreeClassifier().fit(X[columns], TWO), X)[:, :, "yes"]
    plots = [
        (shap.plots.beeswarm, numbers),
        (shap.plots.bar, numbers),
        (shap.plots.waterfall, numbers[0]),
        (shap.plots.bar, of_one_class),
    ]
    for plot, explanation in plots:
        figure = plt.figure()
        plot(explanation, show=False)
        labels = " ".join(label.get_text() for label in figure.axes[0].get_yticklabels())
        plt.close(figure)
        assert all(name in labels for name in columns)


def test_the_result_survives_pickling_and_copying_beside_shap(shap):
    found = weald.explain(weald.DecisionTreeRegressor().fit(X, NUMBERS), X)
    assert isinstance(found, shap.Explanation)
    for twin in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert repr(twin) == "Explanation(shape=(120, 4), scale='prediction', output_names=['prediction'])"
        np.testing.assert_array_equal(twin.values, found.values)
