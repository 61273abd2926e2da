"""A file split into cells, whatever its format, and the few things that every kind of column asks of them."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from weald.runtime.words import quoted

Array: TypeAlias = pa.ChunkedArray

_SAMPLE_SIZE = 2000
_AS_TYPED = str.maketrans("_\u2018\u2019\u201c\u201d\u2013\u2014", " ''\"\"--")  # undoes a word processor's punctuation


@dataclass(frozen=True)
class Place:
    """How a format names where a row stands."""

    noun: str
    first: int
    """What is added to a row's number, to give the one that the user sees."""

    def __call__(self, row: int) -> str:
        return f"{self.noun.capitalize()} {row + self.first}"


LINES, ROWS = Place("line", 0), Place("row", 1)


@dataclass(frozen=True)
class TextColumn:
    name: str
    cells: Array
    """Trimmed text, null where empty. From Parquet, values of any type."""
    rows: NDArray[np.int64]
    """Each cell's row number, for `place`."""
    place: Place
    stored: Array | None = None
    """The cells that a workbook holds as true numbers, which no decimal mark may reinterpret."""

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type) or pa.types.is_large_string(self.cells.type))

    @property
    def is_empty(self) -> bool:
        return bool(self.cells.null_count == len(self.cells))

    @property
    def written(self) -> Array:
        """The cells that hold text, and nulls for the rest."""
        return self.cells if self.stored is None else blank(self.cells, pc.is_valid(self.stored))

    def filter(self, keep: NDArray[np.bool_]) -> "TextColumn":
        stored = None if self.stored is None else self.stored.filter(keep)
        return replace(self, cells=self.cells.filter(keep), rows=self.rows[keep], stored=stored)

    def without(self, markers: Sequence[str]) -> "TextColumn":
        """The column with these markers made missing."""
        if not markers or (not any(marker[-1:].isdigit() for marker in markers) and all_end_in_digits(self.cells)):
            return self
        marked = pc.is_in(self.cells, pa.array(markers, self.cells.type))
        if not any_true(marked):
            return self
        stored = None if self.stored is None else blank(self.stored, marked)
        return replace(self, cells=blank(self.cells, marked), stored=stored)

    def refusal(self, faulty: Array, problem: str) -> ValueError:
        """An error that points at the first faulty cell."""
        index = pc.index(faulty, True).as_py()
        place, cell = self.place(int(self.rows[index])), self.cells[index].as_py()
        return ValueError(f"{place}, column {quoted(self.name)}: {quoted(cell)} {problem}")


@dataclass(frozen=True)
class Grid:
    """An open table. `batches` may be called again, and yields the columns at the given positions."""

    format: str
    header: list[str]
    batches: Callable[[Sequence[int]], Iterator[list[TextColumn]]]
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Both lists may grow while the batches are read."""
    separator: str | None = None
    is_typed: bool = False


def column_names(header: Sequence[str]) -> list[str]:
    """A name of its own for each column: `column_3` where there is none, and `age_2` for a second `age`."""
    names: dict[str, None] = {}
    written, copies = set(header), dict[str, int]()
    for position, cell in enumerate(header, start=1):
        name = stem = cell or f"column_{position}"
        while name in names or (name != cell and name in written):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        names[name] = None
    return list(names)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


@lru_cache(4096)  # the columns of a wide table share their words
def plain_spelling(text: str) -> str:
    """What is left of a name or a label without the ways in which people vary in typing it."""
    words = unicodedata.normalize("NFKC", text).casefold().translate(_AS_TYPED).split()
    return " ".join(words).lstrip("'").rstrip(".")


def tidy_cells(cells: Array) -> Array:
    """`tidy` for a whole column, with nulls for empty cells."""
    if is_plain(cells):
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    cells = blank(cells, pc.equal(cells, ""))
    if holds(cells, b"\xcc\xcd\xe1\xe3") and any_true(matches(cells, r".*[\pM\x{1160}-\x{11ff}].*")):
        return by_distinct(cells, lambda distinct: pa.array(map(tidy, distinct.to_pylist()), cells.type))
    return cells


def _text_bytes(cells: Array) -> Iterator[tuple[NDArray[np.int8], NDArray[Any]]]:
    """The column's text end to end, and the bounds of its cells. A look at these rules out most slower work."""
    kind = np.int64 if pa.types.is_large_string(cells.type) else np.int32
    for chunk in cells.chunks:
        _, offsets, text = chunk.buffers()
        if len(chunk) and text is not None:
            bounds = np.frombuffer(offsets, kind, chunk.offset + len(chunk) + 1)[chunk.offset :]
            yield np.frombuffer(text, np.int8)[bounds[0] : bounds[-1]], bounds


def is_plain(cells: Array) -> bool:
    """Whether the text is all printable ASCII, without spaces."""
    return all(text.min(initial=127) > ord(" ") for text, _ in _text_bytes(cells))


def all_end_in_digits(cells: Array) -> bool:
    lasts = (text.take(bounds[1:] - (bounds[0] + 1)) for text, bounds in _text_bytes(cells) if len(text))
    return all(last.min() >= ord("0") and last.max() <= ord("9") for last in lasts)


def holds(cells: Array, wanted: bytes) -> bool:
    """Whether any of these bytes may be in the column. False is certain; true may stem from a blanked cell."""
    return any(byte in text for text in (text.tobytes() for text, _ in _text_bytes(cells)) for byte in wanted)


def sample(cells: Array) -> Array:
    """Filled cells from all over the column."""
    step = max(1, (len(cells) - cells.null_count) // _SAMPLE_SIZE)
    chunks = (chunk.drop_null() if chunk.null_count > len(chunk) // 2 else chunk for chunk in cells.chunks)
    spread = pa.chunked_array([chunk[::step] for chunk in chunks if len(chunk)], cells.type)
    return spread.drop_null().combine_chunks()


def by_distinct(cells: Array, convert: Callable[[Array], Array]) -> Array:
    """Convert each distinct cell once."""
    distinct = pc.unique(cells).drop_null()
    return pc.take(convert(distinct), pc.index_in(cells, distinct))


def blank(cells: Array, where: Array) -> Array:
    return pc.if_else(where, pa.scalar(None, cells.type), cells)


def matches(cells: Array, pattern: str) -> Array:
    return pc.match_substring_regex(cells, f"(?is)^(?:{pattern})$")


def extract(cells: Array, pattern: str) -> dict[str, Array]:
    """The named groups of a pattern: empty where a group took no part, null where the cell does not match."""
    groups = pc.extract_regex(cells, f"(?i)^(?:{pattern})$")
    return {group.name: pc.struct_field(groups, group.name) for group in groups.type}


def floats(digits: Array) -> NDArray[np.float64]:
    """A group of digits as numbers: 0 where it took no part, NaN where the cell does not match."""
    return np.asarray(pc.cast(pc.utf8_lpad(digits, 1, "0"), pa.float64()))


def any_true(mask: Array) -> bool:
    return bool(pc.any(mask).as_py())


def count_true(mask: Array) -> int:
    return int(pc.sum(mask).as_py() or 0)
