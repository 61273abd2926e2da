"""From a grid to the fits that it takes, and from each fit to its candidates' scores."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from weald.evaluation.fitting import fit
from weald.evaluation.problem import Problem
from weald.methods.scoring import Scoring
from weald.tuning.spaces import passes_through_its_rounds


class CandidateFit(NamedTuple):
    """One fit. A booster's stands for several candidates, since it passes through each smaller number of rounds."""

    parameters: dict[str, Any]
    rounds: Sequence[int] = ()

    @property
    def candidates(self) -> list[dict[str, Any]]:
        return [self.parameters | {"n_estimators": count} for count in self.rounds] or [self.parameters]


def fits_for(estimator: Any, grid: Any, for_probabilities: bool) -> list[CandidateFit]:
    parts = grid if isinstance(grid, list | tuple) else [grid]
    if not parts or not all(isinstance(part, Mapping) for part in parts):
        raise ValueError(f"grid must be a dict of each parameter's values, or a list of such dicts, not {grid!r}.")
    trials = []
    for part in parts:
        space = {name: _values(name, values) for name, values in part.items()}
        counts = space.pop("n_estimators", [])
        for values in product(*space.values()):
            parameters = dict(zip(space, values, strict=True))
            are_rounds = all(isinstance(count, int) and count > 0 for count in counts)
            candidate = varied(estimator, parameters)
            if not counts or (are_rounds and passes_through_its_rounds(candidate, for_probabilities)):
                trials.append(CandidateFit(parameters, sorted(set(counts))))
            else:
                trials += [CandidateFit(parameters | {"n_estimators": count}) for count in counts]
    return trials


def varied(estimator: Any, parameters: dict[str, Any]) -> Any:
    """The values are cloned too: one may be an estimator, whose own parameters the others then set."""
    return clone(estimator).set_params(**clone(parameters, safe=False)) if parameters else clone(estimator)


def _values(name: str, values: Any) -> list[Any]:
    if not pd.api.types.is_list_like(values, allow_sets=False) or not (listed := list(values)):
        raise ValueError(f"grid must give {name!r} a list of one or more values, not {values!r}.")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def score_fit(
    estimator: Any, trial: CandidateFit, scoring: Scoring, seed: int, train: Problem, test: Problem, n_threads: int
) -> list[float]:
    """Of each of the trial's candidates."""
    model = fit(varied(estimator, trial.candidates[-1]), train, seed, n_threads)
    if not trial.rounds:
        return [scoring.score(test.answers_of(model, n_threads), test.data, model)]
    wanted, scores = set(trial.rounds), []
    for count, responses in enumerate(test.staged_responses(model, n_threads), 1):
        if count in wanted:
            scores.append(scoring.score(test.answers(responses), test.data))
    if n_unreached := len(wanted) - len(scores):  # it stopped by itself, as AdaBoost does at a perfect fit
        scores += [scoring.score(test.answers_of(model, n_threads), test.data, model)] * n_unreached
    return scores
