"""Summing up a fit's rows and held-out scores, for `training_summary_`."""

import math
from typing import Any

import numpy as np

from weald.data.column_summary import ColumnSummary
from weald.data.training import TrainingSet
from weald.model.summary import Summary
from weald.runtime.arrays import Floats
from weald.tasks import Task

_SCORED_ROWS = 10_000
_MOST_CLASSES_FOR_AUC = 30  # which sorts the rows once for each


def summarise(data: TrainingSet, names: list[str], task: Task, held_out: Floats | None) -> Summary:
    """`names` are the targets', `task` is the model's, and `held_out` is what its fit left of such predictions."""
    columns = ColumnSummary.of(data.schema, data.X)
    if held_out is None or task.n_outputs != data.task.n_outputs:
        return Summary(names, columns)
    units = np.arange(data.n_rows) if data.groups is None else data.groups
    rows = np.flatnonzero(units % math.ceil(data.n_rows / _SCORED_ROWS) == 0)
    if not len(rows := rows[~np.isnan(held_out[rows, 0])]):
        return Summary(names, columns)
    weights = data.without_class_weights().weights
    scored = data.task.with_positive(None, data.y, weights)
    answers = scored.answers(data.y[rows], None if weights is None else weights[rows], held_out[rows])
    metrics = {
        name: metric
        for name, metric in scored.metrics.items()
        if name != "auc" or task.n_classes <= _MOST_CLASSES_FOR_AUC
    }
    with np.errstate(all="ignore"):
        scores = {name: float(metric(answers)) for name, metric in metrics.items()}
    return Summary(names, columns, scores, answers.positive, len(rows))


def target_names(y: Any) -> list[str]:
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return names if all(isinstance(name, str) and name for name in names) else []
