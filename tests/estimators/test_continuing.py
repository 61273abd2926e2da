"""warm_start, init_model, n_rounds and refit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError

import weald
from weald import GradientBoostingClassifier as Classifier
from weald import GradientBoostingRegressor as Regressor
from weald.data.schema import UnseenCategoryWarning

X, Y = make_friedman1(300, 6, noise=1, random_state=0)
THREE = np.array(["low", "middle", "high"])[np.digitize(Y, [12, 17])]
QUICK = {"learning_rate": 0.5, "random_state": 0}


@pytest.fixture(scope="module")
def averaged():
    return Regressor(**QUICK).fit(X[:200], Y[:200])


def towns(names, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"town": rng.choice(list(names), 200), "x": rng.normal(seed, 1, 200)})
    y = 3 * table.x + 5.0 * table.town.map(ord).mod(3)
    return table.assign(x=table.x.mask(rng.random(200) < 0.2)), y


@pytest.mark.parametrize(
    ("kind", "y", "loss"), [(Regressor, Y, "huber"), (Regressor, Y, "squared_error"), (Classifier, THREE, "log_loss")]
)
def test_a_warm_start_gives_the_bits_of_one_long_fit(kind, y, loss, tmp_path):
    settings = {"loss": loss, "subsample": 0.6, "max_features": 2, "random_state": 0}
    kind(n_estimators=5, warm_start=True, **settings).fit(X, y).save(tmp_path / "model.weald")
    model = weald.load(tmp_path / "model.weald")
    for total in (6, 12):
        model.set_params(n_estimators=total).fit(X, y)
    whole = kind(n_estimators=12, **settings).fit(X, y)
    assert_array_equal(model._model.raw_scores(X, 1), whole._model.raw_scores(X, 1))
    pd.testing.assert_frame_equal(model.recipe_, whole.recipe_)
    pd.testing.assert_frame_equal(model.history_.drop(columns="seconds"), whole.history_.drop(columns="seconds"))
    assert model.history_.seconds.is_monotonic_increasing


def test_a_warm_start_takes_no_rounds_away():
    model = Regressor(n_estimators=5, warm_start=True).fit(X, Y)
    with pytest.warns(UserWarning, match="nothing to add"):
        model.fit(X, Y)
    with pytest.raises(ValueError, match="n_estimators is 3, but warm_start keeps all 5"):
        model.set_params(n_estimators=3).fit(X, Y)
    assert model.n_estimators_ == 5


def test_new_trees_fit_what_the_frozen_model_leaves(averaged):
    before = averaged.predict(X)
    model = Regressor(n_estimators=6).fit(X[100:], Y[100:], init_model=averaged)
    assert model.n_estimators_ == averaged.n_estimators_ + 6 == model.history_["round"].iloc[-1]
    assert_array_equal(model.predict(X, n_rounds=averaged.n_estimators_), before)
    assert_array_equal(averaged.predict(X), before)
    residuals = Y[100:] - before[100:]
    first = Regressor(n_estimators=1).fit(X[100:], residuals).predict(X) - 0.9 * residuals.mean()  # less its start
    assert_allclose(model.predict(X, n_rounds=averaged.n_estimators_ + 1), before + first, atol=1e-6)


def test_a_warm_start_of_fold_models_acts_as_init_model(averaged):
    warm = Regressor(warm_start=True, **QUICK).fit(X[:200], Y[:200]).fit(X[200:], Y[200:])
    assert_array_equal(warm.predict(X), Regressor(**QUICK).fit(X[200:], Y[200:], init_model=averaged).predict(X))


@pytest.mark.parametrize("base_learner", ["tree", "linear"])
def test_new_categories_and_gaps_are_learned_and_the_old_rounds_keep_their_answers(base_learner, tmp_path):
    old = Regressor(n_estimators=20, base_learner=base_learner).fit(*towns("bdf", 0))
    table, y = towns("abcdef", 4)
    watched = {"X_val": table[["x", "town"]], "y_val": y}
    model = Regressor(n_estimators=40, base_learner=base_learner, early_stopping=False)
    model.fit(table[["x", "town"]], y, init_model=old, **watched).save(tmp_path / "model.weald")
    model = weald.load(tmp_path / "model.weald")
    with pytest.warns(UnseenCategoryWarning):
        assert_array_equal(model.predict(table, n_rounds=20), old.predict(table))
    residuals = y - model.predict(table)
    assert model.history_.loss.iloc[-1] == pytest.approx(np.mean(residuals**2) / 2)
    assert residuals.groupby(table.town).mean().abs().max() < 0.3
    explanation = weald.explain(model, table)
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, model.predict(table))


def test_later_rows_may_lack_a_class_but_not_bring_one():
    old = Classifier(n_estimators=3).fit(X, THREE)
    some = THREE != "low"
    assert_array_equal(Classifier(n_estimators=2).fit(X[some], THREE[some], init_model=old).classes_, old.classes_)
    with pytest.raises(ValueError, match="lowest"):
        Classifier(n_estimators=2).fit(X, np.where(some, THREE, "lowest"), init_model=old)


@pytest.mark.parametrize(
    ("parameters", "init_model"),
    [
        ({}, "model.weald"),
        ({}, Regressor()),
        ({}, weald.RandomForestRegressor(1).fit(X, Y)),
        ({}, Classifier(n_estimators=1).fit(X, THREE)),
        ({"loss": "poisson"}, Regressor(n_estimators=1).fit(X, Y)),
        ({"loss": "quantile", "quantile": [0.1, 0.9]}, Regressor(n_estimators=1).fit(X, Y)),
        ({"base_learner": "linear"}, Regressor(n_estimators=1).fit(X, Y)),
        (
            {"base_learner": "linear", "l1_regularization": 1},
            Regressor(n_estimators=1, base_learner="linear").fit(X, Y),
        ),
    ],
)
def test_a_model_that_cannot_be_continued_is_refused_by_name(parameters, init_model):
    with pytest.raises(ValueError, match="init_model"):
        Regressor(n_estimators=1, **parameters).fit(X, Y, init_model=init_model)


@pytest.mark.parametrize("settings", [QUICK, {"n_estimators": 6}, {"n_estimators": 6, "base_learner": "linear"}])
def test_n_rounds_gives_that_stage(settings):
    model = Classifier(**settings).fit(X, THREE)
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(model, f"staged_{method}")(X))
        for n_rounds in (1, 2, len(stages)):
            assert_array_equal(getattr(model, method)(X, n_rounds=n_rounds), stages[n_rounds - 1])
    assert_array_equal(model.predict_log_proba(X, n_rounds=2), np.log(model.predict_proba(X, n_rounds=2)))


@pytest.mark.parametrize("n_rounds", [0, -1, 4, 1.0, "all"])
def test_rounds_that_the_model_lacks_are_refused(n_rounds):
    with pytest.raises(ValueError, match=r"n_rounds.* from 1 to 3"):
        Regressor(n_estimators=3).fit(X, Y).predict(X, n_rounds=n_rounds)


def test_refit_is_each_chosen_shape_fitted_once_on_all_the_rows():
    constraint = {"monotonic_cst": [1, 0, 0, 0, 0, 0]}
    chosen = Regressor(effort="quick", subsample=1, splitter="best", max_features=None, **QUICK, **constraint).fit(
        X[:200], Y[:200]
    )
    before, expected = chosen.predict(X), 0
    recipe = chosen.recipe_[chosen.recipe_.share > 0]
    assert len(recipe) > 1
    for row in recipe.drop(columns=["n_folds", "held_out_loss", "held_out_score", "features", "derived"]).to_dict(
        "records"
    ):
        expected += row.pop("share") * Regressor(**row, **constraint).fit(X, Y).predict(X)
    refitted = chosen.refit(X, Y)
    assert_allclose(refitted.predict(X), expected)
    assert refitted.recipe_.n_folds.eq(0).all()
    assert_array_equal(chosen.predict(X), before)


@pytest.mark.parametrize("settings", [{"max_depth": 3}, {"max_bins": None}, {"base_learner": "linear"}])
def test_a_saved_model_refits_to_a_plain_fit_of_its_rounds(settings, tmp_path):
    stopped = Regressor(n_estimators=500, **QUICK, **settings).fit(X[:250], Y[:250], X_val=X[250:], y_val=Y[250:])
    stopped.save(tmp_path / "model.weald")
    refitted = weald.load(tmp_path / "model.weald").refit(X[:250], Y[:250])
    assert_array_equal(refitted.predict(X), stopped.predict(X))


def test_refit_keeps_the_frozen_model(averaged):
    model = Regressor(n_estimators=4, min_samples_leaf=5).fit(X[200:], Y[200:], init_model=averaged)
    expected = Regressor(n_estimators=4, min_samples_leaf=5).fit(X[150:], Y[150:], init_model=averaged).predict(X)
    assert_array_equal(model.refit(X[150:], Y[150:]).predict(X), expected)


def test_refit_keeps_a_category_that_comes_as_numbers():
    table = pd.DataFrame({"code": np.arange(60) % 6})
    model = Regressor(n_estimators=2).fit(table.astype("category"), table.code % 2)
    assert_array_equal(model.refit(table, table.code % 2).predict(table), model.predict(table))


def test_refit_refuses_a_loss_that_the_frozen_model_does_not_suit(averaged):
    with pytest.raises(ValueError, match="another kind"):
        Regressor(n_estimators=1).fit(X, Y, init_model=averaged).set_params(loss="poisson").refit(X, Y)


def test_refit_needs_a_fit():
    with pytest.raises(NotFittedError):
        Regressor().refit(X, Y)
