"""What boosting does when it is left to choose. docs/defaults.md describes it, and gives the evidence."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import numpy as np

from weald.methods.boosting.settings import BoostingSettings

PLAIN_ROUNDS = 100  # where nothing is held out to choose by
HELD_OUT = 0.1  # the share of the rows in a single hold-out
FEWEST_RARE_FOR_HOLD_OUT = 200  # with fewer rows of a rare class, a tenth of them is too few to stop by
FEWEST_QUERIES_FOR_HOLD_OUT = 5000  # likewise, since a query gives one NDCG however many rows it has
_MANY_CLASSES = 10  # from here on, one tree for them all is as accurate as one for each


@dataclass(frozen=True)
class Effort:
    n_folds: int = 5
    n_derived: int = 0  # the most that the screening keeps
    n_categories: int = 0  # the strongest so many are paired,
    n_numbers: int = 0  # and likewise
    is_thorough: bool = False  # with half the rate, and with every shape on the derived features too

    def takes_one_view(self, n_rows: int) -> bool:
        return is_large(n_rows) and not self.is_thorough


EFFORTS = {
    "quick": Effort(),
    "normal": Effort(n_derived=16, n_categories=9, n_numbers=7),
    "best": Effort(n_folds=8, n_derived=28, n_categories=11, n_numbers=10, is_thorough=True),
}


def is_large(n_rows: int) -> bool:
    """Then one hold-out judges as well as folds would, and one shape must do."""
    return n_rows > 50_000


def plain_settings(n_rows: int, given: dict[str, Any]) -> BoostingSettings:
    return replace(BoostingSettings(min_samples_leaf=int(np.clip(n_rows // 50, 1, 20))), **given)


def most_rounds(n_rows: int, effort: Effort) -> int:
    """On a few rows that can be told apart, the held-out loss would creep down for ever."""
    return int(np.clip(4 * n_rows, 200, 3000)) * (1 + effort.is_thorough)


def _most_leaves(n_features: int) -> int:
    """Each leaf that waits for its split holds a histogram of every feature."""
    return int(np.clip(2**16 // n_features, 255, 1023))


def shapes(
    n_rows: int, n_features: int, n_classes: int, given: dict[str, Any], effort: Effort, n_targets: int
) -> list[BoostingSettings]:
    """The kinds of tree to try. What the user has `given` overrides each."""
    # More rows bear larger trees and longer steps, and so need fewer rounds.
    growth = sqrt(max(1, n_rows / 8000))
    has_vectors = given.get("vector_leaves", n_classes >= _MANY_CLASSES) and (n_classes > 2 or n_targets > 1)

    def shape(rate: float, leaves: float, features: float, l2: float = 1.0, **others: Any) -> BoostingSettings:
        if has_vectors:  # one tree must do the work of many, and a round costs little more for being larger
            rate, leaves = 1.5 * rate, 3 * leaves
        settings = BoostingSettings(
            learning_rate=round(min(0.3, rate * sqrt(growth)) / (1 + effort.is_thorough), 3),
            max_leaf_nodes=min(_most_leaves(n_features) if is_large(n_rows) else 255, round(leaves * growth)),
            max_features=max(1, round(features * n_features)),
            # Most of the classes have a tiny hessian in a shared leaf, so the usual penalty would stall their steps.
            l2_regularization=l2 / 10 if has_vectors and n_classes else l2,
            vector_leaves=has_vectors,
        )
        return replace(settings, **(others | given))

    if is_large(n_rows):
        return [shape(0.02 * sqrt(growth), 24 * growth, 1.0, l2=10.0, min_samples_leaf=5, splitter="mixed")]
    sharp = shape(0.07, 12, 0.5, min_samples_leaf=2, subsample=0.9)
    smooth = shape(0.07, 24, 1.0, min_samples_leaf=1, splitter="random")
    nearly_additive = shape(0.15, 4, 0.7, min_samples_leaf=1, subsample=0.8, splitter="random")
    return list(dict.fromkeys([sharp, smooth, nearly_additive]))


def patience_for(shape: BoostingSettings) -> int:
    return int(np.clip(2.5 / shape.learning_rate, 10, 200))
