"""Arrays, lists of rows, data frames and sparse matrices behind one small interface."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from weald.data import cells
from weald.data.columns import from_arrow, from_numpy, from_pandas
from weald.data.factors import COMPLEX_REFUSAL, Factor, Values, has_huge
from weald.data.rows import Rows
from weald.runtime.arrays import Matrix, is_sparse


class Table(ABC):
    """The caller's table, which is never written to."""

    labels: list[str] | None = None
    named = False  # pandas' default labels 0, 1, ... are not names
    is_sparse = False

    def __init__(self, source: Any) -> None:
        self.source = source
        self.n_rows, self.n_columns = _checked_shape(source.shape)
        self._factors: dict[int, Factor] = {}

    def column(self, position: int) -> Values:
        """Factors are remembered, because learning a schema and encoding both need them."""
        values = self._factors[position] if position in self._factors else self._read(position)
        if isinstance(values, Factor):
            self._factors[position] = values
        return values

    def zones(self, position: int, values: Values) -> set[str]:
        """The time zones that a column, which was read as `values`, names."""
        if isinstance(values, Factor):
            return cells.zones_of(values.distinct[code] for code in values.used().tolist())
        zone = self._zone_of_type(position) if values.dtype.kind == "M" else None
        return set() if zone is None else {cells.name_zone(zone)}

    def plain_numbers(self) -> list[bool]:
        """For each column, whether its type alone shows that it holds numbers which a float keeps apart."""
        return [False] * self.n_columns

    def numbers(self, positions: Sequence[int]) -> Matrix | None:
        """These columns as a matrix, if their types let that be done in one step."""
        return None

    def take(self, rows: NDArray[np.intp]) -> "Table":
        return type(self)(self.source[rows])

    @abstractmethod
    def _read(self, position: int) -> Values: ...

    def _zone_of_type(self, position: int) -> object:
        return None

    def _set_labels(self, labels: list[Any]) -> None:
        self.labels = list(map(str, labels))
        self.named = labels != list(range(len(labels)))
        if len(set(self.labels)) < len(labels):
            name = Counter(self.labels).most_common(1)[0][0]
            raise ValueError(f"More than one column is named {name!r}. Give duplicate columns names of their own.")


class ArrayTable(Table):
    def _read(self, position: int) -> Values:
        return from_numpy(self.source[:, position])

    def plain_numbers(self) -> list[bool]:
        return [_are_plain_numbers(self.source)] * self.n_columns

    def numbers(self, positions: Sequence[int]) -> Matrix | None:
        if self.source.dtype.kind not in "biuf":
            return None
        return np.require(self.source, float_type([self.source.dtype]), "A")


class SparseTable(Table):
    is_sparse = True

    def __init__(self, source: Any, labels: list[Any] | None = None) -> None:
        super().__init__(source)
        if source.dtype.kind == "c":
            raise ValueError(COMPLEX_REFUSAL)
        self.source = _canonical(source)
        self._given_labels = labels
        if labels is not None:
            self._set_labels(labels)

    def _read(self, position: int) -> Values:
        self.source = self.source.tocsc()
        return from_numpy(self.source[:, [position]].toarray().ravel())

    def plain_numbers(self) -> list[bool]:
        return [_are_plain_numbers(self.source.data)] * self.n_columns

    def numbers(self, positions: Sequence[int]) -> Matrix:
        chosen = self.source if _is_all(positions, self.n_columns) else _canonical(self.source[:, list(positions)])
        return chosen.astype(float_type([chosen.dtype]), copy=False)

    def take(self, rows: NDArray[np.intp]) -> Table:
        return SparseTable(self.source[rows], self._given_labels)


class PandasTable(Table):
    def __init__(self, source: pd.DataFrame) -> None:
        super().__init__(source)
        self._set_labels(source.columns.tolist())

    def _read(self, position: int) -> Values:
        return from_pandas(self.source.iloc[:, position])

    def _zone_of_type(self, position: int) -> object:
        dtype = self.source.iloc[:, position].dtype
        return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)

    def plain_numbers(self) -> list[bool]:
        return [isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in self.source.dtypes]

    def numbers(self, positions: Sequence[int]) -> Matrix | None:
        chosen = self.source if _is_all(positions, self.n_columns) else self.source.iloc[:, list(positions)]
        dtypes = set(chosen.dtypes.tolist())
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        return np.require(chosen.to_numpy(dtype=float_type(dtypes)), requirements=["F", "A"])

    def take(self, rows: NDArray[np.intp]) -> Table:
        return PandasTable(self.source.iloc[rows])


