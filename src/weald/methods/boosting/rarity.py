"""Targets whose information lies in a few rows: a rare class, or counts that are nearly all 0."""

import math
from collections.abc import Sequence

import numpy as np

from weald.data.folds import Fold
from weald.data.training import TrainingSet
from weald.losses import Loss
from weald.runtime.notices import warn

_TINY_TABLE = 10  # rows. In such a table every class is rare, which needs no telling.


def count_rare(data: TrainingSet, loss: Loss) -> float:
    """The rows outside the commonest class, or with a count above 0. Infinity where that says nothing."""
    if data.task.n_classes:
        return data.n_rows - int(np.bincount(data.y).max()) or math.inf
    return (loss.link == "log" and not data.y.all() and int(np.count_nonzero(data.y))) or math.inf


def can_choose_rounds(folds: Sequence[Fold], data: TrainingSet, loss: Loss) -> bool:
    """Whether some model is tested on a rare kind of row that it has learned. If not, its loss may fall for ever."""
    if math.isinf(count_rare(data, loss)):
        return True
    kinds = data.y if data.task.n_classes else (data.y > 0).astype(np.intp)
    is_tested = np.zeros(kinds.max() + 1, bool)
    for fold in folds:
        is_tested |= np.logical_and(*(np.bincount(kinds[rows], minlength=len(is_tested)) for rows in fold))
    return bool(is_tested.sum() > 1 if data.task.n_classes else is_tested[1])


def warn_too_rare(data: TrainingSet, loss: Loss, n_rounds: int) -> None:
    if data.n_rows > _TINY_TABLE:
        warn(
            f"{_describe_rarest(data, loss)}: no inner split has some on both sides. So nothing was held out, and the "
            f"number of rounds is {n_rounds:,}. To choose it, give n_estimators or X_val."
        )


def _describe_rarest(data: TrainingSet, loss: Loss) -> str:
    n_rare = int(count_rare(data, loss))
    if not data.task.n_classes:
        return f"Counts above 0 are too rare to hold out, with {n_rare:,} of the {data.n_rows:,} rows"
    counts = np.bincount(data.y)
    rarest = np.where(counts > 0, counts, data.n_rows).argmin(axis=0, keepdims=True)
    label = data.task.decode(rarest).tolist()[0]
    return f"The class {label!r} is too rare to hold out, with {counts[rarest[0]]:,} of the {data.n_rows:,} rows"
