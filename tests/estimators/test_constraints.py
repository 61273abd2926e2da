"""Monotone and interaction constraints hold exactly."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import weald
from tests.learners import LEARNERS, each, quick, responses

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(500, 4)), columns=list("abcd")).assign(kind=RNG.choice(list("uvwxyz"), 500))
Y = X.a + np.sin(4 * X.a) - X.b + X.a * X.c + X.b * X.d + X.c * X.d + (X.kind < "w") * X.a + RNG.normal(size=500)
GAPPY = X.assign(a=X.a.mask(RNG.random(500) < 0.1))


@each(LEARNERS, but=("AdaBoost", "Bagging", "WeightedEnsemble"))
@pytest.mark.parametrize("seed", range(2))
def test_a_prediction_never_moves_against_its_constraint(name, seed):
    y, settings = Y > 0 if name.endswith("Classifier") else Y, {}
    if seed and name.startswith("DecisionTree"):
        settings = {"pruning": "cost_complexity", "criterion": "entropy" if y.dtype == bool else "absolute_error"}
    model = quick(name, monotonic_cst={"a": 1, "b": -1}, **settings).set_params(random_state=seed).fit(GAPPY, y)
    for column, sign in (("a", 1), ("b", -1)):
        grid = [responses(model, GAPPY.assign(**{column: x})).reshape(500, -1)[:, -1] for x in np.linspace(-3, 3, 40)]
        assert (sign * np.diff(grid, axis=0)).min() >= 0
        assert np.mean(sign * (grid[-1] - grid[0])) > 0.15


def mixed_difference(model, first, second):
    """0 in every row if the two columns do not interact."""
    other = X.iloc[::-1].set_axis(X.index)
    corners = [model.predict(X.assign(**other[list(moved)])) for moved in ((), [first], [second], [first, second])]
    return np.abs(corners[0] - corners[1] - corners[2] + corners[3]).max()


@pytest.mark.parametrize("settings", [{"n_estimators": 30}, {"learning_rate": 0.5}], ids=["plain", "auto"])
def test_only_the_columns_of_one_group_interact(settings):
    model = weald.GradientBoostingRegressor(interaction_cst=[["a", "kind"], [0, "b"]], random_state=0, **settings)
    model.fit(X, Y)
    for pair in (("b", "kind"), ("a", "c"), ("b", "d"), ("kind", "d")):
        assert mixed_difference(model, *pair) < 1e-12
    for pair in (("a", "kind"), ("c", "d")):
        assert mixed_difference(model, *pair) > 0.3
    assert_allclose(mixed_difference(model.refit(X, Y), "a", "c"), 0, atol=1e-12)


def test_the_named_constraints_limit_the_columns_on_a_branch():
    for name, most in (("no_interactions", 1), ("pairwise", 2)):
        model = weald.GradientBoostingRegressor(n_estimators=5, interaction_cst=name, max_features=1).fit(X, Y)
        on_branches = [
            {tree.tree_.feature[node] for node in path.indices[:-1]} for tree in model for path in tree.decision_path(X)
        ]
        assert max(map(len, on_branches)) == most


@pytest.mark.parametrize(("given", "message"), [(["a", "b"], "a list of lists"), ([["a", "e"]], "lists 'e'")])
def test_a_constraint_that_makes_no_sense_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        weald.GradientBoostingRegressor(interaction_cst=given).fit(X, Y)
