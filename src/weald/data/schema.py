"""What a model knows of its table's columns.

An array of floats needs only NumPy. The code for other tables, and pandas with it, is imported when one is met.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from weald.data.derived.base import Derived, Texts
from weald.data.rows import Rows, is_by_name
from weald.runtime.arrays import Floats, Matrix
from weald.runtime.notices import warn

if TYPE_CHECKING:
    from weald.data.containers import Table
    from weald.data.encoders.base import Encoder

Kind = Literal["number", "category", "boolean", "date", "text"]
Level: TypeAlias = bool | int | float | str

BOOLEAN_LEVELS = (False, True)
DATE_PARTS = ("month", "weekday", "hour")
_FLOATS = frozenset((np.dtype(np.float32), np.dtype(np.float64)))
_LATER_FIELDS = (
    "zone",
    "is_ordered",
    "is_empty",
    "missing_range",
)  # a file lists them only where they are not the default
_BLOCK_ROWS = 2048  # whose features are derived at once, so that the steps between stay in the cache
_SHOWN = 5  # names or values in one message

Unseen = dict[int, list[Level]]  # by position in the schema

# Set while the members of an ensemble read the same table, so that they do not repeat each other's warnings.
REPORTED_UNSEEN: ContextVar[set[str]] = ContextVar("reported_unseen")
_EXPECTS_UNSEEN = ContextVar("expects_unseen", default=False)


class UnseenCategoryWarning(UserWarning):
    """A category that the model was not fitted on was treated as missing."""


@contextmanager
def expecting_unseen() -> Iterator[None]:
    """For an inner split, which is bound to miss a rare category. Unlike a warnings filter, it is safe in threads."""
    token = _EXPECTS_UNSEEN.set(True)
    try:
        yield
    finally:
        _EXPECTS_UNSEEN.reset(token)


@dataclass(frozen=True)
class Column:
    """A column of the training table. Its `encoder` says what becomes of its values."""

    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    parts: tuple[str, ...] = ()  # of a date
    zoned: bool = False  # its dates named a time zone
    zone: str = "UTC"  # in which its `parts` are taken: a name, or an offset such as "+05:30"
    is_ordered: bool = False  # its `levels` ascend, and are split as numbers are
    is_empty: bool = False  # it had no value, so whatever it holds later is ignored
    missing_range: tuple[float, ...] = ()  # the lowest and highest number that a converted model takes as missing

    @property
    def n_unordered_levels(self) -> int:
        return len(self.levels) if self.kind == "category" and not self.is_ordered else 0

    @property
    def feature_names(self) -> tuple[str, ...]:
        if self.kind == "text":
            return (f"{self.name} (length)",)
        return (self.name, *(f"{self.name} ({part})" for part in self.parts))

    @cached_property
    def encoder(self) -> "Encoder":
        from weald.data.encoders import ENCODERS, EmptyEncoder

        return (EmptyEncoder if self.is_empty else ENCODERS[self.kind])(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "encoder"}


@dataclass(frozen=True)
class Schema:
    """The columns of the training table. `named` is false if it had no names, and they are x0, x1, ...

    The columns' own features come first, and then those that are `derived` from them.
    """

    columns: tuple[Column, ...]
    named: bool
    derived: tuple[Derived, ...] = ()
    absent_is_missing: bool = False  # and not 0, in a sparse table, as XGBoost has it

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        own = (name for column in self.columns for name in column.feature_names)
        return (*own, *(name for block in self.derived for name in block.names(self.names)))

    @cached_property
    def n_features(self) -> int:
        return self.n_own_features + sum(block.n_features for block in self.derived)

    @property
    def n_own_features(self) -> int:
        return len(self.feature_columns)

    @cached_property
    def text_columns(self) -> list[int]:
        return [j for j, column in enumerate(self.columns) if column.kind == "text" and not column.is_empty]

    def deriving(self, *blocks: Derived) -> "Schema":
        """The same columns, with these derived features and no others."""
        return replace(self, derived=blocks) if blocks or self.derived else self

    def column_of(self, feature: int) -> Column:
        """A derived feature stands as a column of numbers."""
        if feature >= self.n_own_features:
            return Column(self.feature_names[feature], "number")
        return self.columns[int(self.feature_columns[feature])]

    def by_column(self, effects: Floats) -> Floats:
        """From effects with a feature on each place of the second axis, to the columns' sums of them."""
        if self.n_features == len(self.columns):
            return effects
        sums = np.add.reduceat(effects[:, : self.n_own_features], self.first_features, axis=1)
        shares = (of_feature for block in self.derived for of_feature in block.shares(len(self.columns)))
        for feature, of_feature in enumerate(shares, self.n_own_features):
            for column in np.flatnonzero(of_feature):
                sums[:, column] += of_feature[column] * effects[:, feature]
        return sums

    @cached_property
    def feature_columns(self) -> NDArray[np.intp]:
        """The position of the column that each of the columns' own features comes from."""
        return np.repeat(np.arange(len(self.columns)), [1 + len(column.parts) for column in self.columns])

    @cached_property
    def first_features(self) -> NDArray[np.intp]:
        """The position of each column's first feature."""
        return np.searchsorted(self.feature_columns, np.arange(len(self.columns)))

    @cached_property
    def n_levels(self) -> NDArray[np.int32]:
        """The number of levels of each feature, or 0 if it is numeric."""
        counts = [column.n_unordered_levels for column in self.columns]
        return np.pad(np.array(counts, np.int32)[self.feature_columns], (0, self.n_features - self.n_own_features))

    def encode(self, X: Any, *, strict: bool = False) -> Matrix:
        """X as floats: a category is its level number, and missing is NaN. The result may share X's memory.

        An unseen category is missing, with a warning, or with `strict` an error.
        """
        if self.is_all_numbers and self._is_float_array(X):
            return self.with_derived(self._with_gaps(X) if self.makes_gaps else X, {})
        own: Matrix
        if is_by_name(X) or isinstance(X, Rows):
            from weald.data.row_encoding import encode_rows

            own, texts = encode_rows(self, self.pick(X).cells, strict)
        else:
            from weald.data.encoding import encode

            own, texts = encode(self, X, strict)
        return self.with_derived(self._with_gaps(own) if self.makes_gaps else own, texts)

    def pick(self, X: Any) -> Rows:
        """The fitted columns of plain rows, in their order, and with names only if they had names."""
        rows = Rows.of(X)
        if rows.labels is not None and not self.named and not set(self.names) <= set(rows.labels):
            raise ValueError("The model was fitted without column names, so it takes each row as a list, not a dict.")
        return Rows(self.names if self.named else None, rows.select(self.locate(rows)).cells)

    @cached_property
    def makes_gaps(self) -> bool:
        """Whether it takes some numbers as missing. A sparse table must then be made dense."""
        return self.absent_is_missing or self.missing_ranges is not None

    @cached_property
    def missing_ranges(self) -> Floats | None:
        """The lowest and the highest for each of the columns' own features, or NaN. None if no column has any."""
        if not any(column.missing_range for column in self.columns):
            return None
        return np.array([column.missing_range or (np.nan, np.nan) for column in self.columns])[self.feature_columns].T

    def _with_gaps(self, own: Matrix) -> Matrix:
        if not isinstance(own, np.ndarray):
            entries, own = own.tocoo(), np.full(own.shape, np.nan if self.absent_is_missing else 0, own.dtype)
            own[entries.row, entries.col] = entries.data
        if self.missing_ranges is None:
            return own
        low, high = self.missing_ranges
        return np.where((low <= own) & (own <= high), np.nan, own)

    def with_derived(self, own: Matrix, texts: Texts) -> Matrix:
        """All the features, from the columns' own."""
        if not self.derived:
            return own
        own = own if isinstance(own, np.ndarray) else own.toarray()
        features = np.empty((len(own), self.n_features))
        features[:, : own.shape[1]] = own
        with np.errstate(all="ignore"):
            for begin in range(0, len(own), _BLOCK_ROWS):
                rows, end = slice(begin, begin + _BLOCK_ROWS), own.shape[1]
                firsts, some = features[rows].take(self.first_features, 1), {j: texts[j][rows] for j in texts}
                for block in self.derived:
                    features[rows, end : (end := end + block.n_features)] = block.compute(firsts, some)
        return features

    def arrange(self, X: Any) -> Any:
        """The caller's table with just the fitted columns, in their order, and with names only if they had names."""
        if not self.named and self._is_float_array(X):
            return X
        from weald.data.encoding import arrange

        return arrange(self, X)

    def locate(self, table: "Table | Rows") -> Sequence[int]:
        """Where each fitted column is in the table: by name where both have names, or else by position."""
        if table.labels is not None:
            found = {label: position for position, label in enumerate(table.labels)}
            if absent := [name for name in self.names if name not in found]:
                # LightGBM writes the spaces in a name as underscores.
                found = {label.replace(" ", "_"): position for label, position in found.items()} | found
                absent = [name for name in absent if name not in found]
            if not absent:
                return [found[name] for name in self.names]
            if self.named and table.named:
                raise ValueError(f"X lacks columns that the model was fitted on: {listing(absent)}.")
        if table.n_columns != len(self.columns):
            raise ValueError(
                f"X has {table.n_columns} features, but weald is expecting {len(self.columns)} features as input."
            )
        return range(table.n_columns)

    @property
    def fits_format_1(self) -> bool:
        is_later = (column.zone != "UTC" or column.is_ordered or column.kind == "text" for column in self.columns)
        return not (self.derived or any(is_later) or self.makes_gaps)

    def to_dict(self) -> dict[str, Any]:
        later = {"absent_is_missing": True} if self.absent_is_missing else {}
        return {"named": self.named, "columns": [_column_to_dict(column) for column in self.columns]} | later

    @classmethod
    def from_dict(cls, saved: Any) -> "Schema":
        """The inverse of `to_dict`. It trusts nothing, since `saved` comes from a file."""
        match saved:
            case {"named": bool(named), "columns": [_, *_] as columns}:
                schema = cls(tuple(map(_column_from_dict, columns)), named, (), saved.get("absent_is_missing") is True)
                if len(set(schema.names)) == len(columns):
                    return schema
        raise ValueError("The schema is damaged: it needs 'named', and 'columns' with distinct names.")

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def is_all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    def _is_float_array(self, X: Any) -> bool:
        is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.shape[1] == len(self.columns)
        return bool(is_matrix and X.dtype in _FLOATS and X.size and X.flags.aligned)

    def report_unseen(self, unseen: Unseen, strict: bool) -> None:
        reported = REPORTED_UNSEEN.get(set())
        found = [_describe_unseen(self.columns[index], levels) for index, levels in unseen.items()]
        details = "; ".join(detail for detail in found if strict or detail not in reported)
        reported.update(found)
        if not details or _EXPECTS_UNSEEN.get():
            return
        if strict:
            raise ValueError(f"Categories not seen in training: {details}. Correct them, or make them missing.")
        message = f"Categories not seen in training are treated as missing: {details}."
        warn(message, UnseenCategoryWarning)


