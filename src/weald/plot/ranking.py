"""The methods of a comparison side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from weald.comparison.results import Results
from weald.evaluation.catalogue import BASELINE
from weald.plot import look
from weald.plot.arguments import check_comparison
from weald.runtime.words import capitalised, metric_name, shortened

_CROWDED = 4  # a score so many times another's would squeeze the good methods together on an even axis


def scores(comparison: Results, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A box plot for each method of its held-out score over the folds, with a dot for each fold.

    `metric` is any in `comparison.scores`, or "error" for one less the accuracy. By default it is the one that ranks.
    """
    check_comparison(comparison)
    metric = metric or comparison.metric
    table = comparison.scores
    errors = table[table["metric"] == "accuracy"].assign(metric="error", value=lambda rows: 1 - rows["value"])
    table = pd.concat([table, errors]).dropna()
    if metric not in set(table["metric"]):
        raise ValueError(f"metric must be one of {', '.join(table['metric'].unique())}, not {metric!r}.")
    values = {name: rows["value"].to_numpy() for name, rows in table[table["metric"] == metric].groupby("method")}
    methods = _worth_drawing([name for name in comparison.methods if name in values], fewest=2)
    with look.drawing(ax, look.height_of_rows(len(methods), 0.36)) as ax:
        for row, name in enumerate(methods):
            colour = _colour(comparison, name)
            least, low, median, high, most = np.quantile(values[name], [0, 0.25, 0.5, 0.75, 1])
            ax.barh(row, high - low, 0.56, low, facecolor=(colour, 0.16), edgecolor=colour, linewidth=0.9)
            ax.hlines([row, row], [least, high], [low, most], color=colour, linewidth=0.9)
            ax.vlines(median, row - 0.28, row + 0.28, color=colour, linewidth=2.2)
            jitter = np.linspace(-0.18, 0.18, len(values[name]) + 2)[1:-1]
            ax.plot(values[name], row + jitter, ".", color=colour, alpha=0.55, markeredgewidth=0, markersize=5.5)
        ax.use_sticky_edges = False
        drawn = np.concatenate([values[name] for name in methods])
        if 0 < _CROWDED * drawn.min() < drawn.max():
            look.log_scale(ax.xaxis, drawn)
        look.name_rows(ax, methods)
        ax.set_xlabel(score_label(comparison, metric))
        if metric in ("error", "accuracy"):
            look.percentages(ax.xaxis)
    return ax


def differences(comparison: Results, method: str | None = None, *, ax: Axes | None = None) -> Axes:
    """How much worse each other method scores than `method`, or than the winner, with 95% intervals."""
    check_comparison(comparison)
    method = comparison._known(method)
    table = against(comparison, method).dropna(subset="worse_by")
    table = table.loc[_worth_drawing(list(table.index), fewest=1)]
    with look.drawing(ax, look.height_of_rows(len(table), 0.36) + 0.3) as ax:
        ax.axvline(0, **look.LEVEL)
        rows, entries = np.arange(len(table)), []
        ax.hlines(rows, table["low"], table["high"], color=look.MUTED, linewidth=1.4)
        sureness = np.where(table["significant"], 0, np.where(table["low"] * table["high"] > 0, 1, 2))
        for k, (name, face) in enumerate(
            {"Clear": look.INK, "Probable": look.FAINT, "Could be chance": "white"}.items()
        ):
            chosen = sureness == k
            (dots,) = ax.plot(table["worse_by"][chosen], rows[chosen], "o", color=look.INK, markerfacecolor=face)
            entries.append((dots, name))
        look.name_rows(ax, list(table.index))
        look.legend(ax, entries)
        ax.set_xlabel(
            f"{capitalised(shortened(metric_name(comparison.metric), 18))}: how much worse than {shortened(method, 12)}"
        )
    return ax


def score_against_time(comparison: Results, *, ax: Axes | None = None) -> Axes:
    """Each method's mean score and its 95% interval, against the seconds that it takes in a fold."""
    check_comparison(comparison)
    table = comparison.summary().set_index("method").dropna(subset="mean")
    table = table.loc[_worth_drawing(list(table.index), fewest=1)]
    seconds = (table["seconds"] / len(comparison.folds)).to_dict()
    with look.drawing(ax, 2.6 + 0.1 * len(table)) as ax:
        entries = []
        for name, row in table.to_dict("index").items():
            mark = look.mark(comparison.methods.index(str(name)))
            ax.vlines(seconds[name], row["low"], row["high"], color=mark["color"], linewidth=1.2)
            entries.append((ax.plot(seconds[name], row["mean"], **mark)[0], name))
        look.log_scale(ax.xaxis, list(seconds.values()))
        look.legend(ax, entries)
        ax.margins(0.1)
        ax.set(xlabel="Seconds a fold", ylabel=score_label(comparison))
    return ax


def against(comparison: Results, method: str) -> pd.DataFrame:
    """A row for each other method: what it is `worse_by`, from `low` to `high`, and whether that is `significant`."""
    pairs = comparison.differences()
    pairs = pairs[(pairs["method"] == method) | (pairs["other"] == method)]
    is_first = pairs["method"] == method
    signs = np.where(is_first == comparison.greater_is_better, 1, -1)
    ends = np.sort(pairs[["low", "high"]].to_numpy() * signs[:, None])
    turned = pairs.assign(worse_by=pairs["difference"] * signs, low=ends[:, 0], high=ends[:, 1])
    return turned.set_index(pairs["other"].where(is_first, pairs["method"]).rename(None))


def score_label(comparison: Results, metric: str | None = None) -> str:
    metric = metric or comparison.metric
    known = comparison._problem.task.metric_named(metric)
    rises = comparison.greater_is_better if metric == comparison.metric else known and known.greater_is_better
    return f"{capitalised(shortened(metric_name(metric), 24))} ({'higher' if rises else 'lower'} is better)"


def _worth_drawing(methods: list[str], fewest: int) -> list[str]:
    """The baseline is usually so far behind that it would squeeze the others together."""
    others = [name for name in methods if name != BASELINE]
    return others if len(others) >= fewest else methods


def _colour(comparison: Results, method: str) -> str:
    return look.BLUE if method == comparison.winner else look.MUTED
