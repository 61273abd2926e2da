"""Each row's strongest contributions, as columns to stand beside its prediction."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.explanation.result import strongest
from weald.explanation.shapley import explain
from weald.methods.members import model_of
from weald.tasks import Intervals


class Reasoner:
    def __init__(self, model: Any, count: int, say: Callable[[str], None]) -> None:
        names = model_of(model).schema.names
        with warnings.catch_warnings(action="ignore"):  # of members that are not asked again
            trial = explain(model, pd.DataFrame(np.nan, [0], names))
        whose = "the model's"
        if isinstance(trial, dict):  # a blend's members speak on different scales, which cannot be added
            name, trial = next(iter(trial.items()))
            if not hasattr(model, "named_estimators_") or isinstance(trial, dict):
                raise ValueError("--reasons cannot explain an ensemble of ensembles. Use weald.explain in Python.")
            model, whose = model.named_estimators_[name], f"the blend's member {name!r} for its"
        has_bounds = isinstance(model_of(model).task, Intervals)
        if trial.values.ndim == 3 and not (has_bounds or model_of(model).task.n_classes):
            raise ValueError("--reasons needs a model that gives one number a row, but this one gives several.")
        of_class = " of the predicted class" if hasattr(model, "classes_") else ""
        say(f"Effects are the Shapley values of {whose} {'prediction' if has_bounds else trial.scale}{of_class}.")
        self.model, self.count, self.has_bounds = model, count, has_bounds

    def columns(self, X: pd.DataFrame, choices: NDArray[np.intp] | None) -> dict[str, Any]:
        """A value is given as the file had it, and as text, so that each batch has the same types."""
        explanation: Any = explain(self.model, X)
        effects, rows = explanation.values, np.arange(len(X))
        if self.has_bounds:  # its prediction is the middle one of three sums
            choices = np.argsort(explanation.base_values + effects.sum(axis=1), axis=1)[:, 1]
        if choices is not None:  # a single score is the log-odds of the second class
            effects = effects[rows, :, choices] if effects.ndim == 3 else effects * (2 * choices[:, None] - 1)
        names = explanation.feature_names
        columns = strongest(effects, names, X[names].to_numpy(dtype=object), self.count)
        return {name: each if name.endswith("effect") else pd.array(each, "string") for name, each in columns.items()}
