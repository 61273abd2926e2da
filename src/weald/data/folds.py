"""Splits of the rows into those to fit on and those to score on."""

import heapq
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import PredefinedSplit

from weald.data.copies import split_units
from weald.data.training import TrainingSet
from weald.runtime.arrays import IndexArray

Fold: TypeAlias = tuple[IndexArray, IndexArray]  # (train, test), each ascending

_MOST_FORWARD_FOLDS = 4  # so that the last trains on four fifths of the rows


def make_folds(y: NDArray[Any], groups: NDArray[Any] | None, stratify: bool, n_folds: int, seed: int) -> list[Fold]:
    """Shuffled folds that test each row once and keep groups whole. Fewer if rows or groups are few, or none."""
    rng = np.random.default_rng(seed)
    strata = _numbered(y) if stratify else np.zeros(len(y), np.intp)
    groups = None if groups is None else _numbered(groups)
    n_folds = min(n_folds, len(y) if groups is None else int(groups.max()) + 1)
    if n_folds < 2:
        return []
    if groups is None:
        fold_of_row = np.empty(len(y), np.intp)
        fold_of_row[_shuffled_by(strata, rng)] = np.arange(len(y)) % n_folds
    else:
        fold_of_row = _deal_groups(strata, groups, n_folds, rng)[groups]
    return [_fold(fold_of_row == fold) for fold in range(n_folds)]


def inner_folds(data: TrainingSet, cv: Any, *, n_folds: int, seed: int) -> list[Fold]:
    """The folds that `cv` asks for: "auto" (`n_folds`), a number, a splitter, or (train, test) pairs.

    Those that weald makes keep the copies of a row together.
    """
    if not is_auto_or_count(cv):
        return _given_folds(data, cv)
    if data.times is not None:
        return forward_folds(data, min(n_folds, _MOST_FORWARD_FOLDS) if is_auto(cv) else int(cv))
    return make_folds(data.strata, split_units(data), True, n_folds if is_auto(cv) else int(cv), seed)


