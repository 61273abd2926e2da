import numpy as np
import pandas as pd
import pytest

import weald
from weald.evaluation.problem import prepare_problem
from weald.report import costs, segments, tables
from weald.tasks.metrics import Answers


def answers(y, chances, weights=None):
    """The positive class is the first."""
    probabilities = np.c_[chances, 1 - np.array(chances)]
    return Answers(np.array(y), weights, probabilities.argmax(axis=1), probabilities, 2, 0)


def test_a_threshold_flags_the_rows_at_or_above_it_by_weight():
    rows = tables.thresholds(answers([0, 0, 1, 1], [0.7, 0.4, 0.8, 0.1], np.array([1.0, 2, 3, 4])))
    found = {row.pop("threshold"): row for row in rows}
    assert found[0.7] == pytest.approx({"flagged": 0.4, "precision": 1 / 4, "recall": 1 / 3, "false_positives": 3 / 7})
    assert np.isnan(found[0.9]["precision"])


def test_answering_only_when_sure_trades_rows_for_accuracy():
    found = {row.pop("threshold"): row for row in tables.confidences(answers([0, 0, 1, 1], [0.7, 0.4, 0.8, 0.1]))}
    assert found[0.7] == pytest.approx({"answered": 3 / 4, "right": 2 / 3})


def test_the_worst_rows_are_the_most_confident_mistakes_with_their_own_cells():
    X = pd.DataFrame({"day": pd.date_range("2024-01-30", periods=4), "shop": ["a", None, "c", "d"]})
    problem = prepare_problem(X, ["no", "no", "yes", "yes"])
    worst = tables.worst_rows(problem, np.arange(1, 4), answers([0, 1, 1], [0.4, 0.8, 0.1]), ["shop", "day"])
    assert [list(row.values()) for row in worst] == [
        [2, "yes", "no", 0.8, ["c", "2024-02-01"]],
        [1, "no", "yes", 0.6, ["(missing)", "2024-01-31"]],
    ]
    assert [row["missing"] for row in tables.columns(problem)] == [0, 0.25]


def test_costs_are_counted_at_the_threshold_where_a_flag_begins_to_pay():
    chances = np.array([0.1, 0.3, 0.3, 0.6])
    answers = Answers(np.array([0, 1, 0, 1]), None, (chances > 0.5) * 1, np.column_stack([1 - chances, chances]), 2, 1)
    (choice,) = (each for each in costs.choices(answers) if each[:2] == (3, 1))
    assert choice[2:] == (0.25, 0, 250, 250, 750, 500)


def test_a_segment_with_larger_errors_is_marked():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice(np.array(["ash", "elm", None]), 600), "x": rng.normal(size=600)})
    y = X.x + rng.normal(size=600) * np.where(X.shop.isna(), 3, 0.3)
    result = weald.compare(X, y, methods=["tree"], cv=2, n_repeats=1)
    held_out, rows = result._held_out(), result.predictions().set_index("row")
    found = {each.name: each for each in segments.by_column(result._problem, held_out.rows, held_out.answers, "shop")}
    assert {name: each.is_worse for name, each in found.items()} == {"ash": False, "elm": False, "(missing)": True}
    assert found["elm"].error == pytest.approx((rows.actual - rows.prediction)[X.shop == "elm"].abs().mean())
