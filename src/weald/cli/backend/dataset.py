"""A user's file as a problem: which columns are features, and what the others are for."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from weald.auditing.audit import audit
from weald.cli.backend.saved import find_class
from weald.data.target import infer_task
from weald.evaluation.catalogue import AMOUNT_LOSSES
from weald.evaluation.problem import prepare_problem
from weald.io.reading import ReadOptions, Source, read
from weald.io.reading.names import require_columns
from weald.io.reading.notation import Habits
from weald.runtime.words import counted, listed, quoted
from weald.tasks import task_named
from weald.tasks.regression import power_of

_FEW_CLASSES = 20
_SEVERAL_AS = {
    "classification": "labels of two values each",
    "regression": "numbers",
    "ranking": "each row's relevance to its query",
    "survival": "a time, and whether it ended in the event",
}


@dataclass(frozen=True)
class Dataset:
    X: pd.DataFrame
    y: Any
    """A series, or a frame of several targets, or of a time and an event."""
    task: str
    positive: Any
    """The one of two classes that was asked for, or else None."""
    usual_positive: Any
    """That one, or else the rarer."""
    row_names: pd.DataFrame
    """Each row's line in the file, and any id."""
    groups: "pd.Series[Any] | None"
    time: "pd.Series[Any] | None"
    weights: "pd.Series[Any] | None"
    offsets: dict[str, "pd.Series[Any]"]
    """The offset or the exposure, by which it is."""
    missing: Sequence[str] | None
    habits: Habits
    account: list[str]
    """How the file was read and understood, a sentence or two each."""

    @property
    def keywords(self) -> dict[str, Any]:
        """What `compare` and `fit_method` take beside X and y."""
        beside_rows = {"groups": self.groups, "time": self.time, "sample_weight": self.weights, **self.offsets}
        return {"task": self.task, "positive": self.positive, **beside_rows}

    def audit(self, n_jobs: int | None, n_folds: int = 5) -> pd.DataFrame:
        return audit(self.X, self.y, cv=n_folds, groups=self.groups, time=self.time, task=self.task, n_jobs=n_jobs)

    def save_model(self, model: Any, path: str) -> None:
        """With what `weald predict` needs in order to treat another file as this one was treated."""
        used, roles = set(model.feature_names_in_), {"group": self.groups, "weight": self.weights, **self.offsets}
        model.training_table_ = {
            "target": self.y.name if self.y.ndim == 1 else ", ".join(self.y),
            "rows": len(self.y),
            "positive": self.usual_positive,
            "missing": None if self.missing is None else list(self.missing),
            "correlated": [name for name in self.X if name not in used],
            **asdict(self.habits),
            **{role: column.name for role, column in roles.items() if column is not None},
        }
        model.save(path)


def open_dataset(
    source: Source,
    options: ReadOptions,
    metric: str | None = None,
    loss: Any = None,
    *,
    target: Sequence[str],
    task: Any = "auto",
    positive: str | None = None,
    drop: Sequence[str] | None = None,
    event: str | None = None,
    id: str | None = None,
    **named: str | None,
) -> Dataset:
    """`named` are the columns of the group, time, weight, offset and exposure. Those are not features."""
    roles = {role: name for role, name in named.items() if name is not None}
    task = _implied_task(task, event, roles, len(target), is_of_amounts=bool(power_of(metric)) or loss in AMOUNT_LOSSES)
    ids = [] if id is None else [id]
    as_typed = [*options.categories, *(name for name in ids if name not in [*roles.values(), *target, event])]
    reading = read(
        source, replace(options, categories=as_typed), target[0], [name for name in drop or () if name != id]
    )
    targets, account = [*target, *filter(None, [event])], [reading.summary(), *reading.remarks()]
    require_columns(list(reading.kinds), [*targets, *roles.values(), *ids])
    if len(set(targets)) < len(targets):
        raise ValueError(f"The targets {listed(targets)} name a column twice.")
    frame, places = reading.frame, reading.places
    if not (is_known := frame[targets].notna().all(axis=1)).all():
        frame, places = frame[is_known].reset_index(drop=True), places[is_known]
        account.append(
            f"Left out {counted(int((~is_known).sum()), 'row')} in which one of {listed(targets)} is missing."
        )
    for role, name in roles.items():
        _check_role(frame[name], role, targets)
    X = frame.drop(columns=[*targets, *roles.values(), *ids])
    if X.columns.empty:
        raise ValueError(f"No column is left to predict {quoted(target[0])} from.")

    groups, times, weights = (frame[roles[role]] if role in roles else None for role in ("group", "time", "weight"))
    y: Any = frame[targets]
    label, told = None, task != "auto"
    if len(targets) == 1 and task != "ranking":
        y, task = _one_target(frame[target[0]], task)
        account.append(_describe_target(y, task, told))
        classes = sorted(y.drop_duplicates().tolist()) if task == "classification" else []
        label = None if positive is None else classes[find_class(classes, positive)]
    else:
        y, task, label = y.squeeze(axis=1), task_named(task, y.squeeze(axis=1)).name, positive
        account.append(f"Took {listed(targets)} as {_SEVERAL_AS[task]}.")
    account += [f"Column {quoted(name)} gives each row's {role}, and is not a feature." for role, name in roles.items()]
    problem = prepare_problem(np.zeros((len(y), 1)), y, task=task, groups=groups, sample_weight=weights, positive=label)
    offsets = {role: frame[name] for role, name in roles.items() if role in ("offset", "exposure")}
    row_names = pd.concat([pd.Series(places, name=f"file_{places.name}"), frame[ids]], axis=1)
    usual, missing = problem.task.positive_label, options.missing
    return Dataset(
        X, y, task, label, usual, row_names, groups, times, weights, offsets, missing, reading.habits, account
    )


