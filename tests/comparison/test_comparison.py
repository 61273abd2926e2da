import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, KFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import weald
from weald.comparison.entrants import fit_method

X, y = make_friedman1(120, 5, noise=1, random_state=0)
FEATURES, _codes = make_classification(150, 5, weights=[0.14], flip_y=0, class_sep=0.6, random_state=0)
LABELS = np.array(["yes", "no"])[_codes]
FOLDS = KFold(3, shuffle=True, random_state=0)


def values(result, method, metric=None):
    scores = result.scores
    return scores["value"][(scores["method"] == method) & (scores["metric"] == (metric or result.metric))].to_numpy()


def test_by_default_every_ensemble_beats_the_tree_and_the_tree_beats_the_baseline():
    calls = []
    result = weald.compare(X, y, cv=5, n_repeats=1, progress=lambda *call: calls.append(call))
    summary = result.summary()
    assert set(summary["method"][:-2]) == {"bagging", "forest", "adaboost", "boosting", "blend", "linear"}
    assert summary["method"][-2:].tolist() == ["tree", "baseline"]
    assert summary.columns.tolist() == [
        "method",
        "mean",
        "low",
        "high",
        "seconds",
        "tied",
        "failed",
        "mae",
        "r2",
        "standing",
    ]
    assert summary["tied"].iloc[[0, -1]].tolist() == [True, False]
    assert calls == [(done, 40) for done in range(1, 41)]
    assert result.winner in repr(result)


@pytest.mark.parametrize(
    "estimator",
    [
        weald.RandomForestClassifier(10, random_state=3),
        weald.DecisionTreeClassifier(class_weight="balanced", max_depth=2, random_state=3),
        make_pipeline(StandardScaler(), LogisticRegression()),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.1),
    ],
)
def test_scores_equal_scikit_learns_cross_validation(estimator):
    result = weald.compare(FEATURES, LABELS, methods={"it": estimator}, cv=FOLDS)
    for ours, theirs in [("log_loss", "neg_log_loss"), ("accuracy", "accuracy"), ("auc", "roc_auc")]:
        expected = cross_val_score(estimator, FEATURES, LABELS, cv=FOLDS, scoring=theirs)
        np.testing.assert_allclose(values(result, "it", ours), abs(expected))


def test_weights_count_in_fitting_and_in_scoring():
    weights = np.random.default_rng(0).uniform(size=120)
    result = weald.compare(X, y, methods=[LinearRegression()], sample_weight=weights, cv=FOLDS)
    for (train, test), found in zip(FOLDS.split(X), values(result, "LinearRegression", "r2"), strict=True):
        model = LinearRegression().fit(X[train], y[train], weights[train])
        assert found == pytest.approx(model.score(X[test], y[test], weights[test]))


def test_a_weight_of_zero_deletes_the_row():
    weights = np.arange(120) % 3
    kept, methods = weights > 0, ["tree", LinearRegression(), "blend"]
    with_zeros = weald.compare(X, np.where(kept, y, 1e9), methods=methods, sample_weight=weights, cv=2)
    without = weald.compare(X[kept], y[kept], methods=methods, sample_weight=weights[kept], cv=2)
    pd.testing.assert_frame_equal(with_zeros.scores, without.scores)
    np.testing.assert_array_equal(with_zeros.refit("blend").predict(X), without.refit("blend").predict(X))


