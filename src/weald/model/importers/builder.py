"""Building a checked model from another library's trees. Nothing that it is given is trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weald.data.schema import Column, Schema
from weald.model.file.container import UnreadableError, require
from weald.model.model import Model
from weald.model.scorers import TreeSum
from weald.model.tree import NODE, Tree
from weald.runtime.arrays import Floats
from weald.tasks import Classification, Ranking, Regression, SeveralLabels, SeveralNumbers, Task
from weald.tasks.links import Link

MOST_BYTES = 2**31
MOST_FEATURES = 2**22
MOST_LEVELS = 2**22  # of all the columns together
MOST_OUTPUTS = 10_000
MOST_DEPTH = 10_000

NEEDS_ROWS = "Pass some training rows to weald.convert as X, with the types that they had in training"


def cannot_match(what: str, remedy: str = "") -> UnreadableError:
    return UnreadableError(f"cannot be converted, because weald cannot match {what}{f'. {remedy}' if remedy else ''}")


def within_limit(count: int, most: int, things: str) -> int:
    require(count >= 0, f"the number of {things} is negative")
    if count > most:
        raise UnreadableError(f"cannot be converted, because it has more than {most:,} {things}")
    return count


class Imported(NamedTuple):
    model: Model
    family: str  # of weald's estimators, such as "GradientBoosting"
    parameters: dict[str, Any]


class Objective(NamedTuple):
    """What a booster's scores mean, and the parameters by which weald would go on with the nearest loss."""

    kind: str  # "number", "classes", "labels" or "ranking"
    link: Link = "identity"
    parameters: Mapping[str, Any] = {}


SQUARED, ABSOLUTE = Objective("number"), Objective("number", parameters={"loss": "absolute_error"})
HUBER, RANKING = Objective("number", parameters={"loss": "huber"}), Objective("ranking", "score")
POISSON, GAMMA = (Objective("number", "log", {"loss": loss}) for loss in ("poisson", "gamma"))
BINARY, SOFTMAX = Objective("classes", "logit"), Objective("classes", "softmax")
LABELS = Objective("labels", "sigmoid")


def quantile(level: float) -> Objective:
    require(0 < level < 1, "the level of the quantile is not between 0 and 1")
    return Objective("number", parameters={"loss": "quantile", "quantile": level})


def tweedie(power: float) -> Objective:
    return Objective("number", "log", {"loss": "tweedie", "power": power}) if 1 < power < 2 else POISSON


@dataclass(frozen=True)
class SourceTree:
    """An entry for each node, in any order that has the root first. Nodes that cannot be reached are dropped."""

    left: ArrayLike  # negative in a leaf
    right: ArrayLike
    feature: ArrayLike
    threshold: ArrayLike  # x <= threshold goes left
    missing_left: ArrayLike
    values: ArrayLike  # one or several for each node. Only the leaves' are read.
    weights: ArrayLike  # likewise
    n_rows: ArrayLike | None = None  # likewise
    gains: ArrayLike | None = None  # of the splits
    levels: Mapping[int, tuple[Sequence[int], bool]] = field(default_factory=dict)  # some, and whether they go left
    impurities: ArrayLike | None = None  # of every node, if the source has them


def below_float32(thresholds: ArrayLike, *, inclusive: bool) -> Floats:
    """The highest doubles that, once rounded to float32, are below the thresholds, or with `inclusive` not above."""
    exact = np.asarray(thresholds, np.float64)
    with np.errstate(all="ignore"):
        near = exact.astype(np.float32)
        last = np.where(near <= exact if inclusive else near < exact, near, np.nextafter(near, np.float32(-np.inf)))
        ends = np.array([last, np.nextafter(last, np.float32(np.inf))], np.float64).clip(-(2.0**128), 2.0**128)
        middle = ends.mean(axis=0)
        found = np.where(middle.astype(np.float32) == last, middle, np.nextafter(middle, -np.inf))
    return np.where(last == np.inf, np.inf, found)


