"""Targets in which a few rows are unlike all the others."""

import numpy as np
import pytest

import weald

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50_000, 4))


def test_a_class_too_rare_to_hold_out_keeps_its_share():
    with pytest.warns(UserWarning, match="The class True is too rare to hold out, with 1 of the 50,000 rows"):
        model = weald.GradientBoostingClassifier(random_state=0).fit(X, np.arange(50_000) == 7)
    assert 1e-5 < model.predict_proba(RNG.normal(size=(50_000, 4)))[:, 1].mean() < 5e-5
    assert len(model) <= 100


@pytest.mark.parametrize("n_rare", [2, 5, 20])
def test_a_few_rows_of_a_class_keep_its_share(n_rare):
    model = weald.GradientBoostingClassifier(random_state=0).fit(X[:20_000], np.arange(20_000) < n_rare)
    assert 0.5 < model.predict_proba(X[20_000:])[:, 1].mean() * 20_000 / n_rare < 2
    assert len(model) < 1_000


def test_a_lone_row_of_a_third_class_spoils_neither_the_others_nor_itself():
    y = np.where(np.arange(1_000) == 7, 2, X[:1_000, 0] > 0)
    probabilities = weald.GradientBoostingClassifier(random_state=0).fit(X[:1_000], y).predict_proba(X[1_000:])
    assert np.mean(probabilities.argmax(axis=1) == (X[1_000:, 0] > 0)) > 0.99
    assert 1e-5 < probabilities[:, 2].mean() < 3e-3


def test_a_lone_count_keeps_its_share():
    with pytest.warns(UserWarning, match="Counts above 0 are too rare"):
        model = weald.GradientBoostingRegressor(loss="poisson").fit(X[:5_000], 1.0 * (np.arange(5_000) == 7))
    assert 1e-4 < model.predict(X[5_000:]).mean() < 5e-4


@pytest.mark.parametrize("wild", [1e6, -1e4])
def test_a_wild_target_is_named_with_the_losses_that_bear_it(wild):
    y, weights = X[:2_000, 0].copy(), np.arange(2_000) > 9
    y[123] = wild
    with pytest.warns(UserWarning, match="in row 123 .*'huber'.*'absolute_error'"):
        weald.GradientBoostingRegressor(n_estimators=2).fit(X[:2_000], y, weights)
    assert weald.audit(X[:2_000], y).query("kind == 'wild_target'")["message"].str.contains("row 123").tolist() == [
        True
    ]
    for loss in "huber", "absolute_error":
        model = weald.GradientBoostingRegressor(loss=loss, random_state=0).fit(X[:2_000], y)
        assert np.median(np.abs(model.predict(X[2_000:]) - X[2_000:, 0])) < 0.1


@pytest.mark.parametrize("seed", range(5))
def test_a_long_tail_and_rare_events_are_not_called_wild(seed):
    rng = np.random.default_rng(seed)
    for y in rng.lognormal(0, 1.5, 2_000), rng.standard_t(3, 2_000), 500.0 * (rng.random(2_000) < 0.002):
        assert "wild_target" not in weald.audit(X[:2_000], y, task="regression")["kind"].tolist()
