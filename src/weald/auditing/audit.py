"""Looking for what would make a model's score too good to be true."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, stats
from sklearn.model_selection import check_cv

from weald.data.containers import open_table
from weald.data.encoding import learn_schema, read_texts
from weald.data.schema import Column
from weald.data.target import check_labels, check_numbers
from weald.data.wild_targets import describe_wild
from weald.runtime.arrays import Matrix
from weald.tasks import SeveralNumbers, Survival, Task, task_named

_SAMPLE_ROWS = 10_000
_FEWEST_ROWS = 20  # in fewer, anything may happen by chance
_LEAK_SKILL = {"classification": 0.95, "regression": 0.98}
_COPIES_A_ROW = 0.1  # fewer come about honestly, as when a party books several rooms, and move a score little
_CHANCE_OF_A_TWIN = 1e-4  # far below 1, because related columns make twins likelier than independent ones do
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|number|index))$|[a-z]I[dD]$")


class _Finding(NamedTuple):
    kind: str
    column: str | None
    message: str


def audit(X: Any, y: Any, *, cv: Any = 5, groups: Any = None, task: str = "auto") -> pd.DataFrame:
    """Find leaks and other faults in a table, before any model is trusted.

    Returns a row for each finding, gravest first: its `kind` ("leak", "identifier", "duplicates", "rare_class",
    "wild_target", "empty" or "constant"), its `column` if it has one, and a `message`. `cv`, `groups` and `task` are
    as in `compare`.
    """
    table, kind = open_table(X), task_named(task, y)
    if not kind.is_plain:
        of_each = [
            audit(X, column, cv=cv, groups=groups, task=name) for column, name in _plain_targets(y, kind, table.n_rows)
        ]
        return pd.concat(of_each).drop_duplicates(["kind", "column"], ignore_index=True)
    task = kind.name
    if groups is not None and len(groups) != table.n_rows:
        raise ValueError(f"groups has {len(groups):,} entries, but X has {table.n_rows:,} rows.")
    target = (check_labels if task == "classification" else check_numbers)(y, table.n_rows)
    schema = learn_schema(table)
    matrix = schema.encode(table)
    if schema.n_features > len(schema.columns):  # a date's parts add nothing to the date
        matrix = matrix[:, schema.first_features]
    texts = read_texts(schema, table)
    if texts:  # a text is known by its whole value, and not by its length
        matrix = np.array(matrix, np.float64)
        for position, cells in texts.items():
            matrix[:, position] = np.where(
                np.isnan(matrix[:, position]), np.nan, np.unique(np.array(cells, object), return_inverse=True)[1]
            )
    wild = [describe_wild(target)] if task == "regression" else []
    findings = [
        *sorted(_telling_columns(matrix, schema.columns, target, task), key=lambda finding: finding.kind != "leak"),
        *_duplicates(matrix, target, groups),
        *(_rare_classes(target, check_cv(cv).get_n_splits(matrix, target, groups)) if task == "classification" else ()),
        *(_Finding("wild_target", None, message) for message in wild if message),
        *_idle_columns(matrix, schema.columns),
    ]
    return pd.DataFrame(findings, columns=list(_Finding._fields))


def _plain_targets(y: Any, kind: type[Task], n_rows: int) -> list[tuple[Any, str]]:
    """Each is audited on its own, with the name of its task. A time goes by its rank, since a long one is not wild."""
    task, encoded = kind.learn(y, n_rows)
    if isinstance(task, Survival):
        return [(encoded["event"], "classification"), (stats.rankdata(encoded["time"]), "regression")]
    if isinstance(task, SeveralNumbers):
        return [(column, task.name) for column in task.decode(encoded).T]
    return [(encoded, "regression")]


def _telling_columns(matrix: Matrix, columns: tuple[Column, ...], y: NDArray[Any], task: str) -> Iterator[_Finding]:
    if len(y) < _FEWEST_ROWS:
        return
    # Shuffled, so that rows with equal values do not stand in the order of the file.
    rows = np.random.default_rng(0).choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    outcome = pd.factorize(y[rows])[0] if task == "classification" else stats.rankdata(y[rows])
    for position, values in _candidates(matrix[rows], outcome):
        column = columns[position]
        skill = _skill(_in_natural_order(values, column), outcome, task)
        if _is_identifier(values, column, len(y)):
            message = f"Column {column.name!r} looks like an identifier"
            if skill > max(0.2, 4 / np.sqrt(len(rows))):
                message += " that was handed out in order of outcome, so scores with it are too good to be true"
            yield _Finding("identifier", column.name, f"{message}. Drop it.")
        elif skill >= _LEAK_SKILL[task]:
            message = f"Column {column.name!r} alone predicts the target almost perfectly."
            yield _Finding("leak", column.name, f"{message} Drop it, unless it is known before the outcome is.")


def _candidates(matrix: Matrix, outcome: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each column's values. A sparse column too empty to mark the rows with an uncommon outcome is passed over."""
    if not sparse.issparse(matrix):
        yield from enumerate(matrix.T)
        return
    by_column = sparse.csc_matrix(matrix)
    uncommon = len(outcome) - np.unique(outcome, return_counts=True)[1].max()
    for position in np.flatnonzero(2 * np.diff(by_column.indptr) >= uncommon).tolist():
        yield position, by_column[:, position].toarray().ravel()