def build_tree(source: SourceTree, n_levels: NDArray[np.int32], *, of_shares: bool = False) -> Tree:
    """`n_levels` is the schema's. A split node gets the weighted mean of its children's values."""
    depths = _by_depth(np.asarray(source.left, np.int64), np.asarray(source.right, np.int64))
    order = np.concatenate(depths)
    is_split = np.asarray(source.left, np.int64)[order] >= 0
    splits, nodes = np.flatnonzero(is_split), np.zeros(len(order), NODE)
    features = np.asarray(source.feature, np.int64)[order[splits]]
    require(((features >= 0) & (features < len(n_levels))).all(), "a split is on a feature that the model lacks")
    nodes["feature"] = -1
    nodes["feature"][splits], nodes["left"][splits] = features, 1 + 2 * np.arange(len(splits))
    nodes["threshold"][splits] = np.asarray(source.threshold, np.float64)[order[splits]]
    nodes["missing_left"][splits] = np.asarray(source.missing_left, bool)[order[splits]]

    lists = {}
    for node in splits[n_levels[features] > 0].tolist():
        require(int(order[node]) in source.levels, "a category is split as if it were a number")
        levels, go_left = source.levels[int(order[node])]
        lists[node] = sorted({level for level in levels if 0 <= level < n_levels[nodes["feature"][node]]})
        nodes["is_categorical"][node], nodes["threshold"][node] = True, 0
        nodes["lists_missing_side"][node] = nodes["missing_left"][node] == go_left
    n_by_levels = np.isin(order[splits], list(source.levels)).sum() if source.levels else 0
    require(len(lists) == n_by_levels, "a number is split as if it were a category")
    require(not np.isnan(nodes["threshold"]).any(), "a threshold is NaN")

    values = np.asarray(source.values, np.float64)
    values = values.reshape(len(values), -1)[order] * 1.0
    values[splits] = 0
    weights = np.where(is_split, 0, np.asarray(source.weights, np.float64)[order]).clip(0)
    require(values.shape[1] and (np.abs(values) < 1e150).all() and (weights < 1e150).all(), "a leaf is not a number")
    n_rows = np.where(is_split, 0, weights if source.n_rows is None else np.asarray(source.n_rows, np.float64)[order])
    gains = None if source.gains is None else np.nan_to_num(np.asarray(source.gains, np.float64)[order]).clip(0, 1e150)
    costs = _add_up(nodes, [len(each) for each in depths], values, weights, n_rows, gains)
    nodes["weight"], nodes["n_rows"] = weights, np.nan_to_num(n_rows).round().clip(0, 2**32 - 1)
    impurities = costs / np.where(weights > 1e-100, weights, np.inf)
    impurities = impurities if source.impurities is None else np.asarray(source.impurities, np.float64)[order]
    return Tree(nodes, values, np.zeros(0) if of_shares else impurities, np.zeros(0, np.int32)).with_lists(lists)


