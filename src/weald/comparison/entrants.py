"""The methods in a comparison, and how each is fitted on some rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sklearn.pipeline import Pipeline

from weald.data.schema import listing
from weald.estimators.correlation_filter import CorrelationFilter
from weald.estimators.summary import target_names
from weald.evaluation.arguments import check_jobs, check_losses, draw_seed, settle_task, start_clock
from weald.evaluation.catalogue import (
    BASELINE,
    BLEND,
    DEFAULT_MEMBERS,
    DEFAULT_METHODS,
    LINEAR,
    make_baseline,
    make_estimator,
    make_linear,
    methods_for,
    suit_estimator,
)
from weald.evaluation.fitting import behind_filter, filtered, fit, handed_back, out_of_fold
from weald.evaluation.parallel import OnProgress
from weald.evaluation.problem import Problem, metric_for, prepare_problem
from weald.methods.blending import learn_weights
from weald.methods.boosting.recipe import EFFORTS
from weald.methods.samples import Samples
from weald.methods.scoring import Scoring, choose_scoring
from weald.runtime.arrays import Floats, IndexArray
from weald.tuning.search import Watch, fit_tuned


@dataclass(frozen=True)
class Entrants:
    """Small, so that it can travel with every task."""

    methods: tuple[str, ...]  # those asked for
    references: tuple[str, ...]  # which cannot win: the baseline, and then any linear model
    estimators: dict[str, Any]  # not fitted: of the references, the methods but the blend, and the blend's members
    members: tuple[str, ...]  # of the blend
    tuned: frozenset[str]
    cutoff: float | None  # of the correlation filter
    scoring: Scoring
    seed: int

    def fit(self, method: str, train: Problem, n_threads: int, watch: Watch | None = None) -> Any:
        """On rows that are already filtered."""
        if method == BLEND:
            models = {name: self.fit(name, train, n_threads) for name in self.members}
            held_out = [out_of_fold(model, train, self.seed, n_threads) for model in models.values()]
            return blend_of(models, learn_weights(self.unfitted(models), held_out, train.data), train)
        if method in self.tuned:
            return fit_tuned(self.estimators[method], train, self.scoring, self.seed, n_threads, watch)
        return fit(self.estimators[method], train, self.seed, n_threads)

    def unfitted(self, methods: Iterable[str]) -> list[Any]:
        return [self.estimators[name] for name in methods]

    def fit_rows(
        self, method: str, problem: Problem, rows: IndexArray, n_jobs: int | None, watch: Watch | None = None
    ) -> Any:
        (train,) = filtered(self.cutoff, problem.alone(rows))
        return self.fit(method, train, check_jobs(n_jobs), watch)


def blend_of(models: Mapping[str, Any], weights: Floats, train: Problem) -> Any:
    return make_estimator(BLEND, train.task.name)._of_fitted(list(models.items()), weights, train.data)


def name_methods(methods: Any) -> dict[str, Any]:
    """From each name to its estimator, or to the name of one of weald's methods."""
    if methods is None:
        methods = DEFAULT_METHODS
    elif isinstance(methods, Mapping):
        methods = list(methods.items())
    elif isinstance(methods, str) or not isinstance(methods, Sequence):
        methods = [methods]
    named: dict[str, Any] = {}
    unnamed: Counter[str] = Counter()
    for method in methods:
        if isinstance(method, tuple) and len(method) == 2 and isinstance(method[0], str):
            name, method = method
        elif isinstance(method, str):
            name = method
        else:
            name = type(method[-1] if isinstance(method, Pipeline) else method).__name__
            unnamed[name] += 1
            name += f" {unnamed[name]}" if unnamed[name] > 1 else ""
        if name in named:
            raise ValueError(f"methods has {name!r} twice.")
        if name == BASELINE or (name == BLEND) != (isinstance(method, str) and method == BLEND):
            raise ValueError(f"The names {BASELINE!r} and {BLEND!r} are fixed. The baseline is always included.")
        named[name] = method
    if not named:
        raise ValueError("methods is empty.")
    return named


def singles(named: dict[str, Any]) -> dict[str, Any]:
    return {name: method for name, method in named.items() if name != BLEND}


def enter(
    named: dict[str, Any], problem: Problem, *, metric: Any, tune: Any, cutoff: Any, effort: Any, seed: int
) -> Entrants:
    if not (isinstance(effort, str) and effort in EFFORTS):
        raise ValueError(f"effort must be one of {listing(list(EFFORTS))}, not {effort!r}.")
    if tune not in (True, False):
        raise ValueError(f"tune must be True or False, not {tune!r}. To search a grid of your own, use weald.tune.")
    cutoff = (CorrelationFilter().cutoff if cutoff else None) if isinstance(cutoff, bool) else cutoff
    if cutoff is not None and not (isinstance(cutoff, int | float) and 0 <= cutoff <= 1):
        raise ValueError(f"drop_correlated must be a cutoff from 0 to 1, not {cutoff!r}.")
    entered, members, able = singles(named), [], methods_for(problem.data)
    if BLEND in named and BLEND not in able:
        raise ValueError(
            f"A blend needs one target of classes or numbers, and no offset. Choose from {', '.join(able)}."
        )
    scoring = choose_scoring(metric, problem.task).under(problem.weights)
    if BLEND in named:
        members = [name for name, method in entered.items() if _can_blend(method, problem)]
        if len(members) < 2 and not isinstance(problem.data, Samples):
            entered = dict(zip(DEFAULT_MEMBERS, DEFAULT_MEMBERS, strict=True)) | entered
            members = [name for name, method in entered.items() if _can_blend(method, problem)]
        if not members:
            raise ValueError("The blend has no member: none of the methods has predict_proba.")
    estimators = {BASELINE: make_baseline(problem.data, metric)}
    if linear := make_linear(problem.data, metric):
        free = (name for name in (LINEAR, f"{LINEAR} reference") if name not in named)
        estimators |= dict.fromkeys(islice(free, 1), behind_filter(linear, cutoff, problem))
    references = tuple(estimators)
    for name, method in entered.items():
        estimator = suit_estimator(method, problem.data, effort, metric) if isinstance(method, str) else method
        estimators[name] = behind_filter(estimator, cutoff, problem)
    tuned = frozenset(name for name, method in entered.items() if tune and isinstance(method, str))
    return Entrants(tuple(named), references, estimators, tuple(members), tuned, cutoff, scoring, seed)


def _can_blend(method: Any, problem: Problem) -> bool:
    return isinstance(method, str) or not problem.task.n_classes or hasattr(method, "predict_proba")


def fit_method(
    method: Any,
    X: Any,
    y: Any,
    *,
    task: str = "auto",
    metric: Any = None,
    tune: bool = False,
    effort: str = "normal",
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
) -> Any:
    """What `compare(X, y, methods=[method], ...).refit()` gives, without the comparison. The limit is a search's."""
    watch = start_clock(time_limit), progress
    named = name_methods([method])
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
    metric = metric_for(metric, exposure)
    entrants = enter(
        named, problem, metric=metric, tune=tune, cutoff=drop_correlated, effort=effort, seed=draw_seed(random_state)
    )
    check_losses(entrants.estimators.values(), exposure)
    model = entrants.fit_rows(entrants.methods[0], problem, problem.usable_rows, n_jobs, watch)
    return handed_back(model, problem, target_names(y), positive)
