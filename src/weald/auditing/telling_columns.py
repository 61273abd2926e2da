"""Columns that give the target away on their own: by their values, by being empty, or by numbering the rows."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, stats

from weald.auditing.subject import FEWEST_ROWS, Finding, Subject
from weald.data.schema import Column
from weald.runtime.arrays import Matrix
from weald.runtime.words import percent

_SAMPLE_ROWS = 10_000
_LEAK_SKILL = {"classification": 0.95, "regression": 0.98}
_STRONG_CORRELATION = 0.7  # of being empty with the outcome
_ORDERED_CORRELATION = 0.5  # of an identifier with the outcome
_PURER = 20  # times fewer exceptions on one side than on the other
_CHANCE = 1e-8
_REMEDY = "Drop it, unless it is known before the outcome is."
IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|number|index))$|[a-z]I[dD]$")


def telling_columns(subject: Subject) -> Iterator[Finding]:
    y, task = subject.y, subject.problem.task.name
    if len(y) < FEWEST_ROWS:
        return
    # Shuffled, so that rows with equal values do not stand in the order of the file.
    rows = np.random.default_rng(0).choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    outcome = pd.factorize(y[rows])[0] if subject.has_classes else stats.rankdata(y[rows])
    for position, values in _candidates(subject.matrix[rows], outcome):
        column = subject.columns[position]
        ordered = _in_natural_order(values, column)
        skill = _skill(ordered, outcome, task)
        if tell := _tell_of_gaps(subject, np.isnan(values), y[rows]):
            message = f"Whether column {column.name!r} is empty gives the target away: {tell}."
            yield Finding("leak", column.name, f"{message} {_REMEDY}")
        elif _is_identifier(values, column, len(y)):
            link = _link_of_identifier(subject, ordered, outcome, skill)
            yield Finding("identifier", column.name, f"Column {column.name!r} looks like an identifier{link}. Drop it.")
        elif skill >= _LEAK_SKILL[task] and not _follows_the_clock(subject, rows, values):
            message = f"Column {column.name!r} alone predicts the target almost perfectly."
            yield Finding("leak", column.name, f"{message} {_REMEDY}")


def _follows_the_clock(subject: Subject, rows: NDArray[Any], values: NDArray[Any]) -> bool:
    """In a smooth series, neighbours in time foretell each other. That is for the trial of date order to judge."""
    clocks: list[NDArray[Any]] = [each for column, each in subject.dense_columns if column.kind == "date"]
    clocks += [] if (times := subject.problem.data.times) is None else [times]
    ranks = stats.rankdata(np.nan_to_num(values))
    return any(abs(_correlation(ranks, stats.rankdata(np.nan_to_num(clock[rows])))) >= 0.999 for clock in clocks)


def _tell_of_gaps(subject: Subject, is_empty: NDArray[np.bool_], y: NDArray[Any]) -> str | None:
    """Either the gaps follow the target closely, or the rows on one side nearly all have the same target."""
    if min(is_empty.sum(), (~is_empty).sum()) < FEWEST_ROWS / 2:
        return None
    for is_side, side, other in ((~is_empty, "filled in", "empty"), (is_empty, "empty", "filled in")):
        values, counts = np.unique(y[is_side], return_counts=True)
        is_usual = y == values[counts.argmax()]
        here, there = is_usual[is_side].mean(), is_usual[~is_side].mean()
        is_pure = _PURER * (1 - here) <= 1 - there and counts.max() >= 0.1 * is_usual.sum()
        if here <= there or stats.hypergeom.sf(counts.max() - 1, len(y), is_usual.sum(), is_side.sum()) > _CHANCE:
            continue
        if is_pure or _correlation(is_side, is_usual) >= _STRONG_CORRELATION:
            (label,) = subject.problem.task.decode(values[[counts.argmax()]]).tolist()
            where = (
                f"{percent(here)} of the rows where it is {side}, and in {percent(there)} of those where it is {other}"
            )
            return f"the target is {label!r} in {where}"
    if subject.has_classes or abs(_correlation(is_empty, stats.rankdata(y))) < _STRONG_CORRELATION:
        return None
    return (
        f"its median is {np.median(y[is_empty]):g} where the column is empty, and {np.median(y[~is_empty]):g} elsewhere"
    )


def _link_of_identifier(subject: Subject, ordered: NDArray[Any], outcome: NDArray[Any], skill: float) -> str:
    """Neighbours may be alike without any order, as the lines of one invoice are."""
    ranks = stats.rankdata(np.nan_to_num(ordered))
    if subject.has_classes:  # each class stands at the mean rank of its rows
        outcome = (np.bincount(outcome, ranks) / np.bincount(outcome))[outcome]
    if skill <= max(0.2, 4 / np.sqrt(len(outcome))):
        return ""
    if (correlation := abs(_correlation(ranks, outcome))) >= _ORDERED_CORRELATION:
        return f" that runs in order of outcome (rank correlation {correlation:.2f}), so it may flatter the scores"
    return ", and rows with neighbouring values of it have like outcomes, so it may flatter the scores"


def _correlation(a: NDArray[Any], b: NDArray[Any]) -> float:
    spread = a.std() * b.std()
    return float(np.mean((a - a.mean()) * (b - b.mean())) / spread) if spread else 0.0


def _candidates(matrix: Matrix, outcome: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each column's values. A sparse column too empty to mark the rows with an uncommon outcome is passed over."""
    if not sparse.issparse(matrix):
        yield from enumerate(matrix.T)
        return
    by_column = sparse.csc_matrix(matrix)
    uncommon = len(outcome) - np.unique(outcome, return_counts=True)[1].max()
    for position in np.flatnonzero(2 * np.diff(by_column.indptr) >= uncommon).tolist():
        yield position, by_column[:, position].toarray().ravel()


