"""Held-out predictions of amounts, rankings and survival, beside what came to pass. Each row counts once."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from weald.comparison.results import Results
from weald.evaluation.catalogue import BASELINE
from weald.evaluation.predictions import Predictions
from weald.plot import look
from weald.plot.arguments import predictions_of
from weald.runtime.arrays import Floats
from weald.tasks.ranking import ndcg
from weald.tasks.survival import LifeTable

_N_GROUPS = 10
_DEEPEST = 20
_RISK_GROUPS = ("Lowest quarter", "Second", "Third", "Highest quarter")


def actual_against_expected(
    comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any
) -> Axes:
    """The mean actual and predicted amounts in ten groups, from the lowest predicted rate to the highest.

    With an offset, both are per unit of exposure, and each group has a tenth of the exposure.
    """
    found = predictions_of("regression", comparison, method, y, rows)
    actual, expected, exposure = _by_predicted_rate(found)
    groups = np.minimum((exposure.cumsum() - exposure / 2) / exposure.sum() * _N_GROUPS, _N_GROUPS - 1).astype(np.intp)
    present = np.unique(groups)
    with look.drawing(ax) as ax:
        means = [
            np.bincount(groups, each)[present] / np.bincount(groups, exposure)[present] for each in (actual, expected)
        ]
        bars = ax.bar(present + 1, means[0], 0.7, color=look.SKY)
        (line,) = ax.plot(present + 1, means[1], color=look.INK, marker="o", markersize=4, linewidth=1.3)
        look.legend(ax, [(bars[0], "Actual"), (line, "Expected")])
        ax.set_xticks(range(1, _N_GROUPS + 1))
        ax.grid(False, axis="x")
        per = "Mean" if found.exposure is None else "Per unit of exposure"
        ax.set(xlabel="Tenths, from the lowest prediction to the highest", ylabel=per)
    return ax


def lift_curve(comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any) -> Axes:
    """The share of the actual total that the rows with the highest predicted rates hold."""
    found = predictions_of("regression", comparison, method, y, rows)
    actual, _, exposure = _by_predicted_rate(found)
    if actual.min() < 0 or not actual.any():
        raise ValueError("This figure needs counts or amounts, none of which is negative.")
    shown = np.linspace(0, len(actual), 400).astype(np.intp)
    taken, held = (np.append(0, each[::-1].cumsum())[shown] / each.sum() for each in (exposure, actual))
    with look.drawing(ax) as ax:
        ax.plot([0, 1], [0, 1], **look.LEVEL)
        ax.plot(taken, held, **look.stroke(0))
        whole = "rows" if found.exposure is None else "exposure"
        ax.set(xlabel=f"Share of the {whole}, highest predictions first", ylabel="Share of the actual total")
        look.percentages(ax.xaxis, ax.yaxis)
    return ax


def ndcg_by_rank(comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any) -> Axes:
    """Each method's NDCG when only the first 1, 2, 3, ... rows of each query count."""
    drawn, curves = [method], {}
    if isinstance(comparison, Results) and method is None:
        drawn = [name for name in comparison.methods if not comparison._n_failed(name)]
    for each in drawn:
        found = predictions_of("ranking", comparison, each, y, rows)
        name, answers = found.name, found.answers
        deepest = min(_DEEPEST, np.bincount(answers.y["query"]).max())
        curves[name] = [ndcg(answers, depth) for depth in range(1, deepest + 1)]
    with look.drawing(ax) as ax:
        lines = [
            (ax.plot(range(1, len(curve) + 1), curve, **(look.LEVEL if name == BASELINE else look.stroke(k)))[0], name)
            for k, (name, curve) in enumerate(curves.items())
        ]
        look.legend(ax, lines)
        ax.locator_params(axis="x", integer=True)
        ax.set(xlabel="Rows of each query that count", ylabel="NDCG")
    return ax


def survival_by_risk(
    comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any
) -> Axes:
    """The Kaplan-Meier curves of the rows in each quarter of the predicted risk."""
    answers = predictions_of("survival task", comparison, method, y, rows).answers
    quarters = np.searchsorted(np.quantile(answers.predicted, [0.25, 0.5, 0.75]), answers.predicted)
    with look.drawing(ax) as ax:
        lines = []
        for quarter in np.unique(quarters).tolist():
            some = answers.take(np.flatnonzero(quarters == quarter))
            table = LifeTable.of(some.y, some.weights)
            times = np.linspace(0, table.times[-1], 300)
            (line,) = ax.plot(times, table.survival(times), drawstyle="steps-post", **look.stroke(quarter))
            lines.append((line, _RISK_GROUPS[quarter]))
        look.legend(ax, lines)
        look.percentages(ax.yaxis)
        ax.set(xlabel="Time", ylabel="Still without the event", ylim=(None, 1.01))
    return ax


def _by_predicted_rate(predictions: Predictions) -> tuple[Floats, Floats, Floats]:
    """Each row's weighted actual amount, expected amount and exposure, from the lowest predicted rate up."""
    answers, n_rows = predictions.answers, len(predictions.rows)
    weights = 1 if answers.weights is None else answers.weights
    exposure = np.ones(n_rows) if predictions.exposure is None else predictions.exposure
    shuffled = np.random.default_rng(0).permutation(n_rows)  # so that ties do not follow the order of the table
    order = shuffled[np.argsort((answers.predicted / exposure)[shuffled], kind="stable")]
    return (weights * answers.y)[order], (weights * answers.predicted)[order], (weights * exposure)[order]
