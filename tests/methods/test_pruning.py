from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer
from sklearn.model_selection import KFold

import weald
from weald import DecisionTreeClassifier, DecisionTreeRegressor

STEPS = np.array([[1.0], [2], [3], [4]]), np.array([0.0, 2, 10, 12])
RPART = {"min_samples_split": 20, "min_samples_leaf": 7, "pruning_cost": "misclassification", "random_state": 0}


def noisy(seed, n_rows=200):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, np.sign(X[:, 0]) + X[:, 1] + rng.normal(size=n_rows)


@pytest.fixture(scope="module")
def study():
    X, y = weald.datasets.load_spam()
    is_test = np.isin(np.arange(len(y)), np.loadtxt(Path(__file__).parents[2] / "examples" / "spam_test_rows.txt"))
    X = X.drop(columns="num857")
    return X[~is_test], y[~is_test], X[is_test], y[is_test]


def test_pruning_by_misclassification_gives_rparts_sequence(study):
    X, y, _, _ = study
    path = DecisionTreeClassifier(**RPART).cost_complexity_pruning_path(X, y)
    assert path.n_leaves[::-1][:10].tolist() == [1, 2, 3, 4, 5, 6, 7, 10, 11, 14]
    assert_allclose(path.impurities[::-1][:10] * len(y), [1360, 721, 530, 447, 407, 371, 360, 329, 319, 292])


def test_the_subtree_of_three_leaves_gives_the_published_matrix(study):
    X, y, X_test, y_test = study
    model = DecisionTreeClassifier(ccp_alpha=100 / len(y), **RPART).fit(X, y)
    assert pd.crosstab(np.asarray(y_test), model.predict(X_test)).to_numpy().tolist() == [[653, 44], [105, 348]]
    splits = model.tree_.feature >= 0
    assert X.columns[model.tree_.feature[splits]].tolist() == ["charDollar", "remove"]
    assert_allclose(model.tree_.threshold[splits], [0.0555, 0.055])


@pytest.mark.parametrize("scale", [1, 0.1, 1e-10, 3e7])
def test_equally_weak_links_go_together(scale):
    X, y = STEPS[0], STEPS[1] * scale
    path = DecisionTreeRegressor().cost_complexity_pruning_path(X, y)
    assert_allclose(path.ccp_alphas, np.array([0, 0.5, 25]) * scale**2)
    for alphas in (path.ccp_alphas, np.array([0, 0.5, 25]) * scale**2):
        assert [DecisionTreeRegressor(ccp_alpha=alpha).fit(X, y).get_n_leaves() for alpha in alphas] == [4, 2, 1]


@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
def test_the_path_and_its_subtrees_are_scikit_learns(criterion):
    X, y = noisy(0)
    X, weights = X[:, :1].astype(np.float32), np.random.default_rng(1).uniform(0.5, 2, len(y))
    name, y = ("DecisionTreeRegressor", y) if criterion == "squared_error" else ("DecisionTreeClassifier", y > 0)
    ours, theirs = (getattr(module, name)(criterion=criterion) for module in (weald, peer))
    path, expected = (model.cost_complexity_pruning_path(X, y, weights) for model in (ours, theirs))
    n_subtrees = 1 + (expected.ccp_alphas > 1e-15).sum()  # rounding makes scikit-learn split some pure nodes
    assert_allclose(path.ccp_alphas, expected.ccp_alphas[-n_subtrees:], atol=1e-12)
    assert_allclose(path.impurities, expected.impurities[-n_subtrees:], atol=1e-12)
    for alpha in path.ccp_alphas[1::10] * 1.00001:
        assert_array_equal(
            *(
                m.set_params(ccp_alpha=alpha).fit(X, y, weights).predict(X).astype(float).round(9)
                for m in (ours, theirs)
            )
        )


@pytest.mark.parametrize("rule", ["best", "one_se"])
def test_cross_validated_errors_are_those_of_refitting_at_each_alpha(rule):
    X, y = noisy(2, 90)
    weights, settings = np.random.default_rng(0).uniform(0.5, 2, 90), {"min_samples_leaf": 4, "random_state": 0}
    model = DecisionTreeRegressor(pruning="cost_complexity", pruning_rule=rule, cv=KFold(3), **settings)
    table = model.fit(X, y, weights).pruning_table_
    alphas = table["ccp_alpha"].to_numpy()
    predictions = np.empty((len(alphas), 90))
    for row, alpha in enumerate([*np.sqrt(alphas[:-1] * alphas[1:]), 1e9]):
        for train, test in KFold(3).split(X):
            refit = DecisionTreeRegressor(ccp_alpha=alpha, **settings).fit(X[train], y[train], weights[train])
            predictions[row, test] = refit.predict(X[test])
    losses = (predictions - y) ** 2
    errors = np.average(losses, axis=1, weights=weights)
    n_effective = sum(weights[test].sum() ** 2 / (weights[test] ** 2).sum() for _, test in KFold(3).split(X))
    spreads = np.sqrt(np.average((losses - errors[:, None]) ** 2, axis=1, weights=weights) / n_effective)
    assert_allclose(table["error"], errors)
    assert_allclose(table["standard_error"], spreads)

    limit = errors.min() + (spreads[errors.argmin()] if rule == "one_se" else 1e-12)
    chosen = np.flatnonzero(errors <= limit)[-1]
    assert np.flatnonzero(table["chosen"]).tolist() == [chosen]
    assert (model.get_n_leaves(), model.ccp_alpha_) == (table["n_leaves"][chosen], alphas[chosen])
    assert_allclose(model._held_out.squeeze(), predictions[chosen])


