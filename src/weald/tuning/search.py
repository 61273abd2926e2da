"""Choosing an estimator's parameters by cross-validation."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from weald.data.folds import inner_folds
from weald.data.schema import expecting_unseen, listing
from weald.estimators.summary import target_names
from weald.evaluation.arguments import check_jobs, check_losses, draw_seed, settle_task, start_clock
from weald.evaluation.catalogue import suit_estimator
from weald.evaluation.fitting import fit, handed_back
from weald.evaluation.parallel import Job, OnProgress, Workers
from weald.evaluation.problem import Problem, metric_for, prepare_problem
from weald.evaluation.schedule import OPENING_FOLDS, all_at_once, common_folds, within
from weald.evaluation.splits import OuterFold, divide_rows
from weald.methods.scoring import Scoring, choose_scoring
from weald.runtime.arrays import Floats
from weald.runtime.cancellation import Deadline
from weald.runtime.notices import warn
from weald.runtime.words import counted
from weald.tuning.candidates import CandidateFit, fits_for, score_fit, varied
from weald.tuning.spaces import search_space

Rule = Literal["best", "one_se"]

Watch: TypeAlias = tuple[Deadline, OnProgress | None]

_INNER_FOLDS = 3
_SHOWN = 5  # candidates, after Ctrl-C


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
    offset: Any = None,
    exposure: Any = None,
    positive: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: OnProgress | None = None,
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
    task, metric, cv, n_repeats, groups, time, sample_weight, offset, exposure, positive, random_state, n_jobs, progress
        As in `compare`.
    time_limit : float, optional
        Seconds, for the search and the final fit. A warning names the candidates and folds that were left out.

    Returns
    -------
    estimator
        Fitted, with `best_params_` and `candidates_`: a row for each candidate, with its parameters, the `mean` and
        `standard_error` of its score, and whether it was `chosen`. One that was left out has no score.
    """
    if rule not in ("best", "one_se"):
        raise ValueError(f"rule must be 'best' or 'one_se', not {rule!r}.")
    check_jobs(n_jobs)
    deadline, seed = start_clock(time_limit), draw_seed(random_state)
    task = settle_task(task, [estimator])
    problem = prepare_problem(
        X,
        y,
        task=task,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        offset=offset,
        exposure=exposure,
        positive=positive,
        metric=metric,
        methods=[estimator],
    )
    metric = metric_for(metric, exposure)
    estimator = suit_estimator(estimator, problem.data, "normal", metric) if isinstance(estimator, str) else estimator
    problem, folds, _ = divide_rows(problem, cv, n_repeats, test_size=None, seed=seed)
    search = _Search.over(estimator, grid, problem, choose_scoring(metric, problem.task).under(problem.weights), seed)
    check_losses((varied(estimator, candidate) for candidate in search.candidates), exposure)
    by_fold = search.score(problem, folds, n_jobs, deadline, progress)
    model = search.fit_chosen(by_fold, rule, problem.alone(problem.usable_rows), check_jobs(n_jobs))
    return handed_back(model, problem, target_names(y), positive)


def fit_tuned(
    estimator: Any, train: Problem, scoring: Scoring, seed: int, n_threads: int, watch: Watch | None = None
) -> Any:
    """The search of a comparison's method. Without `watch` it is within a fold, which already has its worker."""
    search = _Search.over(estimator, None, train, scoring, seed)
    folds = inner_folds(train.data, "auto", n_folds=_INNER_FOLDS, seed=seed)
    if watch and folds:
        by_fold = search.score(train, [OuterFold(0, f, *fold) for f, fold in enumerate(folds)], n_threads, *watch)
    else:
        sides = (train.split(*fold) for fold in folds)
        with expecting_unseen():
            by_fold = np.array([[each for job in search.jobs() for each in job(*pair, n_threads)] for pair in sides])
    if np.isnan(by_fold).all():  # too few rows to tell candidates apart
        return fit(estimator, train, seed, n_threads)
    return search.fit_chosen(by_fold, "best", train, n_threads)


