"""Gradient boosting."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from weald import losses
from weald.data.folds import Fold, hold_out, inner_folds, is_auto
from weald.data.schema import Schema
from weald.data.training import TrainingSet, prepare_validation
from weald.estimators.base import Classifier, Regressor, with_parameters
from weald.estimators.parameters import (
    ARRAY,
    AUTO,
    BOOLEAN,
    MAPPING,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    PROPER_FRACTION,
    SHARE,
    SHARED,
    Parameter,
    count_features,
    count_rows,
    instance_of,
    number,
    one_of,
    whole,
)
from weald.estimators.tree_models import TreeEnsemble
from weald.methods import recipe
from weald.methods.boosting import BoostingSettings, Problem, TreeBooster
from weald.methods.fit import Context, Fit
from weald.methods.linear import LinearBooster
from weald.methods.members import model_of
from weald.model.model import Model
from weald.runtime.arrays import Floats
from weald.tasks import Task

_LINEAR_DEFAULTS = {"learning_rate": 0.3}
_LINEAR_SETTINGS = ("learning_rate", "l1_regularization", "l2_regularization")
_CLASS_LOSSES = {"log_loss": losses.LogLoss, "exponential": losses.Exponential}
_NUMBER_LOSSES: dict[str, Any] = {
    "squared_error": losses.SquaredError,
    "absolute_error": losses.AbsoluteError,
    "huber": losses.Huber,
    "quantile": losses.Quantile,
    "poisson": losses.Poisson,
}


def _or_auto(name: str) -> Parameter:
    return Parameter([*SHARED[name].allowed, AUTO], SHARED[name].meaning)


@with_parameters
class GradientBoosting(TreeEnsemble):
    n_estimators: int | str = "auto"
    learning_rate: float | str = "auto"
    base_learner: str = "tree"
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float | str = "auto"
    min_impurity_decrease: float = 0.0
    max_features: float | str | None = "auto"
    subsample: float | str = "auto"
    splitter: str = "auto"
    l1_regularization: float = 0.0
    l2_regularization: float | str = "auto"
    max_bins: int | str | None = "auto"
    monotonic_cst: Any = None
    early_stopping: bool | str = "auto"
    n_iter_no_change: int | str = "auto"
    validation_fraction: float | str = "auto"
    cv: Any = "auto"

    _glossary: ClassVar[dict[str, Parameter]] = {
        "n_estimators": Parameter(
            [whole(1), AUTO],
            'A number gives one model of that many rounds. "auto" averages fold models that are stopped early.',
        ),
        "learning_rate": Parameter([POSITIVE, AUTO], "What each round's step is multiplied by."),
        "base_learner": Parameter([one_of("tree", "linear")], "What is fitted to the gradient in each round."),
        "max_leaf_nodes": _or_auto("max_leaf_nodes"),
        "min_samples_split": Parameter([whole(2), SHARE], "The fewest rows in a node that is split."),
        "min_samples_leaf": _or_auto("min_samples_leaf"),
        "min_impurity_decrease": Parameter([NOT_NEGATIVE], "The least gain of a split, over the total weight."),
        "subsample": Parameter(
            [number("above 0 and at most 1", lambda x: 0 < x <= 1), AUTO], "The share of the rows that a tree sees."
        ),
        "splitter": Parameter(
            [one_of("auto", "best", "random")], "Try all of a feature's thresholds, or a random one."
        ),
        "l1_regularization": Parameter([NOT_NEGATIVE], "The penalty on the size of a leaf's step or a coefficient."),
        "l2_regularization": Parameter([NOT_NEGATIVE, AUTO], "The penalty on half its square."),
        "monotonic_cst": Parameter(
            [ARRAY, MAPPING, NONE], "1 (never falls), -1 (never rises) or 0 for each column, or a dict by name."
        ),
        "early_stopping": Parameter(
            [BOOLEAN, AUTO],
            'Keep the round with the least held-out loss. "auto" does so unless `n_estimators` is given without '
            "`X_val` or `n_iter_no_change`.",
        ),
        "n_iter_no_change": Parameter([whole(1), AUTO], "Stop after this many rounds without a lower held-out loss."),
        "validation_fraction": Parameter([PROPER_FRACTION, AUTO], "Stop early on this share of the rows, not folds."),
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit, stopping by the validation rows if given. Rows that are split off instead obey `groups` and `time`."""
        context, data = self._context(), self._prepare(X, y, sample_weight, groups, time)
        validation = prepare_validation(data, X_val, y_val, sample_weight_val, getattr(self, "class_weight", None))
        return self._keep(self._fit(data, context, validation))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """The predictions after each round."""
        return self._staged_predictions(X)

    @property
    def _is_favourite(self) -> bool:
        """In a blend. Boosted trees that choose their own rounds are the best method on most tables."""
        return self.base_learner == "tree" and is_auto(self.n_estimators) and self._stops_early(has_validation=False)

    def _loss(self) -> losses.Loss:
        raise NotImplementedError

    def _fit(self, data: TrainingSet, context: Context, validation: TrainingSet | None = None) -> Fit:
        problem, given = (
            Problem(data, self._loss()),
            self._given_settings(data.schema, data.n_rows, data.task.n_classes),
        )
        seed, n_threads = context.seed, context.n_threads
        n_rounds = None if isinstance(self.n_estimators, str) else int(self.n_estimators)
        learner = TreeBooster if self.base_learner == "tree" else LinearBooster
        plain = recipe.plain_settings(data.n_rows, given)
        if held_out := self._stopping_rows(data, validation, seed):
            shapes = recipe.shapes(data, given) if n_rounds is None and learner is TreeBooster else [plain]
            patience = None if isinstance(self.n_iter_no_change, str) else self.n_iter_no_change
            max_rounds = n_rounds or recipe.most_rounds(data.n_rows)
            outcome = recipe.boost_with_early_stopping(
                learner, problem, shapes, held_out, max_rounds, patience, seed, n_threads
            )
        else:
            outcome = recipe.boost_plainly(learner, problem, plain, n_rounds or recipe.PLAIN_ROUNDS, seed, n_threads)
        return self._fit_of(outcome, data, problem.task)

    def _fit_of(self, outcome: recipe.Outcome, data: TrainingSet, task: Task) -> Fit:
        n_rounds = int(outcome.recipe.n_estimators[outcome.recipe.share > 0].max())
        attributes = {"recipe_": outcome.recipe, "validation_loss_": outcome.losses, "n_estimators_": n_rounds}
        held_out = None
        if outcome.held_out_scores is not None:
            held_out = task.respond(np.nan_to_num(outcome.held_out_scores))
            held_out[np.isnan(outcome.held_out_scores[:, 0])] = np.nan
        return Fit(Model(data.schema, task, outcome.scorer), held_out, attributes)

    def _stopping_rows(self, data: TrainingSet, validation: TrainingSet | None, seed: int) -> list[Fold] | TrainingSet:
        if not self._stops_early(validation is not None):
            return []
        if validation is not None:
            return validation
        wants_folds = is_auto(self.n_estimators) and is_auto(self.validation_fraction)
        if wants_folds and not (is_auto(self.cv) and recipe.is_large(data) and data.times is None):
            return inner_folds(data, self.cv, n_folds=5, seed=seed)
        fraction = recipe.HELD_OUT if isinstance(self.validation_fraction, str) else self.validation_fraction
        fold = hold_out(data, self.cv, fraction=fraction, seed=seed)
        return [] if fold is None else [fold]

    def _stops_early(self, has_validation: bool) -> bool:
        if is_auto(self.early_stopping):
            return has_validation or is_auto(self.n_estimators) or not is_auto(self.n_iter_no_change)
        if has_validation and not self.early_stopping:
            raise ValueError("X_val is for early stopping, but early_stopping is False.")
        return bool(self.early_stopping)

    def _given_settings(self, schema: Schema, n_rows: int, n_classes: int) -> dict[str, Any]:
        """Those that are not left to the recipe, with shares turned into counts."""
        given = {f.name: value for f in fields(BoostingSettings) if not is_auto(value := getattr(self, f.name))}
        if self.base_learner == "linear":
            return _LINEAR_DEFAULTS | self._without_tree_settings(given)
        for name in {"min_samples_split", "min_samples_leaf"} & given.keys():
            given[name] = count_rows(given[name], n_rows)
        if "max_features" in given:
            given["max_features"] = count_features(given["max_features"], schema.n_features)
        if self.max_depth is not None:
            given.setdefault("max_leaf_nodes", None)
        given["monotonic_cst"] = _directions(self.monotonic_cst, schema, n_classes)
        return given

    def _without_tree_settings(self, given: dict[str, Any]) -> dict[str, Any]:
        for name, value in given.items():
            if name not in _LINEAR_SETTINGS and not np.array_equal(value, getattr(GradientBoosting, name)):
                raise ValueError(f"{name} is for trees, but base_learner is 'linear'.")
        return {name: value for name, value in given.items() if name in _LINEAR_SETTINGS}


