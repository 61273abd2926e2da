"""A model's responses to a table in which one column has been shuffled."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from weald.data.containers import open_table
from weald.data.derived.text import TextScores
from weald.data.schema import Schema
from weald.model.committee import Committee, Member
from weald.model.model import Model
from weald.runtime.arrays import Floats, Matrix
from weald.tasks import Task

Rows: TypeAlias = NDArray[np.intp]


class Shuffler(NamedTuple):
    """Responses have a column for each class, or one for a number."""

    unshuffled: Floats
    shuffled: Callable[[int, Rows], Floats]  # where row i takes that column's value from row `donors[i]`


def make_shuffler(member: Member, X: Any, task: Task, n_threads: int) -> Shuffler:
    """Where the model allows, the table is encoded once and not for every shuffle."""
    if not isinstance(member, Model):
        return of_table(X, lambda table: member.answer(table, task, n_threads))
    scorer = member.scorer
    if isinstance(scorer, Committee):
        X = member.schema.arrange(X)
        if scorer.rule == "mean" and scorer.columns is None:
            return _of_blend(scorer, X, task, n_threads)
        return of_table(X, lambda table: member.answer(table, task, n_threads))

    def respond(matrix: Matrix, rows: Rows) -> Floats:
        return task.adopt(member.task.respond(scorer.scores(matrix, n_threads)), member.task, vote=False)

    return of_encoded(member, member.schema.encode(X), respond)


def of_encoded(model: Model, X: Matrix, respond: Callable[[Matrix, Rows], Floats]) -> Shuffler:
    """`respond(matrix, rows)` is asked only about the rows that a shuffle changes."""
    X = np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X.tocsr()
    unshuffled = respond(X, np.arange(X.shape[0]))
    trees = model.scorer.tree_sum
    is_used = np.full(X.shape[1], trees is None)
    for tree in trees.trees if trees else ():
        is_used[tree.nodes["feature"][~tree.is_leaf]] = True

    schema = model.schema
    involved = np.vstack(
        [np.zeros((0, len(schema.columns))), *(each.shares(len(schema.columns)) for each in schema.derived)]
    )

    def shuffled(column: int, donors: Rows) -> Floats:
        first, end = np.searchsorted(schema.feature_columns, [column, column + 1])  # a date moves as one
        derived = schema.n_own_features + np.flatnonzero(involved[:, column])
        if not (is_used[first:end].any() or is_used[derived].any()):
            return unshuffled
        x = X[:, first] if isinstance(X, np.ndarray) else X[:, [first]].toarray()[:, 0]
        changed = np.flatnonzero((x != x[donors]) & ~(np.isnan(x) & np.isnan(x[donors])))
        if column in schema.text_columns:  # two texts may be equally long
            changed = np.arange(len(x))
        responses = unshuffled.copy()
        if changed.size:
            moved = _spliced(X[changed], first, X[donors[changed], first:end])
            if derived.size:
                _derive_again(moved, schema, column, X[donors[changed]])
            responses[changed] = respond(moved, changed)
        return responses

    return Shuffler(unshuffled, shuffled)


def _derive_again(X: Any, schema: Schema, column: int, donors: Any) -> None:
    """After a column has changed. A text's scores come along from the rows that lent it."""
    firsts, end = X.take(schema.first_features, 1), schema.n_own_features
    for block in schema.derived:
        features = slice(end, end := end + block.n_features)
        if block.shares(len(schema.columns))[:, column].any():
            with np.errstate(all="ignore"):
                X[:, features] = donors[:, features] if isinstance(block, TextScores) else block.compute(firsts, {})


def of_table(X: Any, respond: Callable[[Any], Floats]) -> Shuffler:
    """`respond` gets tables of the caller's own kind."""
    table = X if isinstance(X, pd.DataFrame) else open_table(X).source
    return Shuffler(
        respond(nw.to_native(table, pass_through=True)),
        lambda column, donors: respond(with_column_shuffled(table, column, donors)),
    )


def _of_blend(blend: Committee, X: Any, task: Task, n_threads: int) -> Shuffler:
    shares = blend.weights / (blend.divisor or blend.weights.sum())
    members = [(shares[m], make_shuffler(blend.members[m], X, task, n_threads)) for m in np.flatnonzero(shares)]
    return Shuffler(
        np.asarray(sum(share * member.unshuffled for share, member in members)),
        lambda column, donors: np.asarray(sum(share * member.shuffled(column, donors) for share, member in members)),
    )


def with_column_shuffled(table: Any, column: int, donors: Rows) -> Any:
    if isinstance(table, pd.DataFrame):
        frame = table.copy(deep=False)
        frame.isetitem(column, table.iloc[donors, column].set_axis(table.index))  # type: ignore[arg-type]
        return frame
    if isinstance(table, nw.DataFrame):
        return table.with_columns(table.get_column(table.columns[column])[donors]).to_native()
    return _spliced(table, column, table[donors, column : column + 1])


def _spliced(matrix: Any, first: int, columns: Any) -> Any:
    """A copy with other columns, from `first` on."""
    parts = [matrix[:, :first], columns, matrix[:, first + columns.shape[1] :]]
    return sparse.hstack(parts, format="csr") if sparse.issparse(matrix) else np.hstack(parts)
