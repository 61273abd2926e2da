"""The report's tables that a comparison does not already have."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from weald.comparison.results import Results
from weald.data.zones import written_locally
from weald.evaluation.problem import Problem
from weald.runtime.arrays import IndexArray
from weald.runtime.words import number, shortened
from weald.tasks.metrics import Answers

_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)
_RARE_THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02)
_CONFIDENCES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_WORST_ROWS = 10

Row = dict[str, Any]


def thresholds(answers: Answers) -> Iterator[Row]:
    """What follows from calling a row positive at each probability or above. A rare class gets lower ones too."""
    is_positive = answers.y == answers.positive
    lower = [threshold for threshold in _RARE_THRESHOLDS if threshold >= answers.mean(is_positive) / 4]
    for threshold in (*lower, *_THRESHOLDS):
        is_flagged = answers.responses[:, answers.positive] >= threshold
        yield {
            "threshold": threshold,
            "flagged": answers.mean(is_flagged),
            "precision": _share(answers, is_positive, among=is_flagged),
            "recall": _share(answers, is_flagged, among=is_positive),
            "false_positives": _share(answers, is_flagged, among=~is_positive),
        }


def confidences(answers: Answers) -> Iterator[Row]:
    """What follows from answering only where the predicted class has at least each probability."""
    chances, is_right = _chances(answers, answers.predicted), answers.y == answers.predicted
    for threshold in _CONFIDENCES:
        is_sure = chances >= threshold
        yield {"threshold": threshold, "answered": answers.mean(is_sure), "right": _share(answers, is_right, is_sure)}


def commonest_mistakes(results: Results, count: int) -> list[tuple[Any, Any, int]]:
    """The actual class, the predicted one, and the number of rows."""
    matrix = results.confusion_matrix()
    labels, counts = matrix.index, matrix.to_numpy() * ~np.eye(len(matrix), dtype=bool)
    cells = zip(*np.unravel_index(np.argsort(-counts, axis=None, kind="stable")[:count], counts.shape), strict=True)
    return [(labels[i], labels[j], counts[i, j]) for i, j in cells if counts[i, j]]


def name_rows(problem: Problem, given: pd.DataFrame | None, findings: pd.DataFrame) -> pd.DataFrame:
    """What a reader can find a row by: its place, and an id. Failing a given one, that is one that the audit found."""
    names, X = pd.DataFrame({"Row": np.arange(problem.data.n_rows)}) if given is None else given, problem.X
    if isinstance(X, pd.DataFrame) and names.shape[1] == 1:
        if ids := [name for name in findings["column"][findings["kind"] == "identifier"] if name in X]:
            names = names.assign(**{str(ids[0]): X[ids[0]].to_numpy()})
        elif not X.index.equals(pd.RangeIndex(len(X))):
            names = names.assign(**{str(X.index.name or "Index"): X.index.to_flat_index()})
    return names.rename(columns={"file_line": "Line in the file", "file_row": "Row in the file"})


def worst_rows(problem: Problem, rows: IndexArray, answers: Answers, features: Sequence[str]) -> Iterator[Row]:
    """The mistakes made with most confidence, or the largest errors, with each row's values of `features`."""
    if not problem.task.n_classes:
        badness = np.abs(answers.y - answers.predicted)
    else:
        badness = np.ones(len(rows)) if answers.probabilities is None else _chances(answers, answers.predicted)
    wrong = np.flatnonzero(answers.y != answers.predicted)
    for i in wrong[np.argsort(-badness[wrong], kind="stable")[:_WORST_ROWS]]:
        pair = np.array([answers.y[i], answers.predicted[i]])
        actual, predicted = problem.task.decode(pair)
        cells = [_cell(problem, rows[i], name) for name in features]
        yield {"row": rows[i], "actual": actual, "predicted": predicted, "badness": badness[i], "cells": cells}


def columns(problem: Problem) -> Iterator[Row]:
    """What each column was taken to be."""
    schema, X = problem.data.schema, problem.data.X
    if sparse.issparse(X):
        cells = sparse.coo_matrix(X)
        n_missing = np.bincount(cells.col[np.isnan(cells.data)], minlength=X.shape[1])
    else:
        n_missing = np.isnan(X).sum(axis=0)
    firsts = schema.first_features
    for column, first in zip(schema.columns, firsts, strict=True):
        yield {"column": column, "missing": n_missing[first] / X.shape[0]}


def class_shares(problem: Problem) -> list[tuple[Any, float]]:
    """The commonest first."""
    return list(pd.Series(problem.y[problem.usable_rows]).value_counts(normalize=True).items())


def _chances(answers: Answers, classes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(answers.responses[np.arange(len(classes)), classes])


def _share(answers: Answers, holds: NDArray[np.bool_], among: NDArray[np.bool_]) -> float:
    return answers.mean(holds & among) / answers.mean(among) if among.any() else math.nan


def _cell(problem: Problem, row: int, name: str) -> str:
    schema = problem.data.schema
    position = schema.names.index(name)
    column, value = schema.columns[position], problem.data.X[row, schema.first_features[position]]
    if math.isnan(value):
        return "(missing)"
    if column.kind == "text":
        return shortened(problem.data.take([row]).texts()[position][0], 80)
    if column.kind == "date":
        return written_locally(round(value), column.zone)
    return str(column.levels[int(value)]) if column.levels else number(float(value), 6)
