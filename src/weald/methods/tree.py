"""Classification and regression trees (Breiman et al. 1984), alone or in batches."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.bins import binned
from weald.data.training import TrainingSet
from weald.methods.bags import Bags
from weald.methods.weights import units_of
from weald.model.tree import Tree
from weald.tasks import SeveralNumbers

# A split of many categories must gain this many times what noise would. At 1, the best of several noise columns passes.
CATEGORY_GUARD = 1.25
LONE_TREE_CATEGORY_GUARD = 2.0  # no other tree averages a lucky split away, and pruning takes its gain at face value


@dataclass(frozen=True)
class TreeSettings:
    criterion: str
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: int | None = None  # for each split
    features_per_tree: int | None = None  # a random subspace
    random_thresholds: bool = False
    max_bins: int | None = None
    category_guard: float = CATEGORY_GUARD
    fit_every_row: bool = False  # where nothing else can split a node, take a categorical split that luck explains
    monotonic_cst: tuple[int, ...] = ()  # by the columns' own features; empty if there is none


def grow_trees(
    data: TrainingSet,
    settings: TreeSettings,
    seeds: NDArray[np.uint64],
    n_threads: int,
    bags: Bags | None = None,
    weights: NDArray[np.float64] | None = None,
    leaves: NDArray[np.int32] | None = None,
    sparse_values: bool = False,
) -> list[Tree]:
    """A tree for each seed, on the rows that `bags` draws with that seed, or else on all.

    `weights` are grown on in place of the data's own, which still decide the bins and what a row stands for.
    A lone tree writes in `leaves` the leaf of each row that it learns from.
    """
    bags = bags or Bags(0, data.n_rows, data.n_rows, with_replacement=False)
    weights = bags.leftover(data.weights if weights is None else weights)
    total_weight = bags.expected_weight(weights)
    limits = _kernel.Limits(
        max_depth=settings.max_depth or 0,
        max_leaves=settings.max_leaf_nodes or 0,
        min_rows_split=settings.min_samples_split,
        min_rows_leaf=settings.min_samples_leaf,
        min_weight_leaf=settings.min_weight_fraction_leaf * total_weight,
        min_gain=settings.min_impurity_decrease * total_weight,
        max_features=settings.max_features or 0,
        random_thresholds=settings.random_thresholds,
        category_guard=settings.category_guard,
    )
    signs = settings.monotonic_cst and settings.monotonic_cst + (0,) * (
        data.schema.n_features - len(settings.monotonic_cst)
    )
    units = units_of(data.y, data.weights) if type(data.task) is SeveralNumbers else None
    grown = _kernel.grow_cart_trees(
        binned(data, settings.max_bins, n_threads, for_boosting=False),
        targets=np.asarray(data.y if units is None else data.y / units, np.float64),
        weights=weights,
        repeats=None if bags.with_replacement else data.repeats,
        n_classes=data.task.n_classes,
        criterion=settings.criterion if data.y.ndim == 1 else "squared_error",
        exact=settings.max_bins is None or not bags.with_replacement,
        fit_every_row=settings.fit_every_row,
        sparse_values=sparse_values,
        features_per_tree=settings.features_per_tree or 0,
        limits=limits,
        bag=bags.bag,
        seeds=seeds,
        leaves=leaves,
        n_threads=n_threads,
        monotone=signs,
    )
    trees = [Tree.from_kernel(arrays) for arrays in grown]
    if units is not None:
        return [tree.with_values(tree.values * units) for tree in trees]
    return [_kept_monotone(tree, signs) for tree in trees] if signs else trees


def _kept_monotone(tree: Tree, signs: tuple[int, ...]) -> Tree:
    """Each split leans the right way, but the leaves further down must also be clipped."""
    values = tree.values[:, -1].copy()
    _kernel.settle_steps(tree, _kernel.Penalties(monotone=signs), values)
    return tree.with_values(np.column_stack([1 - values, values]) if tree.width == 2 else values[:, None])


def grow_tree(data: TrainingSet, settings: TreeSettings, seed: int, n_threads: int) -> Tree:
    """A tree that stands alone, on every row."""
    settings = replace(settings, category_guard=LONE_TREE_CATEGORY_GUARD, fit_every_row=True)
    return grow_trees(data, settings, np.array([seed], np.uint64), n_threads)[0]


def on_rows(data: TrainingSet, rows: NDArray[np.intp]) -> TrainingSet:
    """`data` with no weight outside `rows`, for growing alone. Unlike `take`, it shares the bins already made."""
    weights = np.zeros(data.n_rows)
    weights[rows] = 1 if data.weights is None else data.weights[rows]
    return replace(data, weights=weights)
