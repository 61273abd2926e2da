"""Compare the methods on a table, and hand back the one to use."""

import math
from contextlib import suppress
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from weald.comparison.contest import Contest
from weald.comparison.entrants import enter, name_methods, singles
from weald.comparison.results import Results
from weald.comparison.standing import Standing
from weald.estimators.summary import target_names
from weald.evaluation.arguments import check_jobs, check_losses, draw_seed, settle_task, start_clock
from weald.evaluation.catalogue import BASELINE, methods_for
from weald.evaluation.fitting import handed_back
from weald.evaluation.parallel import OnProgress
from weald.evaluation.problem import metric_for, prepare_problem
from weald.evaluation.schedule import OPENING_FOLDS
from weald.evaluation.splits import divide_rows
from weald.methods.members import is_native
from weald.runtime.notices import warn
from weald.runtime.words import counted


class Comparison(Results):
    """What `compare` found. Wherever a `method` may be left out, it is the winner."""

    def refit(self, method: str | None = None) -> Any:
        """The method fitted on all the rows, a final hold-out included, and filtered and tuned as in the folds.

        A model of weald's keeps its scores and importances from this comparison, and any `positive` that was given.
        """
        name = self._known(method)
        model = self._fit_rows(name, self._problem.usable_rows)
        if not is_native(model):
            return model
        scores = {metric: self._mean(name, metric) for metric in self._outcomes[name][0].scores}
        known = {"scores": scores, "positive": getattr(self._problem.task, "positive", None)}
        known["n_scored"] = len(np.unique(np.concatenate([fold.test for fold in self.folds])))
        with suppress(ValueError):  # as when it failed in the first fold
            reliance = self._reliance(name)
            by_column = dict(zip(reliance.table["feature"], reliance.table["importance"].tolist(), strict=True))
            known |= {"importance": by_column, "importance_method": reliance.method}
        return handed_back(model, self._problem, self._targets, self._arguments.get("positive"), **known)

    def report(self, path: str | PathLike[str]) -> None:
        """Write the comparison as one HTML page that needs no network."""
        from weald.report import write_report  # matplotlib is slow to import

        write_report(self, path)

    def _repr_html_(self) -> str:
        from weald.report import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, float_format="{:.4g}".format)
        return f"Comparison by {self.metric} over {counted(len(self.folds), 'fold')}.\n{table}\n{self.verdict}"


