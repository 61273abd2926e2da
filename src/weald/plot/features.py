"""Which columns a model relies on, and what they do to its predictions."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import NDArray
from sklearn.base import is_classifier

from weald.data.containers import Table, open_table
from weald.data.encoders import learn_column
from weald.data.schema import Column
from weald.data.zones import local_seconds
from weald.explanation.importance import importance as find_importance
from weald.explanation.shuffling import with_column_shuffled
from weald.methods.members import answer, is_native, model_of, task_of
from weald.plot import look
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.words import shortened
from weald.tasks import SeveralNumbers

_AVERAGED_ROWS = 300
_STEPS = 24
_MOST_LEVELS = 12
_MOST_LINES = 4


def importance(table: Any, X: Any = None, y: Any = None, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """The `top` rows of what `weald.importance` returned. A hollow bar cannot be told from a useless column's.

    In place of that table it takes a fitted model, with labelled rows that the model has not seen.
    """
    table = table if X is None else find_importance(table, X, y)
    if not isinstance(table, pd.DataFrame) or not {"feature", "importance"} <= set(table):
        raise ValueError("This figure takes the table that weald.importance returns, or a fitted model, X and y.")
    shown = table.nlargest(top, "importance")
    rows = np.arange(len(shown))
    useful = shown["useful"].to_numpy() if "useful" in shown else np.ones(len(shown), bool)
    with look.drawing(ax, look.height_of_rows(len(shown), 0.24)) as ax:
        bars = ax.barh(rows, shown["importance"], 0.66, color=np.where(useful, look.SKY, "white"), edgecolor=look.SKY)
        if "low" in shown:
            ax.hlines(rows, shown["low"], shown["high"], color=look.INK, linewidth=1)
        if not useful.all():
            look.legend(ax, [(bars[useful.argmin()], "Cannot be told from useless")])
        look.name_rows(ax, list(shown["feature"]), width=24, lines=1)
        ax.locator_params(axis="x", nbins=4)
        ax.set_xlabel("Importance")
    return ax


def effect(model: Any, X: Any, feature: str | int, *, label: Any = None, ax: Axes | None = None) -> Axes:
    """Partial dependence: the mean prediction over rows of X, were they all to have the same value of `feature`.

    A classifier's is the probability of `label`. By default that is the model's positive class, the second of two, or
    the four that the feature moves most.

    A categorical feature shows its 12 commonest values, and says if there are more. If X
    has gaps in the feature, the figure also shows the prediction for a missing value.
    """
    if isinstance(task_of(model), SeveralNumbers):
        raise ValueError("This figure is for a model of one target, but this one has several.")
    table = open_table(X)
    position, column, values = read_column(table, feature)
    donors, gaps = _donors(values, column), np.flatnonzero(np.isnan(values))[:1]
    classes = np.asarray(model.classes_) if is_classifier(model) else None
    means = _mean_responses(model, table, position, np.append(donors, gaps))
    if label is None and classes is not None and is_native(model):
        decision = getattr(model_of(model).task, "decision", None)
        label = classes[decision.positive] if decision else None
    outputs = _outputs(means, classes, label)
    height = look.height_of_rows(len(means), 0.21) + 0.3 if column.levels else 2.7
    n_levels, key = len(np.unique(values[np.isfinite(values)])) if column.levels else 0, []
    with look.drawing(ax, max(2.7, height)) as ax:
        if column.levels:
            levels = [column.levels[int(code)] for code in values[donors]] + ["(missing)"] * len(gaps)
            lines = _draw_levels(ax, levels, means[:, outputs])
        else:
            lines = _draw_range(ax, column, values, values[donors], means[: len(donors), outputs])
            for k, level in enumerate(means[-1, outputs] if len(gaps) else ()):
                if_missing = ax.axhline(level, color=lines[k].get_color(), linewidth=1, linestyle=(0, (1, 2)))
                key = [(if_missing, "If it is missing")]
        across, along = (ax.yaxis, ax.xaxis) if column.levels else (ax.xaxis, ax.yaxis)
        part = f"\n(the {len(donors)} commonest of {n_levels:,} values)" * (n_levels > len(donors))
        across.set_label_text(shortened(column.name, 30 if column.levels else 44) + part)
        if classes is None:
            along.set_label_text("Mean prediction")
        else:
            look.percentages(along)
            along.set_label_text(f"Probability of {shortened(classes[outputs[0]], 18) if len(lines) == 1 else 'class'}")
        if classes is not None and len(lines) > 1:
            key[:0] = [(line, shortened(classes[k], 19)) for line, k in zip(lines, outputs, strict=True)]
        if key:
            look.legend(ax, key)
    return ax


def read_column(table: Table, feature: str | int) -> tuple[int, Column, Floats]:
    """By name or position: where the column is, what it is, and its values as a model's schema would encode them."""
    names = table.labels if table.labels and table.named else [f"x{j}" for j in range(table.n_columns)]
    if str(feature) in names:
        position = names.index(str(feature))
    elif isinstance(feature, int | np.integer) and 0 <= feature < len(names):
        position = int(feature)
    else:
        raise ValueError(f"X has no column {feature!r}. Give a name, or a position from 0 to {len(names) - 1}.")
    cells = table.column(position)
    column = learn_column(names[position], cells, lambda: table.zones(position, cells), categorical=False)
    values = column.encoder.encode(cells, []).astype(np.float64)
    if not np.isfinite(values).any():
        raise ValueError(f"Column {column.name!r} has no values to draw.")
    return position, column, values


