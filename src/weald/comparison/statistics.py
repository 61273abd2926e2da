"""Inference from scores on folds whose training rows overlap."""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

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


def among_several(t: float, degrees_of_freedom: int, n_methods: int) -> float:
    """The chance that any two of so many equal methods seem this far apart: Tukey's studentised range."""
    if n_methods == 2 or not math.isfinite(t):
        return 2 * float(special.stdtr(degrees_of_freedom, -abs(t)))
    with warnings.catch_warnings(action="ignore"):  # of an integral's last digits, far out in the tail
        return float(stats.studentized_range.sf(abs(t) * math.sqrt(2), n_methods, degrees_of_freedom))


def stepping_down(estimates: Sequence[Estimate]) -> Floats:
    """The adjusted p-values of the leader's differences from each other method. NaN is no test, and stays.

    The clearest is judged among all the methods. Once that one is out, the next is judged among one fewer.
    """
    p_values = np.array([each.p_value for each in estimates])
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    steps = [
        among_several(estimates[k].t, estimates[k].degrees_of_freedom, len(order) + 1 - step)
        for step, k in enumerate(order)
    ]
    p_values[order] = np.maximum.accumulate(steps)
    return p_values


def compare_pairs(values: Mapping[str, Floats], references: Collection[str], test_to_train: float) -> pd.DataFrame:
    """From each one's scores in the folds, best first. A pair with a reference needs no adjustment."""
    pairs = {(a, b): corrected_t_test(values[a] - values[b], test_to_train) for a, b in combinations(values, 2)}
    leader, *rest = methods = [name for name in values if name not in references]
    adjusted = {pair: estimate.p_value for pair, estimate in pairs.items()}
    for pair in combinations(rest, 2):
        adjusted[pair] = among_several(pairs[pair].t, pairs[pair].degrees_of_freedom, len(methods))
    of_leader = [(leader, other) for other in rest]
    adjusted |= zip(of_leader, stepping_down([pairs[pair] for pair in of_leader]), strict=True)
    rows = [(*pair, *estimate, adjusted[pair]) for pair, estimate in pairs.items()]
    table = pd.DataFrame(
        rows, columns=["method", "other", "difference", "low", "high", "t", "df", "p_value", "p_adjusted"]
    )
    return table.assign(significant=table["p_adjusted"] < SIGNIFICANCE)