@pytest.mark.parametrize("index", [range(11, -1, -1), range(0, 120, 10)])
def test_rows_go_by_position_and_not_by_label(index):
    arrays = {"y": y[:12], "sample_weight": np.arange(1, 13), "groups": np.arange(12) // 2, "time": np.arange(12)}
    series = {name: pd.Series(array, index) for name, array in arrays.items()}
    options = {"methods": ["tree", LinearRegression(), "blend"], "cv": 2}
    labelled = weald.compare(pd.DataFrame(X[:12], index), **series, **options)
    pd.testing.assert_frame_equal(labelled.scores, weald.compare(X[:12], **arrays, **options).scores)


@pytest.mark.parametrize("container", [pl.DataFrame, sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist])
def test_any_container_gives_the_same_scores(container):
    table = np.column_stack([X, X[:, 3]])
    # No splits tie in leaves of this size. Ties are drawn by position, and only an array keeps its dropped columns.
    tree = weald.DecisionTreeRegressor(min_samples_leaf=8)
    options = {"methods": [tree, KNeighborsRegressor(), "blend"], "cv": 2, "n_repeats": 1, "drop_correlated": 0.9}
    found, expected = (weald.compare(given, y, **options).scores for given in (container(table), table))
    pd.testing.assert_frame_equal(found, expected)


def test_a_category_that_a_fold_has_not_seen_raises_no_warning():
    table = pd.DataFrame({"x": FEATURES[:, 0], "town": [f"town {row // 2}" for row in range(150)]})
    methods = ["tree", weald.DecisionTreeClassifier(class_weight="balanced"), "blend"]
    assert weald.compare(table, LABELS, methods=methods, cv=2).failures.empty


@pytest.mark.parametrize(("told", "positive"), [(None, "yes"), ("no", "no")])
@pytest.mark.parametrize(("metric", "function"), [("f1", metrics.f1_score), ("recall", metrics.recall_score)])
def test_the_positive_class_is_the_rarer_unless_told(told, positive, metric, function):
    result = weald.compare(FEATURES, LABELS, methods=[LogisticRegression()], metric=metric, positive=told, cv=FOLDS)
    scorer = metrics.make_scorer(function, pos_label=positive)
    assert result.positive == positive
    expected = cross_val_score(LogisticRegression(), FEATURES, LABELS, cv=FOLDS, scoring=scorer)
    np.testing.assert_allclose(values(result, "LogisticRegression"), expected)


def test_probabilities_follow_the_classes_where_a_fold_lacks_one():
    labels = np.array([30] * 6 + [10] * 6 + [20])
    methods = ["tree", "bagging", "forest", "adaboost", "boosting", LogisticRegression(), "blend"]
    result = weald.compare(labels[:, None] - 20, labels, methods=methods, cv=3, n_repeats=1)
    for method in result.methods:
        found = result.predictions(method).set_index("row")
        np.testing.assert_allclose(found[["probability_10", "probability_20", "probability_30"]].sum(axis=1), 1)
        assert found["probability_20"][12] < 0.2
    np.testing.assert_array_equal(result.confusion_matrix("LogisticRegression").loc[[10, 30], [10, 30]], 6 * np.eye(2))


def test_the_confusion_matrix_counts_each_row_once_whatever_the_repeats():
    result = weald.compare(FEATURES, LABELS, methods=[LogisticRegression()], n_repeats=3)
    first = [(fold.train, fold.test) for fold in result.folds[:5]]
    expected = metrics.confusion_matrix(LABELS, cross_val_predict(LogisticRegression(), FEATURES, LABELS, cv=first))
    np.testing.assert_array_equal(result.confusion_matrix(), expected)


def test_the_published_spam_tree_gives_the_usual_statistics():
    counts = [653, 44, 105, 348]
    called, actual = (np.tile(np.repeat(labels, counts), 2) for labels in ([0, 1, 0, 1], [0, 0, 1, 1]))
    result = weald.compare(called[:, None], actual, methods=["tree"], cv=[(range(1150), range(1150, 2300))])
    assert result.confusion_matrix().to_numpy().ravel().tolist() == counts
    expected = [1001 / 1150, 0.8496, 0.8893, 697 / 1150, 0, 0.7221, 348 / 453, 653 / 697]
    np.testing.assert_allclose(result.confusion_statistics(), expected, atol=1e-4)


def test_residuals_are_actual_less_predicted():
    result = weald.compare(X, y, methods=[LinearRegression()], cv=FOLDS)
    residuals = y - cross_val_predict(LinearRegression(), X, y, cv=FOLDS)
    found = result.residual_summary()[["min", "median", "mae"]]
    np.testing.assert_allclose(found, [residuals.min(), np.median(residuals), abs(residuals).mean()])
    with pytest.raises(ValueError, match="Use residual_summary"):
        result.confusion_matrix()


def test_differences_use_the_corrected_test_and_identical_models_do_not_differ():
    result = weald.compare(X, y, methods=[LinearRegression(), LinearRegression()])
    twins, against_baseline, _ = result.differences().query("method != 'linear' != other").to_dict("records")
    assert (twins["other"], twins["difference"], twins["p_adjusted"]) == ("LinearRegression 2", 0, 1)
    gaps = values(result, "LinearRegression") - values(result, "baseline")
    assert against_baseline["t"] == pytest.approx(gaps.mean() / np.sqrt(gaps.var(ddof=1) * (1 / 10 + 1 / 4)))
    assert against_baseline["p_adjusted"] == against_baseline["p_value"]


@pytest.mark.parametrize(("n_folds", "winner"), [(10, "blend"), (2, "first")])
def test_the_blend_wins_only_by_a_significant_margin(n_folds, winner):
    target, first, second = np.random.default_rng(1).normal(size=(3, 1500))
    table = np.column_stack([target + first, target + 1.3 * second])
    methods = [
        (name, make_pipeline(FunctionTransformer(lambda rows, j=j: rows[:, [j]]), LinearRegression()))
        for j, name in enumerate(["first", "second"])
    ]
    result = weald.compare(table, target, methods=[*methods, "blend"], cv=n_folds, n_repeats=1)
    assert (result.methods[:2], result.winner) == (["linear", "blend"], winner)


def test_the_blend_fits_nothing_again_and_equals_one_fitted_on_the_fold(monkeypatch):
    fits, fit = [], weald.RandomForestRegressor._fit
    monkeypatch.setattr(weald.RandomForestRegressor, "_fit", lambda *args: fits.append(1) or fit(*args))
    result = weald.compare(X, y, methods=["tree", "forest", "blend"], cv=FOLDS)
    assert len(fits) == 3
    members = [("t", result.refit("tree")), ("f", result.refit("forest"))]
    expected = cross_val_score(weald.WeightedEnsembleRegressor(members), X, y, cv=FOLDS)
    np.testing.assert_allclose(values(result, "blend", "r2"), expected)
    test = result.folds[0].test
    assert result._first_fold_model("blend").score(X[test], y[test]) == pytest.approx(expected[0])


def test_a_scorer_also_scores_the_blend():
    scorer = metrics.make_scorer(metrics.log_loss, response_method="predict_proba", greater_is_better=False)
    result = weald.compare(FEATURES, LABELS, methods=["tree", LogisticRegression(), "blend"], metric=scorer, cv=2)
    assert (result.metric, result.greater_is_better) == ("neg_log_loss", True)
    np.testing.assert_allclose(values(result, "blend"), -values(result, "blend", "log_loss"))


@pytest.mark.parametrize(
    ("goal", "run"), [(100, {"tree"}), (3.4, {"tree", "forest"}), (0, {"tree", "forest", "blend"})]
)
def test_good_enough_stops_at_the_simplest_method_that_reaches_it(goal, run):
    result = weald.compare(X, y, methods=["blend", "forest", "tree"], good_enough=goal, cv=3, n_repeats=1)
    assert set(result.methods) == run | {"baseline", "linear"}


def test_a_method_that_fails_in_a_fold_is_reported_and_costs_the_others_nothing():
    class Fussy(LinearRegression):
        def predict(self, rows):
            if X[0, 0] in rows:
                raise RuntimeError("not that row")
            return super().predict(rows)

    with pytest.warns(UserWarning, match="Fussy failed in 1 of its fits. RuntimeError: not that row"):
        result = weald.compare(X, y, methods=[Fussy(), "tree", "blend"], cv=FOLDS)
    assert result.failures["method"].tolist() == ["Fussy"]
    assert (len(values(result, "Fussy")), len(values(result, "blend"))) == (2, 3)
    assert result.summary().iloc[-1][["method", "failed", "tied"]].tolist() == ["Fussy", 1, False]
    np.testing.assert_array_equal(values(result, "tree"), values(weald.compare(X, y, methods="tree", cv=FOLDS), "tree"))


def test_a_classifier_without_probabilities_is_scored_on_its_labels_only():
    result = weald.compare(FEATURES, LABELS, methods=[RidgeClassifier()], metric="accuracy", cv=FOLDS)
    assert np.isnan(values(result, "RidgeClassifier", "log_loss")).all()
    with pytest.raises(ValueError, match="has no predict_proba"):
        weald.compare(FEATURES, LABELS, methods=[RidgeClassifier()])


def test_refit_is_the_plain_estimator_on_all_the_rows():
    model = weald.compare(X, y, methods=["forest"], cv=2, n_repeats=1, test_size=0.2, random_state=7).refit()
    plain = weald.RandomForestRegressor(random_state=7).fit(X, y)
    assert model.get_params() == plain.get_params()
    np.testing.assert_array_equal(model.predict(X), plain.predict(X))
    np.testing.assert_array_equal(fit_method("forest", X, y, random_state=7).predict(X), plain.predict(X))


@pytest.mark.parametrize("method", ["forest", "blend"])
@pytest.mark.parametrize("container", [np.asarray, lambda table: pd.DataFrame(table, columns=list("abcdef"))])
def test_the_filter_travels_with_a_model_that_saves(container, method, tmp_path):
    table = np.column_stack([X[:, 3], X])
    options = {"drop_correlated": 0.9, "cv": 2, "time": np.arange(120)}
    weald.compare(container(table), y, methods=["tree", "forest", "blend"], **options).refit(method).save(
        tmp_path / "m"
    )
    model, spoiled = weald.load(tmp_path / "m"), table.copy()
    spoiled[:, 4] = 0
    np.testing.assert_array_equal(model.predict(container(spoiled)), model.predict(container(table)))
    assert model.score(container(table), y) > 0.7


def test_the_filter_sees_only_the_training_rows():
    table = np.column_stack([X[:, 3], np.r_[X[:60, 3], X[60:, 0] * 9]])
    options = {"methods": [LinearRegression()], "cv": [(range(60), range(60, 120))]}
    filtered, alone = weald.compare(table, y, drop_correlated=0.9, **options), weald.compare(table[:, :1], y, **options)
    pd.testing.assert_frame_equal(filtered.scores, alone.scores)
    assert filtered.refit().predict(table).shape == (120,)


def test_the_result_remembers_what_a_report_needs_to_repeat_the_call():
    result = weald.compare(X, pd.Series(y, name="price"), methods=["tree"], cv=5, n_repeats=1, time=np.arange(120))
    assert (result._targets, result._arguments) == (["price"], {"methods": ["tree"], "n_repeats": 1, "time": "..."})


def test_a_drawn_seed_repeats_the_comparison():
    first = weald.compare(X, y, methods=["tree"], cv=2, random_state=None)
    pd.testing.assert_frame_equal(
        weald.compare(X, y, methods=["tree"], cv=2, random_state=first.random_state).scores, first.scores
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["woods"]}, "no method 'woods'. Choose from tree, "),
        ({"methods": []}, "methods is empty"),
        ({"methods": ["tree", "tree"]}, "'tree' twice"),
        ({"methods": {"baseline": LinearRegression()}}, "are fixed"),
        ({"methods": [LinearRegression]}, "classifier or regressor"),
        ({"methods": [LinearRegression(), LogisticRegression()]}, "for classification, but the task is regression"),
        ({"methods": [KNeighborsRegressor()], "sample_weight": np.ones(120)}, "takes no sample_weight"),
        ({"task": "clustering"}, "task must be"),
        ({"metric": "accuracy"}, "one of rmse, mae, r2"),
        ({"metric": metrics.r2_score}, "make_scorer"),
        ({"methods": [LinearRegression()], "metric": "r2", "cv": [(range(9), [9])]}, "undefined in every fold"),
        ({"positive": 1}, "two classes"),
        ({"tune": {"max_depth": [1]}}, "True or False"),
        ({"drop_correlated": 90}, "from 0 to 1"),
        ({"good_enough": "yes"}, "good_enough"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"y": np.ones(120)}, "only one value"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        weald.compare(X, **{"y": y} | options)


@pytest.mark.parametrize("argument", ["y", "groups", "time", "sample_weight"])
def test_a_columns_name_in_place_of_its_values_gets_a_hint(argument):
    with pytest.raises(ValueError, match=f"{argument} takes a column's values, not its name"):
        weald.compare(np.eye(4), **({"y": [0, 1, 0, 1]} | {argument: "shop"}))


def test_the_interval_of_a_scorer_that_is_a_share_stays_within_0_and_1():
    x = np.arange(30)
    y = (x > 14) ^ (x == 25) ^ (x == 3)
    summary = weald.compare(x[:, None], y, methods="tree", metric="recall", cv=3, n_repeats=1).summary()
    assert summary["high"].max() == 1