def _donors(values: Floats, column: Column) -> IndexArray:
    """A row that holds each of the values to try. Lending real cells keeps the column's type, whatever that is."""
    known = np.flatnonzero(np.isfinite(values))
    distinct, first, counts = np.unique(values[known], return_index=True, return_counts=True)
    if column.levels:
        return known[first[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]]
    if len(distinct) > _STEPS:
        # Counting a value that most rows share only so often leaves steps for the rest.
        shares = np.minimum(counts, len(known) / _STEPS).cumsum()
        first = first[np.unique(np.searchsorted(shares / shares[-1], np.linspace(0.01, 0.99, _STEPS)))]
    return known[first]


def _mean_responses(model: Any, table: Table, position: int, donors: IndexArray) -> Floats:
    """A row for each donor. One table holds the sample once for each of them, and then the donors themselves."""
    sample = look.some_rows(table.n_rows, _AVERAGED_ROWS)
    n_copies = len(sample) * len(donors)
    stacked = table.take(np.concatenate([np.tile(sample, len(donors)), donors])).source
    own = n_copies + np.arange(len(donors))
    changed = with_column_shuffled(stacked, position, np.concatenate([own.repeat(len(sample)), own]))
    responses = answer(model, nw.to_native(changed, pass_through=True), task_of(model))
    return np.asarray(responses[:n_copies].reshape(len(donors), len(sample), -1).mean(axis=1))


def _outputs(means: Floats, classes: NDArray[Any] | None, label: Any) -> list[int]:
    if label is not None:
        if classes is None or label not in classes.tolist():
            raise ValueError(f"label must be one of the model's classes, not {label!r}.")
        return [classes.tolist().index(label)]
    if means.shape[1] <= 2:
        return [means.shape[1] - 1]
    return sorted(np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MOST_LINES].tolist())


def _draw_levels(ax: Axes, levels: list[Any], means: Floats) -> list[Any]:
    order = np.argsort(-means[:, np.ptp(means, axis=0).argmax()], kind="stable")
    look.name_rows(ax, [levels[row] for row in order], width=20, lines=1)
    ax.grid(True, axis="y")
    ax.locator_params(axis="x", nbins=4)
    return [ax.plot(line, range(len(order)), markersize=5, **look.mark(k))[0] for k, line in enumerate(means[order].T)]


def _draw_range(ax: Axes, column: Column, values: Floats, steps: Floats, means: Floats) -> list[Any]:
    deciles = np.quantile(values[np.isfinite(values)], np.linspace(0.1, 0.9, 9))
    if column.kind == "date":
        steps, deciles = (local_seconds(seconds, column.zone).astype("M8[s]") for seconds in (steps, deciles))
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, usetex=False))  # type: ignore[no-untyped-call]
    else:
        look.spread_out(ax.xaxis, values[values <= steps[-1]])
    lines = [ax.plot(steps, line, marker=".", markersize=3, **look.stroke(k))[0] for k, line in enumerate(means.T)]
    ax.vlines(deciles, 0, 0.03, transform=ax.get_xaxis_transform(), color=look.MUTED, linewidth=0.8)
    return lines
