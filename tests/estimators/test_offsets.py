"""Counts and prices: the Tweedie family, and offsets."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import weald
from tests.model.onnx.test_export import as_input
from tests.tables_of_tasks import claims

(X, Y, EXPOSURE), (NEW, NEW_Y, NEW_EXPOSURE) = claims(1500), claims(3000, seed=1)
OFFSET, NEW_OFFSET = np.log(EXPOSURE), np.log(NEW_EXPOSURE)
Regressor = weald.GradientBoostingRegressor


def test_a_poisson_offset_equals_rates_weighted_by_exposure():
    settings = {"loss": "poisson", "n_estimators": 10, "max_bins": None, "min_samples_leaf": 1, "max_depth": 2}
    found = Regressor(**settings).fit(X[["a"]], Y, offset=OFFSET).predict(X[["a"]], offset=OFFSET)
    assert_allclose(
        found, EXPOSURE * Regressor(**settings).fit(X[["a"]], Y / EXPOSURE, EXPOSURE).predict(X[["a"]]), 1e-5
    )


@pytest.mark.parametrize("settings", [{}, {"loss": "absolute_error"}, {"base_learner": "linear"}], ids=str)
def test_an_offset_on_the_targets_own_scale_equals_subtracting_it(settings):
    y, model = X.a + OFFSET + np.sin(np.arange(1500)), Regressor(n_estimators=8, random_state=0, **settings)
    expected = model.fit(X, y - OFFSET).predict(NEW) + NEW_OFFSET
    found = model.fit(X, y, offset=OFFSET).predict(NEW, offset=NEW_OFFSET)
    assert np.abs(found - expected).mean() < 0.01


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "gamma"])
def test_the_default_finds_the_rates_and_their_total(loss):
    rates = [np.exp((table.a + (table.kind == "oak")) / 2) for table in (X, NEW)]
    y = Y if loss != "gamma" else rates[0] * EXPOSURE * np.random.default_rng(0).gamma(2, 0.5, 1500)
    found = Regressor(loss=loss, random_state=0).fit(X, y, offset=OFFSET).predict(NEW, offset=NEW_OFFSET)
    assert np.median(np.abs(found / (rates[1] * NEW_EXPOSURE) - 1)) < 0.1
    assert found.sum() == pytest.approx((rates[1] * NEW_EXPOSURE).sum(), rel=0.05)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_classifier_learns_nothing_that_its_offset_already_says(n_classes):
    rng = np.random.default_rng(0)
    scores = np.outer(X.a, np.arange(n_classes))
    y, offset = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), scores[:, 1] if n_classes == 2 else scores
    model = weald.GradientBoostingClassifier(random_state=0).fit(X, y, offset=offset)
    assert model.predict_raw(X).std(axis=0).max() < 0.15
    assert_allclose(model.predict_raw(X, offset=offset), model.predict_raw(X) + offset)
    if n_classes == 2:
        assert_allclose(model.predict_proba(X, offset=offset)[:, 1], expit(model.decision_function(X, offset=offset)))


def test_an_offset_goes_through_validation_more_rounds_a_file_and_onnx(tmp_path):
    model = Regressor(loss="poisson", n_estimators=200)
    model.fit(X, Y, offset=OFFSET, X_val=NEW, y_val=NEW_Y, offset_val=NEW_OFFSET)
    raw = model.predict_raw(NEW, offset=NEW_OFFSET)
    assert model.validation_loss_.min() == pytest.approx(np.mean(np.exp(raw) - NEW_Y * raw))
    more = Regressor(loss="poisson", n_estimators=2).fit(X, Y, offset=OFFSET, init_model=model)
    assert more.score(NEW, NEW_Y, offset=NEW_OFFSET) == pytest.approx(model.score(NEW, NEW_Y, offset=NEW_OFFSET), 0.02)
    model.save(tmp_path / "model.weald")
    loaded, expected = weald.load(tmp_path / "model.weald"), model.predict(NEW, offset=NEW_OFFSET)
    assert_array_equal(list(loaded.staged_predict(NEW, offset=NEW_OFFSET))[-1], expected)
    with pytest.raises(ValueError, match="fitted with an offset"):
        loaded.predict(NEW)
    session, table = (
        onnxruntime.InferenceSession(weald.to_onnx(model).SerializeToString()),
        NEW.assign(offset=NEW_OFFSET),
    )
    feed = {given.name: as_input(table[given.name], given.type) for given in session.get_inputs()}
    assert_allclose(session.run(None, feed)[0], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("loss", "y", "given", "message"),
    [
        ("poisson", [1, 0, -1, -2], {}, "negative, first in row 2"),
        ("tweedie", [1, -3, 1, -2], {"sample_weight": [1, 0, 1, 1]}, "negative, first in row 3"),
        ("gamma", [1, 0, 1, 2], {}, "zero or negative, first in row 1"),
        ("poisson", [1, 0, 1, 2], {"offset": [0, 0, -np.inf, 0]}, "offset contains infinity.*row 2"),
        ("poisson", [1, 0, 1, 2], {"offset": np.zeros((4, 2))}, "a column for each of the 1 raw"),
        ("poisson", [1, 0, 1, 2], {"offset": 0, "X_val": X[:2], "y_val": [1, 2]}, "offset and offset_val go together"),
    ],
)
def test_bad_input_is_refused_with_its_first_row(loss, y, given, message):
    with pytest.raises(ValueError, match=message):
        Regressor(loss=loss, n_estimators=2).fit(X[:4], y, **given)


def test_refit_does_not_drop_the_offset():
    model = Regressor(loss="poisson", n_estimators=3).fit(X, Y, offset=OFFSET)
    with pytest.raises(ValueError, match="fitted with an offset, so this fit must be too"):
        model.refit(X, Y)
