"""Error as a model, or its table, grows."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from weald.comparison.reliance import first_fold_rows
from weald.comparison.results import Results
from weald.data.schema import expecting_unseen
from weald.evaluation.catalogue import BLEND
from weald.evaluation.problem import Problem
from weald.methods.members import is_native, model_of
from weald.model.model import Model
from weald.model.scorers import TreeMedian, weighted_median
from weald.plot import look
from weald.plot.arguments import check_comparison
from weald.plot.ranking import score_label
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.threads import count_threads
from weald.runtime.words import shortened

_STAGES = 60
_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_TRAINING_ROWS = 10


def error_against_trees(comparison: Results, *, ax: Axes | None = None) -> Axes:
    """The error of each of weald's ensembles as its trees are added, on the held-out rows of the first fold."""
    check_comparison(comparison)
    if not comparison._problem.is_plain:
        raise ValueError("This figure needs one target of classes or numbers, and no offset.")
    ensembles = first_fold_ensembles(comparison)
    if not ensembles:
        raise ValueError("This comparison has none of weald's ensembles of trees.")
    test = first_fold_rows(comparison)
    curves = {name: _staged_errors(model, test) for name, model in ensembles.items()}
    with look.drawing(ax) as ax:
        names = [*comparison.methods, *curves]  # so that a method keeps its colour from figure to figure
        lines = [ax.plot(*curve, **look.stroke(names.index(name)))[0] for name, curve in curves.items()]
        look.log_scale(ax.xaxis, np.concatenate([sizes for sizes, _ in curves.values()]))
        look.legend(ax, list(zip(lines, curves, strict=True)))
        # A booster's first rounds are so poor that they would flatten the part worth seeing.
        least = min(errors.min() for _, errors in curves.values())
        most = min(ax.get_ylim()[1], 2.5 * max(errors[-1] for _, errors in curves.values()))
        if most > least:
            ax.set_ylim(least - 0.08 * (most - least), most)
        ax.set(xlabel="Trees", ylabel="RMSE" if comparison.classes is None else "Error rate")
        if comparison.classes is not None:
            look.percentages(ax.yaxis)
    return ax


