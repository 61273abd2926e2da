"""Shapley values from their definition, by trying every coalition of features."""

from itertools import combinations
from math import comb

import numpy as np


def goes_left(tree, at, x):
    node = tree.nodes[at]
    if np.isnan(x):
        return node["missing_left"]
    if node["is_categorical"]:
        return (x in tree.listed_levels(at)) == (node["missing_left"] == node["lists_missing_side"])
    return x <= node["threshold"]


def expected_answer(tree, row, known, at=0):
    """The row goes its own way at a split on a known feature, and otherwise both ways, as the training weight did."""
    left, feature = tree.nodes[at]["left"], tree.nodes[at]["feature"]
    if left == 0:
        return tree.values[at]
    if feature in known:
        return expected_answer(tree, row, known, left if goes_left(tree, at, float(row[feature])) else left + 1)
    answers = [expected_answer(tree, row, known, child) for child in (left, left + 1)]
    return np.average(answers, axis=0, weights=tree.nodes["weight"][left : left + 2])


def expected_scores(scorer, row, known):
    scores = scorer.offset.copy()
    for tree, weight, first in zip(scorer.terms, scorer.weights, scorer.outputs, strict=True):
        scores[first : first + tree.values.shape[1]] += weight * expected_answer(tree, row, known)
    return scores / scorer.divisor


def shapley_values(worth_of, n):
    """Of a game of n players. Also the worth of nobody."""
    worth = {s: worth_of(s) for size in range(n + 1) for s in map(frozenset, combinations(range(n), size))}
    values = [
        sum((worth[s | {player}] - worth[s]) / (n * comb(n - 1, len(s))) for s in worth if player not in s)
        for player in range(n)
    ]
    return np.array(values), worth[frozenset()]


def tree_shapley_values(scorer, row):
    """Features x outputs, and the expected value of each output."""
    return shapley_values(lambda known: expected_scores(scorer, row, known), scorer.n_features)
