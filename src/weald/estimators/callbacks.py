"""Functions that are called after each round: plain ones, and scikit-learn's callbacks from its release 1.9 on."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, process_routing

from weald.estimators.base import attributes_of
from weald.estimators.parameters import ParameterError
from weald.methods.fit import Fit, Observer
from weald.runtime.progress import Progress

Method = TypeVar("Method")

if not TYPE_CHECKING and find_spec("sklearn.callback"):
    from sklearn.callback import CallbackSupportMixin, with_callbacks
else:

    class CallbackSupportMixin:
        pass

    def with_callbacks(method: Method) -> Method:
        return method


def observers_of(callbacks: Any) -> list[Observer]:
    """Only True stops a fit, so that a callback may end in a call that happens to return something."""
    functions = [] if callbacks is None else list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    if strangers := [each for each in functions if not callable(each)]:
        hint = " Give scikit-learn's callbacks to set_callbacks." if hasattr(strangers[0], "on_fit_task_end") else ""
        raise ParameterError(f"callbacks must be a list of functions of the progress, not {callbacks!r}.{hint}")

    def observer(function: Callable[[Progress], Any]) -> Observer:
        return lambda progress, _: (answer := function(progress)) is True or answer is np.True_

    return list(map(observer, functions))


class ScikitLearnTasks:
    """Tells the callbacks of `set_callbacks` of a fit, as one task with a subtask for each round."""

    def __init__(self, estimator: Any, n_rounds: int | None, X: Any, y: Any, **metadata: Any) -> None:
        given = {name: value for name, value in metadata.items() if value is not None}
        self._at_begin = self._at_end = {"estimator": estimator, "X": X, "y": y, "metadata": given}
        self.observers: list[Observer] = []
        if has_scikit_learn_callbacks(estimator):
            # From its release 1.10 on, each callback may ask for metadata of its own.
            if get_config()["enable_metadata_routing"] and isinstance(estimator.get_metadata_routing(), MetadataRouter):
                routed = process_routing(estimator, "fit", **given)["callback"]
                self._at_begin = self._at_begin | {"metadata": routed["on_fit_task_begin"]}
                self._at_end = self._at_end | {"metadata": routed["on_fit_task_end"]}
            self._task = estimator._init_callback_context(max_subtasks=n_rounds)
            self._task.call_on_fit_task_begin(**self._at_begin)
            self.observers.append(self._after_round)

    def end(self) -> None:
        if self.observers:
            self._task.call_on_fit_task_end(**self._at_end, reconstruction_attributes={})

    def _after_round(self, _: Progress, fit_so_far: Callable[[], Fit]) -> bool:
        task = self._task.subcontext(task_name="round")
        task.call_on_fit_task_begin(**self._at_begin)
        return bool(
            task.call_on_fit_task_end(**self._at_end, reconstruction_attributes=lambda: attributes_of(fit_so_far()))
        )


def has_scikit_learn_callbacks(estimator: Any) -> bool:
    return bool(getattr(estimator, "_skl_callbacks", None))
