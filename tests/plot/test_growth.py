from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.metrics import root_mean_squared_error

import weald
from tests.plot.comparisons import regression, table
from weald import plot


def curves(ax):
    return {text.get_text(): line for text, line in zip(ax.get_legend().get_texts(), ax.lines, strict=True)}


def test_error_against_trees_ends_at_the_folds_score_and_a_forest_starts_as_one_tree(ax):
    result = regression()
    lines = curves(plot.error_against_trees(result, ax=ax))
    assert sorted(lines) == ["adaboost", "boosting", "forest"]
    scores = result.scores.query("fold == 0 and metric == 'rmse'").set_index("method")["value"]
    for name, line in lines.items():
        assert line.get_ydata()[-1] == pytest.approx(scores[name])
    test, first = result._problem.take(result.folds[0].test), result._first_fold_model("forest").estimators_[0]
    assert_allclose(lines["forest"].get_xydata()[0], [1, root_mean_squared_error(test.y, first.predict(test.X))])


def test_a_vote_of_trees_is_scored_as_it_stood_after_each_round(ax):
    X, y = table()
    result = weald.compare(X, y > 0, methods=[weald.AdaBoostClassifier(n_estimators=8)], cv=2, n_repeats=1, n_jobs=1)
    test = result._problem.take(result.folds[0].test)
    expected = [np.mean(stage != test.y) for stage in result._first_fold_model().staged_predict(test.X)]
    assert_allclose(plot.error_against_trees(result, ax=ax).lines[0].get_ydata(), expected)


class Spy(DummyRegressor):
    fitted_on: ClassVar[list] = []

    def fit(self, X, y):
        self.fitted_on.append(X[:, 0].astype(int))
        return super().fit(X, y)


def spied_parts(ax, **keywords):
    rows = np.arange(240.0)
    result = weald.compare(rows[:, None], rows, methods=[Spy()], cv=3, n_repeats=1, n_jobs=1, **keywords)
    Spy.fitted_on.clear()
    sizes = plot.learning_curve(result, ax=ax).lines[-1].get_xdata()
    fold = max(result.folds, key=lambda fold: len(fold.train))
    assert list(sizes) == [*map(len, Spy.fitted_on), len(fold.train)]
    assert len(sizes) == 4
    return Spy.fitted_on, fold


def test_the_learning_curve_fits_on_whole_groups_of_training_rows(ax):
    parts, fold = spied_parts(ax, groups=np.arange(240) // 5)
    for part in parts:
        assert set(part) < set(fold.train)
        assert set(np.bincount(part // 5)) == {0, 5}


def test_in_time_order_it_fits_on_the_latest_training_rows(ax):
    parts, fold = spied_parts(ax, time=np.arange(240))
    for part in parts:
        assert list(part) == list(fold.train[-len(part) :])


def test_bias_and_variance_are_drawn_in_the_order_of_the_setting(ax):
    X, y = table(60)
    models = {depth: weald.DecisionTreeRegressor(max_depth=depth) for depth in (6, 1)}
    found = {depth: weald.bias_variance(model, X, y, n_resamples=3, random_state=0) for depth, model in models.items()}
    lines = curves(plot.bias_variance(found, "Depth", ax=ax))
    assert list(lines) == ["Loss", "Bias and noise", "Variance"]
    assert_allclose(lines["Variance"].get_xydata(), np.c_[[1, 6], pd.concat([found[1], found[6]])["variance"]])