def learning_curve(comparison: Results, method: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Held-out score against training rows. The method is fitted again on an eighth, a quarter and a half of them.

    That is done in one fold out of five. Groups stay whole, and rows in time order are taken from the latest back.
    """
    check_comparison(comparison)
    return draw_learning(comparison, learning_scores(comparison, method), ax=ax)


def bias_variance(tables: Mapping[Any, pd.DataFrame], setting: str = "", *, ax: Axes | None = None) -> Axes:
    """The parts of the error against a setting, such as depth or the number of trees.

    `tables` maps each value of the setting to what `weald.bias_variance` returned for it, and `setting` is its name.
    """
    if not isinstance(tables, Mapping) or not tables:
        raise ValueError(
            "This figure takes a dict of tables, as in {depth: weald.bias_variance(...) for depth in ...}."
        )
    table = pd.concat(tables.values(), ignore_index=True)
    keys = list(tables)
    are_numbers = all(isinstance(key, Real) for key in keys)
    x = np.array(keys if are_numbers else range(len(keys)))
    with look.drawing(ax) as ax:
        entries = []
        for k, part in enumerate(table):
            (line,) = ax.plot(np.sort(x), table[part][np.argsort(x)], marker=".", **look.stroke(k))
            entries.append((line, str(part).replace("_", " ").capitalize()))
        if not are_numbers:
            ax.set_xticks(x, [look.wrapped(key, max(6, 44 // len(keys))) for key in keys])
        elif x.min() > 0 and x.max() > 30 * x.min():
            look.log_scale(ax.xaxis, x)
        elif x.dtype.kind in "iu":
            ax.locator_params(axis="x", integer=True)
        look.legend(ax, entries)
        ax.set(xlabel=shortened(setting, 44), ylabel="Loss")
    return ax


def first_fold_ensembles(comparison: Results) -> dict[str, Any]:
    """A blend's members count, whether or not they were entered on their own."""
    models = {name: comparison._first_fold_model(name) for name in comparison.methods}
    models |= getattr(models.get(BLEND), "named_estimators_", {})
    fitted = {name: model_of(model) for name, model in models.items() if is_native(model)}
    return {name: model for name, model in fitted.items() if (trees := model.scorer.tree_sum) and len(trees.trees) > 1}


@expecting_unseen()
def learning_scores(comparison: Results, method: str | None) -> pd.DataFrame:
    """A row for each `fold` and `share` of its training rows, with the number of `rows` and the `score`."""
    problem, scoring, found = comparison._problem, comparison._scoring, []
    scored = comparison._answers(method)
    if problem.data.times is not None:  # the latest folds have the most rows to take parts of
        scored = sorted(scored, key=lambda pair: -len(pair[0].train))
    # A blend costs as much as all its members, so it gets half of the folds.
    n_folds = max(1, len(scored) // (10 if comparison._known(method) == BLEND else 5))
    recorded = comparison.scores.set_index(["method", "repeat", "fold", "metric"])["value"]
    for position, (fold, _) in enumerate(scored[:n_folds]):
        test = problem.take(fold.test)
        for share, rows in _nested_parts(problem, fold.train, comparison.random_state).items():
            try:
                model = comparison._fit_rows(method, rows)
                score = scoring.score(
                    test.answers_of(model, count_threads(comparison._contest.n_jobs)), test.data, model
                )
            except ValueError:  # too few rows for this method, so its curve starts later
                continue
            found.append((position, share, len(rows), score))
        whole = recorded[comparison._known(method), fold.repeat, fold.number, comparison.metric]
        found.append((position, 1, len(fold.train), whole))
    table = pd.DataFrame(found, columns=["fold", "share", "rows", "score"]).dropna()
    return table[table.groupby("share")["fold"].transform("size") == table["fold"].nunique()]


def draw_learning(comparison: Results, table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    if table["share"].nunique() < 2:
        raise ValueError("There are too few rows, or groups, to fit on a part of them.")
    means = table.groupby("share").mean()
    with look.drawing(ax) as ax:
        for _, fold in table.groupby("fold"):
            ax.plot(fold["rows"], fold["score"], color=look.FAINT, linewidth=0.8)
        ax.plot(means["rows"], means["score"], marker="o", **look.stroke(0))
        look.log_scale(ax.xaxis, means["rows"])
        ax.set_xticks(means["rows"].round())
        ax.set(xlabel="Training rows", ylabel=score_label(comparison))
    return ax


def _nested_parts(problem: Problem, train: IndexArray, seed: int) -> dict[float, IndexArray]:
    """Each share's rows are among the next one's, and a group is in or out as a whole."""
    units = train if problem.data.groups is None else problem.data.groups[train]
    chance = pd.Series(np.random.default_rng(seed).random(units.max() + 1)[units])
    if problem.data.times is not None:
        turns = pd.Series(-problem.data.times[train]).groupby(units).transform("min")
    elif problem.task.is_stratified and problem.data.groups is None:
        by_class = chance.groupby(problem.data.y[train])
        turns = (by_class.rank() - 1) / by_class.transform("size")  # so that every part has every class
    else:
        turns = chance
    parts = {share: train[turns <= turns.quantile(share, interpolation="lower")] for share in _SHARES}
    by_size = {len(rows): share for share, rows in parts.items() if _FEWEST_TRAINING_ROWS <= len(rows) < len(train)}
    return {share: parts[share] for share in by_size.values()}


@expecting_unseen()
def _staged_errors(model: Model, test: Problem) -> tuple[IndexArray, Floats]:
    trees = model.scorer.tree_sum
    assert trees is not None
    sizes = trees.round_ends
    wanted = np.unique(np.geomspace(1, len(sizes), _STAGES).round().astype(np.intp)) - 1
    if isinstance(model.scorer, TreeMedian):  # each stage costs a sort, so only the wanted ones are worked out
        answers = model.scorer._answers(model.schema.encode(test.X), count_threads(None))
        stages = [weighted_median(answers[:, :size], trees.weights[:size])[:, None] for size in sizes[wanted]]
    else:
        stages = [raw for stage, raw in enumerate(model.staged_raw_scores(test.X, None)) if stage in wanted]
        if trees.divisor != 1:  # a forest's stages come divided by the number of all its trees, not of those so far
            stages = [raw * (sizes[-1] / size) for raw, size in zip(stages, sizes[wanted], strict=True)]
    responses = (test.task.adopt(model.task.respond(raw), model.task, vote=False) for raw in stages)
    errors = np.array([np.average(test.task.errors(test.data.y, each), weights=test.weights) for each in responses])
    return sizes[wanted].astype(np.intp), errors if test.task.n_classes else np.sqrt(errors)
