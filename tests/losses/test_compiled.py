"""The kernel's losses and leaf statistics, held to NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from weald import losses
from weald.losses.groups import Groups

N = 30_011


@pytest.mark.parametrize(
    ("loss", "n_outputs"),
    [
        (losses.SquaredError(), 1),
        (losses.AbsoluteError(), 1),
        (losses.Huber(), 1),
        (losses.Huber(delta=0.7), 1),
        (losses.Quantile((0.1, 0.6)), 2),
        (losses.Poisson(), 1),
        (losses.Exponential(), 1),
    ],
)
def test_a_compiled_loss_is_its_python_form(loss, n_outputs):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, N).astype(np.int32 if isinstance(loss, losses.Exponential) else float)
    scores, weights = rng.normal(size=(n_outputs, N)).round(1), rng.random(N)
    total = loss._compiled(y, scores, weights, derivatives := np.empty((n_outputs, N, 2)), 3)
    assert total == pytest.approx(loss._values(y, scores) @ weights, rel=1e-12)
    assert_array_equal(derivatives, loss._derivatives(y, scores))


@pytest.mark.parametrize("level", [0.001, 0.3, 0.5, 0.9])
@pytest.mark.parametrize("kind", ["smooth", "ties", "misleading sample"])
def test_quantiles_of_groups_are_those_of_their_repeated_rows(level, kind):
    rng = np.random.default_rng(0)
    y, scores = rng.normal(size=(2, N)).round(0 if kind == "ties" else 9)
    if kind == "misleading sample":
        y[::31] += 100
    of_row, counts = np.minimum(rng.geometric(0.4, N) - 1, 12).astype(np.int32), rng.integers(1, 4, N)
    found = Groups(of_row, 12, counts.astype(float), counts.sum(), 3).quantiles(y, level, scores)
    repeated = [(y - scores)[of_row == g].repeat(counts[of_row == g]) for g in range(12)]
    assert_allclose(found, [np.quantile(rows, level, method="averaged_inverted_cdf") for rows in repeated])


def test_clipped_means():
    rng = np.random.default_rng(0)
    y, scores, weights, centres = rng.normal(size=N), rng.normal(size=N), rng.random(N), rng.normal(size=3)
    of_row = rng.integers(0, 4, N).astype(np.int32)
    found = Groups(of_row, 3, weights, weights.sum(), 3).clipped_means(y, scores, centres, 0.8)
    distances = [np.clip((y - scores)[of_row == g] - centres[g], -0.8, 0.8) for g in range(3)]
    assert_allclose(
        found, [np.average(each, weights=weights[of_row == g]) for g, each in enumerate(distances)], rtol=1e-10
    )


@pytest.mark.parametrize("delta", [0.3, 1e12])
def test_huber_steps_leave_no_slope(delta):
    rng = np.random.default_rng(0)
    y, scores, weights = rng.exponential(size=N), rng.normal(size=(1, N)), rng.random(N)
    of_row = rng.integers(0, 4, N).astype(np.int32)
    steps = losses.Huber(delta=delta)._steps(y, scores, 0, Groups(of_row, 3, weights, weights.sum(), 3), np.inf)
    pulls = [np.clip(y - scores[0] - steps[g], -delta, delta) for g in range(3)]
    assert_allclose([np.average(pulls[g], weights=weights * (of_row == g)) for g in range(3)], 0, atol=1e-8)
