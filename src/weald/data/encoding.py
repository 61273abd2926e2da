"""A fitted column: how its kind is learned, and how its values become features."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from weald.data import cells, dates
from weald.data.cells import Level
from weald.data.columns import Factor, Values, factorize
from weald.data.containers import has_huge
from weald.runtime.notices import warn

Kind = Literal["number", "category", "boolean", "date"]

BOOLEAN_LEVELS = (False, True)
# Only the commonest forms: the file reader's patterns take too long to compile for each column of each fit.
_WRITTEN_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d.*)?")


@dataclass(frozen=True)
class Column:
    """A column of the training table.

    A category becomes the position of its value in `levels`. So does a boolean, but its feature counts as numeric:
    two values can be parted in only one way. A date becomes seconds since 1970, then a feature for each of `parts`.
    """

    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    parts: tuple[str, ...] = ()
    zoned: bool = False  # its dates named a time zone

    @property
    def feature_names(self) -> tuple[str, ...]:
        return (self.name, *(f"{self.name} ({part})" for part in self.parts))

    def encode(self, values: Values, unseen: list[Level]) -> NDArray[Any]:
        """The column's first feature, in the narrowest type at hand. Unknown levels are added to `unseen`."""
        if isinstance(values, np.ndarray):
            if values.dtype.kind in _DIRECT_DTYPES[self.kind]:
                return dates.to_seconds(values) if values.dtype.kind in "Mm" else values
            values = factorize(values)
        exact_in_float32 = self.kind in ("category", "boolean") and len(self.levels) <= 2**24
        lookup = np.full(len(values.distinct) + 1, np.nan, np.float32 if exact_in_float32 else np.float64)
        used = values.used()
        distinct = (values.distinct[code] for code in used.tolist())
        if values.untyped and self.kind == "number":
            distinct = (cells.read_text(value) for value in distinct)
        lookup[used] = [self.encode_cell(value, unseen) for value in distinct]
        return np.asarray(lookup[values.codes])

    def encode_cell(self, value: Any, unseen: list[Level]) -> float:
        if self.kind == "number":
            return cells.to_number(value)
        if self.kind == "date":
            return cells.to_instant(value)
        level = cells.to_level(value)
        if level is None:
            return math.nan
        code = self._index.find(level)
        if code is None:
            unseen.append(level)
            return math.nan
        return code

    def warn_if_zones_differ(self, zoned: bool) -> None:
        if zoned != self.zoned:
            had, has = ("a", "none") if self.zoned else ("no", "one")
            warn(
                f"Column {self.name!r} had {had} time zone in training, but has {has} here. Times without a zone are "
                "taken as UTC. If they are local times, give the column as it was in training."
            )

    @cached_property
    def _index(self) -> cells.LevelIndex:
        return cells.LevelIndex(self.levels)


_DIRECT_DTYPES = {"number": "biufm", "boolean": "b", "date": "M", "category": ""}


def learn_column(name: str, values: Values, *, categorical: bool) -> Column:
    if categorical or (isinstance(values, Factor) and values.categorical):
        return _category(name, _present(factorize(values)))
    if isinstance(values, Factor):
        return _learn_from_cells(name, values)
    if values.dtype.kind == "b":
        return Column(name, "boolean", BOOLEAN_LEVELS)
    if values.dtype.kind == "M":
        return Column(name, "date", parts=dates.varying_parts(dates.to_seconds(values)))
    if values.dtype.kind in "iu" and has_huge(values):
        _warn_if_merged(name, np.unique(values).tolist())
    return Column(name, "number")


def _learn_from_cells(name: str, factor: Factor) -> Column:
    present = _present(factor)
    if factor.untyped and not any(isinstance(cells.read_text(value), str | bytes) for value in present):
        present = [cells.read_text(value) for value in present]
    types = set(map(type, present))

    def are(bases: Any) -> list[bool]:
        return [issubclass(type_, bases) for type_ in types]

    if not types:
        return Column(name, "category")
    if all(are(bool | np.bool_)):
        return Column(name, "boolean", BOOLEAN_LEVELS)
    if all(are(dates.DATE_TYPES)):
        return Column(name, "date", parts=dates.varying_parts(np.array([cells.to_instant(v) for v in present])))
    if all(are(cells.NUMBER_TYPES)):
        _warn_if_merged(name, [value for value in present if isinstance(value, int | np.integer | Decimal)])
        return Column(name, "number")
    column = _category(name, present)
    if any(are(str)) and any(are(cells.NUMBER_TYPES + dates.DATE_TYPES)):
        text = next(value for value in present if isinstance(value, str))
        warn(
            f"Column {name!r} mixes numbers or dates with text such as {text!r}, so each value is taken as a category. "
            "Replace the text with missing values, or list the column in categorical_features."
        )
    elif len(present) > 2 and all(isinstance(value, str) and _WRITTEN_DATE.fullmatch(value) for value in present):
        warn(
            f"Column {name!r} holds dates as text, such as {present[0]!r}, so each is taken as a category. "
            "Convert it with pandas.to_datetime, or list it in categorical_features."
        )
    return column


def _present(factor: Factor) -> list[Any]:
    distinct = (factor.distinct[code] for code in factor.used().tolist())
    return [value for value in distinct if type(value) is str or not cells.is_missing(value)]


def _category(name: str, present: list[Any]) -> Column:
    levels = {level for level in map(cells.to_level, present) if level is not None}
    return Column(name, "category", cells.in_order(levels))


def _warn_if_merged(name: str, distinct: list[Any]) -> None:
    if len(set(map(cells.to_number, distinct))) < len(set(distinct)):
        warn(
            f"Column {name!r} holds numbers too long for a float64 to tell apart (integers beyond 2^53). "
            "Subtract an offset from it, or list it in categorical_features."
        )
