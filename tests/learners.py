"""Every learner, in the forms that tests of all of them need."""

import pytest
from sklearn.base import is_classifier

import weald

STEMS = ["DecisionTree", "Bagging", "RandomForest", "ExtraTrees", "AdaBoost", "GradientBoosting", "WeightedEnsemble"]
CLASSIFIERS = [f"{stem}Classifier" for stem in STEMS]
REGRESSORS = [f"{stem}Regressor" for stem in STEMS]
LEARNERS = CLASSIFIERS + REGRESSORS


def each(names, but=()):
    """Runs a test with each `name` that does not start with one of `but`."""
    return pytest.mark.parametrize("name", [name for name in names if not name.startswith(but)])


def default(name, **settings):
    """With its defaults. A blend, which has none, is of a tree and a forest."""
    stem, kind = _parts(name)
    if stem == "WeightedEnsemble":
        members = [("tree", default(f"DecisionTree{kind}")), ("forest", quick(f"RandomForest{kind}"))]
        settings = {"estimators": members} | settings
    return getattr(weald, name)(random_state=0, **settings)


def quick(name, **settings):
    """With its defaults, but few members."""
    few = {} if name.startswith(("DecisionTree", "WeightedEnsemble")) else {"n_estimators": 8}
    return default(name, **few | settings)


def plain(name, **growth):
    """With one row a leaf, and no resampling, pruning or shrinkage: the answer is that of a tree with `growth`."""
    stem, kind = _parts(name)
    tree = default(f"DecisionTree{kind}", **growth)
    forest = {"n_estimators": 2, "bootstrap": False, "max_features": None} | growth
    boosting = {"learning_rate": 1.0, "min_samples_leaf": 1, "l2_regularization": 0.0, "subsample": 1.0}
    rounds = 20 if kind == "Classifier" else 1  # a step in log odds is bounded
    settings = {
        "DecisionTree": growth,
        "Bagging": {"estimator": tree, "n_estimators": 2, "bootstrap": False},
        "RandomForest": forest,
        "ExtraTrees": forest,
        "AdaBoost": {"estimator": tree, "n_estimators": 1},
        "GradientBoosting": {"n_estimators": rounds, "max_leaf_nodes": 31, "max_features": None} | boosting | growth,
        "WeightedEnsemble": {"estimators": [("one", tree), ("other", tree)], "weights": "equal"},
    }
    return default(name, **settings[stem])


def responses(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def _parts(name):
    kind = "Classifier" if name in CLASSIFIERS else "Regressor"
    return name.removesuffix(kind), kind
