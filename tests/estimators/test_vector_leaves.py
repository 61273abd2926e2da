"""One tree for all the classes or quantiles."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

import weald

X, DIGITS = load_digits(return_X_y=True)


def classifier(**settings):
    return weald.GradientBoostingClassifier(**{"vector_leaves": True, "n_estimators": 10, "random_state": 0} | settings)


def first_derivatives(y, weights):
    is_class = y[:, None] == np.unique(y)
    shares, n_classes = np.average(is_class, axis=0, weights=weights), is_class.shape[1]
    return weights[:, None] * (shares - is_class), weights[:, None] * shares * (1 - shares) * n_classes / (
        n_classes - 1
    )


def test_each_leaf_takes_a_newton_step_for_each_class():
    weights = np.random.default_rng(0).integers(1, 4, len(X)).astype(float)
    model = classifier(n_estimators=1, l2_regularization=2).fit(X, DIGITS, weights)
    (tree,), leaves = model._trees.trees, model.apply(X)[:, 0]
    gradients, hessians = first_derivatives(DIGITS, weights)
    for leaf in np.unique(leaves):
        assert_allclose(tree.values[leaf], -gradients[leaves == leaf].sum(0) / (hessians[leaves == leaf].sum(0) + 2))


@pytest.mark.parametrize("n_classes", [3, 7])
def test_with_few_classes_the_first_split_is_the_best_for_them_all(n_classes):
    table, y = X[n_classes > DIGITS], DIGITS[n_classes > DIGITS]
    gradients, _ = first_derivatives(y, np.ones(len(y)))

    def gain(goes_left):
        return sum(np.square(gradients[side].sum(0)).sum() / max(1, side.sum()) for side in (goes_left, ~goes_left))

    root = classifier(n_estimators=1, min_samples_leaf=1).fit(table, y)._trees.trees[0].nodes[0]
    best = max(gain(column <= value) for column in table.T for value in np.unique(column))
    assert gain(table[:, root["feature"]] <= root["threshold"]) == pytest.approx(best)


def test_it_learns_about_as_well_as_a_tree_for_each_class():
    fit, test = slice(0, None, 2), slice(1, None, 2)
    models = [
        classifier(vector_leaves=flag, n_estimators=60, max_features=0.3).fit(X[fit], DIGITS[fit])
        for flag in (True, False)
    ]
    shared, apart = (log_loss(DIGITS[test], model.predict_proba(X[test])) for model in models)
    assert shared < 1.2 * apart
    assert [len(model.estimators_) for model in models] == [60, 600]


def test_a_plain_model_has_them_only_when_asked():
    assert not weald.GradientBoostingClassifier(n_estimators=1).fit(X, DIGITS).recipe_.vector_leaves.any()


@pytest.mark.parametrize(
    ("n_classes", "given", "expected"), [(9, "auto", False), (10, "auto", True), (10, False, False)]
)
def test_the_recipe_has_them_for_many_classes(n_classes, given, expected):
    model = weald.GradientBoostingClassifier(vector_leaves=given).fit(X, DIGITS % n_classes, callbacks=lambda _: True)
    assert model.recipe_.vector_leaves.eq(expected).all()


def test_categories_and_gaps_are_learned():
    levels = np.random.default_rng(0).integers(0, 13, 2000)
    table = pd.DataFrame({"level": [None if level == 12 else f"level {level}" for level in levels]})
    assert classifier().fit(table, levels % 9).score(table, levels % 9) == 1


def test_the_model_is_saved_explained_exported_continued_and_refitted(tmp_path):
    model = classifier(subsample=0.7, warm_start=True, n_estimators=4).fit(X, DIGITS)
    model.save(tmp_path / "model.weald")
    model = weald.load(tmp_path / "model.weald").set_params(n_estimators=10).fit(X, DIGITS)
    scores = classifier(subsample=0.7).fit(X, DIGITS).decision_function(X)
    assert_array_equal(model.decision_function(X), scores)
    assert_array_equal(model.refit(X, DIGITS).decision_function(X), scores)
    explanation = weald.explain(model, X[:20])
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, scores[:20], atol=1e-9)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert_allclose(0.1 * sum(tree.predict(X) for tree in model.estimators_) + model._trees.offset, scores, atol=1e-9)
    session = onnxruntime.InferenceSession(weald.to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, {session.get_inputs()[0].name: X})[1], model.predict_proba(X), atol=1e-6)


def test_quantiles_can_share_a_tree():
    x = np.random.default_rng(0).uniform(size=(3000, 1))
    y = x[:, 0] * np.random.default_rng(1).normal(size=3000)
    model = weald.GradientBoostingRegressor(loss="quantile", quantile=[0.1, 0.9], vector_leaves=True, n_estimators=40)
    assert_allclose((y[:, None] < model.fit(x, y).predict(x)).mean(axis=0), [0.1, 0.9], atol=0.02)
    assert len(model.estimators_) == 40
    with pytest.raises(ValueError, match="monotonic_cst"):
        model.set_params(monotonic_cst=[1]).fit(x, y)
