import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.dates import date2num
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

import weald
from tests.plot.comparisons import table
from weald import plot


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_matrix])
def test_the_effect_in_a_linear_model_is_its_line(container, ax):
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = Ridge(alpha=1e-12, tol=1e-12).fit(container(X), 2 * X[:, 0] - 3 * X[:, 1])
    x, y = plot.effect(model, container(X), 1, ax=ax).lines[0].get_data()
    assert len(x) > 20
    assert_allclose(y, 2 * X[:, 0].mean() - 3 * x, atol=1e-6)


def test_the_effect_of_a_category_is_the_mean_prediction_with_every_row_in_it(ax):
    X, y = table()
    model = weald.DecisionTreeClassifier(max_depth=4).fit(X, np.where(y > 1, "high", "low"))
    plot.effect(model, X, "shop", label="high", ax=ax)
    shops = [label.get_text() for label in ax.get_yticklabels()]
    assert shops[0] == "oak"
    assert_allclose(ax.lines[0].get_xdata(), [model.predict_proba(X.assign(shop=shop))[:, 0].mean() for shop in shops])


def test_the_effect_of_a_date_is_drawn_against_dates(ax):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=20)})
    model = weald.DecisionTreeRegressor().fit(X, np.arange(20))
    assert_allclose(plot.effect(model, X, "day", ax=ax).lines[0].get_xydata(), np.c_[date2num(X["day"]), range(20)])


def test_an_unknown_feature_or_label_is_named(ax):
    X, y = table()
    model = weald.DecisionTreeClassifier(max_depth=1).fit(X, y > 0)
    with pytest.raises(ValueError, match="no column 'age'"):
        plot.effect(model, X, "age", ax=ax)
    with pytest.raises(ValueError, match="not 'yes'"):
        plot.effect(model, X, "shop", label="yes", ax=ax)


def test_a_feature_that_may_be_useless_has_a_hollow_bar(ax):
    found = {"feature": list("abc"), "importance": [1, 3, 2], "low": [0.5, 1, -1], "high": 5}
    plot.importance(pd.DataFrame(found).assign(useful=[True, True, False]), top=2, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "c"]
    assert [(bar.get_width(), bar.get_facecolor() == (1, 1, 1, 1)) for bar in ax.patches] == [(3, False), (2, True)]


def test_an_effect_shows_the_gaps_and_says_that_levels_are_left_out(ax):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"deck": [None if n >= 20 else f"deck {n}" for n in rng.integers(30, size=600)]})
    plot.effect(weald.DecisionTreeRegressor().fit(X, X["deck"].isna() * 5.0), X, "deck", ax=ax)
    drawn = dict(zip((label.get_text() for label in ax.get_yticklabels()), ax.lines[0].get_xdata(), strict=True))
    assert drawn["(missing)"] == 5
    assert "the 12 commonest of 20 values" in ax.get_ylabel()
