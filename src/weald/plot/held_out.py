"""Predictions beside the truth: those that a comparison held out, or a fitted model's for the rows X and y."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn import metrics

from weald.comparison.diagnostics import count_confusions
from weald.evaluation.predictions import Predictions
from weald.plot import look
from weald.plot.arguments import predictions_of
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.words import shortened
from weald.tasks.metrics import Answers

_MOST_CLASSES = 30
_MOST_CLASSES_WITH_COUNTS = 10
_MOST_DOTS = 5_000
_FEWEST_ROWS_A_BIN = 30
_BIN_EDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def confusion_matrix(
    comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any
) -> Axes:
    """Actual against predicted classes, shaded by their share of the actual class.

    Of more than 30 classes, the 30 with the most mistakes are drawn.
    """
    found = predictions_of("classification", comparison, method, y, rows)
    counts, classes = count_confusions(found.answers), np.asarray(found.task.labels)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shown = np.sort(np.argsort(counts.diagonal() - counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    counts, shares, labels, size = counts[shown][:, shown], shares[shown][:, shown], classes[shown], len(shown)
    is_roomy = size <= _MOST_CLASSES_WITH_COUNTS
    across = [look.wrapped(label, 40 // size) for label in labels] if size <= 4 else [shortened(x, 16) for x in labels]
    is_upright = size > 4 and size * (max(map(len, across)) + 1) > 40
    with look.drawing(ax, min(4.6, 2.6 + 0.2 * size) + 0.8 * is_upright) as ax:
        edges = np.arange(size + 1) - 0.5
        # The root brings out small shares, which is where the mistakes are.
        ax.pcolormesh(edges, edges, np.sqrt(shares), cmap=look.BLUES, vmin=0, vmax=1.15, edgecolor=look.GRID, lw=0.3)
        for (row, column), count in np.ndenumerate(counts if is_roomy else np.empty((0, 0))):
            share = shares[row, column]
            text = f"{count:,}\n{share:.1%}" if size <= 5 else f"{count:,}" if count else ""
            style: dict[str, Any] = {"color": "white" if share > 0.45 else look.INK, "size": min(look.FONT, 70 / size)}
            ax.text(column, row, text, ha="center", va="center", **style)
        look.name_rows(ax, list(labels), width=16, lines=2 if is_roomy else 1)
        ax.set_xticks(range(size), across, color=look.INK, rotation=90 * is_upright)
        ax.tick_params(labelsize=look.SMALL_FONT if size <= 20 else 6.5)
        part = f" ({size} of {len(classes):,} classes)" if size < len(classes) else ""
        ax.set(xlabel=f"Predicted{part}", ylabel="Actual", ylim=(size - 0.5, -0.5))
        ax.grid(False)
        ax.spines["bottom"].set_visible(False)
    return ax


def roc_curve(comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any) -> Axes:
    """Of the positive class, or of each class against the rest."""

    def curve(is_member: NDArray[np.bool_], chances: Floats, weights: Floats | None) -> tuple[Floats, Floats, float]:
        false_alarms, recall, _ = metrics.roc_curve(is_member, chances, sample_weight=weights)
        return false_alarms, recall, metrics.auc(false_alarms, recall)

    found = predictions_of("classification", comparison, method, y, rows)
    answers = _with_probabilities(found)
    with look.drawing(ax, 3.6) as ax:
        ax.plot([0, 1], [0, 1], **look.LEVEL)
        _draw_curves(ax, found.task.labels, answers, curve, "AUC")
        ax.set(xlabel="False positive rate", ylabel="Recall")
    return ax


def precision_recall_curve(
    comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any
) -> Axes:
    """Of the positive class, or of each class against the rest. The key gives the average precision."""

    def curve(is_member: NDArray[np.bool_], chances: Floats, weights: Floats | None) -> tuple[Floats, Floats, float]:
        precision, recall, _ = metrics.precision_recall_curve(is_member, chances, sample_weight=weights)
        area = -np.sum(np.diff(recall) * precision[:-1])
        return recall.repeat(2)[1:-1], precision[:-1].repeat(2), area  # in steps, as the area is measured

    found = predictions_of("classification", comparison, method, y, rows)
    answers = _with_probabilities(found)
    with look.drawing(ax, 3.6) as ax:
        if answers.positive is not None:
            ax.axhline(answers.mean(answers.y == answers.positive), **look.LEVEL)
        _draw_curves(ax, found.task.labels, answers, curve, "AP")
        ax.set(xlabel="Recall", ylabel="Precision")
    return ax


def calibration_curve(
    comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any
) -> Axes:
    """How often the positive class, or else the predicted one, came true, against the probability it was given."""
    found = predictions_of("classification", comparison, method, y, rows)
    answers = _with_probabilities(found)
    meant = answers.predicted if answers.positive is None else np.full(len(answers.y), answers.positive)
    chances = answers.responses[np.arange(len(meant)), meant]
    bins = _full_bins(np.digitize(chances, _BIN_EDGES))
    weights = np.ones(len(bins)) if answers.weights is None else answers.weights
    totals = np.bincount(bins, weights)
    said, seen = (np.bincount(bins, weights * values) / totals for values in (chances, answers.y == meant))
    low, high = _wilson_interval(seen, totals**2 / np.bincount(bins, weights**2))
    with look.drawing(ax, 3.6) as ax:
        ax.plot([0, 1], [0, 1], **look.LEVEL)
        ax.vlines(said, low, high, color=look.BLUE, alpha=0.45, linewidth=1.2)
        ax.plot(said, seen, marker="o", markersize=4, **look.stroke(0))
        subject = "the predicted class" if answers.positive is None else shortened(found.task.positive_label, 24)
        limits = np.array([-0.02, 1.02]) * min(1, 1.2 * max(said.max(), high.max()))
        ax.set(xlabel=f"Probability given to {subject}", ylabel="How often it was true", xlim=limits, ylim=limits)
        look.percentages(ax.xaxis, ax.yaxis)
    return ax


def actual_against_predicted(
    comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any
) -> Axes:
    """A dot for each row of a regression, or for 5,000 of them."""
    answers = predictions_of("regression", comparison, method, y, rows).answers
    with look.drawing(ax, 3.4) as ax:
        _draw_dots(ax, answers.predicted, answers.y)
        ends = [answers.predicted.min(), answers.predicted.max()]
        ax.plot(ends, ends, **look.LEVEL)
        ax.set(xlabel="Predicted", ylabel="Actual")
    return ax


def residuals(comparison: Any, method: Any = None, y: Any = None, *, ax: Axes | None = None, **rows: Any) -> Axes:
    """Actual less predicted, against predicted, with the median and the middle 90% along the way."""
    answers = predictions_of("regression", comparison, method, y, rows).answers
    errors = answers.y - answers.predicted
    parts = np.array_split(np.argsort(answers.predicted), np.clip(len(errors) // 100, 1, 15))
    middles = [np.median(answers.predicted[part]) for part in parts]
    low, median, high = np.transpose([np.quantile(errors[part], [0.05, 0.5, 0.95]) for part in parts])
    with look.drawing(ax, 3.4) as ax:
        _draw_dots(ax, answers.predicted, errors)
        ax.axhline(0, **look.LEVEL)
        if len(parts) > 1:
            (middle,) = ax.plot(middles, median, color=look.INK, linewidth=1.5)
            outer, _ = ax.plot(middles, low, middles, high, color=look.RED, linewidth=1.3, linestyle=look.DASHES[1])
            look.legend(ax, [(middle, "Median"), (outer, "5% and 95%")])
        ax.set(xlabel="Predicted", ylabel="Actual less predicted")
    return ax


def _with_probabilities(predictions: Predictions) -> Answers:
    if predictions.answers.probabilities is None:
        raise ValueError(f"This figure needs probabilities, and {predictions.name} gives none.")
    return predictions.answers


def _draw_curves(
    ax: Axes, classes: Any, answers: Answers, curve: Callable[..., tuple[Floats, Floats, float]], area: str
) -> None:
    """Of more classes than there are colours, the three hardest are named and the rest are grey."""
    present = np.flatnonzero(answers.totals[0]).tolist()
    chosen = [k for k in present if len(present) > 1 and answers.positive in (None, k)]
    curves = {k: curve(answers.y == k, answers.responses[:, k], answers.weights) for k in chosen}
    named = chosen if len(chosen) <= len(look.COLOURS) else sorted(chosen, key=lambda k: curves[k][2])[:3]
    entries = []
    for position, k in enumerate(named):
        x, y, size = curves.pop(k)
        label = shortened(classes[k], 26)
        entries.append((ax.plot(x, y, zorder=3, **look.stroke(position))[0], f"{label} ({area} {size:.3f})"))
    if others := [ax.plot(x, y, color=look.FAINT, linewidth=0.6)[0] for x, y, _ in curves.values()]:
        entries.append((others[0], f"{len(others):,} easier classes"))
    if entries:
        look.legend(ax, entries)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    look.percentages(ax.xaxis, ax.yaxis)


def _full_bins(bins: IndexArray) -> IndexArray:
    """Neighbouring bins joined until each has enough rows to judge by."""
    counts = np.bincount(bins)
    joined = np.empty_like(counts)
    current = filled = 0
    for position, count in enumerate(counts):
        if min(filled, counts[position:].sum()) >= _FEWEST_ROWS_A_BIN:
            current, filled = current + 1, 0
        joined[position] = current
        filled += count
    return joined[bins]


def _wilson_interval(shares: Floats, n_rows: Floats) -> tuple[Floats, Floats]:
    pull = 1.96**2 / n_rows
    margin = np.sqrt(pull * np.abs(shares * (1 - shares)) + pull**2 / 4)
    return (shares + pull / 2 - margin) / (1 + pull), (shares + pull / 2 + margin) / (1 + pull)


def _draw_dots(ax: Axes, x: Floats, y: Floats) -> None:
    rows = look.some_rows(len(x), _MOST_DOTS)
    alpha = float(np.clip(500 / len(rows), 0.22, 0.8))
    ax.scatter(x[rows], y[rows], s=10, color=look.BLUE, alpha=alpha, linewidths=0, rasterized=True)
    ax.locator_params(axis="x", nbins=4)
