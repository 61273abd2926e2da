"""Copied rows, rare classes and idle columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from weald.auditing.subject import Finding
from weald.data.schema import Column
from weald.runtime.arrays import Matrix

_COPIES_A_ROW = 0.1  # fewer come about honestly, as when a party books several rooms, and move a score little
_CHANCE_OF_A_TWIN = 1e-4  # far below 1, because related columns make twins likelier than independent ones do


def duplicates(matrix: Matrix, y: NDArray[Any], groups: Any) -> Iterator[Finding]:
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
        yield Finding(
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


def rare_classes(y: NDArray[Any], n_folds: int) -> Iterator[Finding]:
    counts = pd.Series(y).value_counts()
    rare = counts[counts < n_folds]
    if len(rare):
        shown = ", ".join(f"{label!r} has {count}" for label, count in rare.head(5).items())
        more = f", and {len(rare) - 5:,} more are as rare" if len(rare) > 5 else ""
        message = f"Some classes have too few rows to be tested in each of {n_folds} folds: {shown}{more}."
        yield Finding("rare_class", None, f"{message} Merge or drop them.")


def idle_columns(matrix: Matrix, columns: tuple[Column, ...]) -> Iterator[Finding]:
    """A single value beside gaps is not constant: being missing may be the signal."""
    if sparse.issparse(matrix):
        low, high = (end.toarray().ravel() for end in (matrix.min(axis=0), matrix.max(axis=0)))
        cells = sparse.coo_matrix(matrix)
        empty = np.bincount(cells.col[np.isnan(cells.data)], minlength=len(columns)) == matrix.shape[0]
    else:
        low, high, empty = matrix.min(axis=0), matrix.max(axis=0), np.isnan(matrix).all(axis=0)
    for kind, flags, fault in (("empty", empty, "has no values"), ("constant", low == high, "has a single value")):
        for name in (columns[position].name for position in np.flatnonzero(flags)):
            yield Finding(kind, name, f"Column {name!r} {fault}, so no model can use it.")
