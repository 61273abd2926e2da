"""An encoded table that lies in pieces on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray
from scipy import sparse

from weald.dask.connection import Future
from weald.data.schema import Schema
from weald.data.training import TrainingSet
from weald.runtime.arrays import Floats, IndexArray, Matrix
from weald.tasks import Task


@dataclass(frozen=True)
class Rows:
    """As in a TrainingSet."""

    X: Matrix
    y: NDArray[Any]
    weights: Floats | None
    kept: IndexArray | None = None  # a piece's rows within its partition, if some had no weight

    @classmethod
    def join(cls, pieces: Sequence["Rows"]) -> "Rows":
        tables = [piece.X for piece in pieces]
        X = (
            sparse.vstack(list(map(sparse.csr_matrix, tables)))
            if any(map(sparse.issparse, tables))
            else np.vstack(tables)
        )
        weights = [piece.weights for piece in pieces if piece.weights is not None]
        return cls(X, np.concatenate([piece.y for piece in pieces]), np.concatenate(weights) if weights else None)

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        return Rows(self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows])

    def as_training_set(self, schema: Schema, task: Task, class_factors: Floats | None = None) -> TrainingSet:
        return TrainingSet(schema, task, self.X, self.y, self.weights, len(self.y), class_factors=class_factors)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Dask delivers arrays at any offset within a message, but the kernel reads only aligned ones."""
        for name, value in state.items():
            vars(self)[name] = np.require(value, requirements="A") if isinstance(value, np.ndarray) else value

    def __sizeof__(self) -> int:
        """Dask places and spills data by its size."""
        return int(sizeof(self.X) + sizeof(self.y) + sizeof(self.weights))


@dataclass(frozen=True)
class SpreadTable:
    schema: Schema
    task: Task
    pieces: list[Future]  # of Rows, in order and none empty; Dask works a lost one out again
    starts: list[int]  # the number of each piece's first row, and then of rows in all
    given_starts: list[int]  # that of each piece's partition in the caller's table
    class_factors: Floats | None

    @property
    def n_rows(self) -> int:
        return self.starts[-1]

    @property
    def outline(self) -> TrainingSet:
        """Of the table's shape but with none of its values, to work out an estimator's settings from."""
        X = np.broadcast_to(0.0, (self.n_rows, self.schema.n_features))
        return Rows(X, np.broadcast_to(np.int32(0), self.n_rows), None).as_training_set(self.schema, self.task)


_PURPOSES = ("bins", "hold-out", "shares")


def row_uniforms(purpose: Literal["bins", "hold-out", "shares"], seed: int, first_row: int, n_rows: int) -> Floats:
    """A number from 0 to 1 for each row. It depends on the row's place in the table, and not on the partitions."""
    return np.random.Generator(np.random.PCG64([_PURPOSES.index(purpose), seed]).advance(first_row)).random(n_rows)
