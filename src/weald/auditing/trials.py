"""The findings that take a model: what a score rests on, and whether shuffled folds flatter it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.auditing.missing_codes import codes_in
from weald.auditing.probe import FEWEST_ROWS, MOST_ROWS, Loss, Probe
from weald.auditing.subject import Finding, Subject
from weald.auditing.telling_columns import IDENTIFIER_NAME
from weald.data.folds import forward_folds
from weald.data.schema import Column
from weald.data.wild_targets import find_wild
from weald.evaluation.problem import Problem
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks import Classification

_MOST_CLASSES = 12  # the rarer ones are taken as one
_MOST_CANDIDATES = 2  # for each kind of finding
_FEWEST_KEYS = 15
_MANY_KEYS = 50
_MOST_VISITS = 40
_KEY_NAME = re.compile(
    IDENTIFIER_NAME.pattern + r"|(?i:^(subject|patient|person|participant|customer|user|household)$)"
)
_FEWEST_INSTANTS = 5
_TIME_NAME = re.compile(r"(?i)(^|[\W_])(date|time|timestamp|year|month|week|day|period)([\W_]|$)")


def with_trials(subject: Subject, findings: list[Finding], n_threads: int) -> list[Finding]:
    """The leaks and identifiers in `findings`, then what a model shows once those are gone, which they would mask."""
    suspects = {finding.column for finding in findings}
    is_kept = np.array([column.name not in suspects for column in subject.columns])
    rows = _fair_rows(subject)
    if len(rows) < FEWEST_ROWS or not is_kept.any() or np.ptp(subject.y[rows]) == 0:
        return findings
    whole = Subject(_with_fewer_classes(subject.problem).take(rows))
    sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS])
    plain = Probe.run(whole.problem.take(sample).with_columns(is_kept), n_threads)
    keys = list(_repeated_keys(whole, is_kept, plain))
    found = [*keys, *_time_order(whole, sample, plain)]
    if not (leaks := [finding for finding in findings if finding.kind == "leak"]):
        return [*findings, *found, *_dominant_column(plain, {finding.column for finding in keys})]
    if loss := Probe.run(whole.problem.take(sample), n_threads).loss_to(plain):
        them = "it" if len(suspects) == 1 else f"the {len(suspects):,} columns that are named here"
        scores = f" A quick model scores {loss.before} with {them}, and {loss.after} without."
        findings = [each._replace(message=each.message + scores) if each is leaks[0] else each for each in findings]
    return [*findings, *found]


def _fair_rows(subject: Subject) -> IndexArray:
    """Without the wild targets and the codes, which would be most of any error."""
    if subject.has_classes:
        return np.arange(len(subject.y))
    rows = np.flatnonzero(~np.isin(subject.y, codes_in(subject.y)))
    return np.delete(rows, find_wild(subject.y[rows]))


def _with_fewer_classes(problem: Problem) -> Problem:
    if problem.task.n_classes <= _MOST_CLASSES:
        return problem
    ranks = np.argsort(np.argsort(-np.bincount(problem.data.y), kind="stable"))
    y, task = np.minimum(ranks, _MOST_CLASSES - 1)[problem.data.y], Classification(classes=np.arange(_MOST_CLASSES))
    return Problem(replace(problem.data, y=y, task=task, cache={}))


def _dominant_column(plain: Probe, explained: set[str | None]) -> Iterator[Finding]:
    names, shares = plain.problem.data.schema.names, plain.importances / (plain.importances.sum() or 1)
    least = max(0.2, 1.5 * np.sort([0, 0, *shares])[-3])  # one of several equals is not what the score rests on
    for j in np.argsort(-shares, kind="stable")[: _MOST_CANDIDATES * (len(names) > 1)].tolist():
        if shares[j] < least or names[j] in explained or not (loss := plain.loss_to(plain.without([names[j]]))):
            continue
        if loss.is_sure and ((loss.gain_lost >= 1 / 3 and loss.rise >= 0.15) or loss.rise >= 2):
            scores = f"a quick model scores {loss.before} with it, and {loss.after} without"
            question = "Is it known before the outcome is? If it is, all is well. If not, drop it."
            yield Finding("dominant", names[j], f"The score rests on column {names[j]!r}: {scores}. {question}")
            return


class _Key(NamedTuple):
    name: str
    keys: IndexArray
    agreement: float
    is_label: bool  # its values only name things, so a model may not learn from their order either


def _repeated_keys(whole: Subject, is_kept: NDArray[np.bool_], plain: Probe) -> Iterator[Finding]:
    candidates = [key for j, each in enumerate(whole.dense_columns) if is_kept[j] and (key := _as_key(whole, *each))]
    # The key itself has more values than what merely goes with it, such as a customer's town.
    candidates.sort(key=lambda key: (not key.is_label, -round(key.agreement, 1), -key.keys.max()))
    for name, keys, agreement, is_label in candidates[:_MOST_CANDIDATES]:
        shuffled = plain
        if len(keys) > MOST_ROWS:  # a sample of the rows would have few repeats, so whole keys are drawn
            drawn = np.random.default_rng(0).permutation(keys.max() + 1)[keys]
            rows = np.sort(np.argsort(drawn, kind="stable")[:MOST_ROWS])
            shuffled, keys = Probe.run(whole.problem.take(rows).with_columns(is_kept), plain.n_threads), keys[rows]
        if (loss := shuffled.loss_to(shuffled.grouped_by(keys, [name] * is_label))) and _is_clear(loss):
            alike = "nearly the same target" if agreement >= 0.8 else "similar targets"
            yield Finding(
                "repeated_key",
                name,
                f"Rows that share a value of {name!r} have {alike}. A quick model scores {loss.before} "
                f"on the plain folds, and {loss.after} with that column as the group. If the model is to meet new "
                f"values of it, make it the group (--group), so that its rows stay on one side of every split.",
            )
            return


def _as_key(whole: Subject, column: Column, values: Floats) -> _Key | None:
    """The more a column looks like a key, the less the targets within it need agree for it to be tried."""
    if not (column.kind == "category" or (column.kind == "number" and _are_whole(values))):
        return None
    codes = codes_in(values) if column.kind == "number" else []
    keys = pd.factorize(np.where(np.isin(values, codes), np.nan, values))[0]
    keys[keys < 0] = keys.max() + 1 + np.arange(np.count_nonzero(keys < 0))  # gaps have nothing in common
    sizes = np.bincount(keys)
    is_panel = np.bincount(sizes).max() >= 0.8 * len(sizes) and sizes.mean() <= _MOST_VISITS
    is_label = bool(_KEY_NAME.search(column.name) or (is_panel and not _TIME_NAME.search(column.name)))
    # Few keys are more often an ordinary category, such as a district.
    least = 0.15 if is_label else 0.85 if len(sizes) <= _MANY_KEYS else 0.3 if sizes.mean() <= 10 else 0.55
    agreement = _agreement(keys, whole)
    return _Key(column.name, keys, agreement, is_label) if agreement >= least else None


def _are_whole(values: Floats) -> bool:
    some = values[:: 1 + len(values) // 1_000]
    return bool(np.all((some == some.round()) | np.isnan(some)))


def _agreement(keys: IndexArray, subject: Subject) -> float:
    """The share of the target's variance that lies between the keys: 0 by chance, and 1 if no key's rows differ."""
    sizes = np.bincount(keys)
    n_repeats = len(keys) - len(sizes)
    if np.count_nonzero(sizes > 1) < _FEWEST_KEYS or n_repeats < len(keys) / 5 or sizes.max() > len(keys) / 4:
        return 0.0
    y = subject.y if subject.has_classes else pd.Series(subject.y).rank().to_numpy()
    targets = (y == k for k in np.unique(y)) if subject.has_classes else [y]
    squares = np.array([_sums_of_squares(each.astype(np.float64), keys, sizes) for each in targets]).sum(axis=0)
    return float(1 - squares[0] / n_repeats / (squares[1] / len(keys)))


def _sums_of_squares(y: Floats, keys: IndexArray, sizes: NDArray[Any]) -> tuple[float, float]:
    """Within the keys, and in all."""
    return np.square(y - (np.bincount(keys, y) / sizes)[keys]).sum(), np.square(y - y.mean()).sum()


def _time_order(whole: Subject, sample: IndexArray, plain: Probe) -> Iterator[Finding]:
    if whole.problem.data.times is not None:
        return
    candidates = []
    for column, values in whole.dense_columns:
        is_date = column.kind == "date"
        if is_date or (column.kind == "number" and _TIME_NAME.search(column.name)):
            steps = np.diff(values[np.isfinite(values)])
            rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
            order = max(rising, falling) / max(rising + falling, 1)
            if len(steps) >= 0.9 * len(values) and (is_date or order == 1):
                candidates.append((order, column.name, values[sample]))
    for order, name, values in sorted(candidates, key=lambda each: -each[0])[:1]:
        instants, times = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)
        if len(instants) < _FEWEST_INSTANTS:
            return
        # The last two fifths are tested, so that the model has about as many rows to learn from as in the plain folds.
        folds = forward_folds(replace(plain.problem.data, times=times, groups=None), 4)[-2:]
        if (loss := plain.loss_to(plain.without([name], folds))) and _is_clear(loss):
            opening = f"The rows are in order of {name!r}" if order >= 0.99 else f"The rows are dated by {name!r}"
            yield Finding(
                "time_order",
                name,
                f"{opening}. On the latest of them, a quick model scores {loss.before} if the folds are shuffled, and "
                f"{loss.after} if it learns only from earlier rows. If the model is to predict the future, split by "
                "that column (--time).",
            )


def _is_clear(loss: Loss) -> bool:
    return loss.is_sure and (loss.rise >= 0.3 or (loss.rise >= 0.1 and loss.gain_lost >= 1 / 3))
