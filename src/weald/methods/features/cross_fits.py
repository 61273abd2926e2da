"""Which rows teach each fit of a feature, and which fit gives each row its value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from weald import _kernel
from weald.data.copies import split_units
from weald.data.derived.base import Derived
from weald.data.folds import Fold, forward_folds, make_folds
from weald.data.training import TrainingSet
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks import Regression, SeveralNumbers

MOST_TARGETS = 32  # of many classes, the commonest


class Learned(NamedTuple):
    block: Derived  # by all the rows, as the model keeps it
    values: Floats  # folds x rows x features, as each fold's model is to see them. They may share one first entry.


@dataclass(frozen=True, eq=False)
class CrossFits:
    """A fold's training rows are cut into parts, each answered by the others. Its other rows are answered by them all.

    So no target of a tested row reaches any feature of that fold. A last fit, on all the rows, is the model's.
    """

    targets: Floats  # outputs x rows
    priors: Floats  # outputs x fits: the mean target of each fit's rows
    weights: Floats  # of the rows, with a mean of 1
    teaches: NDArray[np.bool_]  # rows x fits
    fit_of_row: NDArray[np.int32]  # folds x rows; -1 for the earliest rows, which nothing comes before
    sizes: Floats  # the weight of each fit's rows
    are_independent: bool  # without groups, times or copies

    @classmethod
    def of(
        cls, data: TrainingSet, targets: Floats, folds: Sequence[Fold], n_parts: int, twins: IndexArray | None = None
    ) -> "CrossFits":
        """Rows with the same number in `twins` do not teach each other."""
        everything = np.arange(data.n_rows)
        trained = [train for train, _ in folds] or [everything]
        teachers: list[IndexArray] = []
        fit_of_row = np.empty((len(trained), data.n_rows), np.int32)
        bare = replace(data, X=np.empty((data.n_rows, 0)), groups=split_units(data))

        def strangers(rows: IndexArray, answered: IndexArray) -> IndexArray:
            return rows if twins is None else rows[~np.isin(twins[rows], twins[answered])]

        for fold, train in enumerate(trained):
            fit_of_row[fold], fit_of_row[fold, train] = len(teachers), -1
            teachers.append(strangers(train, folds[fold][1]) if folds else train)
            for learning, answered in _parts(bare.take(train), n_parts, seed=fold):
                fit_of_row[fold, train[answered]] = len(teachers)
                teachers.append(strangers(train[learning], train[answered]))
        teachers.append(everything)

        weights = np.ones(data.n_rows) if data.weights is None else data.weights / data.weights.max()
        weights /= weights.mean()
        teaches, priors = np.zeros((data.n_rows, len(teachers)), bool), np.empty((len(targets), len(teachers)))
        sizes = np.array([weights[rows].sum() or 1.0 for rows in teachers])
        for fit, rows in enumerate(teachers):
            teaches[rows, fit] = True
            priors[:, fit] = (targets.take(rows, 1) * weights[rows]).sum(axis=1) / sizes[fit]
        return cls(targets, priors, weights, teaches, fit_of_row, sizes, bare.rows_are_independent)

    def ridge(self, design: sparse.csr_array, penalty: float, n_steps: int, n_threads: int) -> tuple[Floats, Floats]:
        """The scores, as folds x rows x outputs, and the last fit's coefficients, as columns x outputs."""
        arrays = design.indptr.astype(np.int64), design.indices.astype(np.int32, copy=False), design.data
        solved = [
            _kernel.cross_fit_ridge(self, target, priors, *arrays, design.shape[1], penalty, n_steps, n_threads)
            for target, priors in zip(self.targets, self.priors, strict=True)
        ]
        scores, coefficients = (np.stack(each, axis=-1) for each in zip(*solved, strict=True))
        return scores, coefficients


def targets_of(data: TrainingSet, *, by_rank: bool = False) -> Floats:
    """What features learn, as outputs x rows: whether a row is of a class, or its number in a unit near its range."""
    if data.task.n_classes > 2:
        commonest = np.sort(np.argsort(-np.bincount(data.y), kind="stable")[:MOST_TARGETS])
        return np.asarray(data.y == commonest[:, None], np.float64)
    signals = data.task.signals(data.y, data.weights)[:MOST_TARGETS]
    signals = stats.rankdata(signals, axis=1) if by_rank and not data.task.n_classes else signals
    return np.ascontiguousarray(np.ldexp(signals, -np.frexp(signals.max(1) / 2 - signals.min(1) / 2)[1][:, None]))


def with_signals(data: TrainingSet, signals: Floats) -> TrainingSet:
    """As a plain regression on these numbers, which are outputs x rows. It shares the bins."""
    task = Regression() if len(signals) == 1 else SeveralNumbers(names=tuple(map(str, range(len(signals)))))
    return replace(data, task=task, y=signals[0] if len(signals) == 1 else signals.T, offsets=None, class_factors=None)


def _parts(rows: TrainingSet, n_parts: int, seed: int) -> list[Fold]:
    """They are not stratified, so that no target has a say in them."""
    if rows.times is not None:
        return forward_folds(rows, n_parts)
    return make_folds(rows.y, rows.groups, False, n_parts, seed)
