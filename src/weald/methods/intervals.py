"""Conformalised quantile regression (Romano, Patterson and Candès 2019).

Fit a low and a high quantile on some rows. On the others, see how far each target falls outside them. Move both bounds
out, or in, by the margin that takes in the wanted share of those rows and of one more to come.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from weald.data.folds import Fold, hold_out, inner_folds
from weald.data.training import TrainingSet
from weald.methods.weights import count_evidence
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats

CALIBRATION_SHARE = 0.2
_SLACK = 1e-12  # so that 0.07 * 100 asks for 7 rows and not 8


def quantile_levels(coverage: float) -> list[float]:
    return [(1 - coverage) / 2, 0.5, (1 + coverage) / 2]


def fewest_calibration_rows(coverage: float) -> int:
    """The worst of n rows is worse than one more with the chance n / (n + 1)."""
    return math.ceil(coverage / (1 - coverage) * (1 - _SLACK))


def split_for_calibration(data: TrainingSet, cv: Any, coverage: float, seed: int) -> tuple[Fold | None, Any]:
    """The (fitting, calibration) rows, and the `cv` by which a booster may split the fitting rows again.

    Of a splitter or pairs, the last fold calibrates and the booster gets the others, so an order in time is kept.
    """
    if isinstance(cv, str | int | np.integer):
        n_units = data.n_rows if data.groups is None else len(np.unique(data.groups))
        share = np.clip(2 * fewest_calibration_rows(coverage) / n_units, CALIBRATION_SHARE, 0.5)
        return hold_out(data, cv, fraction=share, seed=seed), "auto"
    folds = inner_folds(data, cv, n_folds=0, seed=seed)
    given_rows = np.arange(data.n_rows) if data.kept is None else data.kept
    others = [(given_rows[train], given_rows[test]) for train, test in folds[:-1]]
    return (folds[-1] if folds else None), (others or "auto")


def conformal_margin(low: Floats, high: Floats, rows: TrainingSet, coverage: float) -> float:
    """How far to move both bounds outwards. It is infinite if the rows are too few to promise that coverage."""
    misses = np.maximum(low - rows.y, rows.y - high)
    order = np.argsort(misses, kind="stable")
    weights = count_evidence(rows)
    covered = np.cumsum(weights[order])
    # The row to come is one more observation. Where rows come in groups, it brings a whole group's luck with it.
    to_come = 1 if rows.groups is None else np.square(np.bincount(rows.groups, weights)).sum() / covered[-1]
    rank = int(np.searchsorted(covered, coverage * (covered[-1] + to_come) * (1 - _SLACK)))
    if rank == len(order):
        return math.inf
    # Where targets are tied, many lie exactly on a bound, and rounding must not push them all out.
    return float(misses[order[rank]] + 64 * np.spacing(np.abs([low, high]).max()))


def widened(quantiles: TreeSum, margin: float) -> TreeSum:
    """A model's numbers are finite, so an infinite margin leaves the bounds at the largest floats."""
    offset = quantiles.offset + np.array([-margin, 0, margin]) * quantiles.divisor
    return replace(quantiles, offset=np.nan_to_num(offset))
