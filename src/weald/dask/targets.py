"""What one machine checks of the target before it boosts, for a target that lies in pieces."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from weald.dask.connection import Client
from weald.dask.table import Rows, SpreadTable, row_uniforms
from weald.data import wild_targets
from weald.losses import Loss
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks import Task

_SAMPLE_ROWS = 200_000
_ROWS_AT_EACH_END = 200  # of a piece. More wild targets than this are taken for a part of the distribution.


@dataclass(frozen=True)
class Kinds:
    """The rows of each class, or with a count of 0 and above it. See `methods.boosting.rarity`."""

    task: Task
    learned: NDArray[np.intp]
    held_out: NDArray[np.intp]

    @property
    def n_rare(self) -> float:
        counts = self.learned + self.held_out
        return int(counts.sum() - counts.max() if self.task.n_classes else counts[1] * bool(counts[0])) or math.inf

    @property
    def can_choose_rounds(self) -> bool:
        is_tested = (self.learned > 0) & (self.held_out > 0)
        return math.isinf(self.n_rare) or bool(is_tested.sum() > 1 if self.task.n_classes else is_tested[1])

    def describe_too_rare(self) -> str:
        counts = self.learned + self.held_out
        rarest = np.where(counts > 0, counts, counts.sum()).argmin() if self.task.n_classes else 1
        label = self.task.decode(np.array([rarest])).tolist()[0]
        subject = f"The class {label!r} is" if self.task.n_classes else "Counts above 0 are"
        return f"{subject} too rare to hold out, with {counts[rarest]:,} of the {counts.sum():,} rows"


def is_held_out(fraction: float, seed: int, first_row: int, n_rows: int) -> NDArray[np.bool_]:
    return row_uniforms("hold-out", seed, first_row, n_rows) < fraction


def count_kinds(client: Client, table: SpreadTable, loss: Loss, fraction: float, seed: int) -> Kinds | None:
    """None if the target has no kinds."""
    if not table.task.n_classes and loss.link != "log":
        return None
    options = {"n_classes": table.task.n_classes, "fraction": fraction, "seed": seed}
    found = client.gather(client.map(_count_kinds, table.pieces, table.starts[:-1], pure=False, **options))
    return Kinds(table.task, *np.sum(found, axis=0))


def describe_wild_targets(client: Client, table: SpreadTable) -> str | None:
    """They are sought among a sample and each piece's extremes, and must then outweigh all the rows."""
    share = _SAMPLE_ROWS / table.n_rows
    found = client.gather(client.map(_sample, table.pieces, table.starts[:-1], share=share, pure=False))
    y = np.concatenate([values for values, _ in found])
    if not len(wild := wild_targets.find_wild(y)):
        return None
    median = float(np.median(y / 2))
    scale = float(np.abs(y / 2 - median).max())
    squares = client.gather(client.map(_sum_squares, table.pieces, median=median, scale=scale, pure=False))
    if np.square((y[wild] / 2 - median) / scale).sum() < wild_targets.LEAST_SHARE_OF_SQUARES * sum(squares):
        return None
    given_rows = [rows + start for (_, rows), start in zip(found, table.given_starts, strict=True)]
    return wild_targets.describe_wild(y, np.concatenate(given_rows))


def _count_kinds(rows: Rows, first_row: int, n_classes: int, fraction: float, seed: int) -> NDArray[np.intp]:
    kinds, is_held = rows.y if n_classes else rows.y > 0, is_held_out(fraction, seed, first_row, len(rows.y))
    return np.array([np.bincount(kinds[side], minlength=n_classes or 2) for side in (~is_held, is_held)])


def _sample(rows: Rows, first_row: int, share: float) -> tuple[Floats, IndexArray]:
    """Targets, and their positions in the partition."""
    is_taken = row_uniforms("bins", 0, first_row, len(rows.y)) < share
    n_extremes = min(_ROWS_AT_EACH_END, len(rows.y))
    for values in (rows.y, -rows.y):
        is_taken[np.argpartition(values, n_extremes - 1)[:n_extremes]] = True
    taken = np.flatnonzero(is_taken)
    return rows.y[taken], taken if rows.kept is None else rows.kept[taken]


def _sum_squares(rows: Rows, median: float, scale: float) -> float:
    """Of halves, as in `find_wild`, so that no difference overflows."""
    return float(np.square((rows.y / 2 - median) / scale).sum())
