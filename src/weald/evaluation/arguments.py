"""The checks of the arguments that `compare` and `tune` share."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from weald.estimators.boosting_base import GradientBoosting
from weald.estimators.parameters import SECONDS
from weald.methods.members import tasks_for
from weald.runtime.cancellation import Deadline
from weald.runtime.threads import count_threads


def check_jobs(n_jobs: Any) -> int:
    """The number of threads."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0 or int(n_jobs) > 4096):
        raise ValueError(f"n_jobs must be None, 1 to 4096, or negative to count back from all cores, not {n_jobs!r}.")
    return count_threads(None if n_jobs is None else int(n_jobs))


def start_clock(time_limit: Any) -> Deadline:
    if time_limit is not None and not SECONDS.test(time_limit):
        raise ValueError(f"time_limit must be {SECONDS.in_words} or None, not {time_limit!r}.")
    return Deadline(time_limit)


def draw_seed(random_state: Any) -> int:
    """One number that repeats the whole run."""
    drawn = check_random_state(random_state).randint(2**31 - 1)
    return int(random_state if isinstance(random_state, Integral) else drawn)


def settle_task(task: str, methods: Iterable[Any]) -> str:
    """Estimators among the methods tell classes from numbers more surely than the target's values do."""
    for estimator in methods:
        if isinstance(estimator, str):
            continue
        if not (own := tasks_for(estimator)):
            raise ValueError(f"A method is a name, or a scikit-learn classifier or regressor, not {estimator!r}.")
        if len(own) == 1:
            if task not in ("auto", *own):
                raise ValueError(f"{type(estimator).__name__} is for {own[0]}, but the task is {task}.")
            task = own[0]
    return task


def check_losses(estimators: Iterable[Any], exposure: Any) -> None:
    """Under any other loss than these, the logarithm of an exposure would be added to the prediction itself."""
    for estimator in () if exposure is None else estimators:
        last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
        if isinstance(last, GradientBoosting) and (loss := last._loss()).link != "log":
            raise ValueError(f'With exposure, a booster needs the loss "poisson", "tweedie" or "gamma", not {loss!r}.')