def compare(
    X: Any,
    y: Any,
    *,
    methods: Any = None,
    task: str = "auto",
    metric: Any = None,
    cv: Any = 5,
    n_repeats: int = 2,
    test_size: float | None = None,
    tune: bool = False,
    effort: str = "normal",
    good_enough: float | None = None,
    drop_correlated: float | None = None,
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
) -> Comparison:
    """Score each method on the same folds, beside a baseline that ignores the features and a linear model.

    Parameters
    ----------
    X, y
        The table and its target. They, and everything else that has a value a row, go by position.
    methods : list or dict, optional
        Any of "tree", "bagging", "forest", "extra_trees", "adaboost", "boosting" and "blend", scikit-learn estimators
        and pipelines, and (name, estimator) pairs. By default, every name but "extra_trees" that suits the task.
    task : "auto" or "classification" or "regression" or "ranking" or "survival"
        What the target holds. Several columns are several targets, unless the task is "survival".
    metric : str or scorer, optional
        What ranks the methods: "log_loss" (the default), "accuracy", "balanced_accuracy", "kappa", "f1", "auc" or
        "brier"; "rmse" (the default), "mae" or "r2"; or a scikit-learn scorer or its name. Counts and prices also have
        "poisson_deviance", "tweedie_deviance" and "gamma_deviance", which boosting then minimises. Ranking has
        "ndcg@10" (the default), at any other depth too, and "map". Survival has "concordance" and "integrated_brier".
    cv : int, splitter or list of (train, test) rows
        The folds. A number gives shuffled folds, stratified by class.
    n_repeats : int
        How often a number of folds is drawn afresh. Splitters and folds in time order are not repeated.
    test_size : float or int, optional
        A share or count of the rows to keep out of the folds, and to score each method on once, at the end.
    tune : bool
        Tune each method that is given by name, within each fold.
    effort : "quick" or "normal" or "best"
        What the method "boosting" spends. An estimator keeps its own.
    good_enough : float, optional
        Go from the simplest method upward, and stop at the first whose mean reaches this score.
    drop_correlated : float, optional
        Apply `CorrelationFilter` with this cutoff, within each fold.
    groups : array, optional
        Rows with the same value stay on one side of every split. In ranking they are the queries.
    time : array of dates or numbers, optional
        Every split trains on earlier rows and tests on later ones.
    sample_weight : array, optional
        Weights, for both fitting and scoring.
    offset : array, optional
        What is added to each row's raw score. Of the named methods, only boosting takes it.
    exposure : array, optional
        The time or size that each count is over. Its logarithm is the offset, and the metric is "poisson_deviance".
    positive : label, optional
        Which of two classes is the positive one. By default, the rarer, or the one that a scorer speaks of.
        One that is given stays with the refitted model.
    random_state : int or RandomState or None
        The seed of the folds, and of each estimator that has none of its own.
    n_jobs : int, optional
        The number of threads. None uses the cores that the process may use.
    time_limit : float, optional
        Seconds. The result has the methods and folds that fitted in them, and `left_out` lists the rest. Another
        library's fit is not cut short.
    progress : callable, optional
        Called as `progress(done, total)` whenever a method finishes a fold.

    Raises
    ------
    KeyboardInterrupt
        At Ctrl-C. It shows the folds that finished, and has them as its `comparison`, which is None if none did.
    """
    arguments = _changed_options(locals())
    deadline = start_clock(time_limit)
    check_jobs(n_jobs)
    if good_enough is not None and (not isinstance(good_enough, Real) or math.isnan(good_enough)):
        raise ValueError(f"good_enough must be a score, not {good_enough!r}.")
    named, seed = name_methods(methods), draw_seed(random_state)
    task = settle_task(task, named.values())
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
        methods=singles(named).values(),
    )
    if methods is None:
        named = {name: name for name in named if name in methods_for(problem.data)}
    metric = metric_for(metric, exposure)
    entrants = enter(named, problem, metric=metric, tune=tune, cutoff=drop_correlated, effort=effort, seed=seed)
    check_losses(entrants.estimators.values(), exposure)
    problem, folds, test = divide_rows(problem, cv, n_repeats, test_size, seed)
    contest = Contest(problem, entrants, folds, test, n_jobs)
    targets = target_names(y)
    tally = contest.new_tally(good_enough)
    whole = None if good_enough is None else len(folds)  # its methods go one at a time, each through every fold
    try:
        contest.run(tally, good_enough, deadline, progress)
    except KeyboardInterrupt as interrupt:
        standing = Standing.of(contest, tally, whole or 1, "The run was interrupted")
        vars(interrupt)["comparison"] = so_far = standing and Comparison(standing, targets, arguments)
        if so_far:
            interrupt.add_note(repr(so_far))
        raise
    standing = Standing.of(contest, tally, whole or OPENING_FOLDS, "The time limit was reached")
    if standing is None:
        raise ValueError(f"time_limit is {time_limit:g} seconds, in which no method finished a fold. Allow more time.")
    result = Comparison(standing, targets, arguments)
    _announce_failures(result)
    if standing.omission:
        warn(standing.omission)
    return result


def _changed_options(given: dict[str, Any]) -> dict[str, Any]:
    """What it takes to repeat the call, but for the values that come a row at a time."""
    changed = {}
    for name, default in (compare.__kwdefaults__ or {}).items():
        value = given[name]
        if name != "progress" and (type(value) is not type(default) or value != default):
            changed[name] = "..." if name in ("groups", "time", "sample_weight", "offset", "exposure") else value
    return changed


def _announce_failures(result: Comparison) -> None:
    scores, failures = result.scores, result.failures
    scores = scores[~scores["method"].isin(result._references) & (scores["metric"] == result.metric)]
    errors = {str(name): group["error"] for name, group in failures.groupby("method", sort=False)}
    if scores.empty:
        name = next(name for name in errors if name != BASELINE)
        raise ValueError(f"Every method failed. {name}: {errors[name].iloc[0]}")
    if scores["value"].isna().all():
        raise ValueError(f"{result.metric} is undefined in every fold. Use fewer folds, or another metric.")
    for name, messages in errors.items():
        warn(f"{name} failed in {len(messages)} of its fits. {messages.iloc[0]}")
