"""A file of new rows that have their target, as a fitted model is to be scored on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from weald.auditing.drift import Drift
from weald.cli.backend.new_rows import as_in_training, find_offset_column, read_for_model, read_offsets
from weald.cli.backend.saved import training_table
from weald.data.cells import LevelIndex
from weald.io.reading import ReadOptions, Source
from weald.methods.members import model_of
from weald.model.summary import Summary
from weald.runtime.words import counted, listed, quoted
from weald.tasks import SeveralLabels, SeveralNumbers, Survival

_USUAL_GAPS = ("NA", "N/A", "NaN", "null", "NULL")


@dataclass(frozen=True)
class Labelled:
    X: pd.DataFrame
    y: Any
    beside: dict[str, Any]
    """The weights, groups and offsets, as `weald.evaluate` takes them."""
    drift: str | None


def read_labelled(
    model: Any,
    source: Source,
    options: ReadOptions,
    target: Sequence[str],
    named: Mapping[str, str | None],
    say: Callable[[str], None],
) -> Labelled:
    """`named` are the columns of the group, weight, offset and exposure. What is None is as in training."""
    targets, trained = _target_names(model, target), training_table(model)
    group, weight = (trained.get(role) if named[role] is None else named[role] or None for role in ("group", "weight"))
    role, offset = find_offset_column(model, named)
    labels = dict(zip(targets, _labels_of_targets(model), strict=True))
    numbers = [*(name for name in targets if labels[name] is None), *filter(None, [weight, offset])]
    keep = [*(name for name in targets if labels[name] is not None), *filter(None, [group])]
    drift, names = Drift(model), model_of(model).schema.names
    batches = list(read_for_model(model, source, options, say, drift, numbers=numbers, keep=keep))
    frame, kept = (
        pd.concat([getattr(each, part) for each in batches], ignore_index=True) for part in ("frame", "kept")
    )
    kept, gaps = kept.set_axis(list(dict.fromkeys(keep)), axis=1), as_in_training(options, model).missing
    y = pd.DataFrame(
        {name: frame[name] if known is None else _as_labels(kept[name], known, gaps) for name, known in labels.items()}
    )
    if not (is_known := y.notna().all(axis=1)).any():
        raise ValueError(f"No row has a value of {listed(targets)}, so there is nothing to score.")
    if not is_known.all():
        say(f"Left out {counted(int((~is_known).sum()), 'row')} with no target.")
    frame, kept, y = frame[is_known], kept[is_known], y[is_known].infer_objects()
    beside = {
        "sample_weight": None if weight is None else frame[weight],
        "groups": None if group is None else kept[group],
        "offset": None if offset is None else read_offsets(frame[offset], role, 0),
    }
    for name, what in ((group, "group"), (weight, "weight")):
        if name is not None:
            say(f"Column {quoted(name)} gives each row's {what}.")
    return Labelled(frame[names], y.squeeze(axis=1), beside, drift.warning())


def _target_names(model: Any, given: Sequence[str]) -> list[str]:
    n_targets, kept = len(_labels_of_targets(model)), training_table(model).get("target")
    names = list(given) or Summary.of_model(model).targets or ([kept] if kept and n_targets == 1 else [])
    if len(names) != n_targets:
        wanted = "its column" if n_targets == 1 else f"each of its {n_targets} columns, in the order of training,"
        raise ValueError(f"Which column is the model's target? Name {wanted} with --target.")
    if shared := [name for name in names if name in model_of(model).schema.names]:
        raise ValueError(f"The model predicts from {quoted(shared[0])}, so that column cannot be its target.")
    return names


def _labels_of_targets(model: Any) -> list[list[Any] | None]:
    """For each target, the labels that it may hold, or None if it holds numbers."""
    task = model_of(model).task
    if isinstance(task, SeveralLabels):
        return [pair.tolist() for pair in task.pairs]
    if isinstance(task, SeveralNumbers):
        return [None] * task.n_outputs
    if isinstance(task, Survival):
        return [None, [0, 1, "no", "yes", "No", "Yes", "NO", "YES"]]
    return [None if task.labels is None else task.labels.tolist()]


def _as_labels(cells: "pd.Series[Any]", labels: list[Any], gaps: Sequence[str] | None) -> Any:
    """As the model spells them."""
    codes, distinct = pd.factorize(cells)
    index, found = LevelIndex(tuple(labels)), list[Any]()
    for cell in distinct.tolist():
        position = None if str(cell) in (gaps or ()) else index.find(cell)
        if position is None and str(cell) not in (*(gaps or ()), *_USUAL_GAPS):
            raise ValueError(
                f"The target {quoted(str(cells.name))} holds {quoted(str(cell))}, which is not among the model's "
                f"classes, {listed(list(map(str, labels)))}. Correct it, or leave such rows out with --missing."
            )
        found.append(None if position is None else labels[position])
    return np.array([*found, None], object)[codes]
