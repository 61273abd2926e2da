from inspect import signature

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import weald
from tests.plot.comparisons import regression, two_classes
from weald import plot


def first_repeat(result):
    return result.predictions().query("repeat == 0").sort_values("row")


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("draw", "name", "area"),
    [
        (plot.roc_curve, "AUC", metrics.roc_auc_score),
        (plot.precision_recall_curve, "AP", metrics.average_precision_score),
    ],
)
def test_a_curve_is_of_the_positive_class_with_its_weights(draw, name, area, ax):
    rows = first_repeat(two_classes())
    expected = area(
        rows["actual"] == "churned", rows["probability_churned"], sample_weight=two_classes()._problem.weights
    )
    x, y = draw(two_classes(), ax=ax).lines[-1].get_data()
    assert abs(np.trapezoid(y, x)) == pytest.approx(expected)
    assert key(ax) == [f"churned ({name} {expected:.3f})"]


def test_the_confusion_matrix_has_actual_classes_down_and_predicted_across(ax):
    rows = first_repeat(two_classes())
    expected = metrics.confusion_matrix(rows["actual"], rows["prediction"])
    assert expected[0, 1] != expected[1, 0]
    plot.confusion_matrix(two_classes(), ax=ax)
    assert {text.get_position()[::-1]: int(text.get_text().split()[0]) for text in ax.texts} == dict(
        np.ndenumerate(expected)
    )


def test_a_model_of_the_true_form_is_calibrated_within_wilsons_intervals(ax):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 1))
    y = rng.random(6000) < 1 / (1 + np.exp(1 - 2 * X[:, 0]))
    result = weald.compare(X, y, methods=[LogisticRegression()], cv=2, n_repeats=1, n_jobs=1)
    said, seen = plot.calibration_curve(result, ax=ax).lines[-1].get_data()
    assert len(said) > 10
    assert_allclose(said, seen, atol=0.07)
    lowest = first_repeat(result).query("probability_True < 0.01")["actual"]
    expected = stats.binomtest(lowest.sum(), len(lowest)).proportion_ci(method="wilson")
    assert_allclose(ax.collections[0].get_segments()[0][:, 1], expected, atol=1e-5)


def test_of_many_classes_the_hardest_are_shown(ax):
    y = np.arange(400) % 40
    X = np.random.default_rng(0).normal(np.minimum(y, 37), 0.01)[:, None]  # the last three are alike
    result = weald.compare(X, y, methods=[GaussianNB()], cv=2, n_repeats=1, task="classification", n_jobs=1)
    *named, rest = key(plot.roc_curve(result, ax=ax))
    assert (sorted(name[:2] for name in named), rest) == (["37", "38", "39"], "37 easier classes")
    ax.clear()
    plot.confusion_matrix(result, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()][-3:] == ["37", "38", "39"]
    assert ax.get_xlabel() == "Predicted (30 of 40 classes)"


def test_a_dot_is_a_held_out_row(ax):
    rows = first_repeat(regression())
    dots = plot.actual_against_predicted(regression(), ax=ax).collections[0].get_offsets()
    assert_allclose(dots, rows[["prediction", "actual"]])
    ax.clear()
    assert_allclose(plot.residuals(regression(), ax=ax).collections[0].get_offsets()[:, 1], dots[:, 1] - dots[:, 0])


def test_a_figure_of_the_other_task_is_refused(ax):
    with pytest.raises(ValueError, match="for a classification"):
        plot.roc_curve(regression(), ax=ax)
    with pytest.raises(ValueError, match="for a regression"):
        plot.residuals(two_classes(), ax=ax)


@pytest.mark.parametrize(
    "name", [name for name in plot.__all__ if "comparison" in signature(getattr(plot, name)).parameters]
)
def test_a_model_in_place_of_a_comparison_is_refused(name, ax):
    with pytest.raises(ValueError, match=r"(not|only) a RandomForestClassifier"):
        getattr(plot, name)(weald.RandomForestClassifier(), ax=ax)
