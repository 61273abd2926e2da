"""A table and one target, as every check of the audit sees them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weald.data.schema import Column
from weald.evaluation.problem import Problem
from weald.runtime.arrays import Floats, Matrix

FEWEST_ROWS = 20  # in fewer, anything may happen by chance


class Finding(NamedTuple):
    kind: str
    column: str | None
    message: str


@dataclass(frozen=True, eq=False)
class Subject:
    problem: Problem

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.problem.data.schema.columns

    @property
    def y(self) -> NDArray[Any]:
        """Positions in the classes, or numbers."""
        return self.problem.data.y

    @property
    def has_classes(self) -> bool:
        return self.problem.task.n_classes > 0

    @cached_property
    def matrix(self) -> Matrix:
        """One feature for each column. A date's parts add nothing to it, and a text is known by its whole value."""
        data = self.problem.data
        matrix = data.X if data.schema.n_features == len(self.columns) else data.X[:, data.schema.first_features]
        if texts := data.texts():
            matrix = np.array(matrix, np.float64)
            for position, cells in texts.items():
                codes = np.unique(np.array(cells, object), return_inverse=True)[1]
                matrix[:, position] = np.where(np.isnan(matrix[:, position]), np.nan, codes)
        return matrix

    @property
    def dense_columns(self) -> list[tuple[Column, Floats]]:
        """None of a sparse table, whose columns are counts and flags."""
        return [] if sparse.issparse(self.matrix) else list(zip(self.columns, self.matrix.T, strict=True))
