"""How the errors differ between the parts of the table that a column marks out."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weald.data.schema import Column
from weald.data.zones import written_locally
from weald.evaluation.problem import Problem
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.words import number
from weald.tasks.metrics import Answers

_MOST_LEVELS = 6
_SURE = 3  # standard errors, since many segments are looked at
_MUCH_WORSE = 1.25


class Segment(NamedTuple):
    name: str
    n_rows: int
    error: float  # the share of wrong classes, or the mean size of an error
    actual: float  # the mean, or the share of the positive class
    predicted: float
    is_worse: bool  # than the other rows, clearly


def by_column(problem: Problem, rows: IndexArray, answers: Answers, name: str) -> Iterator[Segment]:
    schema = problem.data.schema
    position = schema.names.index(name)
    values = problem.data.X[:, [schema.first_features[position]]]
    values = (values if isinstance(values, np.ndarray) else values.toarray())[rows, 0]
    errors, actual, predicted = np.abs(answers.y - answers.predicted), answers.y, answers.predicted
    if answers.n_classes:
        k = answers.positive or 0
        errors, actual = (errors > 0) * 1.0, answers.y == k
        predicted = answers.predicted == k if answers.probabilities is None else answers.probabilities[:, k]
    for label, is_in in _parts(schema.columns[position], values):
        if not (n_rows := int(is_in.sum())):
            continue
        own = answers.take(np.flatnonzero(is_in))
        error, whole = own.mean(errors[is_in]), answers.mean(errors)
        is_worse = error > _MUCH_WORSE * whole and error - whole > _SURE * errors.std() / np.sqrt(n_rows)
        yield Segment(label, n_rows, error, own.mean(actual[is_in]), own.mean(predicted[is_in]), bool(is_worse))


def _parts(column: Column, values: Floats) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """The commonest values of a category, or else quarters of the range, and then the gaps."""
    is_known = ~np.isnan(values)
    distinct, counts = np.unique(values[is_known], return_counts=True)
    if column.levels or len(distinct) <= _MOST_LEVELS:
        shown = np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        yield from ((_written(column, value), values == value) for value in shown)
        yield f"({len(distinct) - len(shown):,} other values)", is_known & ~np.isin(values, shown)
    else:
        cuts = np.unique(np.quantile(values[is_known], [0.25, 0.5, 0.75], method="lower"))
        for low, high in pairwise([0, *distinct.searchsorted(cuts, "right"), len(distinct)]):
            if low < high:
                ends = dict.fromkeys(_written(column, distinct[at]) for at in (low, high - 1))
                yield " to ".join(ends), (distinct[low] <= values) & (values <= distinct[high - 1])
    yield "(missing)", ~is_known


def _written(column: Column, value: float) -> str:
    if column.kind == "date":
        return written_locally(round(value), column.zone)
    return str(column.levels[int(value)]) if column.levels else number(float(value), 4)
