"""What is chosen from the data must not depend on the unit of the target or of the loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import weald
from tests.learners import REGRESSORS, default, each
from weald.losses import Loss

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
Y = X[:, 0] + np.sin(2 * X[:, 1]) + RNG.normal(size=200) / 2
YEAR = 365 * 86_400


class Scaled(Loss):
    """Squared error, or the logistic loss, times a factor."""

    def __init__(self, factor, link):
        self.factor, self.link = factor, link

    def value(self, y, raw):
        return self.factor * (np.logaddexp(0, raw) - y * raw if self.link == "logit" else (raw - y) ** 2 / 2)

    def gradient(self, y, raw):
        return self.factor * ((1 / (1 + np.exp(-raw)) if self.link == "logit" else raw) - y)

    def hessian(self, y, raw):
        return self.factor * (1 / (2 + 2 * np.cosh(raw)) if self.link == "logit" else np.ones_like(raw))


class Cox(Loss):
    """The partial likelihood, with y the time of each row's event. It couples all the rows that it is given."""

    def __init__(self):
        self.seen = []

    def _at_risk(self, y, raw):
        order = np.argsort(-y)
        totals = np.empty(len(y))
        totals[order] = np.exp(raw[order]).cumsum()
        return totals

    def value(self, y, raw):
        return np.log(self._at_risk(y, raw)) - raw

    def gradient(self, y, raw):
        self.seen.append(len(y))
        order, hazards = np.argsort(y), np.empty(len(y))
        hazards[order] = (1 / self._at_risk(y, raw))[order].cumsum()
        return np.exp(raw) * hazards - 1

    def hessian(self, y, raw):
        return self.gradient(y, raw) + 1


@pytest.mark.parametrize("unit", [1, YEAR, 1e-6])
def test_poisson_rates_are_learned_in_any_unit(unit):
    rng = np.random.default_rng(0)
    group, years = np.arange(2_000) % 2, rng.uniform(0.5, 2, 2_000)
    counts, exposure = rng.poisson(np.where(group, 5, 1) * years), years * unit
    model = weald.GradientBoostingRegressor(loss="poisson", random_state=0)
    assert_allclose(
        model.fit(group[:, None], counts / exposure, exposure).predict([[0], [1]]) * unit, [1, 5], rtol=0.06
    )


@each(REGRESSORS)
def test_the_unit_of_the_target_does_not_change_what_a_learner_learns(name):
    model = default(name, pruning="cost_complexity") if name.startswith("DecisionTree") else default(name)
    expected = model.fit(X, Y).predict(X)
    for unit in 2.0**-60, 2.0**60:
        assert_allclose(model.fit(X, Y * unit).predict(X) / unit, expected, atol=1e-6)


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile", "poisson"])
@pytest.mark.parametrize("base_learner", ["tree", "linear"])
def test_the_unit_of_the_target_does_not_matter_under_any_loss(loss, base_learner):
    y = np.random.default_rng(1).poisson(np.exp(Y)) if loss == "poisson" else Y
    model = weald.GradientBoostingRegressor(loss=loss, base_learner=base_learner, random_state=0)
    expected = model.fit(X, y).predict(X)
    for unit in 2.0**-60, 2.0**60:
        assert np.mean(np.abs(model.fit(X, y * unit).predict(X) / unit - expected)) < 0.02 * y.std()


@pytest.mark.parametrize("link", ["identity", "logit"])
def test_the_unit_of_a_users_loss_does_not_change_what_auto_learns(link):
    kind, y = (weald.GradientBoostingRegressor, Y) if link == "identity" else (weald.GradientBoostingClassifier, Y > 0)
    fits = [kind(loss=Scaled(factor, link), random_state=0).fit(X, y) for factor in (1, 2.0**-40, 2.0**40)]
    for fit in fits[1:]:
        assert_allclose(fit._model.raw_scores(X, 1), fits[0]._model.raw_scores(X, 1), atol=1e-6)


@pytest.mark.parametrize("n_estimators", [30, "auto"])
def test_a_loss_that_is_flat_under_a_shift_starts_at_zero(n_estimators):
    times, loss = np.random.default_rng(2).exponential(np.exp(-X[:, 0])), Cox()
    risks = (
        weald.GradientBoostingRegressor(loss=loss, n_estimators=n_estimators, random_state=0).fit(X, times).predict(X)
    )
    assert abs(risks.mean()) < 1
    assert np.corrcoef(risks, X[:, 0])[0, 1] > 0.75
    assert set(loss.seen) == {160 if n_estimators == "auto" else 200}  # never the held-out rows


def test_several_quantiles_are_scored_by_the_pinball_loss_that_they_remove():
    levels = np.array([0.1, 0.5, 0.9])
    model = weald.GradientBoostingRegressor(loss="quantile", quantile=levels, n_estimators=30).fit(X, Y)

    def pinball(predicted):
        errors = Y[:, None] - predicted
        return np.maximum(levels * errors, (levels - 1) * errors).mean(axis=0)

    expected = np.mean(1 - pinball(model.predict(X)) / pinball(np.quantile(Y, levels)))
    assert model.score(X, Y) == pytest.approx(expected, abs=1e-3)
