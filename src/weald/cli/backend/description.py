"""A fitted model in words."""

from collections.abc import Iterator

import numpy as np

from weald.cli.backend.saved import SavedModel, training_table
from weald.data.schema import Column
from weald.model.anatomy import gain_shares
from weald.model.committee import Committee
from weald.model.summary import Summary
from weald.runtime.arrays import Floats
from weald.runtime.words import counted, listed, metric_name, number, quoted, written_like

_MEASURES = {
    "permutation": "Importance is by permutation, as in the comparison's report: the rise in {} on held-out rows when "
    "the column is shuffled.",
    "shap": "Importance is by Shapley values, as in the comparison's report: how far the column moves the score of a "
    "held-out row on average.",
    "impurity": "Importance is by impurity: the column's share of what the splits gained on the training rows. It "
    "favours columns with many values. A model from weald compare --save has the report's measure instead.",
}


def describe_model(model: SavedModel) -> Iterator[tuple[str, str]]:
    """Facts, each with a heading."""
    yield "Model", model.kind
    if changed := [name for name in model.changed_parameters if name != "estimators"]:
        yield "Parameters", ", ".join(f"{name}={model.parameter(name)!r:.60}" for name in changed)
    if size := _size(model):
        yield "Size", size
    if model.member_names and isinstance(committee := model._model.scorer, Committee):
        members = zip(model.member_names, committee.weights, strict=False)
        yield "Members", ", ".join(f"{name} {weight:.0%}" for name, weight in members)
    if model.kind == "IntervalRegressor":
        yield "Intervals", f"meant to hold {100 * model.parameter('coverage'):g}% of new rows"
    table = training_table(model)
    if table:
        yield "Target", f"{quoted(table['target'])}, learned from {counted(table['rows'], 'row')}"
    if model._model.needs_offset:
        named = [f"the {role} {quoted(str(table[role]))}" for role in ("offset", "exposure") if table.get(role)]
        yield "Needs", named[0] if named else "an offset for each row"
    if model._model.task.n_classes:
        decision = getattr(model._model.task, "decision", None)
        label = model.classes_[decision.positive] if decision else table.get("positive")
        positive = "" if label is None else f" (positive: {quoted(str(label))})"
        yield "Classes", listed(list(map(str, model.classes_)), 30) + positive
    if rule := describe_decision(model):
        yield "Predicts", rule
    if scores := Summary.of_model(model).scores:
        shown = [name for name in model._model.task.usual_metrics if name in scores]
        yield "Held-out scores", ", ".join(f"{metric_name(name)} {number(scores[name])}" for name in shown)
    if table.get("correlated"):
        yield "Dropped", f"{listed(list(map(str, table['correlated'])), 30)}, as correlated with other columns"
    if table.get("missing"):
        yield "Gap markers", listed(list(map(str, table["missing"])))


def describe_decision(model: SavedModel) -> str | None:
    """What it predicts, if the user has chosen a positive class or a threshold."""
    if (decision := getattr(model._model.task, "decision", None)) is None:
        return None
    label = quoted(str(model.classes_[decision.positive]))
    if decision.threshold is None:
        return f"the more probable class, with {label} as the positive one"
    return f"{label} where its probability is at least {decision.threshold:g}"


def describe_columns(model: SavedModel) -> tuple[dict[str, list[str]], str]:
    """The columns that the model needs, the most important first, and what importance means here."""
    columns, summary = model._model.schema.columns, Summary.of_model(model)
    importances, write, meaning = _impurity_shares(model), "{:.1%}".format, _MEASURES["impurity"]
    if summary.importance and summary.importance_method in _MEASURES:
        importances = np.array([summary.importance.get(column.name, 0.0) for column in columns])
        error = "the Brier score" if model._model.task.n_classes else "RMSE"
        write, meaning = written_like([importances.max()]), _MEASURES[summary.importance_method].format(error)  # type: ignore[assignment]
    order = np.arange(len(columns)) if importances is None else np.argsort(-importances, kind="stable")
    described = {
        "column": [columns[j].name for j in order],
        "kind": [_kind(columns[j]) for j in order],
        "levels": [listed(list(map(str, columns[j].levels)), 3) for j in order],
    }
    if importances is None:
        return described, ""
    return described | {"importance": [write(importances[j]) for j in order]}, meaning


def describe_rules(model: SavedModel) -> list[str]:
    from weald.explanation.text import export_text

    if not model.kind.startswith("DecisionTree"):
        raise ValueError(
            f"--rules prints a single tree, but this is a {model.kind}, which no one tree speaks for."
            + " For rules that can be read, use weald fit --method tree." * model._model.task.is_plain
        )
    decision = [f"It predicts {rule}."] if (rule := describe_decision(model)) else []
    return [*decision, *export_text(model.estimator).splitlines()]


def _kind(column: Column) -> str:
    if column.is_empty:
        return "empty, and ignored"
    if column.zoned:
        return f"date in {column.zone}"
    return "ordered category" if column.is_ordered else column.kind


def _impurity_shares(model: SavedModel) -> Floats | None:
    if (trees := model._model.scorer.tree_sum) is None or model.kind == "IntervalRegressor":
        return None
    if model.parameter("estimator") is not None:  # whose criterion counts
        return np.asarray(model.estimator.feature_importances_)
    own = "entropy" if model.parameter("criterion") in ("entropy", "log_loss") else "gini"
    criterion = "squared_error" if all(tree.impurities.size for tree in trees.trees[:1]) else own
    return np.asarray(model._model.schema.by_column(gain_shares(trees, criterion)[None])[0])


def _size(model: SavedModel) -> str | None:
    if (scorer := model._model.scorer.tree_sum) is None:
        return None
    leaves = sum(tree.n_leaves for tree in scorer.trees)
    return f"{counted(len(scorer.trees), 'tree')} with {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"
