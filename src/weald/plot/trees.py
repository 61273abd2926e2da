"""A single tree: its rules, and how it was pruned."""

import heapq
import math
import textwrap
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from weald.data.schema import Schema
from weald.estimators.tree import DecisionTree, only_tree
from weald.explanation.text import branch_rules, printable
from weald.methods.members import model_of
from weald.model.tree import Tree
from weald.plot import look
from weald.runtime.words import number, shortened

_MISSING, _MARK = " or missing", " *"
# Across the figure, in characters of its font.
_INDENT, _ANSWERS, _WHOLE = 2.0, 46, 72


class _Branch(NamedTuple):
    node: int
    parent: int
    depth: int
    rule: str


def tree(model: Any, *, max_leaves: int = 12, ax: Axes | None = None) -> Axes:
    """A fitted decision tree as an outline: a line for each branch, with its rule, prediction and training rows.

    Of a tree with more than `max_leaves` leaves, the splits that matter most are drawn.
    """
    return draw_tree(model, max_leaves, complete=(), ax=ax)


def draw_tree(model: Any, max_leaves: int, complete: Container[str], *, ax: Axes | None = None) -> Axes:
    """The `complete` columns have no missing values, so where those would go is not marked."""
    _require_tree(model)
    fitted, grown = model_of(model), only_tree(model).as_dense()
    opened = _best_splits(grown, max_leaves)
    branches = list(_branches(grown, fitted.schema, complete, opened, _Branch(0, 0, 0, "All rows")))
    heights = np.array([1 + 0.75 * branch.rule.count("\n") for branch in branches])
    y = dict(zip((branch.node for branch in branches), heights.cumsum() - heights / 2, strict=True))
    colours = look.class_colours(grown.width)
    with look.drawing(ax, 0.65 + 0.21 * heights.sum()) as ax:

        def write(x: float, y: float, text: str, colour: str = look.MUTED, align: str = "left") -> None:
            ax.text(x, y, text, color=colour, ha=align, va="center", size=look.SMALL_FONT, linespacing=1.05)

        write(_ANSWERS, -0.5, "Prediction")
        write(_WHOLE, -0.5, "Rows", align="right")
        for (node, parent, depth, rule), height in zip(branches, heights, strict=True):
            x, is_end = depth * _INDENT, node not in opened
            colour = colours[grown.values[node].argmax()] if is_end else look.MUTED
            face = "white" if is_end and not grown.is_leaf[node] else colour
            if depth:
                ax.plot([x - _INDENT, x - _INDENT, x], [y[parent], y[node], y[node]], color=look.FAINT, lw=1, zorder=1)
            ax.plot(x, y[node], "o", color=colour, markerfacecolor=face, markersize=6.5 if is_end else 3.5)
            write(x + 1.4, y[node], rule, look.INK)
            write(_WHOLE, y[node], f"{grown.nodes['n_rows'][node]:,}", align="right")
            if is_end:
                write(_ANSWERS, y[node], _prediction(grown.values[node], fitted.task.labels), look.INK)
                ax.axhspan(y[node] - 0.45 * height, y[node] + 0.45 * height, color=colour, alpha=0.11, lw=0, zorder=0)
        notes = ["* Or missing."] * any(branch.rule.endswith(_MARK) for branch in branches)
        notes += ["○ Splits further."] * (len(opened) + 1 < grown.n_leaves)
        write(0, heights.sum() + 0.7, " ".join(notes))
        ax.set(xlim=(-1.2, _WHOLE + 0.6), ylim=(heights.sum() + 1.2, -1))
        ax.set_axis_off()
    return ax


