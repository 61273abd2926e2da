"""What the weights of the rows, and the sizes of several targets, mean to a method."""

from typing import Any

import numpy as np

from weald.data.training import TrainingSet
from weald.runtime.arrays import Floats


def count_evidence(data: TrainingSet) -> Floats:
    """The weights in units of one observation. They sum to Kish's effective size, or as counts to more."""
    if data.weights is None:
        return np.ones(data.n_rows)
    shares = data.weights / data.weights.sum()
    effective = np.asarray(shares / np.square(shares).sum())
    return np.maximum(effective, data.weights) if data.weights_are_counts else effective


def capped(weights: Floats) -> Floats:
    """In units of the median, and with none above the number of rows, so that no row can crowd out all the others."""
    median = np.median(weights)
    return np.asarray(np.minimum(weights, float(median) * len(weights)) / median)


def lightest_leaf(ensemble: Any, data: TrainingSet) -> float:
    """As a share of the weight: under `class_weight`, a tenth of an average row.

    Pure leaves take no notice of weights, so a class that is weighed down to nothing would keep its own.
    """
    return 0.0 if getattr(ensemble, "class_weight", None) is None else 0.1 / data.n_rows


def share_of_average_row(weights: Floats) -> float:
    """Of the total weight. It is a little less, so that rows of equal weight still reach it."""
    return float(capped(weights).mean() * np.median(weights) / weights.sum()) * (1 - 1e-9)


def units_of(targets: Floats, weights: Floats | None = None) -> Floats:
    """Each column's standard deviation, which gives several targets an equal say. 1 for one that is constant."""
    widths = np.ptp(targets / 2, axis=0)
    scaled = (targets / 2 - targets[0] / 2) / np.where(widths > 0, widths, 1)  # so that no square overflows
    variances = np.average(np.square(scaled - np.average(scaled, axis=0, weights=weights)), axis=0, weights=weights)
    return np.asarray(np.where(variances > 0, 2 * np.sqrt(variances) * widths, 1))
