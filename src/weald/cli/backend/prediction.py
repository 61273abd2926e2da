"""Predicting for a file of any length, a batch of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.auditing.drift import Drift
from weald.cli.backend.description import describe_decision
from weald.cli.backend.new_rows import find_offset_column, read_for_model, read_offsets
from weald.cli.backend.saved import SavedModel, find_class, training_table
from weald.io.reading import ReadOptions, Source
from weald.runtime.notices import warn
from weald.runtime.words import listed
from weald.tasks import Intervals, SeveralLabels, SeveralNumbers

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Request:
    """What to write beside each prediction, and how to decide it."""

    keep: Sequence[str] = ()
    threshold: float | None = None
    positive: str | None = None
    reasons: int = 0
    strict: bool = False
    offset: str | None = None
    exposure: str | None = None


def predict_file(
    model: SavedModel, source: Source, options: ReadOptions, request: Request, say: Callable[[str], None]
) -> Iterator[pd.DataFrame]:
    """Yield a row for each of the file's, in order. If they are unlike the training rows, it says so at the end."""
    schema, drift = model._model.schema, Drift(model)
    _decide(model, request, say)
    reasoner = None
    if request.reasons:
        from weald.cli.backend.reasons import Reasoner  # which needs scikit-learn

        reasoner = Reasoner(model.estimator, request.reasons, say)
    width = model._model.task.n_outputs * (schema.n_features if reasoner else 1)
    step = max(1, _CELLS_AT_ONCE // width)
    role, offset_column = find_offset_column(model, vars(request))
    numbers, n_done = [] if offset_column is None else [offset_column], 0
    for batch in read_for_model(
        model, source, options, say, drift, numbers=numbers, keep=request.keep, strict=request.strict
    ):
        for start in range(0, len(batch.frame), step):
            X, kept = batch.frame[start : start + step], batch.kept[start : start + step]
            given = {} if offset_column is None else {"offset": read_offsets(X[offset_column], role, n_done)}
            X, n_done = X[schema.names] if given else X, n_done + len(X)
            columns, choices = _answers(model, X, given)
            yield _beside(kept, columns | (reasoner.columns(X, choices) if reasoner else {}))
    if warning := drift.warning():
        warn(warning)


def _decide(model: SavedModel, request: Request, say: Callable[[str], None]) -> None:
    """The options come before what the model keeps."""
    task, threshold = model._model.task, request.threshold
    kept = getattr(task, "decision", None)
    if threshold is None and request.positive is not None:
        raise ValueError("--positive says which class --threshold is for. Give a threshold too.")
    if threshold is not None:
        if not 0 <= threshold <= 1:
            raise ValueError(f"--threshold must be a probability from 0 to 1, not {threshold}.")
        if task.n_classes != 2:
            raise ValueError("--threshold needs a model with two classes.")
        classes = model.classes_.tolist()
        usual = classes[kept.positive] if kept else training_table(model).get("positive", classes[1])
        label = classes[find_class(classes, str(usual if request.positive is None else request.positive))]
        model._model = replace(model._model, task=task.deciding(label, threshold))
    if rule := describe_decision(model):
        say(f"Predicting {rule}{', as saved with the model' if threshold is None else ''}.")


def _answers(
    model: SavedModel, X: pd.DataFrame, given: dict[str, Any]
) -> tuple[dict[str, Any], NDArray[np.intp] | None]:
    """The output's columns, and each row's class as a position."""
    if isinstance(task := model._model.task, SeveralNumbers):
        responses = model._model.responses(X, model.n_jobs)
        columns = task.as_columns(task.choose(responses), "prediction")
        if isinstance(task, SeveralLabels):
            columns |= {f"probability_{name}": chances for name, chances in zip(task.names, responses.T, strict=True)}
        return columns, None
    if hasattr(model, "classes_"):
        probabilities = model.predict_proba(X, **given)
        choices = task.choose(probabilities)
        by_class = {f"probability_{label}": p for label, p in zip(model.classes_, probabilities.T, strict=True)}
        return {"prediction": model.classes_[choices], **by_class}, choices
    predictions = model.predict(X, **given)
    if predictions.ndim == 2:
        return {f"quantile_{level:g}": q for level, q in zip(_levels(model), predictions.T, strict=True)}, None
    bounds = zip(("low", "high"), model.predict_interval(X).T, strict=True) if isinstance(task, Intervals) else ()
    return {"prediction": predictions, **dict(bounds)}, None


def _levels(model: SavedModel) -> list[float]:
    return sorted(getattr(model.parameter("loss"), "quantile", model.parameter("quantile")))


def _beside(kept: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    if taken := [name for name in kept if name in columns]:
        raise ValueError(f"Cannot keep {listed(list(map(str, taken)))}: the output has such a column. Rename it.")
    return pd.concat([kept, pd.DataFrame(columns, index=kept.index)], axis=1)
