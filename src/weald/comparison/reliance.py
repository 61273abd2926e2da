"""Which columns a method relies on, judged by its model of the first fold. The report and the saved model share it."""

from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from weald.data.schema import expecting_unseen
from weald.evaluation.problem import Problem
from weald.explanation.importance import importance

if TYPE_CHECKING:
    from weald.comparison.results import Results

_MOST_SCORED_ROWS = 2_000
_SHUFFLES = 200  # of all the columns together


class Reliance(NamedTuple):
    model: Any
    rows: Problem  # which it has not seen
    method: str  # of `importance`
    table: pd.DataFrame
    useful: list[str]
    useless: list[str]

    @property
    def drawable(self) -> list[str]:
        """The useful columns but free text, which has no values to compare."""
        texts = {column.name for column in self.rows.data.schema.columns if column.kind == "text"}
        return [name for name in self.useful if name not in texts]

    @property
    def plane(self) -> list[str]:
        """The two most important columns of numbers that are not mere flags, or none."""
        schema, X = self.rows.data.schema, self.rows.data.X
        firsts = {c.name: j for c, j in zip(schema.columns, schema.first_features, strict=True) if c.kind == "number"}
        varied = (name for name in self.table["feature"] if name in firsts and _n_values(X[:, [firsts[name]]]) > 2)
        return pair if len(pair := list(islice(varied, 2))) == 2 else []


@expecting_unseen()
def find_reliance(results: "Results", method: str) -> Reliance:
    model, rows = results._first_fold_model(method), first_fold_rows(results)
    if model is None:
        raise ValueError(f"{method} failed in the first fold.")
    if not rows.is_plain:
        table = importance(model, rows.X, method="shap", n_jobs=results._contest.n_jobs)
        return Reliance(model, rows, "shap", table, table["feature"][table["importance"] > 0].tolist(), [])
    n_repeats = min(5, max(1, _SHUFFLES // len(rows.data.schema.columns)))
    table = importance(
        model,
        rows.X,
        rows.y,
        sample_weight=rows.weights,
        n_repeats=n_repeats,
        random_state=results.random_state,
        n_jobs=results._contest.n_jobs,
    )
    names, is_useful = table["feature"], table["useful"]
    return Reliance(model, rows, "permutation", table, names[is_useful].tolist(), names[~is_useful].tolist())


def first_fold_rows(results: "Results") -> Problem:
    """Rows that no first-fold model has seen."""
    rows = results.folds[0].test
    some = np.random.default_rng(0).choice(len(rows), min(len(rows), _MOST_SCORED_ROWS), replace=False)
    return results._problem.take(rows[np.sort(some)])


def _n_values(column: Any) -> int:
    values = column if isinstance(column, np.ndarray) else column.toarray()
    return len(np.unique(values[np.isfinite(values)]))
