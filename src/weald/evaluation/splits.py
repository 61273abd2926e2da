"""The folds that every method shares, with groups whole and time in order."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import PredefinedSplit

from weald.data.folds import forward_folds, hold_out, inner_folds, make_folds, refuse_folds_against_time
from weald.evaluation.problem import Problem
from weald.methods.lent_folds import split_as_given
from weald.runtime.arrays import IndexArray


class OuterFold(NamedTuple):
    """Within a repeat, no row is tested twice."""

    repeat: int
    number: int
    train: IndexArray
    test: IndexArray


def divide_rows(
    problem: Problem, cv: Any, n_repeats: int, test_size: Any, seed: int
) -> tuple[Problem, list[OuterFold], OuterFold | None]:
    """The problem with any order in time that `cv` implies, the folds, and the final hold-out."""
    cv = list(cv) if isinstance(cv, Iterator) else cv
    folds = _outer_folds(problem, problem.usable_rows, cv, n_repeats, seed)
    problem = _with_implied_time(problem, folds)
    if test_size is None:
        return problem, folds, None
    test = OuterFold(-1, -1, *_split_off_test(problem, test_size, seed))
    return problem, _outer_folds(problem, test.train, cv, n_repeats, seed), test


def _split_off_test(problem: Problem, test_size: Any, seed: int) -> tuple[IndexArray, IndexArray]:
    """A stratified share or count of the rows, in whole groups, or else the latest ones."""
    rows = problem.usable_rows
    is_count = isinstance(test_size, Integral)
    if not isinstance(test_size, Real) or not 0 < float(test_size) < (len(rows) if is_count else 1):
        raise ValueError(f"test_size must be a share between 0 and 1, or a count under {len(rows)}, not {test_size!r}.")
    share = float(test_size) / (len(rows) if is_count else 1)
    split = hold_out(problem.data.take(rows), "auto", fraction=share, seed=seed)
    if split is None:
        raise ValueError(f"test_size={test_size!r} leaves no rows to fit on, or none to test.")
    return rows[split[0]], rows[split[1]]


def _outer_folds(problem: Problem, rows: IndexArray, cv: Any, n_repeats: int, seed: int) -> list[OuterFold]:
    """Of `rows`, by a number of folds, a splitter, or (train, test) pairs of the caller's row numbers."""
    if not isinstance(n_repeats, Integral) or n_repeats < 1:
        raise ValueError(f"n_repeats must be a whole number, 1 or more, not {n_repeats!r}.")
    if cv is None or isinstance(cv, str | Real):
        pairs = _own_folds(problem.take(rows), cv, n_repeats, seed)
    else:
        usable = problem.data.take(rows)
        if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):  # which speaks of the caller's rows
            cv = [(rows[train], rows[test]) for train, test in split_as_given(cv, usable)]
        refuse_folds_against_time(usable, cv)
        pairs = inner_folds(usable, cv, n_folds=0, seed=seed)
    pairs = [(rows[train], rows[test]) for train, test in pairs]
    if not pairs:
        raise ValueError("No fold has both rows to fit on and rows to test. Check cv, groups and time.")
    return _numbered(pairs, problem.data.n_rows)


def _with_implied_time(problem: Problem, folds: list[OuterFold]) -> Problem:
    """Folds that all look forward, as TimeSeriesSplit's do, show that the rows are in time order."""
    if problem.data.times is None and len(folds) > 1 and all(fold.train.max() < fold.test.min() for fold in folds):
        return Problem(replace(problem.data, times=np.arange(problem.data.n_rows)))
    return problem


def _own_folds(problem: Problem, n_folds: Any, n_repeats: int, seed: int) -> list[tuple[IndexArray, IndexArray]]:
    if isinstance(n_folds, bool) or not isinstance(n_folds, int | np.integer) or n_folds < 2:
        raise ValueError(f"cv must be 2 or more folds, a splitter or a list of (train, test) rows, not {n_folds!r}.")
    data = problem.data
    count, unit = (data.n_rows, "rows") if data.groups is None else (len(np.unique(data.groups)), "groups")
    if count < n_folds:
        raise ValueError(f"{count} {unit} are too few for {n_folds} folds.")
    if problem.data.times is not None:
        return forward_folds(data, int(n_folds))  # which are not random, so a repeat would add nothing
    seeds = np.random.SeedSequence(seed).generate_state(n_repeats).tolist()
    return [fold for s in seeds for fold in make_folds(data.strata, data.groups, True, int(n_folds), s)]


def _numbered(pairs: list[tuple[IndexArray, IndexArray]], n_rows: int) -> list[OuterFold]:
    folds, repeat, number = [], 0, 0
    was_tested = np.zeros(n_rows, bool)
    for train, test in pairs:
        if was_tested[test].any():
            repeat, number = repeat + 1, 0
            was_tested[:] = False
        was_tested[test] = True
        folds.append(OuterFold(repeat, number, train, test))
        number += 1
    return folds
