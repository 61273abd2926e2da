import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from scipy.optimize import minimize_scalar
from sklearn import metrics

import weald
from weald import losses
from weald.losses.groups import line_search

rng = np.random.default_rng(0)
N = 41
RAW, RAW_OF_THREE = rng.normal(size=N), rng.normal(size=(N, 3))
NUMBERS, WEIGHTS = rng.lognormal(size=N), rng.uniform(0.1, 2, N)
TWO, THREE = np.arange(N, dtype=np.int32) % 3 // 2, np.arange(N, dtype=np.int32) % 3

ONE_SCORE = [
    (losses.SquaredError(), NUMBERS),
    (losses.AbsoluteError(), NUMBERS),
    (losses.Huber(delta=1.0), NUMBERS),
    (losses.Quantile(0.8), NUMBERS),
    (losses.Poisson(), NUMBERS),
    (losses.LogLoss(), TWO),
    (losses.Exponential(), TWO),
]


def slope(function, y, raw, direction=1):
    return (function(y, raw + 1e-6 * direction) - function(y, raw - 1e-6 * direction)) / 2e-6


@pytest.mark.parametrize(
    ("loss", "y", "raw", "expected"),
    [
        (losses.SquaredError(), NUMBERS, RAW, metrics.mean_squared_error(NUMBERS, RAW) / 2),
        (losses.AbsoluteError(), NUMBERS, RAW, metrics.mean_absolute_error(NUMBERS, RAW)),
        (losses.Huber(delta=1.0), NUMBERS, RAW, special.huber(1, RAW - NUMBERS).mean()),
        (losses.Quantile(0.8), NUMBERS, RAW, metrics.mean_pinball_loss(NUMBERS, RAW, alpha=0.8)),
        (losses.LogLoss(), TWO, RAW, metrics.log_loss(TWO, special.expit(RAW))),
        (losses.LogLoss(), THREE, RAW_OF_THREE, metrics.log_loss(THREE, special.softmax(RAW_OF_THREE, axis=1))),
        (losses.Exponential(), TWO, RAW, np.exp(-(2 * TWO - 1) * RAW / 2).mean()),
    ],
)
def test_values_are_the_usual_ones(loss, y, raw, expected):
    assert loss.value(y, raw).mean() == pytest.approx(expected, rel=1e-12)


def test_the_poisson_loss_is_half_the_deviance_above_its_least():
    above = losses.Poisson().value(NUMBERS, RAW) - losses.Poisson().value(NUMBERS, np.log(NUMBERS))
    assert above.mean() == pytest.approx(metrics.mean_poisson_deviance(NUMBERS, np.exp(RAW)) / 2)


@pytest.mark.parametrize(("loss", "y"), ONE_SCORE)
def test_derivatives_agree_with_finite_differences(loss, y):
    assert_allclose(loss.gradient(y, RAW), slope(loss.value, y, RAW), atol=1e-7)
    if loss._has_hessian:
        assert_allclose(loss.hessian(y, RAW), slope(loss.gradient, y, RAW), atol=1e-7)


@pytest.mark.parametrize("k", range(3))
def test_so_do_those_of_several_classes_but_for_friedmans_factor(k):
    loss, raw, direction = losses.LogLoss(), RAW_OF_THREE, np.eye(3)[k]
    assert_allclose(loss.gradient(THREE, raw)[:, k], slope(loss.value, THREE, raw, direction), atol=1e-7)
    assert_allclose(
        loss.hessian(THREE, raw)[:, k], 3 / 2 * slope(loss.gradient, THREE, raw, direction)[:, k], atol=1e-7
    )


@pytest.mark.parametrize("labels", [[0, 1], np.array([0, 1], np.int8), np.array([0, 1], np.int64)], ids=repr)
def test_the_log_loss_stays_exact_at_huge_scores_and_takes_any_whole_numbers(labels):
    raw = np.array([1e4, 1e4])
    assert_allclose(losses.LogLoss().value(np.asarray(labels), raw), [1e4, 0], atol=1e-100)
    assert_allclose(losses.LogLoss().gradient(np.asarray(labels), raw), [1, 0], atol=1e-100)


@pytest.mark.parametrize(("loss", "y"), ONE_SCORE)
def test_with_nothing_to_split_on_boosting_gives_the_best_constant(loss, y):
    X, settings = np.ones((N, 1)), {"loss": loss, "n_estimators": 20, "learning_rate": 1.0}
    if y is TWO:
        raw = weald.GradientBoostingClassifier(**settings).fit(X, y, WEIGHTS).decision_function(X)
    else:
        raw = weald.GradientBoostingRegressor(**settings).fit(X, y, WEIGHTS).predict(X)
    best = minimize_scalar(lambda constant: WEIGHTS @ loss.value(y, np.full(N, constant)), tol=1e-12).x
    assert_allclose(np.log(raw) if loss.link == "log" else raw, best, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-200, 1e-20, 1, 1e20, 1e200])
def test_the_line_search_finds_each_minimum_at_any_scale(scale):
    minima = scale * np.array([-3, 0, 0.5, 7])
    assert_allclose(line_search(lambda steps: steps - minima, 4, np.inf), minima, rtol=1e-7)


def test_the_line_search_is_not_blunted_by_one_long_step():
    minima = np.array([1e12, 0.003])
    assert_allclose(line_search(lambda steps: steps - minima, 2, np.inf), minima, rtol=1e-7)


def test_the_line_search_ends_at_its_limit():
    assert_allclose(line_search(lambda steps: np.array([-1.0, 1.0]), 2, 5), [5, -5])


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *[(losses.Quantile, "quantile", value) for value in (0.0, 1.0, np.nan, "half", (), (0.9, 0.1), (0.5, 0.5))],
        *[(losses.Huber, "delta", value) for value in (0, -1, np.inf, np.nan, "auto")],
        *[(losses.Huber, "quantile", value) for value in (0, 1, (0.1, 0.9), "high", None)],
    ],
)
def test_a_bad_parameter_is_named(kind, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        kind(**{name: value})
