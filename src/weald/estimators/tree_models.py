"""What every ensemble of trees lets a user look at."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from weald.estimators.base import Estimator, with_parameters
from weald.estimators.parameters import BOOLEAN, NONE, SECONDS, Parameter, whole
from weald.estimators.tree import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor, GrowsTrees
from weald.estimators.tree_view import impurity_importances, paths_to
from weald.methods.fit import Context, Fit
from weald.methods.members import model_of
from weald.model.anatomy import alone
from weald.model.model import Model
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats
from weald.runtime.cancellation import Deadline
from weald.runtime.threads import count_threads
from weald.tasks import Quantiles, Regression, SeveralNumbers, Task


@with_parameters
class TreeEnsemble(Estimator):
    """It grows member by member. Where the fitted model is not made of trees, looking at them is an AttributeError."""

    verbose: int = 0
    time_limit: float | None = None

    _glossary: ClassVar[dict[str, Parameter]] = {
        "verbose": Parameter(
            [whole(0), BOOLEAN],
            "Above 0, show a progress bar in a terminal or notebook. Elsewhere, print a line every so many rounds.",
        ),
        "time_limit": Parameter([SECONDS, NONE], "After this many seconds, stop and keep what has been fitted."),
    }

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches in each tree."""
        return self._trees.leaves(model_of(self).schema.encode(X), count_threads(self.n_jobs))

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        """A sparse matrix of the nodes that each row passes, and the column at which each tree's nodes start."""
        paths = [paths_to(tree, leaves) for tree, leaves in zip(self._trees.trees, self.apply(X).T, strict=True)]
        return sparse.hstack(paths, format="csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that splits removed."""
        return impurity_importances(self._trees, model_of(self).schema, self._blank_tree()._criterion)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members. Each of weald's own trees is a decision tree that takes the ensemble's tables."""
        return list(self)

    def __len__(self) -> int:
        return len(self._fitted_estimators or self._trees.trees)

    def __bool__(self) -> bool:
        """Or an unfitted ensemble would be asked for its length."""
        return True

    def __getitem__(self, index: int | slice) -> Any:
        """The same as `estimators_[index]`, but it makes only those."""
        positions = range(len(self))[index]
        return (
            list(self._estimators_at(positions)) if isinstance(positions, range) else self[positions : positions + 1][0]
        )

    def __iter__(self) -> Iterator[Any]:
        return self._estimators_at(range(len(self)))

    def _estimators_at(self, positions: range) -> Iterator[Any]:
        if fitted := self._fitted_estimators:
            return (fitted[position] for position in positions)
        model, blank = model_of(self), self._blank_tree()

        def task_of(n_scores: int) -> Task:
            if isinstance(blank, DecisionTreeClassifier):
                return replace(model.task, link="identity")
            # A vector leaf gives a column for each of its steps.
            if isinstance(model.task, SeveralNumbers) and n_scores > 1:
                return SeveralNumbers(names=model.task.names)
            return Regression() if n_scores == 1 else Quantiles("identity", n_scores)

        scorers = (alone(self._trees.trees[position], model.schema.n_features) for position in positions)
        return (clone(blank)._keep(Fit(Model(model.schema, task_of(each.n_scores), each))) for each in scorers)

    def _context(self) -> Context:
        return replace(super()._context(), deadline=Deadline(self.time_limit), verbose=self.verbose)

    @property
    def _trees(self) -> TreeSum:
        if (trees := model_of(self).scorer.tree_sum) is None:
            raise AttributeError(f"This {type(self).__name__} is not made of weald's trees.")
        return trees

    def _blank_tree(self) -> DecisionTree:
        """An unfitted tree of the members' kind, with the parameters that they were grown by."""
        are_numbers = all(tree.impurities.size for tree in self._trees.trees[:1])
        blank: DecisionTree = DecisionTreeRegressor() if are_numbers else DecisionTreeClassifier()
        grower = getattr(self, "estimator", self)
        if isinstance(grower, GrowsTrees):
            blank.set_params(**{name: getattr(grower, name) for name in GrowsTrees().get_params()})
            blank.criterion = (
                "squared_error" if are_numbers and blank.criterion in ("gini", "log_rank") else blank.criterion
            )
        return blank
