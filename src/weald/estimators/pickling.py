"""An estimator's state in a pickle. It names no class of weald but the public ones, so the others are free to move."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from weald.data.schema import Schema
from weald.estimators.parameters import Unsaved
from weald.methods.members import as_member
from weald.model.committee import Committee
from weald.model.file.models import read_model, write_model
from weald.model.file.values import ValueReader, ValueWriter
from weald.model.model import Model
from weald.runtime.threads import count_threads
from weald.tasks import Task


def to_state(attributes: Mapping[str, Any]) -> dict[str, Any]:
    unsaved = {name: value.kind for name, value in attributes.items() if isinstance(value, Unsaved)}
    state = {name: value for name, value in attributes.items() if name not in unsaved and name != "_held_out"}
    if "_model" in state:
        writer = _Writer()
        state["_model"] = writer.finish(write_model(state["_model"], writer, ())), writer.values
    # skops, which MLflow saves with, takes arrays but no data frames.
    if frames := {name: _as_columns(state.pop(name)) for name, value in attributes.items() if _is_plain_frame(value)}:
        state["_frames"] = frames
    return state | ({"_unsaved": unsaved} if unsaved else {})


def from_state(state: Mapping[str, Any], kind_of_task: type[Task]) -> dict[str, Any]:
    attributes = dict(state)
    attributes |= {name: Unsaved(kind) for name, kind in attributes.pop("_unsaved", {}).items()}
    attributes |= {name: pd.DataFrame(columns) for name, columns in attributes.pop("_frames", {}).items()}
    match attributes.get("_model"):
        case (bytes(packed), values):
            reader = _Reader(packed, values)
            members = list(map(as_member, attributes["_estimators"]))
            attributes["_model"] = read_model(reader.document, reader, kind_of_task, members)
        case Model() as released:
            attributes["_model"], attributes["_estimators"] = _upgraded(vars(released), kind_of_task)
    return attributes


def _is_plain_frame(value: Any) -> bool:
    is_numbered = isinstance(value, pd.DataFrame) and value.index.equals(pd.RangeIndex(len(value)))
    return is_numbered and value.columns.is_unique


def _as_columns(frame: pd.DataFrame) -> dict[Any, Any]:
    return {name: column.to_numpy() for name, column in frame.items()}


def _upgraded(model: dict[str, Any], kind_of_task: type[Task]) -> tuple[Model, tuple[Any, ...]]:
    """Release 0.1.0 pickled the objects themselves: a model without a task, and a committee of estimators.

    So the classes that it named must stay where they are. tests/released holds them to that.
    """
    schema, scorer, classes = Schema.from_dict(model["schema"].to_dict()), model["scorer"], model["classes"]
    if not isinstance(scorer, Committee):
        return Model(schema, kind_of_task.of_scores(classes, model["link"], scorer.n_scores), scorer), ()
    task = kind_of_task.of_scores(classes, model["link"], 1 if classes is None else len(classes))
    members = tuple(map(as_member, scorer.members))
    committee = Committee(members, scorer.weights, scorer.rule, task, scorer.columns, scorer.divisor)
    return Model(schema, task, committee), scorer.members


class _Writer(ValueWriter):
    """It packs the trees as a file does, and leaves all other values to the pickle, since a label may be any object."""

    def __init__(self) -> None:
        super().__init__()
        self.values: list[Any] = []

    def write(self, value: Any) -> int:
        self.values.append(value)
        return len(self.values) - 1


class _Reader(ValueReader):
    def __init__(self, packed: bytes, values: list[Any]) -> None:
        super().__init__(packed, count_threads(None))
        self._values = values

    def read(self, saved: Any) -> Any:
        return self._values[saved]