class ArrowTable(Table):
    """Polars, Arrow and whatever else narwhals knows."""

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        self._names = source.columns
        self._set_labels(self._names)

    def _read(self, position: int) -> Values:
        series = self.source.get_column(self._names[position])
        if str(series.dtype) in ("Object", "Int128", "UInt128"):  # Arrow has no such types
            return from_numpy(np.fromiter(series.to_list(), object))
        return from_arrow(series.to_arrow())

    def _zone_of_type(self, position: int) -> object:
        return getattr(self.source.get_column(self._names[position]).dtype, "time_zone", None)


def open_table(X: Any) -> Table:
    if isinstance(X, Table):
        return X
    if isinstance(X, pd.DataFrame):
        return _open_pandas(X)
    if is_sparse(X):
        return SparseTable(X)
    if isinstance(X, Rows):
        return PandasTable(X.to_frame())
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        return PandasTable(pd.DataFrame(X))
    if not isinstance(X, np.ndarray | list):
        import narwhals.stable.v2 as nw  # on use, since it is slow to import

        frame = nw.from_native(pa.table(X) if isinstance(X, pa.RecordBatch) else X, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return ArrowTable(frame)
        if isinstance(frame, nw.LazyFrame):
            raise ValueError("X is a lazy frame. Collect it first, or use weald.dask for a Dask collection.")
    return ArrayTable(_as_array(X))


def select_rows(X: Any, rows: NDArray[np.intp]) -> Any:
    """Some rows of a table, in its own kind of container."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows]
    return as_native(open_table(X).source[rows])


def select_columns(X: Any, positions: list[int]) -> Any:
    """Some columns of a table, in its own kind of container."""
    source = X if isinstance(X, pd.DataFrame) else open_table(X).source
    if isinstance(source, pd.DataFrame):
        return source.iloc[:, positions]
    return as_native(source[:, positions])


def as_native(source: Any) -> Any:
    """A table's source as the caller's own kind of container."""
    return source.to_native() if type(source).__module__.startswith("narwhals") else source


def column_named(X: Any, name: str, called: str) -> Any:
    """The values of a column, which the argument `called` has named."""
    table = open_table(X)
    if name not in (table.labels or ()):
        raise ValueError(f"{called} is {name!r}, which is not a column of X. Name one, or give a value for each row.")
    position = (table.labels or []).index(name)
    return X.iloc[:, position] if isinstance(X, pd.DataFrame) else table.source.get_column(name).to_pandas()


def float_type(dtypes: Iterable[np.dtype[Any]]) -> type[np.floating[Any]]:
    """float32 if that holds every value of each of these types."""
    return np.float32 if all(np.can_cast(dtype, np.float32) for dtype in dtypes) else np.float64


def _open_pandas(frame: pd.DataFrame) -> Table:
    table = PandasTable(frame)
    if not all(isinstance(t, pd.SparseDtype) and t.kind in "biuf" and t.fill_value == 0 for t in frame.dtypes):
        return table
    from scipy import sparse

    columns = [series.array for _, series in frame.items()]
    data = np.concatenate([column.sp_values for column in columns])
    rows = np.concatenate([column.sp_index.indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    return SparseTable(sparse.csc_matrix((data, rows, starts), shape=frame.shape), frame.columns.tolist())


def _as_array(X: Any) -> NDArray[Any]:
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        return np.where(X.mask, np.nan, X.data if X.dtype.kind == "f" else X.data.astype(object))
    try:
        array = np.asarray(X)
    except ValueError:
        raise ValueError("The rows of X differ in length. Give every row a value, or None, in each column.") from None
    # Left to itself, NumPy turns the numbers in rows that also hold text into text, and rounds huge integers.
    if isinstance(X, list | tuple) and (array.dtype.kind in "SU" or (array.dtype.kind == "f" and has_huge(array))):
        return np.array(X, dtype=object)
    return array


def _checked_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) > 2:
        raise ValueError(f"Found array with dim {len(shape)}, while a table has 2. Flatten each sample to one row.")
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {'1D' if shape else 'scalar'} array instead. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row. "
            "For one row of a frame, use X.iloc[[i]]. To predict, a dict or a list of dicts will do."
        )
    for size, unit, plain in zip(shape, ("sample(s)", "feature(s)"), ("rows", "columns"), strict=True):
        if size == 0:
            raise ValueError(f"X has no {plain}: 0 {unit} (shape={shape}) while a minimum of 1 is required.")
    return shape[0], shape[1]


def _canonical(matrix: Any) -> Any:
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.tocsc(copy=True)  # which the kernel reads, and which is quicker than sorting each row
        matrix.sum_duplicates()
    return matrix


def _is_all(positions: Sequence[int], n_columns: int) -> bool:
    return positions == range(n_columns) or positions == list(range(n_columns))


def _are_plain_numbers(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "bf" or (array.dtype.kind in "iu" and not has_huge(array))
