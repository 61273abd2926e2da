"""A tree as rules that a person can read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from weald.data.schema import Schema
from weald.data.zones import written_locally
from weald.estimators.tree import DecisionTree, only_tree
from weald.methods.members import model_of
from weald.model.tree import Tree
from weald.tasks import Task


def export_text(
    decision_tree: Any,
    *,
    feature_names: Sequence[str] | None = None,
    max_depth: int | None = None,
    decimals: int | None = None,
    show_weights: bool = False,
) -> str:
    """The rules of a fitted decision tree, a line for each branch and each leaf.

    Parameters
    ----------
    decision_tree
        A decision tree, or one of an ensemble's `estimators_`.
    feature_names
        A name for each column, in place of those that the tree was fitted with.
    max_depth
        The most levels of splits to show.
    decimals
        How to round numbers. By default they have 15 significant digits in a rule, and 6 in a leaf.
    show_weights
        Whether a leaf shows the weight of each class, or its whole weight.
    """
    if not isinstance(decision_tree, DecisionTree):
        name = type(decision_tree).__name__
        raise ValueError(f"export_text takes one of weald's trees, not a {name}. An ensemble's are its estimators_.")
    for name, value in {"max_depth": max_depth, "decimals": decimals}.items():
        if value is not None and not (isinstance(value, int | np.integer) and value >= 0):
            raise ValueError(f"{name} must be None or a whole number from 0, not {value!r}.")
    model, tree = model_of(decision_tree), only_tree(decision_tree).as_dense()
    schema = model.schema if feature_names is None else _renamed(model.schema, feature_names)

    lines = []
    waiting = [(0, 0, "")]  # node, depth, and the rule that leads there
    while waiting:
        node, depth, rule = waiting.pop()
        if rule:
            lines.append("|   " * (depth - 1) + "|--- " + rule)
        left = int(tree.nodes["left"][node])
        if left and depth != max_depth:
            left_rule, right_rule = branch_rules(tree, node, schema, decimals)
            waiting += [(left + 1, depth + 1, right_rule), (left, depth + 1, left_rule)]
        else:
            outcome = _outcome(tree, node, model.task, decimals, show_weights)
            lines.append("|   " * depth + "|--- " + ("splits further, " if left else "") + outcome)
    return "\n".join(lines) + "\n"


def branch_rules(tree: Tree, node: int, schema: Schema, decimals: int | None = None) -> tuple[str, str]:
    """What holds of the rows that go left at this split, and of those that go right."""
    split = tree.nodes[node]
    feature, threshold, missing_left = int(split["feature"]), float(split["threshold"]), bool(split["missing_left"])
    name, column = printable(schema.feature_names[feature]), schema.column_of(feature)
    if split["is_categorical"]:
        listed = ", ".join(printable(column.levels[code]) for code in tree.listed_levels(node))
        left, right = f"{name} in {{{listed}}}", f"{name} not in {{{listed}}}"
        if not len(tree.listed_levels(node)):
            left, right = f"{name} is missing", f"{name} is not missing"
            return (left, right) if missing_left else (right, left)
        left, right = (left, right) if tree.listed_go_left(node) else (right, left)
    elif threshold == np.inf:
        return f"{name} is not missing", f"{name} is missing"
    elif column.is_ordered:
        last = printable(column.levels[int(threshold)])
        left, right = f"{name} <= {last}", f"{name} > {last}"
    elif column.kind == "boolean":
        left, right = f"{name} is False", f"{name} is True"
    else:
        is_instant = column.kind == "date" and schema.feature_names[feature] == column.name
        bound = written_locally(threshold, column.zone) if is_instant else _number(threshold, decimals, 15)
        left, right = f"{name} <= {bound}", f"{name} > {bound}"
    return (f"{left} or missing", right) if missing_left else (left, f"{right} or missing")


def _outcome(tree: Tree, node: int, task: Task, decimals: int | None, show_weights: bool) -> str:
    values, weight, n_rows = tree.values[node], tree.nodes["weight"][node], int(tree.nodes["n_rows"][node])
    details = [f"{n_rows:,} row{'s' * (n_rows != 1)}"]
    if task.labels is None:
        answer = "value: " + ", ".join(_number(value, decimals, 6) for value in values)
        weights = [weight]
    else:
        (chosen,) = task.choose(values[None])
        answer = f"class: {printable(task.labels[chosen])}"
        details.insert(0, f"{values[chosen]:.1%}")
        weights = list(values * weight)
    shown = f", weights: [{', '.join(_number(part, decimals, 6) for part in weights)}]" if show_weights else ""
    return f"{answer} ({' of '.join(details)}){shown}"


def _renamed(schema: Schema, names: Sequence[str]) -> Schema:
    if isinstance(names, str) or len(names) != len(schema.columns):
        raise ValueError(f"feature_names must be a list of {len(schema.columns)} names, one for each column.")
    columns = [replace(column, name=str(name)) for column, name in zip(schema.columns, names, strict=True)]
    return replace(schema, columns=tuple(columns), named=True)


def _number(value: float, decimals: int | None, digits: int) -> str:
    return f"{value:.{digits}g}" if decimals is None else f"{value:.{decimals}f}"


def printable(value: Any) -> str:
    """With line breaks and terminal codes spelled out, so that a user's text cannot pass for a rule."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
