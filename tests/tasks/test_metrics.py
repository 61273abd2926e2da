import math

import numpy as np
import pytest
from sklearn import metrics

from weald.tasks import Classification, Regression
from weald.tasks.metrics import Answers


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_metrics_of_classes_equal_scikit_learns(n_classes, weighted):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=200)
    votes = rng.integers(3, size=(200, n_classes)) + (y[:, None] == np.arange(n_classes)) * rng.integers(
        3, size=(200, 1)
    )
    votes[:, 0] += votes.sum(axis=1) == 0
    p = votes / votes.sum(axis=1, keepdims=True)  # with ties, zeros and ones
    called, w, two = p.argmax(axis=1), rng.uniform(0.1, 3, 200) if weighted else None, n_classes == 2
    briers = [metrics.brier_score_loss(y == k, p[:, k], sample_weight=w) for k in range(n_classes)]
    expected = {
        "log_loss": metrics.log_loss(y, p, sample_weight=w),
        "accuracy": metrics.accuracy_score(y, called, sample_weight=w),
        "auc": metrics.roc_auc_score(y, p[:, 1] if two else p, sample_weight=w, multi_class="ovr"),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, sample_weight=w),
        "kappa": metrics.cohen_kappa_score(y, called, sample_weight=w),
        "f1": metrics.f1_score(y, called, sample_weight=w, **{"pos_label": 0} if two else {"average": "macro"}),
        "brier": briers[0] if two else sum(briers),
    }
    answers = Answers(y, w, called, p, n_classes, 0 if two else None)
    assert {name: metric(answers) for name, metric in Classification.metrics.items()} == pytest.approx(expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_of_numbers_equal_scikit_learns(weighted):
    y, predicted, w = np.random.default_rng(0).uniform(size=(3, 50))
    w = w if weighted else None
    expected = {
        "rmse": metrics.root_mean_squared_error(y, predicted, sample_weight=w),
        "mae": metrics.mean_absolute_error(y, predicted, sample_weight=w),
        "r2": metrics.r2_score(y, predicted, sample_weight=w),
    }
    answers = Answers(y, w, predicted)
    assert {name: metric(answers) for name, metric in Regression.metrics.items()} == pytest.approx(expected)


def test_what_a_fold_without_positives_leaves_undefined_is_nan():
    answers = Answers(np.zeros(2, int), None, np.array([0, 1]), np.array([[0.9, 0.1], [0.4, 0.6]]), 2, 1)
    undefined = {name for name, metric in Classification.metrics.items() if math.isnan(metric(answers))}
    assert undefined == {"auc", "kappa", "f1"}
