"""The metrics of amounts, several targets, rankings and survival, against scikit-learn or their definitions."""

from itertools import product

import numpy as np
import pytest
from sklearn import metrics

from weald.tasks import Ranking, Regression, SeveralLabels, SeveralNumbers, Survival
from weald.tasks.metrics import Answers

RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.5, 2, 120)


@pytest.mark.parametrize(
    ("name", "power"),
    [("poisson_deviance", 1), ("tweedie_deviance", 1.5), ("tweedie_deviance@1.2", 1.2), ("gamma_deviance", 2)],
)
def test_deviances(name, power):
    y, means = RNG.poisson(1, 120) + (power == 2.0) * 0.5, RNG.gamma(2, size=120)
    expected = metrics.mean_tweedie_deviance(y, means, sample_weight=WEIGHTS, power=power)
    assert Regression().metric_named(name)(Answers(y, WEIGHTS, means)) == pytest.approx(expected)


def test_several_targets_count_alike():
    y, guesses = RNG.random((2, 120, 3)) * [1, 1, 1]
    task, encoded = SeveralNumbers.learn(y, 120)
    found = task.metrics["r2"](task.answers(encoded, WEIGHTS, guesses))
    assert found == pytest.approx(metrics.r2_score(y, guesses, sample_weight=WEIGHTS))
    task, encoded = SeveralLabels.learn(y > 0.5, 120)
    answers = task.answers(encoded, WEIGHTS, guesses)
    assert task.metrics["auc"](answers) == pytest.approx(metrics.roc_auc_score(y > 0.5, guesses, sample_weight=WEIGHTS))
    assert task.metrics["accuracy"](answers) == pytest.approx(
        metrics.accuracy_score(y > 0.5, guesses > 0.5, sample_weight=WEIGHTS)
    )


@pytest.mark.parametrize("depth", [1, 3, 50])
def test_ndcg_and_map_with_tied_scores(depth):
    queries, scores = RNG.integers(8, size=120), RNG.integers(5, size=120).astype(float)
    relevance = RNG.integers(4, size=120) * (queries > 0)
    answers, rows = (
        Answers(Ranking().with_groups(relevance, queries), None, scores),
        [queries == q for q in range(1, 8)],
    )
    expected = [metrics.ndcg_score([2.0 ** relevance[own] - 1], [scores[own]], k=depth) for own in rows]
    assert Ranking().metric_named(f"ndcg@{depth}")(answers) == pytest.approx(np.mean(expected))
    expected = [metrics.average_precision_score(relevance[own] > 0, scores[own]) for own in rows]
    assert Ranking().metric_named("map")(answers) == pytest.approx(np.mean(expected))


def test_concordance_counts_the_pairs_that_can_be_compared():
    times, events, risks = RNG.integers(15, size=120), RNG.random(120) < 0.6, RNG.integers(6, size=120).astype(float)
    right = total = 0
    for i, j in product(range(120), repeat=2):
        if events[i] and (times[i] < times[j] or (times[i] == times[j] and not events[j])):
            total += WEIGHTS[i] * WEIGHTS[j]
            right += WEIGHTS[i] * WEIGHTS[j] * (np.sign(risks[i] - risks[j]) + 1) / 2
    answers = Answers(Survival().encode(np.column_stack([times, events])), WEIGHTS, risks)
    assert Survival.metrics["concordance"](answers) == pytest.approx(right / total)


def test_the_brier_score_of_censored_rows_is_that_of_the_rows_had_all_been_watched():
    hazards, grid = np.exp(RNG.normal(size=40_000)), np.linspace(0.1, 1.5, 15)
    event, end = RNG.exponential(1 / hazards), RNG.exponential(1.5, 40_000)
    curves = np.exp(-np.outer(hazards, grid))
    y = Survival().encode(np.column_stack([np.minimum(event, end), event <= end]))
    by_time = np.square((event[:, None] > grid) - curves).mean(axis=0)
    found = Survival.metrics["integrated_brier"](Answers(y, None, hazards, curves=(grid, curves)))
    assert found == pytest.approx(np.mean(by_time[1:] + by_time[:-1]) / 2, rel=0.02)
