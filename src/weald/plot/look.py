"""The one look of every figure. It is set on each axes, so matplotlib's global settings are never touched."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from weald.runtime.words import number, shortened

INK, MUTED, FAINT, GRID = "#1c2530", "#5a6572", "#a9b1ba", "#e6e9ed"
# Okabe and Ito's colours, which stay apart in every common kind of colour blindness.
BLUE, SKY, RED = "#0072b2", "#56b4e9", "#d55e00"
COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", SKY, RED)
DASHES = ("solid", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (8, 1.5)))
MARKERS = "o^sDvP"
BLUES = LinearSegmentedColormap.from_list("blues", ["#ffffff", "#8fc4e6", BLUE, "#06395c"])

WIDTH = 4.6  # inches: narrow enough that the text can still be read when a phone shrinks the figure
FONT, SMALL_FONT = 9.5, 8.5
LEVEL: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (3, 2))}  # a line to measure against


class Sheet(Figure):
    """A figure that takes the height which its drawing asks for."""


@contextmanager
def drawing(ax: Axes | None, height: float = 3.3) -> Iterator[Axes]:
    """The given axes or new ones, in our look. No text that is drawn on them is read as mathematics."""
    if ax is None:
        from matplotlib import pyplot  # which starts a backend, so not for those who bring their own axes

        ax = pyplot.subplots(figsize=(1.25 * WIDTH, 1.1 * height), layout="constrained")[1]
    elif isinstance(ax.figure, Sheet):
        ax.figure.set_size_inches(WIDTH, height)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(FAINT)
    ax.tick_params(length=0, pad=4, labelsize=SMALL_FONT, labelcolor=MUTED)
    ax.grid(color=GRID, linewidth=0.7)
    ax.set_axisbelow(True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(color=INK, size=FONT)
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_PLAIN_NUMBERS)
    yield ax
    for text in ax.findobj(Text):
        text.set(parse_math=False, usetex=False)


_PLAIN_NUMBERS = FuncFormatter(lambda value, _: number(round(value, 12), 9))


def percentages(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{number(100 * share, 6)}%")


def height_of_rows(n_rows: int, each: float = 0.3) -> float:
    return max(1.7, 0.8 + each * n_rows)


def name_rows(ax: Axes, names: Sequence[Any], width: int = 22, lines: int = 2) -> None:
    """Label the rows 0, 1, ... from the top."""
    ax.set_yticks(range(len(names)), [wrapped(name, width, lines) for name in names], color=INK)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(False, axis="y")


def wrapped(name: Any, width: int, lines: int = 2) -> str:
    """A name on a few short lines."""
    attempts = (textwrap.wrap(shortened(name, most), width) for most in range(width * lines, width - 1, -1))
    return "\n".join(next(attempt for attempt in attempts if len(attempt) <= lines))


def log_scale(axis: Axis, values: Any) -> None:
    """A logarithmic axis for these values, with ticks that are written as plain numbers."""
    _set_scale(axis, "log")
    spread = np.max(values) / np.min(values)
    steps = (1,) if spread > 300 else (1, 3) if spread > 30 else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps) if spread > 5 else MaxNLocator(4, steps=[1, 2, 5, 10]))


def spread_out(axis: Axis, values: NDArray[Any]) -> None:
    """Where a long tail would crowd most values into a corner, make the axis logarithmic away from zero."""
    values = values[np.isfinite(values)]
    if len(values) < 20 or values.min() < 0 or np.quantile(values, 0.75) >= 0.15 * values.max():
        return
    width = 10 ** np.floor(np.log10(np.quantile(values[values > 0], 0.25)))
    _set_scale(axis, "asinh", linear_width=width)
    powers = width * 10 ** np.arange(np.log10(values.max() / width) + 1)
    ticks = np.outer(powers, [1, 3]).ravel() if len(powers) <= 3 else powers[:: 1 + len(powers) // 6]
    axis.set_major_locator(FixedLocator([0, *ticks]))


def _set_scale(axis: Axis, name: str, **settings: float) -> None:
    (axis.axes.set_xscale if axis is axis.axes.xaxis else axis.axes.set_yscale)(name, **settings)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_PLAIN_NUMBERS)


def some_rows(n_rows: int, most: int) -> NDArray[np.intp]:
    """All the rows, or always the same random few of them, ascending."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False))


def stroke(position: int) -> dict[str, Any]:
    """Lines differ in their dashes too, so that they can be told apart in grey print."""
    turn, place = divmod(position, len(COLOURS))
    return {"color": COLOURS[place], "linestyle": DASHES[(place + turn) % len(DASHES)], "linewidth": 1.6}


def mark(position: int) -> dict[str, Any]:
    """And dots in their shape."""
    turn, place = divmod(position, len(COLOURS))
    return {"color": COLOURS[place], "marker": MARKERS[(place + turn) % len(MARKERS)], "linestyle": "none"}


def class_colours(n_classes: int) -> list[str]:
    """More than six colours cannot all be told apart, so a figure that uses more also writes the classes' names."""
    if n_classes <= len(COLOURS):
        return list(COLOURS[:n_classes])
    return [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 0.95, n_classes))]


def legend(ax: Axes, entries: Sequence[tuple[Any, Any]]) -> None:
    """A key of (artist, name) above the axes, where it hides nothing."""
    names = [shortened(name, 44) for _, name in entries]
    key = ax.legend(
        [artist for artist, _ in entries],
        ["."] * len(entries),  # the names come after, because matplotlib drops those that start with an underscore
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=max(1, 50 // (max(map(len, names)) + 6)),
        frameon=False,
        fontsize=SMALL_FONT,
        labelcolor=INK,
        borderaxespad=0.2,
        columnspacing=1.2,
        handletextpad=0.5,
        labelspacing=0.3,
    )
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set_text(name)
