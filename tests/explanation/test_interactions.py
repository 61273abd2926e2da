from itertools import combinations
from math import factorial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
from numpy.testing import assert_allclose

import weald

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 4))
Y = X[:, 0] * X[:, 1] + X[:, 2] + (X[:, 0] > 0) * (X[:, 3] > 0)


def expected_with(tree, row, known, node=0):
    if tree.children_left[node] < 0:
        return tree.value[node, 0, 0]
    children = [tree.children_left[node], tree.children_right[node]]
    if tree.feature[node] in known:
        return expected_with(tree, row, known, children[int(row[tree.feature[node]] > tree.threshold[node])])
    answers = [expected_with(tree, row, known, child) for child in children]
    return np.average(answers, weights=tree.weighted_n_node_samples[children])


def test_they_are_those_of_the_definition():
    model = weald.DecisionTreeRegressor(max_depth=7).fit(X, Y)
    found, tree = weald.explain(model, X[:3], interactions=True).interaction_values, model.tree_
    for row, pairs in zip(X, found, strict=False):
        for i, j in combinations(range(4), 2):
            others, total = set(range(4)) - {i, j}, 0
            for known in (set(each) for size in range(3) for each in combinations(others, size)):
                both, first, second, none = (
                    expected_with(tree, row, known | set(more)) for more in ([i, j], [i], [j], [])
                )
                total += factorial(len(known)) * factorial(2 - len(known)) / 12 * (both - first - second + none)
            assert (pairs[i, j], pairs[j, i]) == pytest.approx((total, total), abs=1e-12)


def test_they_are_shaps_for_a_converted_booster():
    source = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, Y), 10)
    found = weald.explain(weald.convert(source), X[:50], interactions=True).interaction_values
    assert_allclose(found, shap.TreeExplainer(source).shap_interaction_values(X[:50]), atol=1e-9)


@pytest.mark.parametrize(
    "model", [weald.RandomForestClassifier(5), weald.GradientBoostingClassifier(n_estimators=5, base_learner="linear")]
)
def test_they_add_up_to_the_values_by_column_and_class(model):
    table = pd.DataFrame(X).add_prefix("x").assign(day=pd.date_range("2020", periods=400), shop=list("abcd") * 100)
    found = weald.explain(model.fit(table, np.digitize(Y, [0, 1])), table[:20], interactions=True)
    assert found.interaction_values.shape == (20, 6, 6, 3)
    assert_allclose(found.interaction_values.sum(axis=2), found.values, atol=1e-12)
    assert_allclose(found.interaction_values, found.interaction_values.swapaxes(1, 2), atol=1e-12)


def test_reasons_and_frames():
    table = pd.DataFrame({"size": X[:, 0], "shop": np.where(X[:, 1] > 0, "ash", "elm"), "idle": 0.0})
    y = np.digitize(X[:, 0] + 2 * (table.shop == "ash"), [0, 2])
    model = weald.RandomForestClassifier(10, random_state=0).fit(table, y)
    found = weald.explain(model, table[:9])
    assert_allclose(found.to_frame()["2"], found.values[:, :, 2])
    for row, reasons in found.reasons(3).iterrows():
        effects = found.to_frame(model.predict(table)[row]).iloc[row]
        name = effects.abs().idxmax()
        assert reasons.iloc[:3].tolist() == [name, table[name][row], effects[name]]
        assert reasons.iloc[6:].isna().all()
    assert weald.explain(model, table[5:7]).reasons().index.tolist() == [5, 6]
    with pytest.raises(ValueError, match="output must be one of '0', '1', '2'"):
        found.reasons(1, output="high")
