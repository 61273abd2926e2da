"""Random forests (Breiman 2001) and extremely randomised trees (Geurts et al. 2006)."""

import math
from dataclasses import field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from weald.data.training import TrainingSet
from weald.estimators.bagged import Bagged
from weald.estimators.base import Classifier, Regressor, with_parameters
from weald.estimators.parameters import BOOLEAN, Parameter
from weald.estimators.tree import NUMBER_CRITERION, GrowsTrees
from weald.methods.bagging import Learner
from weald.methods.bags import Bags
from weald.methods.features.text import with_text_scores
from weald.methods.fit import Context, Fit
from weald.methods.quantiles import find_leaf_targets, forest_quantiles
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats

_TIME_FOR_TREES = 0.7  # of a time limit, where the targets are then sorted into the leaves


@with_parameters
class Forest(Bagged, GrowsTrees):
    n_estimators: Any = field(default="auto", kw_only=False)
    max_features: Any = "auto"
    max_bins: Any = "auto"

    _random_thresholds: ClassVar[bool] = False

    def _learner(self, data: TrainingSet, bags: Bags) -> Learner:
        settings = replace(self._settings(data), random_thresholds=self._random_thresholds)
        return self._tree_learner(data, bags, settings)


@with_parameters
class _ForestClassifier(Forest, Classifier):
    voting: str = "soft"

    def _auto_max_features(self, n_features: int) -> int:
        return math.isqrt(n_features)


@with_parameters
class _ForestRegressor(Forest, Regressor):
    criterion: str = "squared_error"
    keep_targets: bool = False

    _glossary: ClassVar[dict[str, Parameter]] = {
        "criterion": NUMBER_CRITERION,
        "keep_targets": Parameter([BOOLEAN], "Whether to keep each leaf's training targets, for `predict_quantiles`."),
    }

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> Floats:
        """Meinshausen's quantiles of the target: a column for each level from 0 to 1, or a vector for a lone level.

        The forest must have been fitted with `keep_targets=True`.
        """
        forest, levels = self._trees, np.asarray(quantiles)
        if levels.dtype.kind not in "iuf" or levels.ndim > 1 or not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"quantiles must be a level from 0 to 1, or a list of them, not {quantiles!r}.")
        if self.leaf_targets_ is None:
            raise ValueError("predict_quantiles needs the targets in each leaf: fit the forest with keep_targets=True.")
        found = forest_quantiles(forest, self.leaf_targets_, self.apply(X), levels.astype(np.float64).ravel())
        return found if levels.ndim else found[:, 0]

    def _fit(self, data: TrainingSet, context: Context) -> Fit:
        if self.keep_targets and not data.task.is_plain:
            raise ValueError("keep_targets is for one target, since several have no quantiles.")
        data = with_text_scores(data, context.n_threads)
        fit = super()._fit(data, context.part(_TIME_FOR_TREES) if self.keep_targets else context)
        forest = fit.model.scorer
        assert isinstance(forest, TreeSum)
        targets = find_leaf_targets(forest, data, context.n_threads) if self.keep_targets else None
        return replace(fit, attributes=fit.attributes | {"leaf_targets_": targets})


@with_parameters
class RandomForestClassifier(_ForestClassifier):
    """Bagged classification trees that draw their candidate features afresh at every split.

    Attributes
    ----------
    oob_score_, oob_decision_function_, oob_curve_
        With `oob_score`: the out-of-bag accuracy, each row's probabilities, and the error rate after each tree.
    """


@with_parameters
class RandomForestRegressor(_ForestRegressor):
    """Bagged regression trees that draw their candidate features afresh at every split.

    Attributes
    ----------
    oob_score_, oob_prediction_, oob_curve_
        With `oob_score`: the out-of-bag R squared, each row's prediction, and the squared error after each tree.
    """

    def _auto_max_features(self, n_features: int) -> int:
        return math.ceil(2 * n_features / 3)  # on real tables, better than both Breiman's third and all of them


@with_parameters
class ExtraTreesClassifier(_ForestClassifier):
    """A classification forest that tries one random threshold a feature, and by default gives each tree every row."""

    bootstrap: bool = False

    _random_thresholds: ClassVar[bool] = True


@with_parameters
class ExtraTreesRegressor(_ForestRegressor):
    """A regression forest that tries one random threshold a feature, and by default gives each tree every row."""

    bootstrap: bool = False

    _random_thresholds: ClassVar[bool] = True