def _by_depth(left: NDArray[np.int64], right: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """The nodes at each depth, with siblings side by side."""
    require(left.ndim == 1 and left.shape == right.shape and len(left), "a tree has no nodes")
    depths, n_found = [np.zeros(1, np.int64)], 1
    while len(splits := depths[-1][left[depths[-1]] >= 0]):
        depths.append(children := np.column_stack([left[splits], right[splits]]).ravel())
        n_found += len(children)
        require(children.min() > 0 and children.max() < len(left) and n_found <= len(left), "a tree is not a tree")
        within_limit(len(depths), MOST_DEPTH, "levels in a tree")
    return depths


def _add_up(
    nodes: NDArray[Any], sizes: list[int], values: Floats, weights: Floats, n_rows: Floats, gains: Floats | None
) -> Floats:
    """Fills in the split nodes from the bottom up, and returns what the splits at and below each node gain."""
    costs, ends = np.zeros(len(nodes)), np.cumsum(sizes)
    for begin, end in reversed(list(zip(ends - sizes, ends, strict=True))[:-1]):
        at = begin + np.flatnonzero(nodes["left"][begin:end])
        left, right = nodes["left"][at], nodes["left"][at] + 1
        weights[at], n_rows[at] = weights[left] + weights[right], n_rows[left] + n_rows[right]
        share = np.divide(weights[left], weights[at], out=np.full(len(at), 0.5), where=weights[at] > 0)
        values[at] = share[:, None] * values[left] + (1 - share[:, None]) * values[right]
        spread = share * weights[right] * np.square((values[left] - values[right]).clip(-1e50, 1e50)).sum(axis=1)
        costs[at] = costs[left] + costs[right] + (spread if gains is None else gains[at])
    return costs


def build_schema(
    n_features: int,
    names: Sequence[str] | None,
    levels: Mapping[int, Sequence[Any]],
    missing_ranges: Mapping[int, tuple[float, float]] | None = None,
    *,
    absent_is_missing: bool = False,
) -> Schema:
    """`levels` are those of the categorical features, by position."""
    within_limit(n_features, MOST_FEATURES, "features")
    within_limit(sum(map(len, levels.values())), MOST_LEVELS, "levels of categories")
    require(names is None or len(names) == n_features, "the features and their names differ in number")
    columns = [
        Column(name, "category", tuple(levels[j]))
        if j in levels
        else Column(name, "number", missing_range=(missing_ranges or {}).get(j, ()))
        for j, name in enumerate(names or [f"x{j}" for j in range(n_features)])
    ]
    return Schema.from_dict(Schema(tuple(columns), names is not None, (), absent_is_missing).to_dict())


def build_booster(
    schema: Schema,
    trees: Sequence[Tree],
    outputs: Sequence[int],
    round_ends: Sequence[int],
    offset: ArrayLike,
    objective: Objective,
    labels: Any = None,
    weights: ArrayLike = 1.0,
) -> Imported:
    """`offset` has an entry for each score. `labels` are the classes in the order of the scores, if they have names."""
    start, first = np.array(offset, np.float64), np.array(outputs, np.int32)
    factors = np.array(np.broadcast_to(weights, len(trees)), np.float64)
    require(len(trees) and np.isfinite(start).all() and np.isfinite(factors).all(), "it has no trees, or no start")
    widths = np.array([tree.width for tree in trees])
    require(len(first) == len(trees) and ((first >= 0) & (first + widths <= len(start))).all(), "a tree has no score")
    ends = np.array(round_ends, np.int32)
    require(len(ends) and ends[-1] == len(trees) and (np.diff([0, *ends]) > 0).all(), "its rounds are not its trees")
    task = _task_of(objective, within_limit(len(start), MOST_OUTPUTS, "outputs"), labels)
    if isinstance(task, Classification) and (order := np.argsort(task.classes)).tolist() != sorted(order.tolist()):
        if len(start) == 1:
            start, factors = -start, -factors
        else:
            trees = [tree.with_values(tree.values[:, order].copy("C")) if tree.width > 1 else tree for tree in trees]
            start, first = start[order], np.where(widths > 1, 0, np.argsort(order)[first]).astype(np.int32)
        task = Classification(task.link, classes=task.classes[order])
    scorer = TreeSum(tuple(trees), factors, first, start, schema.n_features, stage_ends=ends)
    return Imported(
        Model(schema, task, scorer), "GradientBoosting", {"n_estimators": len(ends), **objective.parameters}
    )


def _task_of(objective: Objective, n_scores: int, labels: Any) -> Task:
    names = tuple(map(str, range(n_scores)))
    if objective.kind == "labels" or (objective is BINARY and n_scores > 1):
        return SeveralLabels.restored("sigmoid", n_scores, names=list(names), pairs=[np.arange(2)] * n_scores)
    if objective.kind == "classes":
        classes = np.arange(max(2, n_scores)) if labels is None else np.asarray(labels)
        require(classes.ndim == 1 and len(set(classes.tolist())) == len(classes), "the classes are not distinct")
        return Classification.of_scores(classes, objective.link, n_scores)
    if n_scores == 1:
        return Ranking.of_scores(None, objective.link, 1) if objective is RANKING else Regression(objective.link)
    if objective is not SQUARED:
        raise cannot_match("several outputs under another loss than the squared error or the log loss")
    return SeveralNumbers(names=names)
