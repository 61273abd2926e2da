"""Split search by trying every split, and the check of a whole tree against it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import xlogy

from tests.reference.prediction import rows_at_nodes


def cost(criterion, y, weights):
    """Weight times impurity."""
    if criterion == "squared_error":
        return weights @ (y - weights @ y / weights.sum()) ** 2
    if criterion == "absolute_error":
        return (np.abs(y[:, None] - y) @ weights).min()
    if criterion == "poisson":  # half the deviance
        return weights @ xlogy(y, y / (weights @ y / weights.sum() or 1))
    shares = np.bincount(y, weights) / weights.sum()
    shares = shares[shares > 0]
    return weights.sum() * shares @ (1 - shares if criterion == "gini" else -np.log2(shares))


def newton_step(gradient, hessian, l1, l2):
    return -np.sign(gradient) * max(abs(gradient) - l1, 0) / (hessian + l2)


def newton_cost(gradient, hessian, l1, l2):
    """Twice the change in the penalised loss, to second order, that the best step for these sums brings."""
    step = newton_step(gradient, hessian, l1, l2)
    return 2 * gradient * step + (hessian + l2) * step**2 + 2 * l1 * abs(step)


def left_sides(x, is_categorical):
    """Every way in which a feature can divide some rows."""
    missing = np.isnan(x)
    values = np.unique(x[~missing])
    if is_categorical:
        sides = [np.isin(x, levels) for size in range(len(values)) for levels in combinations(values, size + 1)]
    else:
        sides = [x <= value for value in values]
    if missing.any():
        sides += [side | missing for side in sides]
    return [side for side in sides if not side.all()]


@dataclass
class Search:
    X: np.ndarray  # the values, or the bin numbers, that may be told apart
    cost: Callable  # of some rows
    may_be_leaf: Callable = len
    may_split: Callable = lambda rows: True
    categorical: tuple = ()

    def gain(self, left, right):
        return self.cost(np.concatenate([left, right])) - self.cost(left) - self.cost(right)

    def best_gain(self, rows):
        """Minus infinity if no split is allowed."""
        children = [
            (rows[side], rows[~side])
            for feature, x in enumerate(self.X[rows].T if self.may_split(rows) else [])
            for side in left_sides(x, feature in self.categorical)
        ]
        costs = [self.cost(a) + self.cost(b) for a, b in children if self.may_be_leaf(a) and self.may_be_leaf(b)]
        return self.cost(rows) - min(costs, default=np.inf)


def assert_grown_greedily(tree, X, search, *, tolerance, max_depth=None, max_leaves=None, min_gain=0.0):
    """Each split is as good as any, each leaf has a reason to be one, and under `max_leaves` the best went first.

    Gains are compared, not splits, so either of two tied splits will do.
    """
    rows, left = rows_at_nodes(tree, X), tree.nodes["left"]
    best = {
        at: search.best_gain(rows[at]) if depth != max_depth else -np.inf
        for depth, level in enumerate(tree.levels())
        for at in level
    }
    waiting = {0}
    for at in sorted(np.flatnonzero(left), key=left.item):
        sides = rows[left[at]], rows[left[at] + 1]
        assert all(map(search.may_be_leaf, sides)), f"a child of node {at} is too small"
        assert best[at] >= min_gain - tolerance, f"node {at} should be a leaf"
        assert search.gain(*sides) >= best[at] - tolerance, f"node {at} has a better split"
        assert not max_leaves or best[at] >= max(map(best.get, waiting)) - tolerance, f"node {at} went out of turn"
        waiting ^= {at, left[at], left[at] + 1}
    assert len(waiting) <= (max_leaves or len(X))
    if len(waiting) != max_leaves:
        assert max(map(best.get, waiting)) <= min_gain + tolerance, "a leaf should have been split"
