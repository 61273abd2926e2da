"""Gradient boosting for classes and for numbers."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import d2_pinball_score
from sklearn.utils.metaestimators import available_if

from weald import losses
from weald.estimators.base import Classifier, Regressor, logarithms_of, with_parameters
from weald.estimators.boosting_base import GradientBoosting
from weald.estimators.parameters import (
    ARRAY,
    NONE,
    POSITIVE,
    PROPER_FRACTION,
    Parameter,
    instance_of,
    one_of,
)
from weald.losses.base import as_raw
from weald.methods.members import model_of
from weald.runtime.arrays import Floats

_CLASS_LOSSES = {"log_loss": losses.LogLoss, "exponential": losses.Exponential}
_NUMBER_LOSSES: dict[str, Any] = {
    "squared_error": losses.SquaredError,
    "absolute_error": losses.AbsoluteError,
    "huber": losses.Huber,
    "quantile": losses.Quantile,
    "poisson": losses.Poisson,
    "tweedie": losses.Tweedie,
    "gamma": losses.Gamma,
}


class _OfTargets(GradientBoosting):
    """What the classifier and the regressor share."""

    _takes_several_targets = True

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The accuracy, or R squared.

        For several quantiles, it is the mean share of the best constant's pinball loss that each removes.
        """
        return self._score_of(self.predict(X, **_if_given(offset=offset)), y, sample_weight)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Iterator[float]:
        """`score` after each round."""
        stages = self.staged_predict(X, **_if_given(offset=offset))
        return (self._score_of(predicted, y, sample_weight) for predicted in stages)


def _has_one_target(booster: Any) -> bool:
    """For several, scikit-learn would expect `classes_` to be one array. `predict_raw` gives their scores."""
    return not booster.__sklearn_is_fitted__() or booster.n_outputs_ == 1


def _if_given(**keywords: Any) -> dict[str, Any]:
    """A subclass's own `predict` need not know them."""
    return {name: value for name, value in keywords.items() if value is not None}


@with_parameters
class GradientBoostingClassifier(_OfTargets, Classifier):
    """Gradient boosting for classes. With no arguments it chooses its own trees and rounds on inner folds.

    Attributes
    ----------
    n_estimators_ : int
        The number of rounds that were kept.
    recipe_ : DataFrame
        A row for each shape of tree that was tried: its settings, rounds, held-out loss and share of the model,
        whether its `features` were plain or derived, and the names of the `derived` ones.
    validation_loss_ : ndarray
        The held-out loss after each round, of the shape with the largest share. Empty if nothing was held out.
    history_ : DataFrame
        The `round`, `seconds`, `loss` and `score` after each round: on held-out rows if there were any, and otherwise
        on the training rows.
    """

    loss: Any = "log_loss"

    _glossary: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [one_of(*_CLASS_LOSSES), instance_of(losses.Loss, "Loss")], "What is minimised: a name, or a `losses.Loss`."
        )
    }

    def predict_proba(self, X: Any, *, n_rounds: int | None = None, offset: Any = None) -> Any:
        """The probability of each class, in the order of `classes_`. With several targets, a list of such arrays."""
        return self._as_probabilities(self._first_rounds(n_rounds).responses(X, self.n_jobs, offset))

    def predict_log_proba(self, X: Any, *, n_rounds: int | None = None, offset: Any = None) -> Any:
        """The logarithm of `predict_proba`."""
        return logarithms_of(self.predict_proba(X, **_if_given(n_rounds=n_rounds, offset=offset)))

    @available_if(_has_one_target)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, *, n_rounds: int | None = None, offset: Any = None) -> Floats:
        """The log odds of the second class, or with more classes the scores that softmax turns into probabilities."""
        return as_raw(self._first_rounds(n_rounds).raw_scores(X, self.n_jobs, offset).T)

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return (as_raw(raw.T) for raw in model_of(self).staged_raw_scores(X, self.n_jobs, offset))

    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[Any]:
        """The probabilities after each round."""
        return map(self._as_probabilities, model_of(self).staged_responses(X, self.n_jobs, offset))

    def _loss(self) -> losses.Loss:
        if type(self.loss) in _NUMBER_LOSSES.values():
            raise ValueError(f"{self.loss!r} is a loss for regression. Use GradientBoostingRegressor.")
        return self.loss if isinstance(self.loss, losses.Loss) else _CLASS_LOSSES[self.loss]()


@with_parameters
class GradientBoostingRegressor(_OfTargets, Regressor):
    """Gradient boosting for a number. With no arguments it chooses its own trees and rounds on inner folds.

    It has the attributes of `GradientBoostingClassifier`.
    """

    loss: Any = "squared_error"
    quantile: Any = None
    power: float | None = None

    _glossary: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [one_of(*_NUMBER_LOSSES), instance_of(losses.Loss, "Loss")],
            "What is minimised: a name, or a `losses.Loss`.",
        ),
        "quantile": Parameter(
            [PROPER_FRACTION, ARRAY, NONE],
            'The level of the "quantile" loss (0.5 unless given) or a list of them, or that of "huber" (0.9).',
        ),
        "power": Parameter([POSITIVE, NONE], 'That of the "tweedie" loss, between 1 and 2 (1.5 unless given).'),
    }

    def _score_of(self, predicted: NDArray[Any], y: Any, sample_weight: Any) -> float:
        if np.ndim(predicted) == 1 or not isinstance(loss := self._loss(), losses.Quantile):
            return super()._score_of(predicted, y, sample_weight)
        pairs = zip(loss._levels.tolist(), predicted.T, strict=True)
        return float(np.mean([d2_pinball_score(y, each, sample_weight=sample_weight, alpha=q) for q, each in pairs]))

    def _loss(self) -> losses.Loss:
        if type(self.loss) in _CLASS_LOSSES.values():
            raise ValueError(f"{self.loss!r} is a loss for classes. Use GradientBoostingClassifier.")
        if self.power is not None:
            if self.loss != "tweedie":
                raise ValueError(f"power is for loss='tweedie', but loss is {self.loss!r}.")
            return losses.Tweedie(self.power)
        if self.quantile is None:
            return self.loss if isinstance(self.loss, losses.Loss) else _NUMBER_LOSSES[self.loss]()
        if self.loss not in ("quantile", "huber"):
            raise ValueError(f"quantile is for loss='quantile' or loss='huber', but loss is {self.loss!r}.")
        loss: losses.Loss = _NUMBER_LOSSES[self.loss](quantile=self.quantile)
        return loss