def listing(items: Sequence[Any]) -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(map(repr, items[:_SHOWN])) + more


def _describe_unseen(column: Column, levels: list[Level]) -> str:
    known = {level.casefold(): level for level in column.levels if isinstance(level, str)}
    twin = next((level for level in levels if isinstance(level, str) and level.casefold() in known), None)
    hint = "" if twin is None else f" ({twin!r} differs from {known[twin.casefold()]!r} only in case)"
    return f"column {column.name!r} has {listing(levels)}{hint}"


def _column_to_dict(column: Column) -> dict[str, Any]:
    # JSON has no infinity.
    levels = [{"float": str(level)} if level in (math.inf, -math.inf) else level for level in column.levels]
    return {
        "name": column.name,
        "kind": column.kind,
        "levels": levels,
        "parts": list(column.parts),
        "zoned": column.zoned,
    } | {name: value for name in _LATER_FIELDS if (value := getattr(column, name)) != getattr(Column, name)}


def _column_from_dict(saved: Any) -> Column:
    match saved:
        case {"name": str(name), "kind": kind, "levels": list(levels), "parts": list(parts), "zoned": bool(zoned)}:
            later = {key: saved[key] for key in _LATER_FIELDS if key in saved}
            match later.get("missing_range"):
                case [float(low), float(high)] if kind == "number":
                    later["missing_range"] = low, high
            column = Column(name, kind, tuple(map(_level_from_json, levels)), tuple(parts), zoned, **later)
            later_fit = all(type(value) is type(getattr(Column, key)) for key, value in later.items())
            fixed_levels = BOOLEAN_LEVELS if kind == "boolean" else ()
            levels_fit = len(set(column.levels)) == len(levels) if kind == "category" else column.levels == fixed_levels
            parts_fit = parts == [part for part in DATE_PARTS if kind == "date" and part in parts]
            if kind in get_args(Kind) and levels_fit and parts_fit and later_fit:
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