@pytest.mark.parametrize("cost", ["impurity", "misclassification"])
def test_a_given_validation_set_chooses_the_subtree(cost):
    (X, y), (X_val, y_val) = noisy(3), noisy(4)
    y, y_val = np.digitize(y, [-1, 1]), np.digitize(y_val, [-1, 1])
    model = DecisionTreeClassifier(pruning="cost_complexity", pruning_cost=cost, random_state=0)
    table = model.fit(X, y, X_val=X_val, y_val=y_val).pruning_table_
    brier = ((model.predict_proba(X_val) - np.eye(3)[y_val]) ** 2).sum(axis=1).mean()
    assert table["error"].min() == pytest.approx(brier if cost == "impurity" else 1 - model.score(X_val, y_val))


def test_pruning_keeps_the_categories_and_missing_routes_of_the_splits_that_stay():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice([*"abcde", None], 600) for name in "uvw"})
    y = X["u"].isin(["a", "c"]) * 4 + X["v"].isna() * 2 + X["w"].isin(["e", "b"]) + rng.normal(0, 0.3, 600)
    model = DecisionTreeRegressor(pruning="cost_complexity", random_state=0).fit(X, y)
    assert 8 <= model.get_n_leaves() < 20
    assert_allclose(model.predict(X), y.groupby(model.apply(X)).transform("mean"))


def test_reduced_error_pruning_removes_the_split_of_the_hand_example():
    model = DecisionTreeClassifier(pruning="reduced_error")
    X, y, y_val = [[0], [1], [1]], ["+", "-", "-"], ["+", "+", "-", "-", "-", "-"]
    model.fit(X, y, X_val=[[0], [1], [0], [0], [0], [1]], y_val=y_val)
    assert model.predict([[0], [1]]).tolist() == ["-", "-"]
    model.fit(X, y, X_val=[[0], [0], [1], [1], [1], [1]], y_val=y_val)
    assert model.predict([[0], [1]]).tolist() == ["+", "-"]


def prune_one_node_at_a_time(model, X, y):
    """The definition, with ties going to the later node. Gives the number of leaves and the validation error."""
    tree, passes = model.tree_, model.decision_path(X).toarray().astype(bool)
    is_classifier = hasattr(model, "classes_")
    errors = tree.value.argmax(axis=2) != y if is_classifier else (tree.value[:, 0] - y) ** 2
    as_leaf = (errors * passes.T).sum(axis=1)
    cut = set(np.flatnonzero(tree.feature < 0))

    def under(node):
        return [node] if node in cut else [node, *under(tree.children_left[node]), *under(tree.children_right[node])]

    def error(node):
        return sum(as_leaf[leaf] for leaf in under(node) if leaf in cut)

    while savings := [(error(node) - as_leaf[node], node) for node in under(0) if node not in cut]:
        if max(savings)[0] < 0:
            break
        cut.add(max(savings)[1])
    return len(cut.intersection(under(0))), error(0)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_reduced_error_pruning_equals_removing_the_best_node_again_and_again(kind, seed):
    (X, y), (X_val, y_val) = noisy(seed, 100), noisy(seed + 50, 80)
    if kind is DecisionTreeClassifier:
        y, y_val = np.digitize(y, [-1, 1]), np.digitize(y_val, [-1, 1])
    n_leaves, error = prune_one_node_at_a_time(kind(random_state=0).fit(X, y), X_val, y_val)
    model = kind(pruning="reduced_error", random_state=0).fit(X, y, X_val=X_val, y_val=y_val)
    misses = model.predict(X_val) - y_val
    assert model.get_n_leaves() == n_leaves
    assert (misses**2 if kind is DecisionTreeRegressor else misses != 0).sum() == pytest.approx(error)


def test_reduced_error_pruning_splits_off_its_own_rows():
    X, y = noisy(0, 400)
    model = DecisionTreeClassifier(pruning="reduced_error", validation_fraction=0.4, random_state=0).fit(X, y > 0)
    assert model.tree_.n_node_samples[0] == 240
    assert 1 < model.get_n_leaves() < DecisionTreeClassifier(random_state=0).fit(X, y > 0).get_n_leaves() / 2


@pytest.mark.parametrize("pruning", ["cost_complexity", "reduced_error"])
def test_one_row_or_a_constant_target_gives_one_leaf(pruning):
    for X, y in (([[1.0]], [5.0]), (STEPS[0], [5.0] * 4)):
        assert DecisionTreeRegressor(pruning=pruning).fit(X, y).predict([[2.0]]).tolist() == [5]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_target_whose_errors_cannot_be_computed_is_refused(scale):
    with pytest.raises(ValueError, match="Rescale it"):
        DecisionTreeRegressor(pruning="cost_complexity").fit(STEPS[0], STEPS[1] * scale)


def test_a_pruned_tree_keeps_no_split_on_a_noise_column_of_many_levels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"useful": rng.normal(size=5000), "noise": rng.integers(2000, size=5000).astype(str)})
    model = DecisionTreeRegressor(pruning="cost_complexity", cv=3, random_state=0)
    assert model.fit(X, 2 * X["useful"] + rng.normal(size=5000)).feature_importances_.tolist() == [1, 0]