def _in_natural_order(values: NDArray[Any], column: Column) -> NDArray[Any]:
    """Categories ranked so that C9 comes before C10, as identifiers are handed out."""
    if not column.n_unordered_levels:
        return values
    codes = np.unique(values[~np.isnan(values)]).astype(int).tolist()
    codes.sort(key=lambda code: (len(text := str(column.levels[code])), text))
    return np.asarray(pd.Index(codes, dtype=float).get_indexer(pd.Index(values, dtype=float)))


def _skill(values: NDArray[Any], outcome: NDArray[Any], task: str) -> float:
    """How well a row's neighbour along the column foretells its outcome: 0 by chance, 1 at best."""
    steps = np.diff(outcome[np.argsort(values, kind="stable")])
    if task == "regression":
        return float(1 - np.mean(steps**2) / (2 * outcome.var())) if outcome.var() else 0.0
    shares = np.bincount(outcome) / len(outcome)
    unavoidable = len(shares) - 1  # even a perfect column changes class this often
    by_chance = len(outcome) * (1 - shares @ shares) - unavoidable
    return float(1 - (np.count_nonzero(steps) - unavoidable) / by_chance) if by_chance >= 8 else 0.0


def _is_identifier(values: NDArray[Any], column: Column, n_rows: int) -> bool:
    known = values[~np.isnan(values)]
    if column.kind == "category":
        n_levels = column.n_unordered_levels or len(np.unique(known))  # an order may list levels that no row has
        return bool(n_levels >= max(_FEWEST_ROWS, 0.9 * n_rows * len(known) / len(values)))
    if (
        column.kind != "number"
        or 2 * len(known) < len(values)
        or not np.all(np.isfinite(known) & (known == known.round()))
    ):
        return False
    distinct = len(np.unique(known))
    is_serial = distinct == len(known) and np.ptp(known) < 2 * n_rows
    return bool(is_serial or (distinct >= 0.9 * len(known) and _IDENTIFIER_NAME.search(column.name)))


def _duplicates(matrix: Matrix, y: NDArray[Any], groups: Any) -> Iterator[_Finding]:
    """Rows that repeat another, target and all, and are too unusual to do so by chance."""
    keys = pd.util.hash_array(pd.factorize(y)[0])
    for rows, cells in _hashed_cells(matrix):
        np.add.at(keys, rows, cells)
    repeats = pd.Index(keys).duplicated()
    if groups is not None:
        repeats &= ~pd.DataFrame({"key": keys, "group": np.asarray(groups).ravel()}).duplicated().to_numpy()
    enough = max(2, _COPIES_A_ROW * np.count_nonzero(~repeats))
    if repeats.sum() < enough:
        return
    log_twins = np.full(len(y), np.log(len(y)))
    for rows, cells in _hashed_cells(matrix):
        codes = pd.factorize(cells)[0]
        np.add.at(log_twins, rows, np.log(np.bincount(codes) / len(y))[codes])
    count = np.count_nonzero(repeats & (log_twins < np.log(_CHANCE_OF_A_TWIN)))
    if count >= enough:
        yield _Finding(
            "duplicates",
            None,
            f"{count:,} of {len(y):,} rows repeat another row. Copies in different folds flatter the scores: "
            "drop them, or keep them together with groups.",
        )


def _hashed_cells(matrix: Matrix) -> Iterator[tuple[NDArray[Any], NDArray[np.uint64]]]:
    """Row numbers, with a hash of each cell's value and column."""

    def hashed(values: NDArray[Any], positions: Any) -> NDArray[np.uint64]:
        plain = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0)  # one NaN and one zero
        return pd.util.hash_array(pd.util.hash_array(plain) + np.asarray(positions, np.uint64))

    if sparse.issparse(matrix):
        cells = sparse.coo_matrix(matrix, copy=True)
        cells.eliminate_zeros()
        yield cells.row, hashed(cells.data, cells.col)
    else:
        rows = np.arange(len(matrix))
        yield from ((rows, hashed(values, position)) for position, values in enumerate(matrix.T))


def _rare_classes(y: NDArray[Any], n_folds: int) -> Iterator[_Finding]:
    counts = pd.Series(y).value_counts()
    rare = counts[counts < n_folds]
    if len(rare):
        shown = ", ".join(f"{label!r} has {count}" for label, count in rare.head(5).items())
        more = f", and {len(rare) - 5:,} more are as rare" if len(rare) > 5 else ""
        message = f"Some classes have too few rows to be tested in each of {n_folds} folds: {shown}{more}."
        yield _Finding("rare_class", None, f"{message} Merge or drop them.")


def _idle_columns(matrix: Matrix, columns: tuple[Column, ...]) -> Iterator[_Finding]:
    """A single value beside gaps is not constant: being missing may be the signal."""
    if sparse.issparse(matrix):
        low, high = (end.toarray().ravel() for end in (matrix.min(axis=0), matrix.max(axis=0)))
        cells = sparse.coo_matrix(matrix)
        empty = np.bincount(cells.col[np.isnan(cells.data)], minlength=len(columns)) == matrix.shape[0]
    else:
        low, high, empty = matrix.min(axis=0), matrix.max(axis=0), np.isnan(matrix).all(axis=0)
    for kind, flags, fault in (("empty", empty, "has no values"), ("constant", low == high, "has a single value")):
        for name in (columns[position].name for position in np.flatnonzero(flags)):
            yield _Finding(kind, name, f"Column {name!r} {fault}, so no model can use it.")
