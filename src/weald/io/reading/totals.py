"""Rows that are not data, but would be learned as such: totals, and the header over again."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weald.io.reading.cells import Array, TextColumn, any_true, count_true
from weald.io.reading.frames import kind_of
from weald.io.reading.header import looks_like_value
from weald.io.reading.options import ReadOptions, option

_LABEL = re.compile(r"((grand|sub)[- ]?)?(totals?|sum|summe|gesamt|totale|totaal|average|mean)( ?\(.*\))?:?", re.I)
_FEWEST_TERMS = 4  # fewer add up to the next by chance


def find_labelled_total(columns: Sequence[TextColumn], options: ReadOptions) -> ValueError | None:
    """A label such as Total near the end, found nowhere above and with nothing but numbers beside it."""
    rows = len(columns[0].cells)
    for row in range(max(2, rows - 3), rows):
        filled = [(column, cell) for column in columns if (cell := column.cells[row].as_py())]
        words = [(column, cell) for column, cell in filled if not looks_like_value(cell)]
        if not words or len(words) == len(filled) or not all(_LABEL.fullmatch(cell) for _, cell in words):
            continue
        column, label = words[0]
        labelled = pc.equal(column.cells, label)
        if count_true(labelled) == 1 and column.name not in options.categories:
            remedy = f"Remove the row; if it is data, list the column in {option('categories')}."
            return column.refusal(labelled, f"marks a row of totals. {remedy}")
    return None


def refuse_repeated_header(columns: Sequence[TextColumn]) -> None:
    """What is left of joining files end to end. In a single column, the name may well be a value too."""
    repeats = pc.equal(columns[0].cells, columns[0].name)
    for column in columns[1:]:
        if not any_true(repeats):
            return
        repeats = pc.and_(repeats, pc.equal(column.cells, column.name))
    if len(columns) > 1 and any_true(repeats):
        raise columns[0].refusal(repeats, "begins a row that repeats the column names. Remove the row.")


def refuse_summed_row(columns: Sequence[TextColumn], values: Mapping[str, Array]) -> None:
    """A last row in which most numbers are the sum of those above, whatever its label."""
    filled = [column for column in columns if values[column.name][-1].is_valid]
    numbers = [column for column in filled if kind_of(values[column.name]) == "number"]
    sums = [column for column in numbers if _ends_in_its_sum(values[column.name])]
    stands_alone = len(sums) == len(filled) < len(columns)
    if sums and 2 * len(sums) >= len(numbers) and (len(sums) > 1 or stands_alone):
        is_last = pa.array(sums[0].rows == sums[0].rows[-1])
        raise sums[0].refusal(is_last, "is the total of the cells above. Remove the row; if it is data, move it up.")


def _ends_in_its_sum(numbers: Array) -> bool:
    floats = np.asarray(numbers.to_numpy(), np.float64)
    terms, last = floats[:-1][~np.isnan(floats[:-1])], float(floats[-1])
    with np.errstate(all="ignore"):
        total = float(terms.sum())
    # The cells may be shown with fewer digits than the total was worked out from.
    adds_up = last != 0 and math.isfinite(last) and abs(total - last) <= 1e-4 * abs(last)
    return adds_up and bool(np.count_nonzero(terms) >= _FEWEST_TERMS)
