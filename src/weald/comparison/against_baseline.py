"""Whether a method beats the baseline, where the folds alone are too few to say.

Two or three folds give a test so weak that it misses 82% against 62%. But the baseline learns next to nothing, so what
is in doubt is the luck of the tested rows, and those are many.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from weald.comparison.contest import FoldResult
from weald.comparison.statistics import corrected_t_test
from weald.data.training import TrainingSet
from weald.evaluation.splits import OuterFold
from weald.runtime.arrays import IndexArray
from weald.tasks.metrics import Metric

_N_BLOCKS = 20
_SIGNIFICANCE = 0.01  # strict, since it is a second chance


def wins_block_by_block(
    metric: Metric,
    data: TrainingSet,
    folds: Sequence[OuterFold],
    own: Sequence[FoldResult],
    baseline: Sequence[FoldResult],
) -> bool:
    """By a paired t-test over blocks of the first repeat's tested rows."""
    first = [f for f, fold in enumerate(folds) if fold.repeat == 0]
    gaps = [
        metric(answers.take(rows)) - metric(others.take(rows))
        for f in first
        if (answers := own[f].answers) and (others := baseline[f].answers)
        for rows in _blocks(data, folds[f].test, math.ceil(_N_BLOCKS / len(first)))
    ]
    found = corrected_t_test(np.array(gaps) * (1 if metric.greater_is_better else -1), 0)
    return found.mean > 0 and found.p_value < _SIGNIFICANCE and found.degrees_of_freedom >= _N_BLOCKS // 4


def _blocks(data: TrainingSet, rows: IndexArray, count: int) -> Iterator[IndexArray]:
    """Positions in `rows`. Groups stay whole, and so do spells of time, since their rows err alike."""
    keys = data.times if data.groups is None else data.groups
    units = np.unique(rows if keys is None else keys[rows], return_inverse=True)[1]
    n_units = int(units.max()) + 1
    if data.times is None or data.groups is not None:
        units = np.random.default_rng(0).permutation(n_units)[units]
    blocks = units * count // n_units
    return (np.flatnonzero(blocks == block) for block in np.unique(blocks))
