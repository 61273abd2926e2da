import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.inspection import PartialDependenceDisplay, partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weald
from weald.explanation.out_of_bag import out_of_bag_shuffler


def shops(n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=n),
            "size": np.where(rng.random(n) < 0.05, np.nan, rng.normal(size=n)),
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "town": rng.choice(["Ayr", "Ely", "Rye"], n),
            "constant": 1.0,
        },
        index=np.arange(n)[::-1],
    )
    y = 3 * X["size"].fillna(0) + 4 * (X["town"] == "Ely") + 3 * (X["opened"].dt.day_of_week > 4) + rng.normal(size=n)
    return X, y


def numbers(n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, 2 * X[:, 0] + X[:, 1] + rng.normal(size=n)


@pytest.fixture(scope="module")
def forest():
    return weald.RandomForestRegressor(n_estimators=30, random_state=0).fit(*shops())


def by_name(frame, column="importance"):
    return frame.set_index("feature")[column]


@pytest.mark.parametrize("out_of_bag", [False, True])
def test_permutation_tells_useful_columns_from_useless_under_their_own_names(forest, out_of_bag):
    found = weald.importance(forest, *shops(seed=0 if out_of_bag else 1), out_of_bag=out_of_bag)
    assert list(found.feature[found.useful]) == ["size", "town", "opened"]
    assert (found.low <= found.importance).all()
    assert (found.importance <= found.high).all()
    assert by_name(found)["constant"] == 0


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [
        ("rmse", "neg_root_mean_squared_error"),
        ("mae", "neg_mean_absolute_error"),
        ("brier", "neg_brier_score"),
        ("log_loss", "neg_log_loss"),
        ("accuracy", "accuracy"),
    ],
)
def test_permutation_agrees_with_scikit_learn(metric, scoring):
    X, y = numbers(1000)
    model, y = (LinearRegression(), y) if metric in ("rmse", "mae") else (LogisticRegression(), y > 0)
    weights = 1 + 3 * (X[:, 0] > 1)
    options = {"n_repeats": 20, "sample_weight": weights, "random_state": 0}
    ours = by_name(weald.importance(model.fit(X, y), X, y, metric=metric, **options)).sort_index()
    theirs = permutation_importance(model, X, y, scoring=scoring, **options).importances_mean
    np.testing.assert_allclose(ours, theirs, atol=0.04 * theirs.max())


def test_the_interval_holds_the_true_importance_about_95_times_in_100():
    model = LinearRegression().fit(np.eye(4, 3), [2, 1, 0.5, 0])  # it leans on the third column, which is useless
    variance = 1 + 0.5**2
    truth = np.sqrt(variance + np.array([2 * 2**2, 2 * 1**2, 0])) - np.sqrt(variance)
    frames = [weald.importance(model, *numbers(200, seed)).sort_values("feature") for seed in range(200)]
    held = np.mean([(frame.low <= truth) & (truth <= frame.high) for frame in frames], axis=0)
    assert held.min() > 0.9
    assert np.mean([frame.useful.to_numpy() for frame in frames], axis=0) == pytest.approx([1, 1, 0], abs=0.05)


def test_shuffling_encoded_columns_equals_shuffling_the_table(forest):
    X, y = shops(seed=1)
    tree = weald.DecisionTreeRegressor(max_depth=3)
    blend = weald.WeightedEnsembleRegressor([("forest", forest), ("tree", tree)], weights=[3, 1]).fit(*shops())
    for model in (forest, blend):
        disguised = make_pipeline(FunctionTransformer().fit(X), model)
        expected = weald.importance(model, X[X.columns[::-1]].assign(extra=0), y, n_repeats=1)
        for table in (X, pl.from_pandas(X), pa.Table.from_pandas(X, preserve_index=False)):
            pd.testing.assert_frame_equal(weald.importance(disguised, table, y, n_repeats=1), expected)


def test_a_sparse_matrix_gives_what_the_dense_one_does():
    X, y = numbers()
    X[X < 0] = 0
    for model in (weald.RandomForestRegressor(n_estimators=5).fit(X, y), LinearRegression().fit(X, y)):
        pd.testing.assert_frame_equal(weald.importance(model, sparse.csc_array(X), y), weald.importance(model, X, y))


