import numpy as np
import pandas as pd
import pytest

from weald import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier, export_text


def rules(column, y):
    text = export_text(DecisionTreeClassifier().fit(pd.DataFrame({"x": column}), y))
    return [line.removeprefix("|--- ") for line in text.splitlines()[::2]]


def test_a_tree_reads_as_nested_rules():
    model = DecisionTreeRegressor().fit([[1], [2], [3], [4], [5]], [0, 0, 0, 10, 12.5])
    assert export_text(model, feature_names=["age"]) == (
        "|--- age <= 3.5 or missing\n"
        "|   |--- value: 0 (3 rows)\n"
        "|--- age > 3.5\n"
        "|   |--- age <= 4.5 or missing\n"
        "|   |   |--- value: 10 (1 row)\n"
        "|   |--- age > 4.5\n"
        "|   |   |--- value: 12.5 (1 row)\n"
    )
    assert export_text(model, max_depth=1, decimals=2).endswith(
        "x0 > 3.50\n|   |--- splits further, value: 11.25 (2 rows)\n"
    )


def test_a_leaf_names_its_class_and_can_show_the_weights():
    model = DecisionTreeClassifier().fit([[0], [0], [0]], ["no", "yes", "yes"], [1, 1, 2])
    assert export_text(model, show_weights=True) == "|--- class: yes (75.0% of 3 rows), weights: [1, 3]\n"


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([1, 2, 3, np.nan], ["x <= 2.5", "x > 2.5 or missing"]),
        ([7, 7, np.nan, np.nan], ["x is not missing", "x is missing"]),
        (1.8e9 + np.arange(4), ["x <= 1800000001.5 or missing", "x > 1800000001.5"]),
        ([False, False, True, True], ["x is False or missing", "x is True"]),
        (["ash", "oak", "elm", None], ["x not in {elm}", "x in {elm} or missing"]),
        (["ash", "ash", "elm", "oak"], ["x not in {elm, oak} or missing", "x in {elm, oak}"]),
        (["ash", "oak", None, None], ["x is not missing", "x is missing"]),
        (pd.Categorical(["S", "M", "L", "XL"], ["S", "M", "L", "XL"], ordered=True), ["x <= M or missing", "x > M"]),
        (
            pd.to_datetime(["2016", "2019", "2021", "2022"]),
            ["x <= 2020-01-01 12:00 or missing", "x > 2020-01-01 12:00"],
        ),
        (
            pd.to_datetime(["2016", "2019", "2021", "2022"]).tz_localize("Asia/Tokyo"),
            ["x <= 2020-01-01 12:00 or missing", "x > 2020-01-01 12:00"],
        ),
    ],
)
def test_each_kind_of_split_is_in_the_users_terms(column, expected):
    assert rules(column, [0, 0, 1, 1]) == expected


def test_line_breaks_and_terminal_codes_are_spelled_out():
    text = export_text(DecisionTreeClassifier().fit(pd.DataFrame({"größe\n": [0, 1]}), ["a\x1b[2J", "b"]))
    assert text.splitlines()[:2] == [r"|--- größe\n <= 0.5 or missing", r"|   |--- class: a\x1b[2J (100.0% of 1 row)"]


def test_a_tree_deeper_than_the_stack_is_written():
    model = DecisionTreeClassifier().fit(np.arange(1200.0)[:, None], np.arange(1200) % 2)
    assert model.get_depth() > 1000
    assert export_text(model).count("class:") == 1200


def test_an_ensemble_is_pointed_to_its_trees():
    forest = RandomForestClassifier(2).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="estimators_"):
        export_text(forest)
    with pytest.raises(ValueError, match="list of 1 names"):
        export_text(forest.estimators_[0], feature_names=["a", "b"])
