"""What every ensemble of trees lets a user look at."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from weald.estimators.base import Estimator
from weald.estimators.tree import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor, GrowsTrees
from weald.estimators.tree_view import impurity_importances, paths_to
from weald.model.anatomy import alone
from weald.model.model import Model
from weald.model.scorers import TreeMedian, TreeSum
from weald.runtime.arrays import Floats
from weald.runtime.threads import count_threads


class TreeEnsemble(Estimator):
    """A mixin, with no parameters. Where the fitted model is not made of trees, its members raise AttributeError."""

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches in each tree."""
        return self._trees.leaves(self._fitted_model.schema.encode(X), count_threads(self.n_jobs))

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        """A sparse matrix of the nodes that each row passes, and the column at which each tree's nodes start."""
        paths = [paths_to(tree, leaves) for tree, leaves in zip(self._trees.trees, self.apply(X).T, strict=True)]
        return sparse.hstack(paths, format="csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that splits removed."""
        return impurity_importances(self._trees, self._fitted_model.schema, self._blank_tree().criterion)

    @property
    def estimators_(self) -> list[Any]:
        """Each tree as a fitted decision tree, which takes the same tables as the ensemble."""
        model, blank = self._fitted_model, self._blank_tree()
        classes = model.classes if isinstance(blank, DecisionTreeClassifier) else None
        members = [clone(blank) for _ in self._trees.trees]
        for member, tree in zip(members, self._trees.trees, strict=True):
            member._model = Model(model.schema, classes, alone(tree, model.schema.n_features))
        return members

    @property
    def _trees(self) -> TreeSum:
        scorer = self._fitted_model.scorer
        trees = scorer.members if isinstance(scorer, TreeMedian) else scorer
        if not isinstance(trees, TreeSum):
            raise AttributeError(f"This {type(self).__name__} is not made of weald's trees.")
        return trees

    def _blank_tree(self) -> DecisionTree:
        """An unfitted tree of the members' kind, with the parameters that they were grown by."""
        are_numbers = all(tree.impurities.size for tree in self._trees.trees[:1])
        blank: DecisionTree = DecisionTreeRegressor() if are_numbers else DecisionTreeClassifier()
        grower = getattr(self, "estimator", self)
        if isinstance(grower, GrowsTrees):
            blank.set_params(**{name: getattr(grower, name) for name in GrowsTrees().get_params()})
        return blank
