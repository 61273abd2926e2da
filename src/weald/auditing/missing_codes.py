"""Numbers that stand for "missing", such as -200 or 9999."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from weald.auditing.subject import FEWEST_ROWS, Finding, Subject
from weald.io.reading.options import counted, listed
from weald.runtime.arrays import Floats, IndexArray

_NINES = re.compile(r"-?(9+[6-9]|9{2,}\.9+|7{3,}|8{3,})|-9")  # as surveys and instruments write them
_ROUND = re.compile(r"-\d0*|\d000+")
_MOST_CODES = 3  # at one end, as in 97, 98 and 99
_SAMPLE_ROWS = 100_000


def codes_of_target(subject: Subject) -> Iterator[Finding]:
    for code in () if subject.has_classes else codes_in(subject.y):
        rows = counted(int((subject.y == code).sum()), "row")
        message = f"The target is {code:.15g} in {rows}, far from its other values. If that is a code for"
        remedy = f"leave those rows out (--missing {code:.15g}). Until then, every score is mostly about the code."
        yield Finding("coded_target", None, f'{message} "missing", {remedy}')


def codes_of_columns(subject: Subject) -> Iterator[Finding]:
    """A code that several columns share is one finding."""
    names = defaultdict(list)
    for column, values in subject.dense_columns:
        for code in codes_in(values) if column.kind == "number" else ():
            names[code].append(column.name)
    for code, found in names.items():
        where = f"{'column' if len(found) == 1 else 'columns'} {listed(found, 20)}"
        message = f'The value {code:.15g} stands apart from all others in {where}. If it is a code for "missing",'
        remedy = f"make it a gap (--missing {code:.15g}), so that it is not taken as an amount."
        yield Finding("missing_code", found[0] if len(found) == 1 else None, f"{message} {remedy}")


def codes_in(values: Floats) -> list[float]:
    """Values at either end that look like codes, and that a wide gap parts from all the rest."""
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_ROWS:
        return []
    ends = float(values.min()), float(values.max())
    if not any(pattern.fullmatch(_written(end)) for end in ends for pattern in (_NINES, _ROUND)):
        return []
    distinct, counts = np.unique(np.append(values[:: 1 + len(values) // _SAMPLE_ROWS], ends), return_counts=True)
    counts[[0, -1]] -= 1
    lows = _codes_at_start(distinct, counts)
    return lows + _codes_at_start(distinct[len(lows) :][::-1], counts[len(lows) :][::-1])


def _codes_at_start(distinct: Floats, counts: IndexArray) -> list[float]:
    for n_codes in range(min(_MOST_CODES, len(distinct) - 2), 0, -1):
        codes, rest, n_coded = distinct[:n_codes], distinct[n_codes:], counts[:n_codes].sum()
        gap, spread = abs(rest[0] - codes[-1]), abs(rest[-1] - rest[0])
        if all(_NINES.fullmatch(_written(code)) for code in codes):
            is_apart = gap >= spread * (0.5 if n_coded >= 3 else 3)
        elif n_codes == 1 and _ROUND.fullmatch(_written(codes[0])):
            is_apart = n_coded >= 3 and len(rest) >= 5 and gap >= max(spread * (1 if codes[0] < 0 else 5), 9)
        else:
            continue
        # A negative code among amounts needs no wide gap. But -1 may be the end of a scale, unless it is a spike.
        is_only_negative = codes.max() < 0 <= rest.min() and len(rest) >= 10 and n_coded >= 3
        if is_apart or (is_only_negative and (codes.max() < -8 or n_coded > 3 * counts[n_codes : n_codes + 3].max())):
            return [float(_written(code)) for code in codes]
    return []


def _written(value: float) -> str:
    return f"{value:.15g}" if value == round(value) else f"{value:.7g}"
