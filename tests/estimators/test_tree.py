import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import weald
from tests.peers import ABSOLUTE_ERROR
from weald import DecisionTreeClassifier, DecisionTreeRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)).astype(np.float32)
Y = X[:, 0] * 2 + X[:, 1] ** 2 + RNG.normal(size=300)
WEIGHTS = RNG.uniform(0.5, 2, 300)


@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 0.3},
        {"min_weight_fraction_leaf": 0.07},
        {"max_leaf_nodes": 7},
        {"min_impurity_decrease": 0.03},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", ABSOLUTE_ERROR])
def test_each_limit_and_each_view_means_what_it_does_in_scikit_learn(criterion, limits):
    is_number = criterion.endswith("error")
    name, y = ("DecisionTreeRegressor", Y) if is_number else ("DecisionTreeClassifier", np.digitize(Y, [0, 2]))
    limits = {"min_samples_leaf": 12, "random_state": 0} | limits  # in smaller nodes, splits tie
    ours, theirs = (getattr(m, name)(criterion=criterion, **limits).fit(X, y, WEIGHTS) for m in (weald, peer))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    for array in ("feature", "threshold", "value", "impurity", "n_node_samples", "weighted_n_node_samples"):
        along_paths = (getattr(m.tree_, array)[m.decision_path(X).sorted_indices().indices] for m in (ours, theirs))
        assert_allclose(*along_paths, atol=1e-6, err_msg=array)


def test_walking_the_arrays_of_the_tree_reaches_the_leaf_that_apply_gives():
    table = pd.DataFrame(
        {"kind": np.random.default_rng(1).choice(["ash", "elm", "oak", None], 300), "size": np.where(Y > 3, np.nan, Y)}
    )
    model = DecisionTreeRegressor(max_depth=5).fit(table, X[:, 0] + 3 * (table["kind"] == "elm"))
    tree = model.tree_

    def leaf_of(row, node=0):
        while tree.children_left[node] != -1:
            value, left = row[tree.feature_names[tree.feature[node]]], tree.missing_go_to_left[node]
            if not pd.isna(value):
                listed = tree.categories.get(node)
                left = value <= tree.threshold[node] if listed is None else (value in listed) != left
            node = (tree.children_left if left else tree.children_right)[node]
        return node

    assert tree.categories
    assert_array_equal(model.apply(table), [leaf_of(row) for row in table.to_dict("records")])


def test_the_parts_of_a_date_count_towards_its_column():
    days = pd.date_range("2024-01-01", periods=300)
    model = DecisionTreeClassifier().fit(pd.DataFrame({"day": days, "noise": Y}), days.day_of_week >= 5)
    assert model.tree_.feature_names[model.tree_.feature[0]] == "day (weekday)"
    assert model.feature_importances_.tolist() == [1, 0]


def test_a_random_splitter_varies_with_the_seed_and_still_fits_every_row():
    models = [DecisionTreeRegressor(splitter="random", random_state=seed).fit(X[:, :1], Y) for seed in (0, 1)]
    assert models[0].tree_.threshold[0] != models[1].tree_.threshold[0]
    assert_array_equal(models[0].predict(X[:, :1]), Y)


def test_a_refit_without_pruning_forgets_the_table():
    model = DecisionTreeRegressor(ccp_alpha=0.1).fit(X, Y)
    assert list(model.pruning_table_) == ["ccp_alpha", "n_leaves", "cost", "chosen"]
    assert not hasattr(model.set_params(ccp_alpha="auto").fit(X, Y), "pruning_table_")


def test_validation_rows_of_weight_zero_do_not_count():
    model = DecisionTreeRegressor(pruning="cost_complexity", random_state=0)
    weighed = model.fit(X[:200], Y[:200], X_val=X[200:], y_val=Y[200:], sample_weight_val=np.arange(100) < 50)
    table = weighed.pruning_table_
    pd.testing.assert_frame_equal(table, model.fit(X[:200], Y[:200], X_val=X[200:250], y_val=Y[200:250]).pruning_table_)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"X_val": X, "y_val": Y > 0}, "X_val would go unused"),
        ({"pruning": "reduced_error"}, {"X_val": X}, "both X_val and y_val"),
        ({"pruning": "reduced_error"}, {"X_val": X, "y_val": Y[:9] > 0}, "300 rows, but y_val has 9"),
        ({"pruning": "reduced_error"}, {"X_val": X[:, :2], "y_val": Y > 0}, "validation set: X has 2 features"),
        ({"pruning": "reduced_error", "ccp_alpha": 0.1}, {}, "ccp_alpha is for cost-complexity"),
        ({"criterion": "twoing"}, {}, "'criterion'.*'entropy'"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier(**parameters).fit(X, Y > 0, **arguments)


def test_smoothing_mixes_the_leaf_with_the_shares_of_the_table():
    y = Y > 1
    plain = DecisionTreeClassifier(random_state=0).fit(X, y, WEIGHTS)
    smooth = DecisionTreeClassifier(smoothing=0.1, random_state=0).fit(X, y, WEIGHTS)
    share = np.average(y, weights=WEIGHTS)
    assert_allclose(smooth.predict_proba(X)[:, 1], 0.9 * y + 0.1 * share)
    assert_array_equal(smooth.tree_.value, plain.tree_.value)
    explained = weald.explain(smooth, X[:20])
    assert_allclose(explained.values.sum(axis=1) + explained.base_values, smooth.predict_proba(X[:20]))


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_the_best_leaf_is_split_first_at_any_scale(scale):
    model = DecisionTreeRegressor(max_leaf_nodes=9, random_state=0)
    assert_array_equal(model.fit(X, Y * scale).apply(X), model.fit(X, Y).apply(X))


def test_views_need_a_fit():
    with pytest.raises(NotFittedError):
        DecisionTreeClassifier().apply(X)


@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(pruning="reduced_error"), DecisionTreeRegressor(pruning="cost_complexity", cv=2)],
    ids=repr,
)
def test_a_pruned_tree_is_a_scikit_learn_estimator(model):
    splits_rows = {f"check_sample_weight_equivalence_on_{kind}_data": "splits rows" for kind in ("dense", "sparse")}
    check_estimator(model, on_skip=None, expected_failed_checks=splits_rows)
