"""Inference from scores on folds whose training rows overlap."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from weald.runtime.arrays import Floats

SIGNIFICANCE = 0.05


class Estimate(NamedTuple):
    """A mean, its 95% interval, and the test of its being zero. One fold gives a mean and nothing else."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    t: float = math.nan
    degrees_of_freedom: int = 0
    p_value: float = math.nan


def corrected_t_test(values: Floats, test_to_train: float) -> Estimate:
    """Nadeau and Bengio (2003): the variance of the mean of J folds is not s^2 / J but s^2 (1 / J + n_test / n_train).

    Folds whose value is NaN are left out.
    """
    values = values[~np.isnan(values)]
    n_folds = len(values)
    if n_folds < 2:
        return Estimate(float(values[0]) if n_folds else math.nan)
    mean = float(values.mean())
    error = math.sqrt(values.var(ddof=1) * (1 / n_folds + test_to_train))
    t = mean / error if error else math.copysign(math.inf if mean else 0, mean)
    margin = error * float(special.stdtrit(n_folds - 1, 1 - SIGNIFICANCE / 2))
    return Estimate(mean, mean - margin, mean + margin, t, n_folds - 1, 2 * float(special.stdtr(n_folds - 1, -abs(t))))


def holm(p_values: Floats) -> Floats:
    """Adjusted so that the chance of any false difference is the nominal one. NaN is no test, and stays."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)))
    return adjusted
