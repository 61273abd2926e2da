"""What the default booster derives, and all that must still work with it."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import weald
from tests.model.file import forging
from tests.model.onnx.test_export import assert_agrees
from tests.tables_to_derive_from import loans, reviews
from weald.estimators.saving import to_bytes
from weald.explanation.shuffling import make_shuffler

X, Y = loans(1200)
NEW, NEW_Y = loans(500, seed=1)
GAPPY = NEW.mask(np.random.default_rng(0).random(NEW.shape) < 0.1)
GAPPY.loc[:8, "debt"], GAPPY.loc[:8, "income"] = [0.0, np.inf, -1e308] * 3, np.repeat([0.0, -0.0, np.inf], 3)
SHORT = {"learning_rate": 0.25, "random_state": 0}


@cache
def fitted(effort="normal"):
    return weald.GradientBoostingRegressor(effort=effort, **SHORT).fit(X, Y)


def error(model):
    return np.mean((model.predict(NEW) - NEW_Y) ** 2)


def derived_names(model):
    return ", ".join(model.recipe_.derived[model.recipe_.share > 0]).split(", ")


def test_a_ratio_and_a_pair_are_found_and_halve_the_error():
    assert error(fitted()) < 0.5 * error(fitted("quick"))
    assert error(fitted("best")) < 0.5 * error(fitted("quick"))
    assert {"debt / income", "income / debt"} & set(derived_names(fitted()))
    assert {"shop & product (target mean)", "product & shop (target mean)"} & set(derived_names(fitted()))


def test_quick_and_plain_models_derive_nothing_and_normal_also_tries_what_quick_does():
    plain = weald.GradientBoostingRegressor(n_estimators=5, effort="best").fit(X, Y)
    assert derived_names(plain) == [""]
    assert set(fitted("quick").recipe_.derived) == {""}
    tried = fitted().recipe_
    assert tried.features.tolist() == ["plain"] * 3 + ["derived"] * 2
    assert_array_equal(tried.max_leaf_nodes[:3], fitted("quick").recipe_.max_leaf_nodes)


def test_a_file_a_pickle_a_batch_and_the_threads_change_no_bit(tmp_path):
    model = fitted()
    model.save(tmp_path / "model.weald")
    alone = weald.GradientBoostingRegressor(n_jobs=1, **SHORT).fit(X, Y)
    for twin in (weald.load(tmp_path / "model.weald"), pickle.loads(pickle.dumps(model)), alone):
        assert_array_equal(twin.predict(GAPPY), model.predict(GAPPY))
    assert_array_equal([model.predict(GAPPY[i : i + 1])[0] for i in range(40)], model.predict(GAPPY)[:40])
    assert_array_equal(model.predict(pd.concat([GAPPY] * 9))[-500:], model.predict(GAPPY))


def test_onnxruntime_agrees():
    assert_agrees(fitted(), GAPPY)
    numbers = X[["debt", "income"]].to_numpy()
    model = weald.GradientBoostingClassifier(**SHORT).fit(numbers, np.digitize(Y, [-1, 1]))
    assert derived_names(model) != [""]
    assert_agrees(model, GAPPY[["debt", "income"]].to_numpy())


def test_explanations_are_under_the_users_columns():
    model, explanation = fitted(), weald.explain(fitted(), NEW)
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, model.predict(NEW), atol=1e-9)
    for sizes in (np.abs(explanation.values).mean(axis=0), model.feature_importances_):
        assert sizes[2] < 0.3 * sizes[[0, 1, 3, 4]].min()
        assert_allclose(sizes[0], sizes[1], rtol=0.25)
    assert "debt" in weald.export_text(model[-1]) + weald.export_text(model[0])


def test_a_shuffled_column_moves_all_that_is_derived_from_it():
    model, donors = fitted(), np.random.default_rng(0).permutation(500)
    shuffler = make_shuffler(model._model, NEW, model._model.task, 1)
    for position, name in enumerate(NEW):
        expected = model.predict(NEW.assign(**{name: NEW[name].to_numpy()[donors]}))
        assert_array_equal(shuffler.shuffled(position, donors)[:, 0], expected)


def test_a_constrained_column_enters_nothing():
    model = weald.GradientBoostingRegressor(monotonic_cst={"debt": 1}, **SHORT).fit(X, Y + 2 * np.log(X.debt))
    assert derived_names(model) != [""]
    curves = np.array([model.predict(NEW.assign(debt=debt)) for debt in np.geomspace(0.01, 100, 20)])
    assert np.diff(curves, axis=0).min() >= 0


def test_refitting_validation_rows_and_time_keep_the_derived_features():
    estimator, limit = weald.GradientBoostingRegressor(**SHORT), 0.6 * error(fitted("quick"))
    assert error(fitted().refit(X, Y)) < limit
    assert error(estimator.fit(X[:1000], Y[:1000], X_val=X[1000:], y_val=Y[1000:])) < limit
    assert error(estimator.fit(X, Y, time=np.arange(1200))) < limit


def test_added_rounds_leave_the_earlier_ones_as_they_were_even_for_new_levels():
    more = X.assign(shop=X.shop.mask(X.index % 5 == 0, "new"))
    model = weald.GradientBoostingRegressor(n_estimators=5).fit(more, Y, init_model=fitted())
    expected = fitted().predict(more.assign(shop=more.shop.mask(more.shop == "new")))
    assert_array_equal(model.predict(more, n_rounds=fitted().n_estimators_), expected)
    assert error(model) < 1.2 * error(fitted())


@pytest.mark.parametrize(("of_y", "of_X", "of_weights"), [(2.0**-300, 1, 1), (1, 2.0**200, 2.0**-90)])
def test_units_change_nothing(of_y, of_X, of_weights):
    def scaled(table):
        return table.assign(**table[["debt", "income", "noise"]] * of_X)

    model = weald.GradientBoostingRegressor(**SHORT).fit(scaled(X), Y * of_y, np.full(1200, of_weights))
    assert_allclose(model.predict(scaled(NEW)) / of_y, fitted().predict(NEW))


@pytest.mark.parametrize("seed", range(4))
def test_on_coin_flips_with_identifiers_the_held_out_loss_is_the_priors(seed):
    rng = np.random.default_rng(seed)
    ids = {"row": np.arange(1500), "pair": np.arange(1500) // 2, "shop": rng.integers(100, size=1500)}
    table, y = (
        pd.DataFrame(ids).astype("category").assign(a=rng.random(1500), b=rng.random(1500)),
        rng.random(1500) < 0.5,
    )
    model = weald.GradientBoostingClassifier(random_state=seed).fit(table, y)
    assert model.recipe_.held_out_loss.min() > 0.995 * log_loss(y, np.full(1500, y.mean()))


def test_weights_that_tell_the_class_do_not_reach_a_count():
    rng = np.random.default_rng(0)
    table, y = (
        pd.DataFrame({"shop": rng.integers(40, size=2000).astype(str), "a": rng.normal(size=2000)}),
        rng.random(2000) < 0.2,
    )
    model = weald.GradientBoostingClassifier(class_weight="balanced", random_state=0).fit(table, y)
    assert model.recipe_.held_out_loss.min() > 0.68


def test_a_forged_derived_feature_is_refused_or_usable():
    table = X.assign(review=reviews(1200)[0].review)
    model = weald.GradientBoostingRegressor(**SHORT, max_leaf_nodes=3).fit(table, Y + np.log(X.debt))
    model._model = model._first_rounds(1)
    assert len(model._model.schema.derived) == 4
    rng, data = np.random.default_rng(0), to_bytes(model)
    for _ in range(200):
        document = forging.opened(data)
        forging.damage(document["estimator"]["model"]["derived"], lambda n: int(rng.integers(n)))
        forging.assert_refused_or_usable(forging.closed(document, 2), table[:5])
