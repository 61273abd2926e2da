"""Dask collections as partitions on the cluster, with the target and the weights cut where the table is."""

from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.base import collections_to_expr
from numpy.typing import NDArray

from weald.dask.connection import Client, Future


def whole_rows(X: Any) -> Any:
    """The table, with all its columns in each partition."""
    if isinstance(X, dd.DataFrame):
        return X
    if not isinstance(X, da.Array):
        raise ValueError(
            f"X must be a Dask array or frame, not {type(X).__name__}. One in memory goes to the estimator itself."
        )
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, rows and columns, but has {X.ndim}.")
    return _one_block_wide(X)


def load(client: Client, X: Any, vectors: dict[str, Any]) -> dict[int, list[Future]]:
    """By the number of each partition that has rows: its table, then its part of each vector. Rows go by position."""
    collections = [whole_rows(X), *(_as_collection(vector, name) for name, vector in vectors.items())]
    collections = _simplified_together(collections)
    lazy = [_flat(collection.to_delayed(optimize_graph=False)) for collection in collections]
    computed = iter(client.compute([part for parts in lazy for part in parts], optimize_graph=False))
    tables, *others = ([next(computed) for _ in parts] for parts in lazy)
    starts = _starts(client, tables)
    if not starts[-1]:
        raise ValueError("X has no rows.")
    found = {number: [table] for number, table in enumerate(tables) if starts[number] < starts[number + 1]}
    for name, parts in zip(vectors, others, strict=True):
        own = _starts(client, parts)
        if own[-1] != starts[-1]:
            raise ValueError(f"X has {starts[-1]} rows but {name} has {own[-1]}: inconsistent numbers of samples.")
        for number, futures in found.items():
            begin, end = starts[number : number + 2]
            first, last = own.searchsorted(begin, "right") - 1, own.searchsorted(end)
            futures.append(client.submit(_cut, parts[first:last], begin - own[first], end - own[first], pure=False))
    return found


def _simplified_together(collections: list[Any]) -> list[Any]:
    """So that a file's other columns are not read.

    Optimised apart, X and y would each do the steps that they share, and two shuffles order their rows differently.
    """
    frames = [each for each in collections if not isinstance(each, da.Array)]
    if not frames:
        return collections
    given: Any = collections_to_expr(frames)
    simple = given.simplify()
    if _count_shuffles(simple) > (_count_shuffles(given) if len(frames) == len(collections) else 0):
        return collections
    parts = iter(simple.operands)
    return [each if isinstance(each, da.Array) else type(each)(next(parts)) for each in collections]


def _count_shuffles(expression: Any) -> int:
    return sum("Shuffle" in type(step).__name__ for step in expression.lower_completely().walk())


def _as_collection(vector: Any, name: str) -> Any:
    if isinstance(vector, da.Array):
        return _one_block_wide(vector)
    if isinstance(vector, dd.Series | dd.DataFrame):
        return vector
    raise ValueError(f"{name} must be a Dask array or series, not {type(vector).__name__}.")


def _one_block_wide(array: Any) -> Any:
    return array.rechunk({1: -1}) if array.ndim > 1 and array.numblocks[1] > 1 else array


def _flat(parts: Any) -> list[Any]:
    return parts if isinstance(parts, list) else list(parts.flat)


def _starts(client: Client, parts: list[Future]) -> NDArray[np.int64]:
    return np.cumsum([0, *client.gather(client.map(_count_rows, parts, pure=False))])


def _count_rows(part: Any) -> int:
    return int(part.shape[0])


def _cut(parts: list[Any], begin: int, end: int) -> NDArray[Any]:
    return np.concatenate([np.asarray(part) for part in parts if len(part)])[begin:end]