def _in_natural_order(values: NDArray[Any], column: Column) -> NDArray[Any]:
    """Categories ranked so that C9 comes before C10, as identifiers are handed out."""
    if not column.n_unordered_levels:
        return values
    codes = np.unique(values[~np.isnan(values)]).astype(int).tolist()
    codes.sort(key=lambda code: (len(text := str(column.levels[code])), text))
    return np.asarray(pd.Index(codes, dtype=float).get_indexer(pd.Index(values, dtype=float)))


def _skill(values: NDArray[Any], outcome: NDArray[Any], task: str) -> float:
    """How well a row's neighbour along the column foretells its outcome: 0 by chance, 1 at best."""
    steps = np.diff(outcome[np.argsort(values, kind="stable")])
    if task == "regression":
        return float(1 - np.mean(steps**2) / (2 * outcome.var())) if outcome.var() else 0.0
    shares = np.bincount(outcome) / len(outcome)
    unavoidable = len(shares) - 1  # even a perfect column changes class this often
    by_chance = len(outcome) * (1 - shares @ shares) - unavoidable
    return float(1 - (np.count_nonzero(steps) - unavoidable) / by_chance) if by_chance >= 8 else 0.0


def _is_identifier(values: NDArray[Any], column: Column, n_rows: int) -> bool:
    known = values[~np.isnan(values)]
    if column.kind == "category":
        n_levels = column.n_unordered_levels or len(np.unique(known))  # an order may list levels that no row has
        return bool(n_levels >= max(FEWEST_ROWS, 0.9 * n_rows * len(known) / len(values)))
    if (
        column.kind != "number"
        or 2 * len(known) < len(values)
        or not np.all(np.isfinite(known) & (known == known.round()))
    ):
        return False
    distinct = len(np.unique(known))
    is_serial = distinct == len(known) and np.ptp(known) < 2 * n_rows
    return bool(is_serial or (distinct >= 0.9 * len(known) and IDENTIFIER_NAME.search(column.name)))
