"""What is being learned. A task checks its target, and owns its link, the names of its outputs and its metrics."""

from typing import Any

from weald.tasks.base import Task
from weald.tasks.classification import Classification
from weald.tasks.ranking import Ranking
from weald.tasks.regression import Intervals, Quantiles, Regression
from weald.tasks.several import SeveralLabels, SeveralNumbers, has_several_columns
from weald.tasks.survival import Survival

__all__ = [
    "SAVED_TASKS",
    "TASKS",
    "Classification",
    "Intervals",
    "Quantiles",
    "Ranking",
    "Regression",
    "SeveralLabels",
    "SeveralNumbers",
    "Survival",
    "Task",
    "task_named",
]

# Those that `task=` can name, and those that a file names.
TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression, Ranking, Survival)}
SAVED_TASKS: dict[str, type[Task]] = {
    "several_numbers": SeveralNumbers,
    "several_labels": SeveralLabels,
    "ranking": Ranking,
    "survival": Survival,
}


def task_named(name: str, y: Any) -> type[Task]:
    """Under "auto", the values of the target `y` decide. Several columns are labels if none has over two values."""
    from weald.data.several_targets import split_columns
    from weald.data.target import infer_task

    if name not in ["auto", *TASKS]:
        raise ValueError(f"task must be 'auto', {' or '.join(map(repr, TASKS))}, not {name!r}.")
    if name == "auto" and has_several_columns(y):
        are_labels = all(len(set(column.tolist())) <= 2 for column in split_columns(y).values())
        return SeveralLabels if are_labels else SeveralNumbers
    return TASKS[infer_task(y) if name == "auto" else name].for_target(y)