def pruning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Held-out error against size, for the nested subtrees of a tree fitted with `pruning="cost_complexity"`."""
    _require_tree(model)
    table = getattr(model, "pruning_table_", None)
    if table is None or "error" not in table:
        raise ValueError("This tree has no pruning curve. Fit it with pruning='cost_complexity' and ccp_alpha='auto'.")
    leaves, error, margin = table["n_leaves"], table["error"], table["standard_error"]
    chosen = table[table["chosen"]].iloc[0]
    is_squared = model._cost == "squared_error"  # whose root is in the target's own unit

    def scaled(loss: Any) -> Any:
        return np.sqrt(np.maximum(loss, 0)) if is_squared else loss

    with look.drawing(ax) as ax:
        ax.fill_between(
            leaves, scaled(error - margin), scaled(error + margin), color=look.BLUE, alpha=0.18, linewidth=0
        )
        (held_out,) = ax.plot(leaves, scaled(error), **look.stroke(0))
        (training,) = ax.plot(leaves, scaled(table["cost"]), **look.stroke(1))
        (mark,) = ax.plot(chosen["n_leaves"], scaled(chosen["error"]), "o", color=look.INK)
        look.log_scale(ax.xaxis, leaves)
        ax.set(xlabel="Leaves", ylabel="RMSE" if is_squared else model._cost.replace("_", " ").capitalize())
        names = ("Held out", "Training", f"Chosen: {chosen['n_leaves']:,}")
        look.legend(ax, list(zip((held_out, training, mark), names, strict=True)))
    return ax


def _require_tree(model: Any) -> None:
    if not isinstance(model, DecisionTree):
        name = type(model).__name__
        raise ValueError(f"This figure takes one of weald's trees, not a {name}. An ensemble's are its estimators_.")
    model_of(model)


def _best_splits(grown: Tree, max_leaves: int) -> set[int]:
    """From the root down, those that part their rows' targets the most."""
    left, weights = grown.nodes["left"], grown.nodes["weight"]
    gains = weights[left] * weights[left + (left > 0)] / weights
    gains = gains * np.square(grown.values[left] - grown.values[left + (left > 0)]).sum(axis=1)
    opened: set[int] = set()
    waiting = [(0.0, 0)]
    while waiting and len(opened) + 1 < max_leaves:
        node = heapq.heappop(waiting)[1]
        if first := int(left[node]):
            opened.add(node)
            for child in (first, first + 1):
                heapq.heappush(waiting, (-gains[child], child))
    return opened


def _branches(
    grown: Tree, schema: Schema, complete: Container[str], opened: set[int], branch: _Branch
) -> Iterator[_Branch]:
    yield branch
    if branch.node not in opened:
        return
    split, depth = grown.nodes[branch.node], branch.depth + 1
    name, column = schema.feature_names[split["feature"]], schema.column_of(split["feature"])
    decimals = len(np.format_float_positional(split["threshold"], 5, fractional=False, trim="-").partition(".")[2])
    width = max(12, math.floor(_ANSWERS - depth * _INDENT) - 7)
    for child, rule in enumerate(branch_rules(grown, branch.node, schema, decimals), int(split["left"])):
        takes_missing = rule.endswith(_MISSING)
        test = rule.removeprefix(f"{printable(name)} ").removesuffix(_MISSING)
        if split["is_categorical"] and len(codes := grown.listed_levels(branch.node)):
            is_listed = (child == split["left"]) == grown.listed_go_left(branch.node)
            test = _membership("in" if is_listed else "not in", [column.levels[code] for code in codes], width)
        elif test.startswith("<="):
            test = f"≤{test[2:]}"
        text = (" " if len(name) + len(test) < width else "\n").join([shortened(name, width), test])
        text += _MARK * (takes_missing and column.name not in complete)
        yield from _branches(grown, schema, complete, opened, _Branch(child, branch.node, depth, text))


def _membership(verb: str, levels: list[Any], width: int) -> str:
    """As many of the levels as fit on two lines, and a count of the rest."""
    names = [shortened(level, max(6, width - 10)) for level in levels]
    for count in range(min(len(names), width), 0, -1):
        rest = f" and {len(names) - count:,} more" * (count < len(names))
        lines = textwrap.wrap(f"{verb} {{{', '.join(names[:count])}{rest}}}", width)
        if len(lines) <= 2:
            break
    return "\n".join(lines)


def _prediction(values: Any, classes: Any) -> str:
    return number(values[0], 4) if classes is None else f"{shortened(classes[values.argmax()], 13)}, {values.max():.0%}"
