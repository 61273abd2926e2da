"""The losses of several targets, rankings and survival, and the Tweedie family, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_tweedie_deviance

from weald import losses
from weald.losses import joint
from weald.tasks import Ranking, Survival

RNG = np.random.default_rng(0)
N = 90
WEIGHTS, ROWS = RNG.uniform(0.5, 2, N), np.flatnonzero(RNG.random(N) < 0.8)
LIVES = Survival().encode(np.column_stack([RNG.integers(12, size=N), RNG.integers(2, size=N)]))
GRADES = Ranking().with_groups(RNG.integers(3, size=N) * (np.arange(N) % 5 != 4), np.minimum(np.arange(N) % 9, 4))


def evaluate(loss, y, scores, weights=None, rows=None, n_threads=1):
    out = np.zeros((*scores.shape, 2))
    return loss.bind(y, weights, np.arange(len(y)) if rows is None else rows)(scores, out, n_threads), out


def slopes(function, scores):
    steps = 1e-6 * np.eye(scores.size).reshape(-1, *scores.shape)
    return np.reshape([(function(scores + step) - function(scores - step)) / 2e-6 for step in steps], scores.shape)


@pytest.mark.parametrize("loss", [losses.Tweedie(1.2), losses.Tweedie(), losses.Gamma()], ids=repr)
def test_a_tweedie_loss_is_half_scikit_learns_deviance(loss):
    y, raw, out = (
        RNG.gamma(1, size=N) * (RNG.random(N) < 0.5 if loss.power < 2 else 1),
        RNG.normal(size=N),
        np.empty((1, N, 2)),
    )
    total = loss._compiled(y, raw[None], None, out, 1)
    deviances = [N * mean_tweedie_deviance(y, np.exp(each), power=loss.power) / 2 for each in (raw, 0 * raw)]
    assert total - loss.value(y, 0 * raw).sum() == pytest.approx(deviances[0] - deviances[1])
    assert_allclose(out[0].T, [loss.gradient(y, raw), loss.hessian(y, raw)])
    for function, derivative in ((loss.value, loss.gradient), (loss.gradient, loss.hessian)):
        assert_allclose(derivative(y, raw), (function(y, raw + 1e-6) - function(y, raw - 1e-6)) / 2e-6, atol=1e-6)


def test_coxs_loss_is_breslows_partial_likelihood_of_its_own_rows():
    y, weights, scores = LIVES[ROWS], WEIGHTS[ROWS], RNG.normal(size=(1, N))

    def likelihood(scores):
        at_risk = y["time"][:, None] <= y["time"]
        return (weights * y["event"] * (scores[0, ROWS] - np.log(at_risk @ (weights * np.exp(scores[0, ROWS]))))).sum()

    total, out = evaluate(joint.Cox(), LIVES, scores, WEIGHTS, ROWS)
    assert total == pytest.approx(likelihood(0 * scores) - likelihood(scores))
    assert_allclose(out[..., 0] * WEIGHTS, -slopes(likelihood, scores), atol=1e-6)


def test_lambdas_are_the_slopes_of_pairwise_losses_weighted_by_their_change_in_ndcg():
    scores = RNG.normal(size=(1, N))
    out = evaluate(joint.LambdaRank(), GRADES, scores)[1]
    for query in range(5):
        rows = np.flatnonzero(GRADES["query"] == query)
        own, gains = scores[0, rows], 2 ** GRADES["relevance"][rows] - 1
        places = (-own).argsort().argsort()
        discounts = (places < 30) / np.log2(places + 2)
        ideal = np.sort(gains)[::-1] @ np.sort(discounts)[::-1]
        changes = np.maximum(gains[:, None] - gains, 0) * np.abs(discounts[:, None] - discounts) / ideal
        pull = 2 * (changes / (1 + np.exp(own[:, None] - own))).sum()
        expected = slopes(lambda s, changes=changes: (changes * np.logaddexp(0, s - s[:, None])).sum(), own)
        assert_allclose(out[0, rows, 0], expected * np.log1p(pull) / pull, atol=1e-6)


@pytest.mark.parametrize("loss", [joint.SeveralSquaredErrors((1.0, 1.0, 1.0)), joint.SeveralLogLosses(3)], ids=repr)
def test_the_gradients_of_several_targets_are_the_slopes_of_their_mean_loss(loss):
    y, scores = RNG.integers(2, size=(N, 3)).astype(float), RNG.normal(size=(3, N))
    expected = slopes(lambda moved: evaluate(loss, y, moved)[0], scores)
    assert_allclose(evaluate(loss, y, scores)[1][..., 0], 3 * expected, atol=1e-6)


@pytest.mark.parametrize(("loss", "y"), [(joint.Cox(), LIVES), (joint.LambdaRank(), GRADES)], ids=["cox", "rank"])
def test_threads_change_no_bit(loss, y):
    y, scores = np.tile(y, 150), RNG.normal(size=(1, 150 * N))
    if "query" in y.dtype.names:
        y["query"] = np.arange(len(y)) % 700
    (total, out), (threaded_total, threaded) = (evaluate(loss, y, scores, n_threads=count) for count in (1, 3))
    assert total == threaded_total
    assert_array_equal(out, threaded)


def test_a_sample_of_the_rows_keeps_each_query_whole():
    y = Ranking().with_groups(np.zeros(2000), np.arange(2000) % 400)
    drawn = joint.LambdaRank().sampled(y, 0.3, seed=0).reshape(5, 400)
    assert (drawn == drawn[0]).all()
    assert drawn.mean() == pytest.approx(0.3, abs=0.07)