def forward_folds(data: TrainingSet, n_folds: int) -> list[Fold]:
    """Cut time into blocks, never within an instant, and test each but the first on what came before it."""
    assert data.times is not None
    ascending = np.sort(data.times)
    starts = np.unique(ascending[np.arange(1, n_folds + 1) * len(ascending) // (n_folds + 1)]).tolist()
    folds = (_forward_split(data, begin, end) for begin, end in pairwise([*starts, ascending[-1] + 1]))
    return [fold for fold in folds if fold is not None]


def refuse_folds_against_time(data: TrainingSet, cv: Any) -> None:
    if (times := data.times) is None or is_auto_or_count(cv):
        return
    if any(times[train].max() >= times[test].min() for train, test in _given_folds(data, cv)):
        raise ValueError("cv trains on rows that are not earlier than those it tests. With time, give a number as cv.")


def hold_out(data: TrainingSet, cv: Any, *, fraction: float, seed: int) -> Fold | None:
    """One split, or None if there can be none. Of a splitter or pairs it is the last, exactly as given.

    Otherwise it tests about `fraction` of the rows, or one fold in `cv`: the latest in time, or else so that every
    class keeps a training row.
    """
    if not is_auto_or_count(cv):
        folds = _given_folds(data, cv)
        return folds[-1] if folds else None
    fraction = fraction if is_auto(cv) else 1 / cv
    if data.times is not None:
        return _forward_split(data, np.sort(data.times)[-max(1, round(fraction * data.n_rows))], data.times.max() + 1)
    rng = np.random.default_rng(seed)
    strata = data.strata
    groups = np.arange(data.n_rows) if (units := split_units(data)) is None else _numbered(units)
    sizes = np.bincount(groups)
    order = _shuffled_by(_rarest_stratum(strata, groups), rng)
    # Walking through the classes in turn, test evenly spaced groups, but none that alone would be too many rows.
    owed = np.floor(np.arange(len(order) + 1) * fraction + 0.5)
    is_tested = np.zeros(len(sizes), bool)
    is_tested[order] = (np.diff(owed) > 0) & (sizes[order] <= 1.5 * fraction * data.n_rows)
    anchors = _one_group_of_each_stratum(strata, groups, is_tested)
    is_tested[anchors] = False
    if not is_tested.any():
        spare = order[~np.isin(order, anchors)]
        is_tested[spare[np.argsort(sizes[spare], kind="stable")[:1]]] = True
    return _fold(is_tested[groups]) if is_tested.any() else None


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def is_auto_or_count(cv: Any) -> bool:
    """Whether weald makes the folds itself, and is not handed a splitter or pairs."""
    return is_auto(cv) or (isinstance(cv, int | np.integer) and bool(cv >= 2))


def _forward_split(data: TrainingSet, begin: int, end: int) -> Fold | None:
    times, groups = data.times, data.groups
    assert times is not None
    is_train, is_test = times < begin, (begin <= times) & (times < end)
    if groups is not None:
        is_train &= ~np.isin(groups, groups[is_test])
    return (np.flatnonzero(is_train), np.flatnonzero(is_test)) if is_train.any() else None


def _fold(is_test: NDArray[np.bool_]) -> Fold:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _numbered(values: NDArray[Any]) -> IndexArray:
    """Values as 0, 1, ... in their sorted order."""
    return pd.factorize(np.asarray(values), sort=True, use_na_sentinel=False)[0]


def _shuffled_by(strata: NDArray[Any], rng: np.random.Generator) -> IndexArray:
    """Positions, stratum after stratum, shuffled within each."""
    order = rng.permutation(len(strata))
    narrow = strata.astype(np.min_scalar_type(strata.max()))  # NumPy sorts 16 bits or fewer by radix
    return order[np.argsort(narrow[order], kind="stable")]


def _rarest_stratum(strata: NDArray[Any], groups: IndexArray) -> IndexArray:
    """What each group is stratified by: the rarest class in it, as a rank from the rarest of all."""
    rank = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(groups.max() + 1, len(rank), np.intp)
    np.minimum.at(rarest, groups, rank[strata])
    return rarest


def _one_group_of_each_stratum(strata: NDArray[Any], groups: IndexArray, is_tested: NDArray[np.bool_]) -> IndexArray:
    """Groups that between them hold every class, preferring those on the training side, then the big."""
    preferred_last = np.lexsort((np.bincount(groups), ~is_tested))
    rank = np.empty_like(preferred_last)
    rank[preferred_last] = np.arange(len(rank))
    best = np.full(strata.max() + 1, -1, np.intp)
    np.maximum.at(best, strata, rank[groups])
    return preferred_last[best[best >= 0]]


def _deal_groups(strata: IndexArray, groups: IndexArray, n_folds: int, rng: np.random.Generator) -> IndexArray:
    """The fold of each group. Stratum by stratum, a group goes to the fold that has least of that stratum."""
    sizes = np.bincount(groups)
    stratum_of_group = _rarest_stratum(strata, groups)
    order = rng.permutation(len(sizes))
    # Groups big enough to unbalance a fold go first. The rest stay shuffled, so that seeds differ.
    bulk = sizes * 2 * n_folds // np.bincount(stratum_of_group, sizes).astype(np.intp)[stratum_of_group]
    order = order[np.lexsort((-bulk[order], stratum_of_group[order]))]
    fold_of_group = np.empty(len(sizes), np.intp)
    totals = [0] * n_folds
    for members in np.split(order, np.flatnonzero(np.diff(stratum_of_group[order])) + 1):
        loads = sorted((0, totals[fold], fold) for fold in range(n_folds))
        chosen = []
        for size in sizes[members].tolist():
            load, total, fold = loads[0]
            heapq.heapreplace(loads, (load + size, total + size, fold))
            totals[fold] += size
            chosen.append(fold)
        fold_of_group[members] = chosen
    return fold_of_group


def _given_folds(data: TrainingSet, cv: Any) -> list[Fold]:
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(f"cv must be 'auto', 2 or more folds, a splitter or a list of (train, test) rows, not {cv!r}.")
    if isinstance(cv, PredefinedSplit):  # the one splitter that speaks of the caller's rows
        cv = list(cv.split())
    if hasattr(cv, "split"):
        folds = [(np.sort(train), np.sort(test)) for train, test in _split(data, cv)]
    else:
        folds = _in_kept_rows(data, list(cv))
    for train, test in folds:
        _refuse_leak(data, train, test)
    return [(train, test) for train, test in folds if len(train) and len(test)]


def _split(data: TrainingSet, splitter: Any) -> Iterable[Fold]:
    # scikit-learn's splitters say whether they use groups, and warn if given some that they do not.
    routing = getattr(splitter, "get_metadata_routing", None)
    wants_groups = routing is None or routing().consumes("split", ["groups"])
    return splitter.split(data.X, data.y, data.groups if wants_groups else None)  # type: ignore[no-any-return]


def _in_kept_rows(data: TrainingSet, pairs: list[Any]) -> list[Fold]:
    if not pairs or not all(hasattr(pair, "__len__") and len(pair) == 2 for pair in pairs):
        raise ValueError("cv must hold (train, test) pairs. A generator is spent after one use: pass list(cv).")
    position = np.full(data.n_given_rows, -1, np.intp)
    position[slice(None) if data.kept is None else data.kept] = np.arange(data.n_rows)

    def kept(given: Any) -> IndexArray:
        rows = np.asarray(given)
        if rows.dtype == bool and rows.shape == position.shape:
            rows = np.flatnonzero(rows)
        if rows.ndim != 1 or (
            rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(position))
        ):
            raise ValueError(f"cv must list row numbers from 0 to {len(position) - 1}, but has {rows}.")
        found = position[rows.astype(np.intp)]
        return np.sort(found[found >= 0])

    return [(kept(train), kept(test)) for train, test in pairs]


def _refuse_leak(data: TrainingSet, train: IndexArray, test: IndexArray) -> None:
    if np.isin(test, train, kind="table").any():
        raise ValueError("cv has a row on both sides of a split, so its scores would flatter the model.")
    if data.groups is not None and np.isin(data.groups[test], data.groups[train], kind="table").any():
        raise ValueError("cv has a group on both sides of a split. Use cv='auto' or GroupKFold, or pass no groups.")
