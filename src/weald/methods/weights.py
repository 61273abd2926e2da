"""What the weights of the rows mean to a method."""

from typing import Any

import numpy as np

from weald.data.training import TrainingSet
from weald.runtime.arrays import Floats


def count_evidence(data: TrainingSet) -> Floats:
    """The weights in units of one observation: whole weights as they are, others scaled to Kish's effective size."""
    if data.weights is None:
        return np.ones(data.n_rows)
    if data.repeats is not None:
        return data.repeats
    shares = data.weights / data.weights.sum()
    return np.asarray(shares / np.square(shares).sum())


def lightest_leaf(ensemble: Any, data: TrainingSet) -> float:
    """As a share of the weight: under `class_weight`, a tenth of an average row.

    Pure leaves take no notice of weights, so a class that is weighed down to nothing would keep its own.
    """
    return 0.0 if getattr(ensemble, "class_weight", None) is None else 0.1 / data.n_rows
