import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

import weald
from tests.plot.comparisons import table
from weald import plot


def test_the_published_tree_parts_spam_at_its_two_thresholds(ax):
    X, y = weald.datasets.load_spam()
    X = X[["charDollar", "remove"]]
    model = weald.DecisionTreeClassifier(max_leaf_nodes=3).fit(X, y)
    upright, level = (np.concatenate(c.get_segments()) for c in plot.partition(model, X, y, ax=ax).collections[-2:])
    assert_allclose(upright[:, 0], 0.0555, atol=0.002)
    assert_allclose(level[:, 1], 0.055, atol=0.003)
    assert level[:, 0].max() == upright[0, 0]


def test_other_columns_are_held_at_their_median(ax):
    X = np.random.default_rng(0).normal(size=(51, 3))
    model = LinearRegression().fit(X, X @ [1, 10, 100])
    mesh = plot.partition(model, X, features=[2, 0], ax=ax).collections[1]
    corners = mesh.get_coordinates()
    middles = (corners[1:, 1:] + corners[:-1, :-1]) / 2
    assert_allclose(mesh.get_array(), middles @ [100, 1] + 10 * np.median(X[:, 1]), atol=1e-9)


def test_many_classes_are_named_where_they_lie(ax):
    X = pd.DataFrame({"a": np.arange(8.0), "b": 0.0})
    plot.partition(weald.DecisionTreeClassifier().fit(X, list("abcdefgh")), X, ax=ax)
    assert {text.get_text(): round(text.get_position()[0]) for text in ax.texts} == dict(
        zip("abcdefgh", range(8), strict=True)
    )


def test_it_takes_two_numeric_columns(ax):
    X, y = table()
    model = weald.DecisionTreeRegressor(max_depth=1).fit(X, y)
    with pytest.raises(ValueError, match="two columns"):
        plot.partition(model, X, y, ax=ax)
    with pytest.raises(ValueError, match="'shop' is a category"):
        plot.partition(model, X, y, ["signal", "shop"], ax=ax)


def test_a_class_that_is_never_predicted_is_shaded_by_its_probability(ax):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2000, 2))
    y = rng.random(2000) < np.where(X[:, 0] > 0.5, 0.3, 0.02)
    model = weald.DecisionTreeClassifier(max_depth=1).fit(X, y)
    (mesh,) = (each for each in plot.partition(model, X, y, ax=ax).collections if hasattr(each, "get_coordinates"))
    assert_allclose(np.unique(mesh.get_array()), [0.02, 0.3], atol=0.03)
