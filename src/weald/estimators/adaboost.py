"""AdaBoost of weald's trees, or of any estimator."""

import math
from collections.abc import Iterator
from dataclasses import field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from weald.data.folds import inner_folds
from weald.data.training import TrainingSet
from weald.estimators.base import Classifier, Regressor, with_parameters
from weald.estimators.parameters import (
    AUTO,
    BOOLEAN,
    CHECKED_ON_USE,
    NONE,
    POSITIVE,
    PROPER_FRACTION,
    Parameter,
    one_of,
    whole,
)
from weald.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from weald.estimators.tree_models import TreeEnsemble
from weald.methods.adaboost import R2_LOSSES, AdaBooster, Rules
from weald.methods.adaboost_trials import Trial, best_trial, enough_folds, untried_sharpness
from weald.methods.features.text import with_text_scores
from weald.methods.fit import Context, Fit
from weald.methods.members import check_member, limited_by_members, model_of
from weald.methods.metadata import takes_weights
from weald.methods.tree import TreeSettings
from weald.methods.weak_learners import WeakEstimators, WeakLearner, WeakTrees
from weald.methods.weights import count_evidence, lightest_leaf
from weald.model.model import Model
from weald.runtime.arrays import Floats
from weald.runtime.threads import count_threads

_N_FOLDS = 5
_UNTRIED_ROUNDS = 50  # where no rows can be held out
_TIME_FOR_TRIALS = 0.6  # of a time limit
_ROWS_A_LEAF = 16  # on average, at least: a tree that fits every row ends the boosting


@with_parameters
class AdaBoost(TreeEnsemble):
    estimator: Any = field(default=None, kw_only=False)
    n_estimators: Any = "auto"
    learning_rate: Any = "auto"
    resample: Any = "auto"
    max_error: float | None = None
    max_retries: int = 10
    cv: Any = "auto"

    _glossary: ClassVar[dict[str, Parameter]] = {
        "estimator": Parameter(
            CHECKED_ON_USE, "What is boosted: any scikit-learn estimator. None is a tree that suits the table."
        ),
        "n_estimators": Parameter([whole(1), AUTO], 'The most rounds. "auto" chooses them on held-out rows.'),
        "learning_rate": Parameter(
            [POSITIVE, AUTO], 'What each vote is multiplied by. "auto" is 1 for a given estimator, and less for None.'
        ),
        "resample": Parameter(
            [BOOLEAN, AUTO],
            'Fit each member on rows drawn by weight, not on weighted rows. "auto" does if `fit` takes no weights.',
        ),
        "max_error": Parameter(
            [PROPER_FRACTION, NONE], "A member's weighted error must be below this, as well as below chance."
        ),
        "max_retries": Parameter([whole(0)], "How often a refused member is refitted on a resample before the end."),
        "loss": Parameter([one_of(*R2_LOSSES)], "How a row's error, as a share of the largest, becomes its loss."),
    }

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """The predictions after each round."""
        return self._staged_predictions(X)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """`score` after each round."""
        return (self._score_of(predicted, y, sample_weight) for predicted in self.staged_predict(X))

    def _fit(self, data: TrainingSet, context: Context) -> Fit:
        if self.estimator is not None:
            check_member(self.estimator, self, "estimator")
        data = with_text_scores(data, context.n_threads)
        data = data.with_relative_weights() if self.n_estimators == "auto" else data
        learners, rules = self._learners(data), self._rules()
        trial = self._try(data, learners, rules, context) if self.n_estimators == "auto" else None
        if trial:
            learner, n_rounds = trial.learner, trial.n_rounds
        else:
            learner, n_rounds = learners[0], _UNTRIED_ROUNDS if self.n_estimators == "auto" else self.n_estimators
        booster = AdaBooster(data, learner, rules, context.seed)
        if not booster.run_within(n_rounds, context):
            trial = None  # which speaks of more rounds
        if not booster.members:
            limit = "max_error" if booster.max_error == self.max_error else "chance"
            raise ValueError(
                f"AdaBoost has no member: in {1 + self.max_retries} tries the weighted error was never below "
                f"{booster.max_error:.3g}, which is {limit}. "
                "Use a stronger estimator, such as a deeper tree, or features that tell more about the target."
            )
        votes, errors = np.array(booster.votes), np.array(booster.errors)
        attributes = {"n_estimators_": len(votes), "estimator_weights_": votes, "estimator_errors_": errors}
        task, temperature = data.task, 1.0
        if task.n_classes:
            sharpness = trial.sharpness if trial else untried_sharpness(booster, context.n_threads)
            task, temperature = replace(task, link="softmax"), booster.total_vote / sharpness
            attributes["temperature_"] = temperature
        model = Model(data.schema, task, booster.scorer(temperature))
        return Fit(
            model, trial.held_out if trial else None, attributes, () if model.scorer.tree_sum else booster.members
        )

    def _try(self, data: TrainingSet, learners: list[WeakLearner], rules: Rules, context: Context) -> Trial | None:
        folds = inner_folds(data, self.cv, n_folds=_N_FOLDS, seed=context.seed)
        if isinstance(self.cv, str) and data.times is None:
            folds = enough_folds(folds)
        # Another library's estimator may not be safe to fit in threads.
        n_threads = context.n_threads if isinstance(learners[0], WeakTrees) else 1
        return best_trial(data, learners, rules, folds, replace(context.part(_TIME_FOR_TRIALS), n_threads=n_threads))

    def _learners(self, data: TrainingSet) -> list[WeakLearner]:
        """Those to choose among. The first serves where there is no trial."""
        base, n_threads = self.estimator, count_threads(self.n_jobs)
        if base is None:
            trees = _usual_trees(data, lightest_leaf(self, data))
            return [WeakTrees(settings, n_threads) for settings in trees]
        if type(base) in (DecisionTreeClassifier, DecisionTreeRegressor) and base._is_plain:
            base._check_parameters()
            return [WeakTrees(base._settings(data), n_threads)]
        return [WeakEstimators(base)]

    def _rules(self) -> Rules:
        can_weigh = self.estimator is None or takes_weights(self.estimator)
        resample = not can_weigh if self.resample == "auto" else bool(self.resample)
        if not (resample or can_weigh):
            raise ValueError(f"{type(self.estimator).__name__}.fit takes no sample_weight, so it needs resample=True.")
        usual_rate = 0.2 if self.estimator is None else 1.0
        rate = usual_rate if self.learning_rate == "auto" else self.learning_rate
        return Rules(rate, resample, self.max_error, self.max_retries, getattr(self, "loss", "linear"))

    def __sklearn_tags__(self) -> Tags:
        return limited_by_members(super().__sklearn_tags__(), [self.estimator])


