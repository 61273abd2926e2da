"""Cutting a grown tree back: by cost and complexity (Breiman et al. 1984), or by reduced error (Quinlan 1987)."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from weald import _kernel
from weald.data.training import TrainingSet
from weald.methods.weights import count_evidence
from weald.model.anatomy import Indices, alone, climb, cut_back, node_impurities, parents, split_gains
from weald.model.tree import Tree
from weald.runtime.arrays import Floats

_TIE = 1e-10  # numbers that are relatively closer than this differ only by rounding


@dataclass(frozen=True)
class WeakestLinks:
    """A tree's nested subtrees. The one for an alpha is the smallest that minimises cost + alpha * leaves."""

    tree: Tree
    costs: Floats  # of each node as a leaf, for a unit of the root's weight
    alphas: Floats  # from which each node is no longer split; never above its parent's

    @classmethod
    def of(cls, tree: Tree, cost: str) -> "WeakestLinks":
        """`cost` is the tree's criterion, or "misclassification"."""
        costs = node_impurities(tree, cost) * (tree.nodes["weight"] / tree.nodes["weight"][0])
        alphas = _break_even_alphas(tree, split_gains(tree, costs))
        above = parents(tree)
        for level in tree.levels()[1:]:
            alphas[level] = np.minimum(alphas[level], alphas[above[level]])
        return cls(tree, costs, _join_ties(alphas))

    def subtree(self, alpha: float) -> Tree:
        return cut_back(self.tree, self.alphas <= alpha * (1 + _TIE))

    def table(self) -> pd.DataFrame:
        """A row for each subtree, from the largest to the root alone."""
        alphas = np.unique(self.alphas)
        n_leaves = self.leaf_totals(np.ones(len(self.costs)), alphas).astype(np.int64)
        return pd.DataFrame({"ccp_alpha": alphas, "n_leaves": n_leaves, "cost": self.leaf_totals(self.costs, alphas)})

    def leaf_totals(self, amounts: Floats, alphas: Floats) -> Floats:
        """For each of the ascending alphas, the sum of the nodes' amounts over the leaves of its subtree."""
        splits = np.flatnonzero(~self.tree.is_leaf)
        left = self.tree.nodes["left"][splits]
        changes = amounts[splits] - amounts[left] - amounts[left + 1]
        when = np.searchsorted(alphas, self.alphas[splits])
        by_alpha = np.bincount(when, changes, minlength=len(alphas) + 1)[:-1]
        return np.asarray(amounts[self.tree.is_leaf].sum() + np.cumsum(by_alpha))


def _break_even_alphas(tree: Tree, gains: Floats) -> Floats:
    """For each split, the alpha at which the best branch under it gains just what its leaves cost.

    From the leaves up, a split takes in the strongest groups of splits below it while they raise its mean gain.
    """
    alphas = np.zeros(len(gains))
    splits = np.flatnonzero(~tree.is_leaf)[::-1]
    groups_under: dict[int, list[tuple[float, float, int]]] = {}  # heaps of (minus mean gain, gain, splits)
    for node, left, gain in zip(
        splits.tolist(), tree.nodes["left"][splits].tolist(), gains[splits].tolist(), strict=True
    ):
        groups, others = groups_under.pop(left, []), groups_under.pop(left + 1, [])
        if len(groups) < len(others):
            groups, others = others, groups
        for group in others:
            heapq.heappush(groups, group)
        n_splits = 1
        while groups and -groups[0][0] > gain / n_splits:
            _, more_gain, more_splits = heapq.heappop(groups)
            gain, n_splits = gain + more_gain, n_splits + more_splits
        alphas[node] = mean = gain / n_splits
        heapq.heappush(groups, (-mean, gain, n_splits))
        groups_under[node] = groups
    return alphas


def _join_ties(alphas: Floats) -> Floats:
    distinct, which = np.unique(alphas, return_inverse=True)
    is_new = np.append(True, distinct[1:] > distinct[:-1] * (1 + 2 * _TIE))
    return np.asarray(distinct[is_new][np.cumsum(is_new) - 1][which])


def check_scale(data: TrainingSet) -> None:
    """A standard error takes the fourth power of a miss, which must neither overflow nor vanish."""
    half_range = data.y.max() / 2 - data.y.min() / 2
    if half_range and not 1e-60 < half_range < 1e60:
        raise ValueError(f"y runs from {data.y.min():g} to {data.y.max():g}, too extreme a scale to prune. Rescale it.")