def _directions(constraints: Any, schema: Schema, n_classes: int) -> tuple[int, ...]:
    """`monotonic_cst` by feature, or empty if it constrains none."""
    if constraints is None:
        return ()
    names = schema.names
    if isinstance(constraints, Mapping):
        if strangers := [name for name in constraints if name not in names]:
            raise ValueError(f"monotonic_cst names {strangers[0]!r}, which is not a column of X.")
        constraints = [constraints.get(name, 0) for name in names]
    directions = np.asarray(constraints)
    if directions.shape != (len(names),) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must have -1, 0 or 1 for each of the {len(names)} columns: {constraints!r}.")
    if not directions.any():
        return ()
    if n_classes > 2:
        raise ValueError("monotonic_cst needs two classes or a regression: several classes have no one direction.")
    for column, direction in zip(schema.columns, directions, strict=True):
        if direction and (column.kind == "category" or column.parts):
            raise ValueError(f"monotonic_cst constrains {column.name!r}, a {column.kind}. Give it as a number.")
    return tuple(map(int, directions[schema.feature_columns]))


@with_parameters
class GradientBoostingClassifier(Classifier, GradientBoosting):
    """Gradient boosting for classes. With no arguments it chooses its own trees and rounds on inner folds.

    Attributes
    ----------
    n_estimators_ : int
        The number of rounds that were kept.
    recipe_ : DataFrame
        A row for each shape of tree that was tried: its settings, rounds, held-out loss and share of the model.
    validation_loss_ : ndarray
        The held-out loss after each round, of the shape with the largest share. Empty without early stopping.
    """

    loss: Any = "log_loss"

    _glossary: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [one_of(*_CLASS_LOSSES), instance_of(losses.Loss, "Loss")], "What is minimised: a name, or a `losses.Loss`."
        )
    }

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class, or with more classes the scores that softmax turns into probabilities."""
        return losses.base.as_raw(model_of(self).raw_scores(X, self.n_jobs).T)

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return (losses.base.as_raw(raw.T) for raw in model_of(self).staged_raw_scores(X, self.n_jobs))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """The probabilities after each round."""
        return model_of(self).staged_responses(X, self.n_jobs)

    def _loss(self) -> losses.Loss:
        if type(self.loss) in _NUMBER_LOSSES.values():
            raise ValueError(f"{self.loss!r} is a loss for regression. Use GradientBoostingRegressor.")
        return self.loss if isinstance(self.loss, losses.Loss) else _CLASS_LOSSES[self.loss]()


@with_parameters
class GradientBoostingRegressor(Regressor, GradientBoosting):
    """Gradient boosting for a number. With no arguments it chooses its own trees and rounds on inner folds.

    It has the attributes of `GradientBoostingClassifier`.
    """

    loss: Any = "squared_error"
    quantile: Any = None

    _glossary: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [one_of(*_NUMBER_LOSSES), instance_of(losses.Loss, "Loss")],
            "What is minimised: a name, or a `losses.Loss`.",
        ),
        "quantile": Parameter(
            [PROPER_FRACTION, ARRAY, NONE],
            'The level of the "quantile" loss (0.5 unless given) or a list of them, or that of "huber" (0.9).',
        ),
    }

    def _loss(self) -> losses.Loss:
        if type(self.loss) in _CLASS_LOSSES.values():
            raise ValueError(f"{self.loss!r} is a loss for classes. Use GradientBoostingClassifier.")
        if self.quantile is None:
            return self.loss if isinstance(self.loss, losses.Loss) else _NUMBER_LOSSES[self.loss]()
        if self.loss not in ("quantile", "huber"):
            raise ValueError(f"quantile is for loss='quantile' or loss='huber', but loss is {self.loss!r}.")
        loss: losses.Loss = _NUMBER_LOSSES[self.loss](quantile=self.quantile)
        return loss
