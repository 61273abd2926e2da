"""Rows that are copies of each other, as oversampling or a careless join leaves them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.data.training import TrainingSet
from weald.runtime.arrays import Floats, IndexArray, Matrix

_FEWEST_COPIES = 0.02  # of the rows. Fewer hardly move a held-out loss.
_CHANCE_OF_A_TWIN = 0.01
_LEAST_AGREEMENT = 0.7  # of the copies' targets, from 0 by chance to 1
_BLOCK_CELLS = 2**17
_MOST_SPARSE_COLUMNS = 200


def split_units(data: TrainingSet) -> IndexArray | None:
    """For each row, a number that it shares with the rows that a split must keep it with. None if there are none."""
    if not data.rows_are_independent:
        return data.groups
    if "copies" not in data.cache:
        data.cache["copies"] = _find_copies(data)
    units: IndexArray | None = data.cache["copies"]
    return units


def _find_copies(data: TrainingSet) -> IndexArray | None:
    """In a table of a few coarse columns, equal rows are no copies: new rows will equal them too."""
    X = data.X[:, : data.schema.n_own_features] if data.schema.derived else data.X
    if isinstance(X, np.ndarray) and len(X) and _has_few_repeats(X[:, 0]):
        return None
    keys = _row_hashes(X)
    for texts in data.texts().values():
        keys += pd.util.hash_array(pd.factorize(np.array(texts, object))[0])
    if _has_few_repeats(keys):
        return None
    kinds = pd.factorize(keys)[0]
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    is_copied = counts > 1
    if not data.schema.text_columns:
        is_copied[is_copied] = _chance_of_twins(X, firsts[is_copied]) < _CHANCE_OF_A_TWIN
    rows = np.arange(data.n_rows)
    units = np.where(is_copied[kinds], firsts[kinds], rows)
    later = np.flatnonzero(units != rows)
    if len(later) < _FEWEST_COPIES * data.n_rows:
        return None
    targets = pd.factorize(_row_hashes(data.task.signals(data.y, None).T))[0]
    by_chance = np.square(np.bincount(targets) / data.n_rows).sum()
    agreement = np.mean(targets[later] == targets[units[later]])
    return units if agreement - by_chance >= _LEAST_AGREEMENT * (1 - by_chance) else None


def _has_few_repeats(values: NDArray[np.generic]) -> bool:
    ascending = np.sort(values)
    is_repeat = (ascending[1:] == ascending[:-1]) | (ascending[:-1] != ascending[:-1])
    return bool(is_repeat.sum() < _FEWEST_COPIES * len(values))


def _row_hashes(X: Matrix) -> NDArray[np.uint64]:
    """A zero adds nothing, so a sparse table hashes as a dense one does."""
    odd = np.asarray(np.random.PCG64(0).random_raw(X.shape[1])) | np.uint64(1)
    if not isinstance(X, np.ndarray):
        cells, keys = X.tocoo(), np.zeros(X.shape[0], np.uint64)
        np.add.at(keys, cells.row, _bits(cells.data) * odd[cells.col])
        return keys
    step = max(1, _BLOCK_CELLS // X.shape[1])
    return np.concatenate([(_bits(X[at : at + step]) * odd).sum(axis=1) for at in range(0, len(X), step)])


def _bits(values: NDArray[Any]) -> NDArray[np.uint64]:
    """With one NaN and one zero. A small number has only high bits, which a product would lose."""
    bits = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0).view(np.uint64)
    return np.asarray(bits ^ (bits >> np.uint64(41)))


def _chance_of_twins(X: Matrix, rows: IndexArray) -> Floats:
    """How many rows would equal each of these, if the columns were independent."""
    n_rows, chances = X.shape[0], np.full(len(rows), float(X.shape[0]))
    if not isinstance(X, np.ndarray):  # its fullest columns will do
        X = X.tocsc()
        X = X[:, np.argsort(-np.diff(X.indptr), kind="stable")[:_MOST_SPARSE_COLUMNS]]
    for j in range(X.shape[1]):
        values = X[:, j] if isinstance(X, np.ndarray) else X[:, [j]].toarray().ravel()
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        chances *= np.bincount(codes)[codes[rows]] / n_rows
        if (chances < _CHANCE_OF_A_TWIN).all():
            break
    return chances
