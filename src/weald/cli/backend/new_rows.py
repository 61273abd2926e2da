"""Reading a file for a fitted model, a batch of rows at a time, as its training file was read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald import _kernel
from weald.auditing.drift import Drift
from weald.cli.backend.levels import LevelMatcher, describe_respelling
from weald.cli.backend.saved import training_table
from weald.data.schema import Schema, Unseen
from weald.io.reading import Batch, Kind, ReadOptions, Source, read_batches
from weald.io.reading.notation import Habits
from weald.runtime.words import quoted


def read_for_model(
    model: Any,
    source: Source,
    options: ReadOptions,
    say: Callable[[str], None],
    drift: Drift,
    *,
    numbers: Sequence[str] = (),
    keep: Sequence[str] = (),
    strict: bool = False,
) -> Iterator[Batch]:
    """`numbers` are further columns for each frame. Unseen categories are told of once, at the end."""
    schema: Schema = model._model.schema
    kinds: dict[str, Kind] = {
        column.name: "category" if column.kind == "text" else column.kind for column in schema.columns
    }
    kinds |= dict.fromkeys(numbers, "number")
    matchers = {
        index: LevelMatcher(column, strict=strict)
        for index, column in enumerate(schema.columns)
        if column.kind == "category" and not column.is_empty
    }
    batches = read_batches(
        source,
        kinds,
        as_in_training(options, model),
        keep,
        named=schema.named,
        in_training=_training_habits(model),
        zones={column.name: column.zone for column in schema.columns if column.zoned},
        ignored={column.name for column in schema.columns if column.is_empty},
    )
    unseen: Unseen = {}
    for batch in batches:
        for remark in batch.remarks:
            say(remark)
        for matcher in matchers.values():
            batch.frame[matcher.column.name] = matcher.match(batch.frame[matcher.column.name])
        unseen = {index: matcher.unseen for index, matcher in matchers.items() if matcher.unseen}
        if unseen and strict:
            schema.report_unseen(unseen, strict=True)
        drift.watch(batch.frame[schema.names])
        yield batch
    if respelling := describe_respelling(list(matchers.values())):
        say(respelling)
    if unseen:
        schema.report_unseen(unseen, strict=False)


def find_offset_column(model: Any, given: Mapping[str, str | None]) -> tuple[str, str | None]:
    """Whether it holds the offset or the exposure, and its name. None if the model needs neither."""
    asked = {role: name for role in ("offset", "exposure") if (name := given[role]) is not None}
    if not model._model.needs_offset:
        if asked:
            raise ValueError(f"The model was fitted without an offset, so it takes no --{next(iter(asked))}.")
        return "offset", None
    found = asked or {role: name for role in ("offset", "exposure") if (name := training_table(model).get(role))}
    if len(found) != 1:
        raise ValueError("The model was fitted with an offset. Name its column with either --offset or --exposure.")
    return next((role, str(name)) for role, name in found.items())


def read_offsets(column: "pd.Series[Any]", role: str, n_before: int) -> NDArray[np.float64]:
    values = column.to_numpy(np.float64, na_value=np.nan)
    is_usable = np.isfinite(values) & ((values > 0) | (role == "offset"))
    if not is_usable.all():
        wanted = "a number" if role == "offset" else "a number above 0"
        row = n_before + int(is_usable.argmin())
        raise ValueError(
            f"The {role} {quoted(str(column.name))} is not {wanted}, first in row {row} (counting from 0)."
        )
    return values if role == "offset" else _kernel.log(values)


def _training_habits(model: Any) -> Habits:
    match kept := training_table(model):
        case {"decimal": None | "." | ",", "date_order": None | "dmy" | "mdy" | "ymd", "percentages": list()}:
            return Habits(kept["decimal"], kept["date_order"], kept["percentages"])
    return Habits()


def as_in_training(options: ReadOptions, model: Any) -> ReadOptions:
    """What marked a gap then still does, and an NA that was a category still is."""
    markers = training_table(model).get("missing")
    if markers is None and any("NA" in column.levels for column in model._model.schema.columns):
        markers = [""]
    return options if markers is None else replace(options, missing=[*map(str, markers), *(options.missing or ())])
