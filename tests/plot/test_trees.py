import pandas as pd
import pytest
from numpy.testing import assert_allclose

import weald
from tests.plot.comparisons import table
from weald import plot


def outline(ax):
    """The texts of each line, from left to right."""
    lines = {}
    for text in sorted(ax.texts, key=lambda text: text.get_position()[::-1]):
        lines.setdefault(text.get_position()[1], []).append(text.get_text())
    return list(lines.values())[1:-1]


def test_a_tree_is_drawn_with_its_rules_predictions_and_rows(ax):
    model = weald.DecisionTreeClassifier().fit([[1], [2], [3]], ["no", "no", "yes"])
    assert outline(plot.tree(model, ax=ax)) == [
        ["All rows", "3"],
        ["x0 ≤ 2.5 *", "no, 100%", "2"],
        ["x0 > 2.5", "yes, 100%", "1"],
    ]


def test_of_a_large_tree_the_weightiest_splits_are_drawn(ax):
    model = weald.DecisionTreeRegressor().fit([[1], [2], [3], [4]], [0, 1, 100, 110])
    assert [line[1] for line in outline(plot.tree(model, max_leaves=3, ax=ax)) if len(line) == 3] == [
        "0.5",
        "100",
        "110",
    ]


def test_a_tree_without_a_split_is_one_line(ax):
    assert outline(plot.tree(weald.DecisionTreeRegressor().fit([[1], [1]], [1, 2]), ax=ax)) == [
        ["All rows", "1.5", "2"]
    ]


def test_the_pruning_curve_marks_the_fitted_tree_at_the_least_error(ax):
    model = weald.DecisionTreeRegressor(pruning="cost_complexity", random_state=0).fit(*table())
    held_out, _, chosen = plot.pruning_curve(model, ax=ax).lines
    assert_allclose(chosen.get_xydata()[0], [model.get_n_leaves(), held_out.get_ydata().min()])


def test_other_models_are_refused(ax):
    with pytest.raises(ValueError, match="not a RandomForestRegressor"):
        plot.tree(weald.RandomForestRegressor(), ax=ax)
    with pytest.raises(ValueError, match="no pruning curve"):
        plot.pruning_curve(weald.DecisionTreeRegressor().fit([[1], [2]], [1, 2]), ax=ax)


def test_a_long_rule_keeps_its_verb_and_counts_the_levels_that_it_leaves_out(ax):
    towns = [f"Town number {k}" for k in range(10, 30)] * 20
    X = pd.DataFrame({"The town in which the customer has its registered head office": towns})
    model = weald.DecisionTreeRegressor(max_depth=1).fit(X, [town < "Town number 20" for town in towns])
    rules = sorted(line[0].partition("\n")[2].replace("\n", " ") for line in outline(plot.tree(model, ax=ax))[1:])
    assert [rule.partition(" {")[0] for rule in rules] == ["in", "not in"]
    assert all(f"and {10 - rule.count('Town')} more" in rule for rule in rules)
