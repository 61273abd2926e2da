"""What a fitted model remembers of its training, as the plain data of `training_summary_`."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from weald.data.column_summary import N_BINS, N_EDGES, ColumnSummary
from weald.data.training import TrainingSet
from weald.methods.members import model_of
from weald.runtime.arrays import Floats
from weald.tasks import Task

_SCORED_ROWS = 10_000
_MOST_CLASSES_FOR_AUC = 30  # which sorts the rows once for each


@dataclass(frozen=True)
class Summary:
    targets: list[str] = field(default_factory=list)  # the names of y's columns, if it had any
    columns: ColumnSummary | None = None
    scores: dict[str, float] = field(default_factory=dict)  # on held-out rows, by metric
    positive: int | None = None  # the class that those speak of
    n_scored: int = 1  # the number of rows that they rest on
    importance: dict[str, float] = field(default_factory=dict)  # by column, as in the comparison's report
    importance_method: str = ""

    @property
    def as_data(self) -> dict[str, Any]:
        return vars(self) | {"columns": self.columns and self.columns._asdict()}

    @classmethod
    def of_model(cls, estimator: Any) -> "Summary":
        """Empty for a model that has none, as an old one or a cluster's. A file may hold anything, so it is checked."""
        match getattr(estimator, "training_summary_", None):
            case {
                "targets": list(targets),
                "columns": kept,
                "scores": dict(scores),
                "positive": None | 0 | 1 as positive,
                "n_scored": int(n_scored),
                "importance": dict(importance),
                "importance_method": str(method),
            } if all(type(value) is float for value in [*scores.values(), *importance.values()]):
                columns = _checked_columns(kept, len(model_of(estimator).schema.columns))
                return cls(list(map(str, targets)), columns, scores, positive, max(1, n_scored), importance, method)
        return cls()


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


def _checked_columns(kept: Any, n: int) -> ColumnSummary | None:
    shapes = dict(zip(ColumnSummary._fields, [(n,), (n,), (n,), (n, N_EDGES), (n, N_BINS)], strict=True))
    if not isinstance(kept, dict) or {name: getattr(each, "shape", None) for name, each in kept.items()} != shapes:
        return None
    return ColumnSummary(**kept) if all(each.dtype == np.float64 for each in kept.values()) else None