def test_rows_of_weight_zero_count_for_nothing(forest):
    X, y = shops(seed=1)
    weighted = weald.importance(forest, X, y, sample_weight=np.arange(300) < 200)
    pd.testing.assert_frame_equal(weighted, weald.importance(forest, X[:200], y[:200]))


@pytest.mark.parametrize(
    "model",
    [
        weald.RandomForestClassifier(n_estimators=4, class_weight="balanced"),
        weald.BaggingClassifier(n_estimators=4, voting="hard"),
        weald.BaggingClassifier(LogisticRegression(), n_estimators=4, max_features=2),
    ],
)
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_out_of_bag_rows_get_the_answers_of_the_fit(model):
    X, y = numbers()
    labels, weights = np.digitize(y, [-1, 1]), np.arange(300) % 3
    model.set_params(oob_score=True, random_state=0).fit(X, labels, weights)
    responses = out_of_bag_shuffler(model, X, labels, weights, None).unshuffled
    np.testing.assert_allclose(responses[weights > 0], model.oob_decision_function_[weights > 0])
    found = weald.importance(model, X, labels, sample_weight=weights, out_of_bag=True)
    assert found.feature[0] == "x0"
    assert found.notna().all(axis=None)


def test_out_of_bag_refuses_all_but_the_training_rows(forest):
    X, y = shops()
    for other in (shops(seed=1), (X[::-1], y[::-1]), (X[:-1], y[:-1]), (X, y + 1), (X.assign(noise=0.0), y)):
        with pytest.raises(ValueError, match="fitted on, in the same order"):
            weald.importance(forest, *other, out_of_bag=True)
    with pytest.raises(ValueError, match="has no bags"):
        weald.importance(weald.DecisionTreeRegressor().fit(X, y), X, y, out_of_bag=True)
    with pytest.raises(ValueError, match="No row was left out"):
        weald.importance(weald.ExtraTreesRegressor(n_estimators=2, bootstrap=False).fit(X, y), X, y, out_of_bag=True)


def test_impurity_and_shap_on_a_tree_that_can_be_done_by_hand():
    X = pd.DataFrame({"b": [0, 1, 0, 1], "a": [0, 0, 1, 1]})
    tree = weald.DecisionTreeRegressor().fit(X, 4 * X.a + 2 * X.b)
    assert by_name(weald.importance(tree, method="impurity")).to_dict() == pytest.approx({"a": 0.8, "b": 0.2})
    assert by_name(weald.importance(tree, X, method="shap")).to_dict() == pytest.approx({"a": 2, "b": 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gain"}, "method must be"),
        ({"metric": "brier"}, "'rmse', 'mae' for this model"),
        ({"method": "shap", "out_of_bag": True}, "belong to method='permutation'"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"X": None}, "pass X"),
        ({"y": None}, "y is None"),
        ({"y": [1.0, 2.0]}, "300 rows but y has 2"),
        ({"sample_weight": np.arange(300) == 0}, "at least 2 rows"),
    ],
)
def test_bad_arguments_are_named(forest, options, message):
    with pytest.raises(ValueError, match=message):
        weald.importance(forest, **dict(zip("Xy", shops(), strict=True)) | options)


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        weald.importance(weald.RandomForestRegressor(), *numbers())


def test_scikit_learn_finds_and_draws_partial_dependence_on_numbers_and_text(forest):
    X, y = shops()
    towns = partial_dependence(forest, X, ["town"], categorical_features=["town"])
    assert list(towns["grid_values"][0]) == ["Ayr", "Ely", "Rye"]
    expected = [forest.predict(X.assign(town=town)).mean() for town in ("Ayr", "Ely", "Rye")]
    np.testing.assert_allclose(towns["average"][0], expected)

    classifier = weald.RandomForestClassifier(n_estimators=10, random_state=0).fit(X, np.where(y > 2, "yes", "no"))
    display = PartialDependenceDisplay.from_estimator(
        classifier,
        X.dropna(),
        ["size", "town", ("size", "noise")],
        categorical_features=["town"],
        grid_resolution=4,
        ax=Figure().subplots(),
    )
    assert (np.diff(display.pd_results[0]["average"][0]) > 0).all()
    assert display.pd_results[1]["average"][0].argmax() == 1
