"""A text's score: a weighted sum over the terms in it, divided by their length as a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.derived.base import Derived, Texts, are_within, numbered
from weald.runtime.arrays import Floats

if TYPE_CHECKING:
    from weald.data.schema import Column


@dataclass(frozen=True, eq=False)
class TextScores(Derived):
    """Terms are kept only as hashes. It has its own alphabet, so a newer Unicode cannot change its answers."""

    column: NDArray[np.int32]
    characters: NDArray[np.int32]  # code points, ascending
    codes: NDArray[np.int32]  # of the characters: see kernel/derive/terms.hpp
    has_runs: NDArray[np.bool_]  # whether runs of characters are terms too
    vocabulary: NDArray[np.int32]  # ascending
    table: NDArray[np.float32]  # for each term: the square of its rarity, and then what it adds to each score

    kind = "text"
    layout: ClassVar[dict[str, tuple[type, str]]] = {
        "column": (np.int32, ""),
        "characters": (np.int32, "c"),
        "codes": (np.int32, "c"),
        "has_runs": (np.bool_, ""),
        "vocabulary": (np.int32, "v"),
        "table": (np.float32, "vw"),
    }

    @property
    def n_features(self) -> int:
        return int(self.table.shape[1]) - 1

    def names(self, columns: Sequence[str]) -> list[str]:
        return [f"{columns[int(self.column)]} ({name})" for name in numbered("text score", self.n_features)]

    def shares(self, n_columns: int) -> Floats:
        return np.tile(np.arange(n_columns) == self.column, (self.n_features, 1)).astype(np.float64)

    def compute(self, firsts: Floats, texts: Texts) -> Floats:
        points, lengths = code_points(texts[int(self.column)])
        return _kernel.text_scores(
            points, lengths, self.characters, self.codes, bool(self.has_runs), self.vocabulary, self.table
        )

    def is_sound(self, columns: Sequence["Column"]) -> bool:
        ascend = all(len(each) and (each[1:] > each[:-1]).all() for each in (self.characters, self.vocabulary))
        is_of_text = are_within(self.column, len(columns)) and columns[int(self.column)].kind == "text"
        return ascend and is_of_text and self.n_features > 0 and are_within(self.characters, 0x110000)


def code_points(texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Of all the texts, end to end, and the length of each."""
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32)
    return points, np.fromiter(map(len, texts), np.int64, len(texts))
