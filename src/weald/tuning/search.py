"""Choosing an estimator's parameters by cross-validation."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from weald.data.folds import inner_folds
from weald.evaluation.arguments import check_jobs, draw_seed, settle_task
from weald.evaluation.catalogue import make_estimator
from weald.evaluation.fitting import fit
from weald.evaluation.parallel import Job, spread
from weald.evaluation.problem import Problem, prepare_problem
from weald.evaluation.splits import divide_rows
from weald.methods.scoring import Scoring, choose_scoring
from weald.runtime.arrays import Floats
from weald.tuning.spaces import passes_through_its_rounds, search_space

Rule = Literal["best", "one_se"]

_INNER_FOLDS = 3


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    rule: Rule = "best",
    task: str = "auto",
    metric: Any = None,
    cv: Any = 5,
    n_repeats: int = 1,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Any:
    """Try each candidate on the same folds, and fit the chosen one on all the rows.

    Parameters
    ----------
    estimator : str or estimator
        A method's name, or any scikit-learn estimator. It is not changed.
    X, y
        The table and its target.
    grid : dict or list of dicts, optional
        The values to try for each parameter, simplest first. Each method has a grid of its own.
    rule : "best" or "one_se"
        Choose the best mean score, or the first candidate within one standard error of it.
    task, metric, cv, n_repeats, groups, time, sample_weight, positive, random_state, n_jobs
        As in `compare`.

    Returns
    -------
    estimator
        Fitted, with `best_params_` and `candidates_`: a row for each candidate, with its parameters, the `mean` and
        `standard_error` of its score, and whether it was `chosen`.
    """
    if rule not in ("best", "one_se"):
        raise ValueError(f"rule must be 'best' or 'one_se', not {rule!r}.")
    n_threads, seed = check_jobs(n_jobs), draw_seed(random_state)
    task = settle_task(task, [estimator])
    problem = prepare_problem(X, y, task=task, groups=groups, time=time, sample_weight=sample_weight, positive=positive)
    estimator = make_estimator(estimator, problem.task.name) if isinstance(estimator, str) else estimator
    problem, folds, _ = divide_rows(problem, cv, n_repeats, test_size=None, seed=seed)
    search = _Search.over(estimator, grid, problem, choose_scoring(metric, problem.task), seed)

    jobs = search.jobs()
    scores = {(f, j): row for f, j, row in spread([jobs] * len(folds), problem, folds, None, n_jobs)}
    by_fold = [[score for j in range(len(jobs)) for score in scores[f, j]] for f in range(len(folds))]
    return search.fit_chosen(np.array(by_fold), rule, problem.take(problem.usable_rows), n_threads)


def fit_tuned(estimator: Any, train: Problem, scoring: Scoring, seed: int, n_threads: int) -> Any:
    """The search within one fold of a comparison. The folds are already spread over the workers."""
    search = _Search.over(estimator, None, train, scoring, seed)
    by_fold = []
    for fitting, held in inner_folds(train.data, "auto", n_folds=_INNER_FOLDS, seed=seed):
        sides = train.take(fitting), train.take(held)
        by_fold.append([score for job in search.jobs() for score in job(*sides, n_threads)])
    if np.isnan(by_fold).all():  # too few rows to tell candidates apart
        return fit(estimator, train, seed, n_threads)
    return search.fit_chosen(np.array(by_fold), "best", train, n_threads)


class _CandidateFit(NamedTuple):
    """One fit. A booster's stands for several candidates, since it passes through each smaller number of rounds."""

    parameters: dict[str, Any]
    rounds: Sequence[int] = ()

    @property
    def candidates(self) -> list[dict[str, Any]]:
        return [self.parameters | {"n_estimators": count} for count in self.rounds] or [self.parameters]


class _Search(NamedTuple):
    estimator: Any
    trials: list[_CandidateFit]
    scoring: Scoring
    seed: int

    @classmethod
    def over(cls, estimator: Any, grid: Any, problem: Problem, scoring: Scoring, seed: int) -> Self:
        for_probabilities = scoring.reads_probabilities(problem.task)
        if grid is None:
            estimator, grid = search_space(estimator, problem.data.schema.n_features, for_probabilities)
        return cls(estimator, _trials(estimator, grid, for_probabilities), scoring, seed)

    def jobs(self) -> list[Job[list[float]]]:
        return [partial(_score, self.estimator, trial, self.scoring, self.seed) for trial in self.trials]

    def fit_chosen(self, by_fold: Floats, rule: Rule, train: Problem, n_threads: int) -> Any:
        candidates = [candidate for trial in self.trials for candidate in trial.candidates]
        scores = pd.DataFrame(by_fold)
        means, errors = scores.mean(), scores.sem()
        if means.isna().all():
            raise ValueError(f"{self.scoring.name} is undefined in every fold. Use fewer folds, or another metric.")
        merits = self.scoring.sign * means
        chosen = int(merits.argmax())
        if rule == "one_se":
            chosen = int((merits >= merits[chosen] - np.nan_to_num(errors[chosen])).argmax())
        model = fit(clone(self.estimator).set_params(**candidates[chosen]), train, self.seed, n_threads)
        model.best_params_ = candidates[chosen]
        model.candidates_ = pd.DataFrame(candidates, dtype=object).infer_objects()
        model.candidates_ = model.candidates_.assign(mean=means, standard_error=errors, chosen=means.index == chosen)
        return model


def _trials(estimator: Any, grid: Any, for_probabilities: bool) -> list[_CandidateFit]:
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
            varied = clone(estimator).set_params(**parameters)
            if not counts or (are_rounds and passes_through_its_rounds(varied, for_probabilities)):
                trials.append(_CandidateFit(parameters, sorted(set(counts))))
            else:
                trials += [_CandidateFit(parameters | {"n_estimators": count}) for count in counts]
    return trials


def _values(name: str, values: Any) -> list[Any]:
    if not pd.api.types.is_list_like(values, allow_sets=False) or not (listed := list(values)):
        raise ValueError(f"grid must give {name!r} a list of one or more values, not {values!r}.")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def _score(
    estimator: Any, trial: _CandidateFit, scoring: Scoring, seed: int, train: Problem, test: Problem, n_threads: int
) -> list[float]:
    """Of each of the trial's candidates."""
    model = fit(clone(estimator).set_params(**trial.candidates[-1]), train, seed, n_threads)
    if not trial.rounds:
        return [scoring.score(test.answers_of(model, n_threads), test.data, model)]
    wanted, scores = set(trial.rounds), []
    for count, responses in enumerate(test.staged_responses(model, n_threads), 1):
        if count in wanted:
            scores.append(scoring.score(test.answers(responses), test.data))
    if n_unreached := len(wanted) - len(scores):  # it stopped by itself, as AdaBoost does at a perfect fit
        scores += [scoring.score(test.answers_of(model, n_threads), test.data, model)] * n_unreached
    return scores
