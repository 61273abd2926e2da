"""Predicting for a file of any length, a batch of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.cli.backend.dataset import find_class, training_habits, training_table
from weald.cli.backend.levels import LevelMatcher, describe_respelling
from weald.cli.backend.reasons import Reasoner
from weald.data.schema import Schema, Unseen
from weald.data.target import log_of_exposure
from weald.io.reading import Kind, ReadOptions, Source, read_batches
from weald.io.reading.options import listed, quoted
from weald.methods.members import model_of
from weald.tasks import SeveralLabels, SeveralNumbers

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
    model: Any, source: Source, options: ReadOptions, request: Request, say: Callable[[str], None]
) -> Iterator[pd.DataFrame]:
    """Yield a row for each of the file's, in order. Unseen categories are told of once, at the end."""
    schema: Schema = model_of(model).schema
    decide = _decision_rule(model, request, say)
    reasoner = Reasoner(model, request.reasons, say) if request.reasons else None
    width = model_of(model).task.n_outputs * (schema.n_features if reasoner else 1)
    step = max(1, _CELLS_AT_ONCE // width)
    kinds: dict[str, Kind] = {
        column.name: "category" if column.kind == "text" else column.kind for column in schema.columns
    }
    role, offset_column = _offset_column(model, request)
    kinds |= {offset_column: "number"} if offset_column is not None else {}
    matchers = {
        index: LevelMatcher(column, strict=request.strict)
        for index, column in enumerate(schema.columns)
        if column.kind == "category" and not column.is_empty
    }
    batches = read_batches(
        source,
        kinds,
        _as_in_training(options, model),
        request.keep,
        named=schema.named,
        in_training=training_habits(model),
        zones={column.name: column.zone for column in schema.columns if column.zoned},
        ignored={column.name for column in schema.columns if column.is_empty},
    )
    unseen: Unseen = {}
    n_done = 0
    for batch in batches:
        for remark in batch.remarks:
            say(remark)
        for matcher in matchers.values():
            batch.frame[matcher.column.name] = matcher.match(batch.frame[matcher.column.name])
        unseen = {index: matcher.unseen for index, matcher in matchers.items() if matcher.unseen}
        if unseen and request.strict:
            schema.report_unseen(unseen, strict=True)
        for start in range(0, len(batch.frame), step):
            X, kept = batch.frame[start : start + step], batch.kept[start : start + step]
            given = {} if offset_column is None else {"offset": _offsets(X[offset_column], role, n_done)}
            X, n_done = X[schema.names] if given else X, n_done + len(X)
            columns, choices = _answers(model, X, decide, given)
            yield _beside(kept, columns | (reasoner.columns(X, choices) if reasoner else {}))
    if respelling := describe_respelling(list(matchers.values())):
        say(respelling)
    if unseen:
        schema.report_unseen(unseen, strict=False)


def _offset_column(model: Any, request: Request) -> tuple[str, str | None]:
    """Whether it holds the offset or the exposure, and its name. None if the model needs neither."""
    asked = {role: name for role in ("offset", "exposure") if (name := getattr(request, role)) is not None}
    if not model_of(model).needs_offset:
        if asked:
            raise ValueError(f"The model was fitted without an offset, so it takes no --{next(iter(asked))}.")
        return "offset", None
    found = asked or {role: name for role in ("offset", "exposure") if (name := training_table(model).get(role))}
    if len(found) != 1:
        raise ValueError("The model was fitted with an offset. Name its column with either --offset or --exposure.")
    return next((role, str(name)) for role, name in found.items())


def _offsets(column: "pd.Series[Any]", role: str, n_before: int) -> NDArray[np.float64]:
    values = column.to_numpy(np.float64, na_value=np.nan)
    is_usable = np.isfinite(values) & ((values > 0) | (role == "offset"))
    if not is_usable.all():
        wanted = "a number" if role == "offset" else "a number above 0"
        row = n_before + int(is_usable.argmin())
        raise ValueError(
            f"The {role} {quoted(str(column.name))} is not {wanted}, first in row {row} (counting from 0)."
        )
    return values if role == "offset" else log_of_exposure(values, len(values))


def _as_in_training(options: ReadOptions, model: Any) -> ReadOptions:
    """What marked a gap then still does, and an NA that was a category still is."""
    markers = training_table(model).get("missing")
    if markers is None and any("NA" in column.levels for column in model_of(model).schema.columns):
        markers = [""]
    return options if markers is None else replace(options, missing=[*map(str, markers), *(options.missing or ())])


Decide = Callable[[NDArray[Any]], NDArray[np.intp]]


def _decision_rule(model: Any, request: Request, say: Callable[[str], None]) -> Decide:
    """From probabilities to each row's position among the classes."""
    threshold = request.threshold
    if threshold is None:
        if request.positive is not None:
            raise ValueError("--positive says which class --threshold is for. Give a threshold too.")
        return lambda probabilities: probabilities.argmax(axis=1)
    if not 0 <= threshold <= 1:
        raise ValueError(f"--threshold must be a probability from 0 to 1, not {threshold}.")
    classes = model.classes_.tolist() if model_of(model).task.n_classes else []
    if len(classes) != 2:
        raise ValueError("--threshold needs a model with two classes.")
    label = training_table(model).get("positive", classes[1]) if request.positive is None else request.positive
    positive = find_class(classes, str(label))
    say(f"Predicting {quoted(str(classes[positive]))} where its probability is at least {threshold:g}.")
    return lambda probabilities: np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def _answers(
    model: Any, X: pd.DataFrame, decide: Decide, given: dict[str, Any]
) -> tuple[dict[str, Any], NDArray[np.intp] | None]:
    """The output's columns, and each row's class as a position."""
    if isinstance(task := model_of(model).task, SeveralNumbers):
        responses = model_of(model).responses(X, model.n_jobs)
        columns = task.as_columns(task.choose(responses), "prediction")
        if isinstance(task, SeveralLabels):
            columns |= {f"probability_{name}": chances for name, chances in zip(task.names, responses.T, strict=True)}
        return columns, None
    if hasattr(model, "classes_"):
        probabilities = model.predict_proba(X, **given)
        choices = decide(probabilities)
        by_class = {f"probability_{label}": p for label, p in zip(model.classes_, probabilities.T, strict=True)}
        return {"prediction": model.classes_[choices], **by_class}, choices
    predictions = model.predict(X, **given)
    if predictions.ndim == 2:
        return {f"quantile_{level:g}": q for level, q in zip(sorted(model.quantile), predictions.T, strict=True)}, None
    bounds = zip(("low", "high"), model.predict_interval(X).T, strict=True) if hasattr(model, "coverage") else ()
    return {"prediction": predictions, **dict(bounds)}, None


def _beside(kept: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    if taken := [name for name in kept if name in columns]:
        raise ValueError(f"Cannot keep {listed(list(map(str, taken)))}: the output has such a column. Rename it.")
    return pd.concat([kept, pd.DataFrame(columns, index=kept.index)], axis=1)