class _Search(NamedTuple):
    estimator: Any
    trials: list[CandidateFit]
    scoring: Scoring
    seed: int

    @classmethod
    def over(cls, estimator: Any, grid: Any, problem: Problem, scoring: Scoring, seed: int) -> Self:
        for_probabilities = scoring.reads_probabilities(problem.task)
        if grid is None:
            estimator, grid = search_space(estimator, problem.data.schema.n_features, for_probabilities)
        return cls(estimator, fits_for(estimator, grid, for_probabilities), scoring, seed)

    def jobs(self) -> list[Job[list[float]]]:
        return [partial(score_fit, self.estimator, trial, self.scoring, self.seed) for trial in self.trials]

    @property
    def candidates(self) -> list[dict[str, Any]]:
        return [candidate for trial in self.trials for candidate in trial.candidates]

    def score(
        self,
        problem: Problem,
        folds: list[OuterFold],
        n_jobs: int | None,
        deadline: Deadline,
        progress: OnProgress | None,
    ) -> Floats:
        """A row for each fold that there was time for, and a column for each candidate."""
        workers, jobs = (
            Workers(problem, folds, None, n_jobs),
            {j: [job] * len(folds) for j, job in enumerate(self.jobs())},
        )
        last_fit = len(problem.usable_rows) / max(len(fold.train) for fold in folds[:OPENING_FOLDS])
        results = (
            within(deadline, workers, jobs, range(len(folds)), last_fit=last_fit)
            if deadline.is_set
            else all_at_once(workers, jobs)
        )
        finished: dict[tuple[int, int], list[float]] = {}
        try:
            with closing(results):
                for j, f, scores in results:
                    finished[j, f] = scores
                    if progress:
                        progress(len(finished), len(jobs) * len(folds))
        except KeyboardInterrupt as interrupt:
            if len(by_fold := self._common_scores(finished, len(folds), 1)[0]):
                interrupt.add_note(self._leaders(by_fold))
            raise
        by_fold, left_out = self._common_scores(finished, len(folds), OPENING_FOLDS)
        if not len(by_fold):
            raise ValueError(
                f"time_limit is {deadline.seconds:g} seconds, too few to score a candidate and then fit it."
            )
        if left_out:
            warn(f"The time limit was reached, so these were left out: {left_out}.")
        return by_fold

    def _common_scores(
        self, finished: dict[tuple[int, int], list[float]], n_folds: int, least: int
    ) -> tuple[Floats, str]:
        """Those that can be compared fairly, with NaN for the other candidates, and what they leave out."""
        kept, n_kept = common_folds(finished, range(len(self.trials)), n_folds, least)
        gaps = {j: [np.nan] * len(trial.candidates) for j, trial in enumerate(self.trials) if j not in kept}
        by_fold = [
            [score for j in range(len(self.trials)) for score in gaps.get(j) or finished[j, f]] for f in range(n_kept)
        ]
        parts = [f"the candidates with {listing([self.trials[j].parameters for j in gaps])}"] * bool(gaps)
        parts += [f"{n_folds - n_kept} of the {n_folds} folds"] * (n_kept < n_folds)
        return np.array(by_fold), ", and ".join(parts)

    def _leaders(self, by_fold: Floats) -> str:
        table = (
            pd.DataFrame(self.candidates, dtype=object).assign(mean=pd.DataFrame(by_fold).mean()).dropna(subset="mean")
        )
        best = table.sort_values("mean", ascending=not self.scoring.greater_is_better).head(_SHOWN)
        head = f"The best candidates by {self.scoring.name}, over the {counted(len(by_fold), 'fold')} that finished:"
        return f"{head}\n{best.to_string(index=False)}"

    def fit_chosen(self, by_fold: Floats, rule: Rule, train: Problem, n_threads: int) -> Any:
        candidates, scores = self.candidates, pd.DataFrame(by_fold)
        means, errors = scores.mean(), scores.sem()
        if means.isna().all():
            raise ValueError(f"{self.scoring.name} is undefined in every fold. Use fewer folds, or another metric.")
        merits = self.scoring.sign * means
        chosen = int(merits.argmax())
        if rule == "one_se":
            chosen = int((merits >= merits[chosen] - np.nan_to_num(errors[chosen])).argmax())
        model = fit(varied(self.estimator, candidates[chosen]), train, self.seed, n_threads)
        model.best_params_ = candidates[chosen]
        model.candidates_ = pd.DataFrame(candidates, dtype=object).infer_objects()
        model.candidates_ = model.candidates_.assign(mean=means, standard_error=errors, chosen=means.index == chosen)
        return model
