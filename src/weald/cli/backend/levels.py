"""The categories in a file, as the model spells them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from weald.data.schema import Column, Level
from weald.io.formula_guard import unguard
from weald.io.reading.cells import plain_spelling, tidy
from weald.runtime.words import quoted

_MOST_KEPT = 10_000  # of a column, so that memory does not grow with the file
_MOST_SHOWN = 5


class LevelMatcher:
    """Matches one column, batch after batch. Unless `strict`, a level may be in another letter case."""

    def __init__(self, column: Column, *, strict: bool) -> None:
        self.column = column
        self.unseen: list[Level] = []
        self.respelt: dict[str, str] = {}
        texts = [level for level in column.levels if isinstance(level, str)]
        # A model from Python may know a level with the spaces or the apostrophe that reading takes off.
        as_read = unguard(pa.array(texts, pa.large_string())).to_pylist()
        self._as_read = dict(zip(map(tidy, as_read), texts, strict=True))
        self._alike = defaultdict[str, list[str]](list)
        for level in () if strict else texts:
            self._alike[plain_spelling(level)].append(level)

    def match(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        """What is no level becomes missing."""
        codes, distinct = pd.factorize(cells)
        new: list[Level] = []
        values = np.array([*(self._level(value, new) for value in distinct.tolist()), None], object)
        self.unseen = list(dict.fromkeys(self.unseen + new))[:_MOST_KEPT]
        return pd.Series(values[codes], dtype=object)

    def _level(self, value: Any, unseen: list[Level]) -> Any:
        if not np.isnan(self.column.encoder.encode_cell(value, new := list[Level]())):
            return value
        if value in self._as_read:
            return self._as_read[value]
        if isinstance(value, str) and len(alike := self._alike.get(plain_spelling(value), [])) == 1:
            if len(self.respelt) < _MOST_KEPT:
                self.respelt[value] = alike[0]
            return alike[0]
        unseen += new
        return None


def describe_respelling(matchers: Sequence[LevelMatcher]) -> str | None:
    found = [
        f"{quoted(cell)} as {quoted(level)} in column {quoted(matcher.column.name)}"
        for matcher in matchers
        for cell, level in matcher.respelt.items()
    ]
    if not found:
        return None
    more = f", and {len(found) - _MOST_SHOWN:,} more" if len(found) > _MOST_SHOWN else ""
    return (
        f"Matched categories that differ only in letter case or punctuation: {', '.join(found[:_MOST_SHOWN])}{more}. "
        "--strict refuses them."
    )
