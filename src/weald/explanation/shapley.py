"""Exact Shapley values: what each column added to each prediction."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald import _kernel
from weald.data.containers import open_table
from weald.data.encoding import read_texts
from weald.data.rows import is_by_name
from weald.data.schema import Column, Schema
from weald.estimators.base import Estimator
from weald.explanation.interactions import interaction_values
from weald.explanation.result import Explanation
from weald.explanation.wrappers import advice_on, unwrap_to_explain
from weald.methods.members import model_of
from weald.model.committee import Committee
from weald.model.linear import LinearSum
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats, Matrix
from weald.runtime.notices import warn
from weald.runtime.threads import count_threads


class NoExactAnswerError(ValueError):
    def __init__(self, estimator: Any, reason: str, advice: str = "") -> None:
        super().__init__(
            f"{type(estimator).__name__} has no exact Shapley values, because {reason}.{advice} "
            "The permutation method of weald.importance works for any model."
        )


def explain(
    model: Any, X: Any, *, interactions: bool = False, n_jobs: int | None = None
) -> Explanation | dict[str, Any]:
    """Divide each row's prediction among the columns, by exact path-dependent TreeSHAP.

    Parameters
    ----------
    model : fitted weald estimator
        Or a pipeline, search or calibrator around one. The columns are then those that the estimator itself is given.
    X : table
        The rows to explain.
    interactions : bool
        Also divide each column's value into its own effect and its interaction with each other column.
    n_jobs : int, optional
        The number of threads. None takes the model's.

    Returns
    -------
    Explanation, or dict
        With `values`, `base_values`, `data`, `feature_names` and `output_names`, shaped as in shap, and the `scale`
        on which they add up to the prediction, less any offset. A blend gives a dict of its members' explanations,
        heaviest first.

    Raises
    ------
    ValueError
        If the model has no exact answer. Nothing is approximated.
    """
    inner, index = unwrap_to_explain(model), X.index if isinstance(X, pd.DataFrame) else None
    if not isinstance(model := inner.estimator, Estimator):
        raise NoExactAnswerError(model, "it is not one of weald's estimators", advice_on(inner))
    fitted, X = model_of(model), inner.transform(X)
    scorer, schema = fitted.scorer, fitted.schema
    X = schema.pick(X) if is_by_name(X) else X
    if isinstance(scorer, Committee) and scorer.rule != "median":
        return _explain_members(model, scorer, schema.arrange(X), interactions, n_jobs)
    if not isinstance(scorer, TreeSum | LinearSum):
        raise NoExactAnswerError(model, "it predicts a weighted median, which is not a sum")
    rows, n_threads = schema.encode(X), count_threads(model.n_jobs if n_jobs is None else n_jobs)
    if isinstance(scorer, LinearSum):  # where features do not interact, each one's term is its Shapley value
        values, expected = np.stack(list(scorer.terms(rows)), axis=1), scorer.offsets[-1]
    else:
        values, expected = _explain_trees(scorer, rows, n_threads)
    outputs = 0 if len(expected) == 1 else slice(None)
    pairs = interaction_values(scorer.tree_sum, schema, rows, values, n_threads)[..., outputs] if interactions else None
    return Explanation(
        schema.by_column(values)[..., outputs],
        np.tile(expected, (len(values), 1))[..., outputs],
        _decoded(rows, schema, X),
        list(inner.column_names),
        fitted.task.score_names(),
        fitted.task.scale,
        pairs,
        index,
    )


def _explain_members(
    model: Any, committee: Committee, X: Any, interactions: bool, n_jobs: int | None
) -> dict[str, Any]:
    names = list(getattr(model, "named_estimators_", map(str, range(len(committee.members)))))
    members, explanations, refusals = model.estimators_, {}, []
    for m in np.argsort(-committee.weights, kind="stable")[: np.count_nonzero(committee.weights)]:
        try:
            explanations[names[m]] = explain(
                members[m], committee.table_of(m, X), interactions=interactions, n_jobs=n_jobs
            )
        except NoExactAnswerError as refusal:
            refusals.append(f"The member {names[m]!r} is left out: {refusal}")
    if not explanations:
        raise NoExactAnswerError(model, "none of its members has")
    for message in refusals:
        warn(message)
    return explanations


def _explain_trees(scorer: TreeSum, X: Matrix, n_threads: int) -> tuple[Floats, Floats]:
    """Rows x features x outputs, and each output's expected value."""
    # What adds to one of two shares takes from the other, so half of the work will do.
    mirrored = len(scorer.offset) == 2 and all(_holds_two_shares(tree.values) for tree in scorer.terms)
    outputs, n_outputs = (scorer.outputs - 1, 1) if mirrored else (scorer.outputs, len(scorer.offset))
    values, expected = _kernel.shapley_values(scorer.terms, scorer.weights, outputs, n_outputs, X, n_threads)
    if scorer.divisor != 1:
        values /= scorer.divisor
    if mirrored:
        values, expected = (
            np.concatenate([0 - values, values], axis=2),
            np.r_[scorer.weights.sum() - expected, expected],
        )
    return values, (scorer.offset + expected) / scorer.divisor


def _holds_two_shares(values: Floats) -> bool:
    return values.shape[1] == 2 and bool(np.abs(values[:, 0] + values[:, 1] - 1).max() < 1e-14)


def _decoded(rows: Matrix, schema: Schema, X: Any) -> NDArray[Any]:
    """Floats if every column is a number, and otherwise objects."""
    firsts = (rows if isinstance(rows, np.ndarray) else rows.toarray())[:, schema.first_features]
    if schema.is_all_numbers:
        return np.asarray(firsts)
    cells = np.column_stack([_cells(column, x) for column, x in zip(schema.columns, firsts.T, strict=True)])
    for position, texts in read_texts(schema, open_table(X)).items():
        cells[:, position] = [text or np.nan for text in texts]
    return cells


def _cells(column: Column, feature: NDArray[Any]) -> NDArray[Any]:
    cells, known = np.full(len(feature), np.nan, object), ~np.isnan(feature)
    cells[known] = column.encoder.decode(feature[known])
    return cells
