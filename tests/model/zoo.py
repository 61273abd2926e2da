"""A small fitted model of every kind, on a table with every kind of column."""

import warnings
from functools import cache
from unittest import mock

import numpy as np
import pandas as pd

import weald


def table(n_rows=150, seed=0):
    """The features, and a target for each task."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": random.normal(size=n_rows),
            "count": random.poisson(3, n_rows),
            "wood": random.choice(["ash", "elm", "oak", "pine", "épicéa"], n_rows),
            "shop": pd.Categorical(random.choice([10, 20, 30], n_rows)),
            "is_dry": pd.array(random.random(n_rows) < 0.5, "boolean"),
            "felled": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 20_000, n_rows), "h"),
        }
    )
    X["girth"] = pd.cut(X["size"] + random.normal(size=n_rows), [-9, -1, 0, 1, 9], labels=["S", "M", "L", "XL"])
    X["sold"] = (X["felled"] + pd.Timedelta(hours=100)).dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    signal = X["size"] + X["wood"].isin(["ash", "oak"]) + (X["shop"] == 20) + (X["felled"].dt.month > 6)
    number = signal.to_numpy() + X["is_dry"].to_numpy(float) + random.normal(0, 0.3, n_rows)
    targets = {
        "number": number,
        "count": random.poisson(np.exp(number / 2)),
        "yes_no": number > 2,
        "grade": np.array(["low", "middle", "high"])[np.digitize(number, [1.2, 2.5])],
        "rank": number.argsort().argsort() * 40 // n_rows,
    }
    return X.mask(random.random(X.shape) < 0.08), targets


def _pruned(kind):
    return kind(pruning="cost_complexity", cv=2, max_depth=4)


def _blend(task, **parameters):
    families = {
        "DecisionTree": {"max_depth": 3},
        "RandomForest": {"n_estimators": 3},
        "GradientBoosting": {"n_estimators": 3},
    }
    members = [(family, getattr(weald, family + task)(**settings)) for family, settings in families.items()]
    return getattr(weald, "WeightedEnsemble" + task)(members, **parameters)


def _boosting(task, **parameters):
    return getattr(weald, "GradientBoosting" + task)(n_estimators=4, **parameters)


# A name, its target, and what makes the estimator.
KINDS = {
    "tree": ("grade", lambda: weald.DecisionTreeClassifier(class_weight={"low": 1.7})),
    "tree_pruned": ("yes_no", lambda: _pruned(weald.DecisionTreeClassifier)),
    "tree_best_first": ("number", lambda: weald.DecisionTreeRegressor(max_leaf_nodes=20, criterion="absolute_error")),
    "forest": ("grade", lambda: weald.RandomForestClassifier(n_estimators=4, min_samples_leaf=3, oob_score=True)),
    "forest_many_classes": ("rank", lambda: weald.RandomForestClassifier(n_estimators=3, min_samples_leaf=2)),
    "forest_numbers": ("number", lambda: weald.RandomForestRegressor(n_estimators=3)),
    "forest_quantiles": ("number", lambda: weald.RandomForestRegressor(n_estimators=2, max_depth=3, keep_targets=True)),
    "extra_trees": ("yes_no", lambda: weald.ExtraTreesClassifier(n_estimators=3)),
    "extra_trees_numbers": ("number", lambda: weald.ExtraTreesRegressor(n_estimators=3, max_depth=4)),
    "bagging_votes": ("grade", lambda: weald.BaggingClassifier(n_estimators=4, voting="hard", max_features=5)),
    "bagging_members": (
        "number",
        lambda: weald.BaggingRegressor(_pruned(weald.DecisionTreeRegressor), n_estimators=3, max_features=4),
    ),
    "adaboost": ("grade", lambda: weald.AdaBoostClassifier(n_estimators=5)),
    "adaboost_median": ("number", lambda: weald.AdaBoostRegressor(n_estimators=5)),
    "adaboost_members": (
        "yes_no",
        lambda: weald.AdaBoostClassifier(_pruned(weald.DecisionTreeClassifier), n_estimators=3),
    ),
    "adaboost_members_median": (
        "number",
        lambda: weald.AdaBoostRegressor(_pruned(weald.DecisionTreeRegressor), n_estimators=3),
    ),
    "boosting": ("yes_no", lambda: _boosting("Classifier")),
    "boosting_classes": ("grade", lambda: _boosting("Classifier")),
    "boosting_huber": ("number", lambda: _boosting("Regressor", loss=weald.losses.Huber(delta=0.5))),
    "boosting_counts": ("count", lambda: _boosting("Regressor", loss="poisson")),
    "boosting_quantiles": ("number", lambda: _boosting("Regressor", loss="quantile", quantile=[0.45, 0.5, 0.55])),
    "boosting_linear": ("number", lambda: _boosting("Regressor", base_learner="linear")),
    "boosting_linear_classes": ("grade", lambda: _boosting("Classifier", base_learner="linear")),
    "intervals": ("number", lambda: weald.IntervalRegressor(coverage=0.8)),
    "blend": ("grade", lambda: _blend("Classifier", weights=[0.5, 0.3, 0.2])),
    "blend_votes": ("grade", lambda: _blend("Classifier", weights="equal", voting="hard")),
    "blend_numbers": ("number", lambda: _blend("Regressor", weights=[2, 1, 0])),
}


@cache
def fitted(kind):
    """Shared between tests, which must not change it."""
    target, make = KINDS[kind]
    X, targets = table()
    small = mock.patch.dict("weald.estimators.intervals._BOOSTING", n_estimators=4)  # which has no parameter for size
    with small, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
        return make().set_params(random_state=0).fit(X, targets[target])


def responses(model, X):
    """Everything that the model predicts, by method."""
    methods = [name for name in ("predict", "predict_proba", "predict_interval") if hasattr(model, name)]
    return {name: getattr(model, name)(X) for name in methods}


def recollections(model, X):
    """What the model works out from its saved attributes."""
    found = {"in_bag_counts": model.in_bag_counts_} if hasattr(model, "in_bag_counts_") else {}
    found |= {"survival": model.predict_survival(X, [0.2, 1.0])} if hasattr(model, "predict_survival") else {}
    return found | ({"quantiles": model.predict_quantiles(X, [0.1, 0.9])} if getattr(model, "keep_targets", 0) else {})


def assert_same_responses(model, twin, X):
    np.testing.assert_equal(responses(twin, X), responses(model, X))
