"""What a model knows of its table's columns, and the step from any table to a matrix of floats."""

import math
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from weald.data import cells, dates
from weald.data.cells import Level
from weald.data.containers import SparseTable, Table, float_type, open_table
from weald.data.encoding import BOOLEAN_LEVELS, Column, Kind, learn_column
from weald.runtime.arrays import Matrix
from weald.runtime.notices import warn

__all__ = ["REPORTED_UNSEEN", "Column", "Schema", "Unseen", "UnseenCategoryWarning", "learn_schema"]

_FLOATS = frozenset((np.dtype(np.float32), np.dtype(np.float64)))
_SHOWN = 5  # names or values in one message

Unseen = dict[int, list[Level]]  # by position in the schema

# Set while the members of an ensemble read the same table, so that they do not repeat each other's warnings.
REPORTED_UNSEEN: ContextVar[set[str]] = ContextVar("reported_unseen")


class UnseenCategoryWarning(UserWarning):
    """A category that the model was not fitted on was treated as missing."""


@dataclass(frozen=True)
class Schema:
    """The columns of the training table. `named` is false if it had no names, and they are x0, x1, ..."""

    columns: tuple[Column, ...]
    named: bool

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.feature_names)

    @cached_property
    def n_features(self) -> int:
        return len(self.feature_columns)

    @cached_property
    def feature_columns(self) -> NDArray[np.intp]:
        """The position of the column that each feature comes from."""
        return np.repeat(np.arange(len(self.columns)), [1 + len(column.parts) for column in self.columns])

    @cached_property
    def n_levels(self) -> NDArray[np.int32]:
        """The number of levels of each feature, or 0 if it is numeric."""
        counts = [len(column.levels) if column.kind == "category" else 0 for column in self.columns]
        return np.array(counts, np.int32)[self.feature_columns]

    def encode(self, X: Any, *, strict: bool = False) -> Matrix:
        """X as floats: a category is its level number, and missing is NaN. The result may share X's memory.

        An unseen category is missing, with a warning, or with `strict` an error.
        """
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.shape[1] == self._plain_width
            and X.dtype in _FLOATS
            and X.size
            and X.flags.aligned
        ):
            return X
        unseen: Unseen = {}
        if type(X) is pd.DataFrame and len(X) == 1:
            matrix = self._encode_row(X, unseen)
        else:
            matrix = self._encode_table(open_table(X), unseen)
        if unseen:
            self.report_unseen(unseen, strict)
        return matrix

    def locate(self, table: Table) -> Sequence[int]:
        """Where each fitted column is in the table: by name where both have names, or else by position."""
        if table.labels is not None:
            found = {label: position for position, label in enumerate(table.labels)}
            absent = [name for name in self._names if name not in found]
            if not absent:
                return [found[name] for name in self._names]
            if self.named and table.named:
                raise ValueError(f"X lacks columns that the model was fitted on: {_listing(absent)}.")
        if table.n_columns != len(self.columns):
            raise ValueError(
                f"X has {table.n_columns} features, but weald is expecting {len(self.columns)} features as input."
            )
        return range(table.n_columns)

    def to_dict(self) -> dict[str, Any]:
        return {"named": self.named, "columns": [_column_to_dict(column) for column in self.columns]}

    @classmethod
    def from_dict(cls, saved: Any) -> "Schema":
        """The inverse of `to_dict`. It trusts nothing, since `saved` comes from a file."""
        match saved:
            case {"named": bool(named), "columns": [_, *_] as columns}:
                schema = cls(tuple(map(_column_from_dict, columns)), named)
                if len(set(schema._names)) == len(columns):
                    return schema
        raise ValueError("The schema is damaged: it needs 'named', and 'columns' with distinct names.")

    @cached_property
    def _names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def _plain_width(self) -> int | None:
        """The number of columns if all are numbers, and so need no encoding."""
        return len(self.columns) if all(column.kind == "number" for column in self.columns) else None

    def _encode_row(self, frame: pd.DataFrame, unseen: Unseen) -> Matrix:
        """Cell by cell, since pandas takes longer to hand out one column than to hand out a whole row."""
        row = frame.to_numpy(dtype=object)[0].tolist()
        if frame.columns.tolist() != self._names:
            row = [row[position] for position in self.locate(open_table(frame))]
        features: list[Any] = []
        new: list[Level] = []
        for index, (column, value) in enumerate(zip(self.columns, row, strict=True)):
            if type(value) is float and column.kind == "number":
                features.append(value)
                continue
            try:
                features.append(first := column.encode_cell(value, new))
            except ValueError as error:
                raise _in_column(column.name, error) from None
            if column.kind == "date" and not math.isnan(first):
                column.warn_if_zones_differ(cells.is_zoned(value))
            for part in column.parts:
                features.append(dates.PARTS[part](np.asarray(first)))
            if new:
                unseen[index], new = new, []
        return np.array([features], np.float64)

    def _encode_table(self, table: Table, unseen: Unseen) -> Matrix:
        positions = self.locate(table)
        if self._plain_width and (matrix := table.numbers(positions)) is not None:
            return matrix
        if isinstance(table, SparseTable):
            return self._encode_sparse(table, positions, unseen)
        firsts = [self._encode_column(index, table, position, unseen) for index, position in enumerate(positions)]
        matrix = np.empty((table.n_rows, self.n_features), float_type({f.dtype for f in firsts}), order="F")
        features = iter(matrix.T)
        for column, first in zip(self.columns, firsts, strict=True):
            next(features)[:] = first
            for part in column.parts:
                next(features)[:] = dates.PARTS[part](first)
        return matrix

    def _encode_sparse(self, table: SparseTable, positions: Sequence[int], unseen: Unseen) -> Matrix:
        """Only columns that are not numbers are expanded, one at a time."""
        is_number = np.array([column.kind == "number" for column in self.columns])
        blocks = [sparse.csc_matrix(table.numbers(np.asarray(positions)[is_number].tolist()))]
        for index in np.flatnonzero(~is_number).tolist():
            first = self._encode_column(index, table, positions[index], unseen)
            features = [first, *(dates.PARTS[part](first) for part in self.columns[index].parts)]
            blocks.append(sparse.csc_matrix(np.column_stack(features)))
        stacked_order = np.argsort(~is_number[self.feature_columns], kind="stable")
        return SparseTable(sparse.hstack(blocks, format="csc")).numbers(np.argsort(stacked_order).tolist())

    def _encode_column(self, index: int, table: Table, position: int, unseen: Unseen) -> NDArray[Any]:
        column = self.columns[index]
        new: list[Level] = []
        try:
            values = table.column(position)
            first = column.encode(values, new)
        except ValueError as error:
            raise _in_column(column.name, error) from None
        if column.kind == "date" and not np.isnan(first).all():
            column.warn_if_zones_differ(table.is_zoned(position, values))
        if new:
            unseen[index] = new
        return first

    def report_unseen(self, unseen: Unseen, strict: bool) -> None:
        reported = REPORTED_UNSEEN.get(set())
        found = [_describe_unseen(self.columns[index], levels) for index, levels in unseen.items()]
        details = "; ".join(detail for detail in found if strict or detail not in reported)
        reported.update(found)
        if not details:
            return
        if strict:
            raise ValueError(f"Categories not seen in training: {details}. Correct them, or make them missing.")
        message = f"Categories not seen in training are treated as missing: {details}."
        warn(message, UnseenCategoryWarning)


