"""A pytest plugin that runs scikit-learn's installed tests on weald's classes: `make test-scikit-learn`.

Many fail for reasons that docs/moving-over.md gives, or because they read scikit-learn's internals. It is a way to find
differences, and no part of the test suite.
"""

from sklearn import ensemble, tree

import weald

_RENAMED = {"Voting": "WeightedEnsemble", "HistGradientBoosting": "GradientBoosting"}
_STEMS = ["DecisionTree", "RandomForest", "ExtraTrees", "Bagging", "AdaBoost", *_RENAMED]


def with_their_names(ours):
    """The histogram booster's `max_iter` is `n_estimators`, and giving it asks for a plain model."""

    def make(max_iter=100, **parameters):
        return ours(n_estimators=max_iter, **parameters)

    return make


for stem in _STEMS:
    for kind in "Classifier", "Regressor":
        ours = getattr(weald, _RENAMED.get(stem, stem) + kind)
        module = tree if stem == "DecisionTree" else ensemble
        setattr(module, stem + kind, with_their_names(ours) if stem.startswith("Hist") else ours)