def held_out_table(table: pd.DataFrame, trials: Sequence[tuple[WeakestLinks, TrainingSet]], cost: str) -> pd.DataFrame:
    """The table with each subtree's mean error, and its standard error, from trees and rows that they did not see."""
    alphas = typical_alphas(table)
    total, squares = np.zeros(len(alphas)), np.zeros(len(alphas))
    weight = n_observations = 0.0
    for links, rows in trials:
        errors, squared_errors = _node_errors(links.tree, rows, cost)
        total += links.leaf_totals(errors, alphas)
        squares += links.leaf_totals(squared_errors, alphas)
        weight += rows.total_weight
        n_observations += count_evidence(rows.with_relative_weights()).sum()
    error = np.maximum(total / weight, 0)
    variance = np.maximum(squares / weight - error * error, 0)
    return table.assign(error=error, standard_error=np.sqrt(variance / n_observations))


def typical_alphas(table: pd.DataFrame) -> Floats:
    """The geometric middle of the range of alphas over which each subtree is the best."""
    roots = np.sqrt(table["ccp_alpha"].to_numpy())
    return np.append(roots[:-1] * roots[1:], np.inf)


def choose_subtree(table: pd.DataFrame, rule: str) -> int:
    """The row of the smallest subtree that has the least error, or that is within one standard error of it."""
    errors = table["error"].to_numpy()
    best = errors.argmin()
    allowance = table["standard_error"].iloc[best] if rule == "one_se" else 0
    return int(np.flatnonzero(errors <= (errors[best] + allowance) * (1 + _TIE))[-1])


def prune_by_reduced_error(tree: Tree, rows: TrainingSet, cost: str) -> Tree:
    """Make a leaf of the node whose removal most lowers the error on `rows`, until any further removal raises it.

    A removal takes its own saving from the nodes above it, which saved no more. So the removals that help are those
    of the nodes that save more than any below them, and after them come only those that change nothing.
    """
    savings, most_below = _savings(tree, rows, cost)
    tree = cut_back(tree, savings > most_below * (1 + _TIE))
    return cut_back(tree, _savings(tree, rows, cost)[0] >= 0)


def _savings(tree: Tree, rows: TrainingSet, cost: str) -> tuple[Floats, Floats]:
    """What making each node a leaf takes off the error, and the most that a node below it would."""
    as_leaf = _node_errors(tree, rows, cost)[0]
    as_branch, savings, most_below = as_leaf.copy(), np.zeros(len(as_leaf)), np.zeros(len(as_leaf))
    is_split = ~tree.is_leaf
    for level in reversed(tree.levels()):
        nodes = level[is_split[level]]
        children = tree.nodes["left"][nodes] + np.array([[0], [1]])
        as_branch[nodes] = as_branch[children].sum(axis=0)
        saved = as_branch[nodes] - as_leaf[nodes]
        savings[nodes] = np.where(np.abs(saved) > _TIE * as_leaf[nodes], saved, 0)
        most_below[nodes] = np.maximum(savings[children], most_below[children]).max(axis=0)
    return savings, most_below


def _node_errors(tree: Tree, rows: TrainingSet, cost: str) -> tuple[Floats, Floats]:
    """If each node were a leaf: the weighted sum of the errors of the rows that reach it, and of their squares."""
    error_at = _error_function(tree, cost)
    leaves = alone(tree, rows.schema.n_features).leaves(rows.X, 1)[:, 0]
    passing, nodes = (np.concatenate(steps) for steps in zip(*climb(tree, leaves), strict=True))
    errors = error_at(nodes, rows.y[passing])
    weighted = errors if rows.weights is None else errors * rows.weights[passing]
    sums, squares = (np.bincount(nodes, each, len(tree.nodes)).astype(float) for each in (weighted, weighted * errors))
    return sums, squares


def _error_function(tree: Tree, cost: str) -> Callable[[Indices, Indices], Floats]:
    """The error of nodes' predictions for targets."""
    values = tree.values
    if cost == "squared_error":
        return lambda nodes, y: np.square(values[nodes, 0] - y)
    if cost == "absolute_error":
        return lambda nodes, y: np.abs(values[nodes, 0] - y)
    if cost == "poisson":  # half the deviance. Only a tree of nothing but zeros has a node that predicts 0.
        means = np.maximum(values[:, 0], np.finfo(float).tiny)
        logs = _kernel.log(means)
        return lambda nodes, y: y * (_kernel.log(np.where(y > 0, y, 1)) - logs[nodes]) - (y - means[nodes])
    if cost == "misclassification":
        by_class = 1 - tree.as_votes().values
    else:  # the Brier score, under entropy too: a pure leaf's log loss is infinite
        by_class = np.square(values).sum(axis=1, keepdims=True) - 2 * values + 1
    return lambda nodes, y: by_class[nodes, y]
