import numpy as np
import pytest

import weald

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 10))
Y = X.sum(axis=1)
BOOSTER = weald.GradientBoostingClassifier


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: BOOSTER(num_leaves=31), "weald calls it max_leaf_nodes"),
        (lambda: BOOSTER(gamma=5), "Divide it by the number of rows"),
        (lambda: BOOSTER(random_strength=5), "no such setting"),
        (lambda: BOOSTER().fit(X), "no Dataset or Pool"),
        (lambda: BOOSTER(max_iter=9), "n_estimators"),
        (lambda: BOOSTER(scale_pos_weight=9), "class_weight={0: 1"),
        (lambda: BOOSTER().set_params(reg_lambda=1), "l2_regularization"),
        (lambda: BOOSTER(learning_rat=1), "Did you mean learning_rate?"),
        (lambda: BOOSTER().fit(X, Y > 0, eval_set=[(X, Y > 0)]), "X_val and y_val"),
        (
            lambda: BOOSTER().fit(X, Y > 0, early_stopping_rounds=5),
            "Pass n_iter_no_change to GradientBoostingClassifier(",
        ),
        (lambda: BOOSTER().predict(X, pred_contrib=True), "weald.explain"),
        (lambda: BOOSTER().predict_proba(X, num_iteration=3), "n_rounds"),
        (lambda: weald.GradientBoostingRanker().fit(X, Y, group=[600]), "each row's query"),
        (lambda: weald.RandomForestRegressor(iterations=9), "n_estimators"),
        (lambda: weald.RandomForestRegressor().fit(X, Y, eval_set=0), "X_val, which a RandomForestRegressor does not"),
    ],
)
def test_a_peers_name_is_answered_with_wealds_own(call, advice):
    with pytest.raises(TypeError) as caught:
        call()
    assert advice in str(caught.value)
    assert any(name in str(caught.value).split(".")[0] for name in weald.__all__ if name[0].isupper())


@pytest.mark.parametrize("asked", [3, 0.3, "sqrt"])
@pytest.mark.parametrize("max_features", [None, 0.5])
def test_each_tree_keeps_to_its_own_draw_of_features(asked, max_features):
    options = {"n_estimators": 30, "max_features_per_tree": asked, "max_features": max_features, "random_state": 0}
    model = weald.GradientBoostingRegressor(**options, n_jobs=1).fit(X, Y)
    used = [frozenset(each.tree_.feature) - {-2} for each in model]
    assert max(map(len, used)) == 3
    assert len(frozenset.union(*used)) == 10
    np.testing.assert_array_equal(
        weald.GradientBoostingRegressor(**options, n_jobs=2).fit(X, Y).predict(X), model.predict(X)
    )


@pytest.mark.parametrize("weight", [1, 0.01, 300])
def test_a_leaf_has_the_least_hessian(weight):
    model = BOOSTER(n_estimators=6, learning_rate=0.5, min_samples_leaf=1, min_hessian_leaf=12 * weight)
    model.fit(X, Y > 0, np.full(600, weight))
    chances = [each[:, 1] for each in model.staged_predict_proba(X)]
    sums = [np.bincount(leaves, p * (1 - p)) for p, leaves in zip(chances, model.apply(X).T[1:], strict=False)]
    assert 11.99 < min(each[each > 0].min() for each in sums) < 12.5