def learn_schema(X: Any, categorical_features: Any = "auto") -> Schema:
    """Text and categorical columns are categories, and so are those given by name, position or a mask."""
    table = open_table(X)
    names = table.labels if table.labels and table.named else [f"x{j}" for j in range(table.n_columns)]
    declared = _declared_positions(categorical_features, names)
    columns = []
    for position, (name, plain) in enumerate(zip(names, table.plain_numbers(), strict=True)):
        if plain and position not in declared:
            columns.append(Column(name, "number"))
            continue
        try:
            values = table.column(position)
            column = learn_column(name, values, categorical=position in declared)
        except ValueError as error:
            raise _in_column(name, error) from None
        if column.kind == "date":
            column = replace(column, zoned=table.is_zoned(position, values))
        columns.append(column)
    return Schema(tuple(columns), table.named)


def _declared_positions(declared: Any, names: list[str]) -> set[int]:
    if declared is None or (isinstance(declared, str) and declared == "auto"):
        return set()
    if not pd.api.types.is_list_like(declared):
        raise ValueError(f"categorical_features must be 'auto', or a list of names, positions or flags: {declared!r}.")
    items = list(declared)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(f"categorical_features has {len(items)} flags, but X has {len(names)} columns.")
        return {position for position, flag in enumerate(items) if flag}
    positions = set()
    for item in items:
        if isinstance(item, str) and item in names:
            positions.add(names.index(item))
        elif isinstance(item, int | np.integer) and -len(names) <= item < len(names):
            positions.add(int(item) % len(names))
        else:
            raise ValueError(f"categorical_features lists {item!r}, but the columns of X are {_listing(names)}.")
    return positions


def _in_column(name: str, error: ValueError) -> ValueError:
    kind = type(error) if isinstance(error, TypeError) else ValueError
    return kind(f"Column {name!r}: {error}.")


def _listing(items: Sequence[Any]) -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(map(repr, items[:_SHOWN])) + more


def _describe_unseen(column: Column, levels: list[Level]) -> str:
    known = {level.casefold(): level for level in column.levels if isinstance(level, str)}
    twin = next((level for level in levels if isinstance(level, str) and level.casefold() in known), None)
    hint = "" if twin is None else f" ({twin!r} differs from {known[twin.casefold()]!r} only in case)"
    return f"column {column.name!r} has {_listing(levels)}{hint}"


def _column_to_dict(column: Column) -> dict[str, Any]:
    # JSON has no infinity.
    levels = [{"float": str(level)} if level in (math.inf, -math.inf) else level for level in column.levels]
    return {
        "name": column.name,
        "kind": column.kind,
        "levels": levels,
        "parts": list(column.parts),
        "zoned": column.zoned,
    }


def _column_from_dict(saved: Any) -> Column:
    match saved:
        case {"name": str(name), "kind": kind, "levels": list(levels), "parts": list(parts), "zoned": bool(zoned)}:
            column = Column(name, kind, tuple(map(_level_from_json, levels)), tuple(parts), zoned)
            fixed_levels = BOOLEAN_LEVELS if kind == "boolean" else ()
            levels_fit = len(set(column.levels)) == len(levels) if kind == "category" else column.levels == fixed_levels
            parts_fit = parts == [part for part in dates.PARTS if kind == "date" and part in parts]
            if kind in get_args(Kind) and levels_fit and parts_fit:
                return column
    raise ValueError("The schema is damaged: a column's name, kind, levels, parts or zone are not valid.")


def _level_from_json(saved: Any) -> Level:
    match saved:
        case {"float": "inf" | "-inf" as text}:
            return float(text)
        case bool() | int() | str():
            return saved
        case float() if not math.isnan(saved):
            return saved
    raise ValueError("The schema is damaged: a level is not text, a number or a boolean.")