@with_parameters
class AdaBoostClassifier(AdaBoost, Classifier):
    """AdaBoost for two classes or more (SAMME): a weighted vote of members that attend to each other's mistakes.

    Attributes
    ----------
    n_estimators_ : int
        The number of members. Boosting ends early at a perfect member, or when none is acceptable.
    estimator_weights_, estimator_errors_ : array
        Each member's vote, and its weighted error.
    temperature_ : float
        What the classes' votes are divided by before the softmax.
    """

    def decision_function(self, X: Any) -> Floats:
        """Each class's votes over the temperature. For two classes, the log odds of the second."""
        return _as_decision(model_of(self).raw_scores(X, self.n_jobs))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(_as_decision, model_of(self).staged_raw_scores(X, self.n_jobs))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return model_of(self).staged_responses(X, self.n_jobs)


@with_parameters
class AdaBoostRegressor(AdaBoost, Regressor):
    """AdaBoost.R2: the weighted median of members that attend to each other's largest errors.

    Attributes
    ----------
    n_estimators_ : int
        The number of members. Boosting ends early at a perfect member, or when none is acceptable.
    estimator_weights_, estimator_errors_ : array
        Each member's weight in the median, and its mean loss.
    """

    loss: str = "linear"


def _usual_trees(data: TrainingSet, least_share: float) -> list[TreeSettings]:
    """Large trees and small ones. Drawing the features of each split makes a round cheaper and the vote better."""
    n_features = data.schema.n_features
    most_leaves = max(4, data.task.n_classes, int(count_evidence(data).sum()) // _ROWS_A_LEAF)
    if data.task.n_classes:
        criterion, sizes, max_features = "gini", (64, 8), math.ceil(math.sqrt(n_features))
    else:
        criterion, sizes, max_features = "squared_error", (256, 24), math.ceil(n_features / 3)
    usual = TreeSettings(criterion, min_weight_fraction_leaf=least_share, max_features=max_features, max_bins=255)
    return [
        replace(usual, max_leaf_nodes=n_leaves) for n_leaves in dict.fromkeys(min(size, most_leaves) for size in sizes)
    ]


def _as_decision(scores: Floats) -> Floats:
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
