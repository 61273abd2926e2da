"""What is being learned. A task checks its target, and owns its link, the names of its outputs and its metrics."""

from weald.tasks.base import Task
from weald.tasks.classification import Classification
from weald.tasks.regression import Intervals, Quantiles, Regression

__all__ = ["TASKS", "Classification", "Intervals", "Quantiles", "Regression", "Task", "task_named"]

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression)}  # those that `task=` can name


def task_named(name: str, y: object) -> type[Task]:
    """Under "auto", the values of the target `y` decide."""
    from weald.data.target import infer_task

    if name not in ["auto", *TASKS]:
        raise ValueError(f"task must be 'auto', {' or '.join(map(repr, TASKS))}, not {name!r}.")
    return TASKS[infer_task(y) if name == "auto" else name]
