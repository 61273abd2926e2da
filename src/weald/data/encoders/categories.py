"""A category becomes the position of its value among the column's levels."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.data import cells, dates
from weald.data.encoders.base import Encoder, Profile
from weald.data.factors import factorize
from weald.data.free_text import is_free_text
from weald.data.schema import Column, Level
from weald.runtime.notices import warn

# Only the commonest forms: the file reader's patterns take too long to compile for each column of each fit.
_WRITTEN_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d.*)?")


class LevelEncoder(Encoder):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._index = cells.LevelIndex(column.levels)

    def encode_cell(self, value: Any, unseen: list[Level]) -> float:
        level = cells.to_level(value)
        if level is None:
            return math.nan
        code = self._index.find(level)
        if code is None:
            unseen.append(level)
            return math.nan
        return code

    def decode(self, first: NDArray[Any]) -> NDArray[Any]:
        return np.array(self.column.levels, object)[first.astype(np.intp)]

    @property
    def _float_type(self) -> type:
        return np.float32 if len(self.column.levels) <= 2**24 else np.float64


class CategoryEncoder(LevelEncoder):
    dtypes = ""

    @classmethod
    def accepts(cls, profile: Profile) -> bool:
        return True

    @classmethod
    def learn(cls, name: str, profile: Profile) -> Column:
        levels = {level for level in map(cells.to_level, profile.present) if level is not None}
        if profile.order is not None and levels:  # a level that no row has still has its place
            declared = dict.fromkeys(level for level in map(cells.to_level, profile.order) if level is not None)
            return Column(name, "category", tuple(declared), is_ordered=True)
        if not profile.is_categorical:
            _warn_if_meant_otherwise(name, profile)
        elif profile.is_text is None and is_free_text(factorize(profile.values), beyond_doubt=True):
            warn(
                f"Column {name!r} holds free text but has a categorical type, so each whole text is taken as a "
                "category. To learn from its words, give it as strings, or list it in text_features."
            )
        return Column(name, "category", cells.in_order(levels))


def _warn_if_meant_otherwise(name: str, profile: Profile) -> None:
    texts = [value for value in profile.present if isinstance(value, str)]
    if texts and any(issubclass(each, cells.NUMBER_TYPES + dates.DATE_TYPES) for each in profile.types):
        warn(
            f"Column {name!r} mixes numbers or dates with text such as {texts[0]!r}, so each value is taken as a "
            "category. Replace the text with missing values, or list the column in categorical_features."
        )
    elif len(profile.present) == len(texts) > 2 and all(map(_WRITTEN_DATE.fullmatch, texts)):
        warn(
            f"Column {name!r} holds dates as text, such as {texts[0]!r}, so each is taken as a category. "
            "Convert it with pandas.to_datetime, or list it in categorical_features."
        )
