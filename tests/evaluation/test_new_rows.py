import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import weald
from weald import plot
from weald.evaluation.new_rows import in_words
from weald.evaluation.predictions import Predictions


def draw(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    return X, 2 * X.a + X.b + rng.normal(size=n)


def labelled(n, seed):
    X, y = draw(n, seed)
    return X, np.where(y > 1.5, "left", "stayed")


def scores(*arguments, **options):
    return weald.evaluate(*arguments, **options).set_index("metric")


@pytest.mark.parametrize("model", [weald.RandomForestClassifier(20, random_state=0), LogisticRegression()])
def test_the_scores_are_scikit_learns_and_accuracy_has_its_exact_interval(model):
    X, y = labelled(300, 1)
    found, predicted = scores(model.fit(*labelled(300, 0)), X, y), model.predict(X)
    expected = {
        "auc": metrics.roc_auc_score(y, model.predict_proba(X)[:, 1]),
        "f1": metrics.f1_score(y, predicted, pos_label="left"),
        "kappa": metrics.cohen_kappa_score(y, predicted),
    }
    assert found["value"][list(expected)].to_dict() == pytest.approx(expected)
    exact = stats.binomtest(int((predicted == y).sum()), 300).proportion_ci()
    assert found.loc["accuracy", ["low", "high"]].tolist() == pytest.approx(list(exact))


def test_the_intervals_hold_the_true_score_about_nineteen_times_in_twenty():
    model = weald.DecisionTreeRegressor(max_depth=3).fit(*draw(300, 0))
    X, y = draw(200_000, 1)
    truth = metrics.mean_absolute_error(y, model.predict(X))
    ends = [scores(model, *draw(100, seed)).loc["mae"] for seed in range(2, 62)]
    assert np.mean([end.low <= truth <= end.high for end in ends]) >= 0.87
    error = np.abs(y - model.predict(X)).std() / np.sqrt(100)
    assert np.mean([end.high - end.low for end in ends]) == pytest.approx(2 * 1.96 * error, rel=0.1)


def test_copies_in_one_group_do_not_narrow_the_interval():
    model, (X, y), copies = (
        weald.DecisionTreeRegressor(max_depth=3).fit(*draw(300, 0)),
        draw(100, 1),
        np.arange(900) % 100,
    )
    grouped = scores(model, X.iloc[copies], y[copies], groups=copies)
    pd.testing.assert_frame_equal(grouped, scores(model, X, y))


def test_a_model_keeps_what_the_comparison_expected_of_it(tmp_path):
    result = weald.compare(*draw(200, 0), methods=["tree"], cv=3, n_repeats=1)
    result.refit().save(tmp_path / "model.weald")
    expected = scores(weald.load(tmp_path / "model.weald"), *draw(50, 1))["expected"]
    row = result.summary().set_index("method").loc["tree"]
    assert expected[["rmse", "mae"]].tolist() == [row["mean"], row["mae"]]


def test_a_default_booster_expects_its_own_held_out_score_and_a_plain_tree_nothing():
    X, y = draw(2000, 1)
    rmse = scores(weald.GradientBoostingRegressor(effort="quick").fit(*draw(600, 0)), X, y).loc["rmse"]
    assert rmse.expected == pytest.approx(rmse.value, rel=0.1)
    assert scores(weald.DecisionTreeRegressor().fit(*draw(60, 0)), X, y)["expected"].isna().all()


def test_intervals_are_scored_by_their_coverage():
    model = weald.IntervalRegressor(coverage=0.8, random_state=0).fit(*draw(300, 0))
    X, y = draw(400, 1)
    low, high = model.predict_interval(X).T
    assert scores(model, X, y).loc["coverage", ["value", "expected"]].tolist() == [y.between(low, high).mean(), 0.8]


def test_a_figure_is_drawn_from_a_model_and_labelled_rows():
    model, (X, y) = LogisticRegression().fit(*labelled(300, 0)), labelled(200, 1)
    (entry,) = plot.roc_curve(model, X, y, ax=Figure().add_subplot()).get_legend().get_texts()
    assert f"{metrics.roc_auc_score(y, model.predict_proba(X)[:, 1]):.3f}" in entry.get_text()


def said_of(model, X, y):
    return in_words(model, weald.evaluate(model, X, y), Predictions.of_model(model, X, y))[1]


def test_poor_coverage_is_called_worse():
    model, (X, y) = weald.IntervalRegressor(coverage=0.9, random_state=0).fit(*draw(300, 0)), draw(300, 1)
    assert "coverage here is worse" in said_of(model, X, y.mask(y.index < 45, 99))


def test_small_batches_of_a_rare_class_are_seldom_said_to_differ():
    (X, y), batches = draw(2000, 0), [draw(50, seed) for seed in range(1, 21)]
    model = weald.compare(X, y > 4.5, methods=["tree"], n_repeats=1).refit()
    assert sum("more than chance" in said_of(model, X, y > 4.5) for X, y in batches) <= 2