def _implied_task(task: str, event: str | None, roles: dict[str, str], n_targets: int, *, is_of_amounts: bool) -> str:
    if event is not None and (task not in ("auto", "survival") or n_targets > 1):
        raise ValueError("--event is for survival, with one --target, which is the time.")
    if task == "survival" and event is None and n_targets != 2:
        raise ValueError("--task survival needs --event: the column that says whether the time ended in the event.")
    if task == "ranking" and "group" not in roles:
        raise ValueError("--task ranking needs --group: the column that says which query each row answers.")
    if event is not None:
        return "survival"
    return "regression" if task == "auto" and (is_of_amounts or "exposure" in roles) else task


def _one_target(y: "pd.Series[Any]", task: str) -> tuple["pd.Series[Any]", str]:
    target, told = str(y.name), task != "auto"
    if y.nunique() < 2:
        value = f", {quoted(str(y[0]))}" if len(y) else ""
        raise ValueError(f"The target {quoted(target)} has only one value{value}: nothing to predict.")
    task = task if told else infer_task(y)
    if task == "regression" and y.dtype.kind not in "biuf":
        raise ValueError(f"A regression needs numbers, but the target {quoted(target)} holds {quoted(str(y[0]))}.")
    if task == "classification" and not told and y.nunique() > max(_FEW_CLASSES, len(y) / 2):
        raise ValueError(
            f"The target {quoted(target)} holds text such as {quoted(str(y[0]))}, with {y.nunique():,} values in "
            f"{len(y):,} rows. If it is a quantity, write plain numbers. For classes, pass --task classification."
        )
    return y.astype(str) if task == "classification" and y.dtype.kind == "f" and (y % 1).any() else y, task


def _check_role(column: "pd.Series[Any]", role: str, targets: Sequence[str]) -> None:
    subject = f"The {role} column {quoted(str(column.name))}"
    if column.name in targets:
        raise ValueError(f"{subject} is also the target. Choose another.")
    if gaps := int(column.isna().sum()):
        raise ValueError(f"{subject} is missing in {counted(gaps, 'row')}. Fill them in, or remove them.")
    kinds, expected = {"time": ("iufM", "dates or numbers"), "group": (None, None)}.get(role, ("iuf", "numbers"))
    if kinds and column.dtype.kind not in kinds:
        raise ValueError(f"{subject} must hold {expected}, but holds {quoted(str(column[0]))}.")
    if role == "weight" and column.min() < 0:
        raise ValueError(f"{subject} holds {column.min()}, but weights must be 0 or more.")


def _describe_target(y: "pd.Series[Any]", task: str, told: bool) -> str:
    if task == "regression":
        taken, other = f"numbers from {y.min()} to {y.max()}", "classification"
    else:
        shares = y.value_counts(normalize=True)
        shown = ", ".join(f"{quoted(str(label))} {share:.0%}" for label, share in shares.head(4).items())
        taken, other = f"{len(shares):,} classes ({shown}{', ...' if len(shares) > 4 else ''})", "regression"
    is_open = not told and y.dtype.kind in "iuf" and 2 < y.nunique() <= 100
    return f"Took {quoted(str(y.name))} as {taken}." + (f" If that is wrong, pass --task {other}." if is_open else "")
