import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.plot.comparisons import regression, two_classes
from weald import plot


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def fold_scores(result, method, metric):
    return result.scores.query("method == @method and metric == @metric")["value"].to_numpy()


def test_a_box_spans_the_quartiles_of_the_error_over_the_folds(ax):
    plot.scores(two_classes(), "error", ax=ax)
    assert sorted(row_names(ax)) == ["forest", "linear", "tree"]
    for name, box, dots in zip(row_names(ax), ax.patches, ax.lines, strict=True):
        errors = 1 - fold_scores(two_classes(), name, "accuracy")
        assert_allclose(dots.get_xdata(), errors)
        assert_allclose(box.get_bbox().intervalx, np.percentile(errors, [25, 75]))


def test_an_unknown_metric_is_refused_with_the_choices(ax):
    with pytest.raises(ValueError, match="rmse, mae, r2, not 'error'"):
        plot.scores(regression(), "error", ax=ax)


@pytest.mark.parametrize("method", ["tree", "forest"])
def test_a_worse_method_is_to_the_right_of_zero(method, ax):
    plot.differences(regression(), method, ax=ax)
    drawn = {row_names(ax)[int(row)]: x for dots in ax.lines[1:] for x, row in dots.get_xydata()}
    means = regression().summary().set_index("method")["mean"].drop(["baseline", "linear"])
    assert drawn == pytest.approx((means.drop(method) - means[method]).to_dict())


def test_time_is_by_the_fold_and_a_failed_method_is_left_out(ax):
    plot.score_against_time(regression(), ax=ax)
    summary = regression().summary().set_index("method")
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert sorted(names) == ["adaboost", "boosting", "forest", "linear reference", "tree"]
    for name, dot in zip(names, ax.lines, strict=True):
        assert_allclose(dot.get_xydata()[0], [summary["seconds"][name] / 4, summary["mean"][name]])
