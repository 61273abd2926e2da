"""Numbers that stand for "missing", such as -200 or 9999."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from weald.auditing.subject import FEWEST_ROWS, Finding, Subject
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.words import counted, listed

_NINES = re.compile(r"-?(9+[6-9]?|9{2,}\.9+|7{2,}|8{2,}|3276[78]|65535)")  # as surveys and instruments write them
_ROUND = re.compile(r"-\d0*|\d000+")
_LONG_NINES = (9999.0, 99999.0, 999999.0, 9999999.0)
_MOST_CODES = 4  # at one end, as in 97, 98 and 99
_SAMPLE_ROWS = 100_000


def codes_of_target(subject: Subject) -> Iterator[Finding]:
    y = subject.problem.task.decode(subject.y)
    for code in codes_in(y.astype(np.float64)) if y.dtype.kind in "iuf" else ():
        rows = counted(int((y == code).sum()), "row")
        message = f"The target is {code:.15g} in {rows}, far from its other values. If that is a code for"
        remedy = f"leave those rows out (--missing {code:.15g}). Until then, every score is partly about the code."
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
    ends, sample = (float(values.min()), float(values.max())), values[:: 1 + len(values) // _SAMPLE_ROWS]
    if not any(pattern.fullmatch(_written(end)) for end in ends for pattern in (_NINES, _ROUND)):
        return _spike_within(sample)
    distinct, counts = np.unique(np.append(sample, ends), return_counts=True)
    counts[[0, -1]] -= 1
    lows = _codes_at_start(distinct, counts)
    return lows + _codes_at_start(distinct[len(lows) :][::-1], counts[len(lows) :][::-1]) or _spike_within(sample)


def _spike_within(values: Floats) -> list[float]:
    """Real amounts may exceed a code such as 99999. It is then far commoner than any of them but zero."""
    for code in _LONG_NINES:
        if (n_coded := np.count_nonzero(values == code)) >= max(10, len(values) / 100):
            others = np.unique(values[(values != code) & (values != 0)], return_counts=True)[1]
            if len(others) >= FEWEST_ROWS and n_coded >= 5 * others.max():
                return [code]
    return []


def _codes_at_start(distinct: Floats, counts: IndexArray) -> list[float]:
    for n_codes in range(min(_MOST_CODES, len(distinct) - 2), 0, -1):
        codes, rest, n_coded = distinct[:n_codes], distinct[n_codes:], counts[:n_codes].sum()
        gap, spread = abs(rest[0] - codes[-1]), abs(rest[-1] - rest[0])
        if all(_NINES.fullmatch(_written(code)) for code in codes):
            steps = np.abs(np.diff(rest[:10]))
            is_spike = n_coded >= max(10, 3 * counts[n_codes : n_codes + 5].mean()) and gap >= 4 * steps.max()
            is_few = n_coded < (3 if abs(codes).min() > 9 else max(3, counts.sum() / 100))
            is_apart = is_spike or (gap >= spread * (3 if is_few else 0.5) and gap > 2)
        elif n_codes > 1 and set(codes.tolist()) <= set(range(-9, 0)) and np.ptp(codes) > n_codes:
            is_apart = rest.min() >= 0 and n_coded >= 10  # a survey's reasons, such as -1, -2, -8 and -9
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
