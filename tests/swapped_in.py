"""A pytest plugin that runs scikit-learn's installed tests on weald's classes: `make test-scikit-learn`.

Many fail for reasons that docs/moving-over.md gives, or because they read scikit-learn's internals. It is a way to find
differences, and no part of the test suite.
"""

from functools import partial

from sklearn import ensemble, tree

import weald


def as_histogram_booster(ours, max_iter=100, **parameters):
    return ours(n_estimators=max_iter, **parameters)


def as_voting(ours, estimators, weights=None, verbose=False, **parameters):
    hard = {"voting": "hard"} if ours is weald.WeightedEnsembleClassifier else {}
    return ours(estimators, weights="equal" if weights is None else weights, **hard | parameters)


def as_bagging(ours, *estimator, n_estimators=10, **parameters):
    """weald's default is ten times as many or more, which slow members make too slow."""
    return ours(*estimator, n_estimators=n_estimators, **parameters)


for kind in "Classifier", "Regressor":
    setattr(tree, f"DecisionTree{kind}", getattr(weald, f"DecisionTree{kind}"))
    for stem in "RandomForest", "ExtraTrees", "AdaBoost":
        setattr(ensemble, stem + kind, getattr(weald, stem + kind))
    for theirs, stem, adapter in [
        ("Bagging", "Bagging", as_bagging),
        ("Voting", "WeightedEnsemble", as_voting),
        ("HistGradientBoosting", "GradientBoosting", as_histogram_booster),
    ]:
        setattr(ensemble, theirs + kind, partial(adapter, getattr(weald, stem + kind)))
