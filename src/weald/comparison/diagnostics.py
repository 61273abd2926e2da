"""Where one model's held-out predictions go wrong."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from weald.tasks.metrics import Answers, kappa, mae, r2, rmse


def count_confusions(answers: Answers) -> NDArray[np.intp]:
    """A row for each true class, and a column for each predicted one."""
    size = answers.n_classes
    return np.bincount(answers.y.astype(np.intp) * size + answers.predicted, minlength=size**2).reshape(size, size)


def confusion_statistics(answers: Answers) -> "pd.Series[float]":
    counts = count_confusions(answers)
    total, right, actual, called = int(counts.sum()), counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    no_information_rate = actual.max() / total
    interval = stats.binomtest(int(right.sum()), total).proportion_ci()  # Clopper and Pearson's
    chosen = np.flatnonzero(actual) if answers.positive is None else np.array([answers.positive])
    return pd.Series(
        {
            "accuracy": right.sum() / total,
            "accuracy_low": interval.low,
            "accuracy_high": interval.high,
            "no_information_rate": no_information_rate,
            "p_value": stats.binom.sf(right.sum() - 1, total, no_information_rate),
            "kappa": kappa(answers),
            "sensitivity": _mean_share(right[chosen], actual[chosen]),
            "specificity": _mean_share((total - actual - called + right)[chosen], (total - actual)[chosen]),
        }
    )


def residual_summary(answers: Answers) -> "pd.Series[float]":
    residuals = answers.y - answers.predicted
    quantiles = np.quantile(residuals, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1])
    spread = dict(zip(("min", "5%", "25%", "median", "75%", "95%", "max"), quantiles, strict=True))
    return pd.Series(
        {"rmse": rmse(answers), "mae": mae(answers), "r2": r2(answers), "mean": residuals.mean(), **spread}
    )


def _mean_share(parts: NDArray[np.intp], wholes: NDArray[np.intp]) -> float:
    return float(np.mean(parts / wholes)) if wholes.all() else math.nan
