"""A fitted model in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from weald.cli.backend.dataset import training_table
from weald.data.schema import Column
from weald.io.reading.options import counted, listed, quoted
from weald.methods.members import model_of


def describe_model(model: Any) -> Iterator[tuple[str, str]]:
    """Facts, each with a heading."""
    yield "Model", type(model).__name__
    if changed := _changed_parameters(model):
        yield "Parameters", ", ".join(changed)
    if size := _size(model):
        yield "Size", size
    if hasattr(model, "named_estimators_"):
        members = zip(model.named_estimators_, model.weights_, strict=True)
        yield "Members", ", ".join(f"{name} {weight:.0%}" for name, weight in members)
    if hasattr(model, "coverage"):
        yield "Intervals", f"meant to hold {100 * model.coverage:g}% of new rows"
    table = training_table(model)
    if table:
        yield "Target", f"{quoted(table['target'])}, learned from {counted(table['rows'], 'row')}"
    if model_of(model).needs_offset:
        named = [f"the {role} {quoted(str(table[role]))}" for role in ("offset", "exposure") if table.get(role)]
        yield "Needs", named[0] if named else "an offset for each row"
    if model_of(model).task.n_classes:
        positive = "" if table.get("positive") is None else f" (positive: {quoted(str(table['positive']))})"
        yield "Classes", listed(list(map(str, model.classes_)), 30) + positive
    if table.get("correlated"):
        yield "Dropped", f"{listed(list(map(str, table['correlated'])), 30)}, as correlated with other columns"
    if table.get("missing"):
        yield "Gap markers", listed(list(map(str, table["missing"])))


def describe_columns(model: Any) -> dict[str, list[str]]:
    """The columns that the model needs, the most used first where its trees can tell."""
    columns = model_of(model).schema.columns
    importances = getattr(model, "feature_importances_", None)
    order = np.arange(len(columns)) if importances is None else np.argsort(-importances, kind="stable")
    described = {
        "column": [columns[j].name for j in order],
        "kind": [_kind(columns[j]) for j in order],
        "levels": [listed(list(map(str, columns[j].levels)), 3) for j in order],
    }
    return described if importances is None else described | {"importance": [f"{importances[j]:.1%}" for j in order]}


def _kind(column: Column) -> str:
    if column.is_empty:
        return "empty, and ignored"
    if column.zoned:
        return f"date in {column.zone}"
    return "ordered category" if column.is_ordered else column.kind


def _changed_parameters(model: Any) -> list[str]:
    defaults = {name: field.default for name, field in model.__dataclass_fields__.items()}
    given = model.get_params(deep=False)
    return [f"{k}={v!r:.60}" for k, v in given.items() if k != "estimators" and repr(v) != repr(defaults[k])]


def _size(model: Any) -> str | None:
    if (scorer := model_of(model).scorer.tree_sum) is None:
        return None
    leaves = sum(tree.n_leaves for tree in scorer.trees)
    return f"{counted(len(scorer.trees), 'tree')} with {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"
