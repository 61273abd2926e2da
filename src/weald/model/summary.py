"""What a fitted model remembers of its training, as the plain data of `training_summary_`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from weald.data.column_summary import N_BINS, N_EDGES, ColumnSummary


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
                columns = _checked_columns(kept, len(estimator._model.schema.columns))
                return cls(list(map(str, targets)), columns, scores, positive, max(1, n_scored), importance, method)
        return cls()


def _checked_columns(kept: Any, n: int) -> ColumnSummary | None:
    shapes = dict(zip(ColumnSummary._fields, [(n,), (n,), (n,), (n, N_EDGES), (n, N_BINS)], strict=True))
    if not isinstance(kept, dict) or {name: getattr(each, "shape", None) for name, each in kept.items()} != shapes:
        return None
    return ColumnSummary(**kept) if all(each.dtype == np.float64 for each in kept.values()) else None
