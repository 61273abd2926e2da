"""Bagging of trees, or of any estimator."""

from dataclasses import field, replace
from typing import Any, ClassVar

from sklearn.base import is_classifier
from sklearn.utils import Tags

from weald.data.training import TrainingSet
from weald.estimators.bagged import Bagged
from weald.estimators.base import Classifier, Regressor, with_parameters
from weald.estimators.parameters import BOOLEAN, CHECKED_ON_USE, NONE, SHARE, Parameter, count_features, whole
from weald.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from weald.methods.bagging import AnyLearner, Learner
from weald.methods.bags import Bags
from weald.methods.members import check_member, limited_by_members
from weald.methods.metadata import takes_weights
from weald.runtime.arrays import Floats


@with_parameters
class _Bagging(Bagged):
    estimator: Any = field(default=None, kw_only=False)
    max_features: Any = None
    bootstrap_features: bool = False

    _level: ClassVar[float] = 0.05  # a member that searches every feature costs several of a forest's
    _glossary: ClassVar[dict[str, Parameter]] = {
        "estimator": Parameter(CHECKED_ON_USE, "What is bagged: any scikit-learn estimator. None is a full tree."),
        "max_features": Parameter(
            [whole(1), SHARE, NONE], "How many features are drawn for each member: a count or a share."
        ),
        "bootstrap_features": Parameter([BOOLEAN], "Whether a member's features are drawn with replacement."),
    }

    @property
    def estimators_features_(self) -> list[list[int]]:
        """The positions of the columns that each of `estimators_` takes. weald's plain trees take them all."""
        if self._fitted_estimators:
            return [list(columns) for _, columns in self._members()]
        return [list(range(self.n_features_in_)) for _ in self._members()]

    def _learner(self, data: TrainingSet, bags: Bags) -> Learner:
        tree = DecisionTreeClassifier if is_classifier(self) else DecisionTreeRegressor
        base = tree(max_bins="auto") if self.estimator is None else self.estimator
        check_member(base, self, "estimator")
        if self.bootstrap_features or not (type(base) is tree and base._is_plain):
            n_columns = count_features(self.max_features, len(data.schema.columns))
            return AnyLearner(
                data, bags, base, tree(), n_columns, bool(self.bootstrap_features), self._votes, self.n_jobs
            )
        base._check_parameters()
        n_features = count_features(self.max_features, data.schema.n_features)
        subspace = n_features if n_features < data.schema.n_features else None
        settings = replace(base._settings(data), features_per_tree=subspace)
        return self._tree_learner(data, bags, settings)

    def _chances(self, weights: Floats) -> Floats:
        """Where the member takes no weights, the draws must stand for all of them."""
        if self.estimator is None or takes_weights(self.estimator):
            return super()._chances(weights)
        return weights

    def _prior_vote(self, data: TrainingSet) -> float:
        """An estimator that the user chose gets the plain mean, whether or not it is one of our trees."""
        return super()._prior_vote(data) if self.estimator is None and not self.bootstrap_features else 0.0

    def __sklearn_tags__(self) -> Tags:
        return limited_by_members(super().__sklearn_tags__(), [self.estimator])


@with_parameters
class BaggingClassifier(_Bagging, Classifier):
    """The mean probability or majority vote of classifiers that are each fitted on a resample of the rows.

    Attributes
    ----------
    oob_score_, oob_decision_function_, oob_curve_
        With `oob_score`: the out-of-bag accuracy, each row's probabilities, and the error rate after each member.
    """

    voting: str = "soft"


@with_parameters
class BaggingRegressor(_Bagging, Regressor):
    """The mean of regressors that are each fitted on a resample of the rows.

    Attributes
    ----------
    oob_score_, oob_prediction_, oob_curve_
        With `oob_score`: the out-of-bag R squared, each row's prediction, and the squared error after each member.
    """
