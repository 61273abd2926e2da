"""How a model divides the plane of two features."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, Normalize
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.base import is_classifier

from weald.data import target
from weald.data.containers import Table, open_table
from weald.plot import look
from weald.plot.features import read_column
from weald.runtime.arrays import Floats
from weald.runtime.words import number, shortened

_CELLS = 300  # along each side
_MOST_DOTS = 2_000


def partition(
    model: Any, X: Any, y: Any = None, features: Sequence[str | int] | None = None, *, ax: Axes | None = None
) -> Axes:
    """What any fitted model predicts over the plane of two numeric features, with the rows of X as dots.

    Lines part a single tree's leaves, or any other classifier's classes. `features` names the two columns where X has
    more, and the others are held at their median or commonest value. `y` colours the dots. If one of two classes is
    predicted everywhere, the shading is the other's probability.
    """
    table = open_table(X)
    features = range(table.n_columns) if features is None else features
    if isinstance(features, str) or len(features) != 2:
        raise ValueError("A partition is of two columns. Name them, as in features=['age', 'income'].")
    positions, columns, values = zip(*(read_column(table, feature) for feature in features), strict=True)
    if other := next((column for column in columns if column.kind != "number"), None):
        raise ValueError(f"A partition is of two numeric columns, but {other.name!r} is a {other.kind}.")
    with look.drawing(ax, 4.0) as ax:
        (x_edges, x_middles), (y_edges, y_middles) = map(_cells, (ax.xaxis, ax.yaxis), values)
        predicted, leaves = _survey(model, table, positions, x_middles, y_middles)
        rows = look.some_rows(table.n_rows, _MOST_DOTS)
        dots = values[0][rows], values[1][rows]
        shading: dict[str, Any]
        key_label = None if is_classifier(model) else ""
        if is_classifier(model):
            classes = np.asarray(model.classes_)
            predicted = regions = target.encode_labels(predicted, classes)
            colours = look.class_colours(len(classes))
            shading = {"cmap": ListedColormap(colours), "norm": Normalize(-0.5, len(classes) - 0.5), "alpha": 0.2}
            if np.ptp(regions) == 0 and len(classes) == 2 and hasattr(model, "predict_proba"):
                rarer = 1 - int(regions[0])
                grids = _grids(table, positions, x_middles, y_middles)
                predicted = np.concatenate([model.predict_proba(grid)[:, rarer] for grid in grids])
                shading, key_label = {"cmap": "Greys", "alpha": 0.35}, f"Probability of {shortened(classes[rarer], 24)}"
            labels = None if y is None else target.encode_labels(target.check_labels(y, table.n_rows), classes)[rows]
            _draw_classes(ax, dots, labels, classes)
        else:
            regions = np.zeros(len(predicted), np.int32)
            shading = {"cmap": "viridis", "norm": Normalize(predicted.min(), predicted.max())}
            tones = {"color": "white"} if y is None else {"c": target.check_numbers(y, table.n_rows)[rows], **shading}
            ax.scatter(*dots, s=12, edgecolors="white", linewidths=0.3, zorder=2, **tones)
        mesh = ax.pcolormesh(x_edges, y_edges, predicted.reshape(_CELLS, -1), rasterized=True, zorder=0, **shading)
        if key_label is not None:
            key = ax.figure.colorbar(mesh, ax=ax, format=lambda value, _: number(value, 6), aspect=30)
            key.set_label(key_label, size=look.SMALL_FONT)
            key.ax.set_frame_on(False)
            key.ax.tick_params(length=0, labelsize=look.SMALL_FONT, labelcolor=look.MUTED)
        elif len(classes) > len(look.COLOURS):
            _name_regions(ax, regions.reshape(_CELLS, -1), x_middles, y_middles, classes)
        _draw_borders(ax, (regions if leaves is None else leaves).reshape(_CELLS, -1), x_edges, y_edges)
        ax.set(xlim=x_edges[[0, -1]], ylim=y_edges[[0, -1]])
        ax.set(xlabel=shortened(columns[0].name, 44), ylabel=shortened(columns[1].name, 40))
        ax.grid(False)
    return ax


def _cells(axis: Axis, values: Floats) -> tuple[Floats, Floats]:
    """The edges and middles of cells that look equally wide on this axis."""
    look.spread_out(axis, values)
    scale = axis.get_transform()
    known = scale.transform(values[np.isfinite(values)])
    margin = 0.04 * (np.ptp(known) or 1)
    marks = scale.inverted().transform(np.linspace(known.min() - margin, known.max() + margin, 2 * _CELLS + 1))
    return marks[::2], marks[1::2]


def _survey(model: Any, table: Table, positions: Sequence[int], x: Floats, y: Floats) -> tuple[NDArray[Any], Any]:
    """The prediction in each cell, and its leaf if the model is a single tree."""
    predicted, leaves = [], []
    for grid in _grids(table, positions, x, y):
        predicted.append(np.ravel(model.predict(grid)))
        if hasattr(model, "get_n_leaves"):
            leaves.append(model.apply(grid))
    return np.concatenate(predicted), np.concatenate(leaves) if leaves else None


def _grids(table: Table, positions: Sequence[int], x: Floats, y: Floats) -> Iterator[Any]:
    """A typical row for each cell, with the cell's own two values. A wide table comes in strips, to spare memory."""
    sample = table.take(look.some_rows(table.n_rows, _MOST_DOTS)).source
    sample = sample.toarray() if table.is_sparse else sample
    frame = sample.to_pandas() if isinstance(sample, nw.DataFrame) else pd.DataFrame(sample)
    typical = pd.DataFrame({name: column.array.take([_typical_row(column)]) for name, column in frame.items()})
    for strip in np.array_split(y, min(len(y), 1 + table.n_columns // 50)):
        grid = typical.take(np.zeros(len(x) * len(strip), np.intp))
        for position, coordinates in zip(positions, np.meshgrid(x, strip), strict=True):
            grid.isetitem(position, coordinates.ravel())
        yield grid.to_numpy() if table.labels is None else grid


def _typical_row(column: "pd.Series[Any]") -> int:
    known = column.reset_index(drop=True).dropna()
    if known.empty:
        return 0
    if known.dtype.kind in "iufM":
        return int(known.sort_values().index[len(known) // 2])
    return int(known.index[known == known.value_counts().idxmax()][0])


def _draw_classes(ax: Axes, dots: tuple[Floats, Floats], labels: NDArray[Any] | None, classes: NDArray[Any]) -> None:
    style: dict[str, Any] = {"s": 18 if len(dots[0]) < 500 else 9, "linewidths": 0, "alpha": 0.75, "zorder": 2}
    if labels is None:
        ax.scatter(*dots, color=look.MUTED, **style)
    entries = []
    for k, colour in enumerate(look.class_colours(len(classes))):
        rows = np.zeros(len(dots[0]), bool) if labels is None else labels == k
        marker = look.MARKERS[k % len(look.MARKERS)]
        entries.append((ax.scatter(dots[0][rows], dots[1][rows], color=colour, marker=marker, **style), classes[k]))
    if len(classes) <= len(look.COLOURS):
        look.legend(ax, entries)


def _name_regions(ax: Axes, regions: NDArray[Any], x: Floats, y: Floats, classes: NDArray[Any]) -> None:
    """Each name goes where its class is furthest from any other, and if it can, clear of the names so far."""
    room = np.ones(regions.shape)
    for k in np.unique(regions):
        depths = ndimage.distance_transform_cdt(np.pad(regions == k, 1))[1:-1, 1:-1]
        row, column = divmod(int((depths * room).argmax()), _CELLS)
        room[np.ix_(abs(np.arange(_CELLS) - row) < _CELLS / 25, abs(np.arange(_CELLS) - column) < _CELLS / 5)] = 0.01
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        ax.text(x[column], y[row], shortened(classes[k], 12), ha="center", va="center", size=7, bbox=box, zorder=4)


def _draw_borders(ax: Axes, regions: NDArray[Any], x_edges: Floats, y_edges: Floats) -> None:
    style: dict[str, Any] = {"color": look.INK, "linewidth": 0.8, "capstyle": "projecting", "zorder": 3}
    rows, columns = np.nonzero(np.diff(regions, axis=1))
    ax.vlines(x_edges[columns + 1], y_edges[rows], y_edges[rows + 1], **style)
    rows, columns = np.nonzero(np.diff(regions, axis=0))
    ax.hlines(y_edges[rows + 1], x_edges[columns], x_edges[columns + 1], **style)
