"""A table of plain Python values, as a service receives it: a dict, a list of dicts, or a dict of lists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from weald.runtime.arrays import is_sparse

if TYPE_CHECKING:
    import pandas as pd

_ABSENT = object()


def is_by_name(X: Any) -> bool:
    if isinstance(X, dict):
        return not is_sparse(X)  # one of SciPy's formats is a dict
    return isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], Mapping)


@dataclass(frozen=True)
class Rows:
    labels: list[str] | None
    cells: Sequence[Sequence[Any]]

    def __post_init__(self) -> None:
        if not self.cells:
            raise ValueError("X has no rows.")

    @classmethod
    def of(cls, X: Any) -> "Rows":
        """A dict of single values is one row. Rows that are not dicts go by position."""
        if isinstance(X, Rows):
            return X
        if isinstance(X, dict) and not (X and all(map(_is_column, X.values()))):
            return cls(list(map(str, X)), [list(X.values())])
        if isinstance(X, dict):
            if len(set(map(len, X.values()))) > 1:
                raise ValueError("The columns of X differ in length. Give every row a value, or None, in each column.")
            return cls(list(map(str, X)), list(zip(*X.values(), strict=True)))
        if not is_by_name(X):
            if not all(_is_column(row) and len(row) == len(X[0]) for row in X):
                raise ValueError("X must be a list of rows of the same length. For one row, pass [row].")
            return cls(None, list(map(list, X)))
        if not all(isinstance(row, Mapping) for row in X):
            raise ValueError("The first row of X is a dict, so every row must be one.")
        keys = list(dict.fromkeys(key for row in X for key in row))
        return cls(list(map(str, keys)), [[row.get(key, _ABSENT) for key in keys] for row in X])

    @property
    def named(self) -> bool:
        return self.labels is not None

    @property
    def n_columns(self) -> int:
        return len(self.cells[0])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells), self.n_columns

    def select(self, positions: Sequence[int]) -> "Rows":
        """A row that lacks one of these columns is refused, since a misspelt key would pass for a missing value."""
        labels = self.labels and [self.labels[position] for position in positions]
        chosen = [[row[position] for position in positions] for row in self.cells]
        for number, row in enumerate(chosen):
            if labels and (absent := [label for label, cell in zip(labels, row, strict=True) if cell is _ABSENT]):
                raise ValueError(f"Row {number} of X has no key {absent[0]!r}. For a missing value, give None.")
        return Rows(labels, chosen)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        cells = [[None if cell is _ABSENT else cell for cell in row] for row in self.cells]
        return pd.DataFrame(cells, columns=self.labels, dtype=object).infer_objects()


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0
