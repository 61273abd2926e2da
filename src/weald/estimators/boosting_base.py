"""What every booster shares, whatever its task."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from weald import losses
from weald.data.folds import is_auto
from weald.data.several_targets import in_order
from weald.data.target import refuse_rows
from weald.data.training import TrainingSet, prepare_validation
from weald.data.wild_targets import describe_wild
from weald.estimators.base import summarised, with_parameters
from weald.estimators.boosting_settings import constraints_of, given_settings
from weald.estimators.callbacks import CallbackSupportMixin, ScikitLearnTasks, observers_of, with_callbacks
from weald.estimators.continuing import (
    as_one_fit,
    base_learner_of,
    check_can_continue,
    check_same_offset,
    for_more_levels,
    frozen_part,
    is_averaged,
    rounds_of,
)
from weald.estimators.parameters import (
    ARRAY,
    AUTO,
    BOOLEAN,
    CALLABLE,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    PROPER_FRACTION,
    SHARE,
    SHARED,
    Parameter,
    ParameterError,
    check,
    count_features,
    instance_of,
    number,
    one_of,
    whole,
)
from weald.estimators.tree_models import TreeEnsemble
from weald.losses.base import as_raw
from weald.losses.joint import SeveralLogLosses, SeveralSquaredErrors
from weald.methods.boosting.fitting import fit_boosting, fit_settled
from weald.methods.boosting.plan import Plan, Request, shapes_in
from weald.methods.boosting.recipe import EFFORTS
from weald.methods.features.proposal import Proposal
from weald.methods.fit import Context, Fit
from weald.methods.members import model_of
from weald.methods.weights import units_of
from weald.model.model import Model
from weald.runtime.arrays import Floats
from weald.runtime.cancellation import Deadline
from weald.runtime.memory import explaining_shortage
from weald.runtime.notices import warn
from weald.tasks import Ranking, SeveralLabels, SeveralNumbers

_PEERS = ("lightgbm.", "xgboost.")


def _or_auto(name: str) -> Parameter:
    return Parameter([*SHARED[name].allowed, AUTO], SHARED[name].meaning)


def _unless_auto(value: Any) -> Any:
    return None if is_auto(value) else value


@with_parameters
class GradientBoosting(CallbackSupportMixin, TreeEnsemble):
    n_estimators: int | str = "auto"
    effort: str = "normal"
    learning_rate: float | str = "auto"
    base_learner: str = "tree"
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float | str = "auto"
    min_hessian_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: float | str | None = "auto"
    max_features_per_tree: float | str | None = None
    subsample: float | str = "auto"
    splitter: str = "auto"
    l1_regularization: float = 0.0
    l2_regularization: float | str = "auto"
    max_bins: int | str | None = "auto"
    vector_leaves: bool | str = "auto"
    monotonic_cst: Any = None
    interaction_cst: Any = None
    early_stopping: bool | str = "auto"
    n_iter_no_change: int | str | None = "auto"
    validation_fraction: float | str = "auto"
    cv: Any = "auto"
    scoring: Any = "loss"
    warm_start: bool = False

    _glossary: ClassVar[dict[str, Parameter]] = {
        "n_estimators": Parameter(
            [whole(1), AUTO],
            'A number gives one model of that many rounds. "auto" averages fold models that are stopped early.',
        ),
        "effort": Parameter(
            [one_of(*EFFORTS)],
            'What n_estimators="auto" spends. "normal" also tries derived features, and "best" more folds and rounds.',
        ),
        "learning_rate": Parameter([POSITIVE, AUTO], "What each round's step is multiplied by."),
        "base_learner": Parameter([one_of("tree", "linear")], "What is fitted to the gradient in each round."),
        "max_leaf_nodes": _or_auto("max_leaf_nodes"),
        "min_samples_split": Parameter([whole(2), SHARE], "The fewest rows in a node that is split."),
        "min_samples_leaf": _or_auto("min_samples_leaf"),
        "min_hessian_leaf": Parameter([NOT_NEGATIVE], "The least sum of the rows' weighted hessians in a leaf."),
        "max_features_per_tree": Parameter(
            [whole(1), SHARE, one_of("sqrt", "log2"), NONE],
            "How many features are drawn for each tree. A split then sees the share `max_features` of those.",
        ),
        "min_impurity_decrease": Parameter([NOT_NEGATIVE], "The least gain of a split, over the total weight."),
        "subsample": Parameter(
            [number("above 0 and at most 1", lambda x: 0 < x <= 1), AUTO], "The share of the rows that a tree sees."
        ),
        "splitter": Parameter(
            [one_of("auto", "best", "random", "mixed")],
            "Try all of a feature's thresholds, or a random one. "
            'Under "mixed", a third of the trees are small and try them all, and the others try a random one.',
        ),
        "l1_regularization": Parameter([NOT_NEGATIVE], "The penalty on the size of a leaf's step or a coefficient."),
        "l2_regularization": Parameter([NOT_NEGATIVE, AUTO], "The penalty on half its square."),
        "vector_leaves": Parameter(
            [BOOLEAN, AUTO],
            "Grow one tree a round for all the classes, targets or quantiles, with a step for each in every leaf.",
        ),
        "interaction_cst": Parameter(
            [ARRAY, one_of("pairwise", "no_interactions"), NONE],
            "Lists of the columns, by name or position, that may share a branch. Those in no list make one more.",
        ),
        "early_stopping": Parameter(
            [BOOLEAN, AUTO],
            'Keep the round with the best held-out `scoring`. "auto" does so unless `n_estimators` is given without '
            "`X_val` or `n_iter_no_change`.",
        ),
        "n_iter_no_change": Parameter(
            [whole(1), AUTO, NONE],
            "Stop after this many rounds without a better held-out score. None turns early stopping off.",
        ),
        "validation_fraction": Parameter([PROPER_FRACTION, AUTO], "Stop early on this share of the rows, not folds."),
        "scoring": Parameter(
            [instance_of(str, "str"), CALLABLE, NONE],
            'What to stop and choose by: "loss", one of weald\'s metrics such as "auc", or a scikit-learn scorer.',
        ),
        "warm_start": Parameter([BOOLEAN], "Whether a further fit adds rounds to the model, and does not replace it."),
    }

    @with_callbacks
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
        offset: Any = None,
        offset_val: Any = None,
        groups_val: Any = None,
        callbacks: Any = None,
        init_model: Any = None,
    ) -> Self:
        """Fit, stopping by the validation rows if given. Rows that are split off instead obey `groups` and `time`.

        Each of `callbacks` is called after every round with an object that has `round`, `seconds`, `loss` and `score`.
        It may return True to stop the fit. With `init_model`, a fitted booster, the rounds are added to a copy of it.

        `offset` is added to each row's raw score, and the model then needs one to predict. `groups_val` is for ranking.
        """
        if any(type(each).__module__.startswith(_PEERS) for each in (callbacks if type(callbacks) is list else ())):
            raise ParameterError("Another library's callback does not work here. Use n_iter_no_change and verbose.")
        context, observers, earlier = self._context(), observers_of(callbacks), self._earlier(init_model)
        with explaining_shortage(self, X):
            data = self._prepare(X, y, sample_weight, groups, time, model_of(earlier) if earlier else None, offset)
        beside, class_weight = {"offset_val": offset_val, "groups_val": groups_val}, getattr(self, "class_weight", None)
        validation = prepare_validation(data, X_val, y_val, sample_weight_val, class_weight, **beside)
        n_rounds = _unless_auto(self.n_estimators)
        tasks = ScikitLearnTasks(self, n_rounds, X, y, sample_weight=sample_weight, X_val=X_val, y_val=y_val)
        context = replace(context, observers=observers + tasks.observers)
        if earlier is not self or init_model is not None or n_rounds is None or is_averaged(self):
            self._keep(summarised(self._fit(data, context, validation, earlier), data, y))
        elif n_rounds > self.n_estimators_:
            more = self._fit(data, context, validation, self, n_rounds - self.n_estimators_)
            self._keep(summarised(as_one_fit(self, more), data, y))
        elif n_rounds < self.n_estimators_:
            raise ValueError(f"n_estimators is {n_rounds}, but warm_start keeps all {self.n_estimators_} rounds.")
        else:
            warn(f"warm_start has nothing to add, since the model has its {n_rounds} rounds. Raise n_estimators.")
        tasks.end()
        return self

    def refit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, offset: Any = None) -> Self:
        """A new estimator with the recipe and the rounds that this one chose, fitted on these rows with none held out.

        Each shape of tree that had a share is fitted once, with that share. `time_limit` does not apply.
        """
        model = model_of(self)
        if not hasattr(self, "recipe_"):
            raise ValueError("A converted model has no recipe to repeat. Fit a new booster, with it as init_model.")
        frozen, fresh = frozen_part(self), clone(self)
        context = replace(fresh._context(), deadline=Deadline())
        kinds = np.array([column.kind for column in model.schema.columns])
        reader = clone(self).set_params(categorical_features=kinds == "category", text_features=kinds == "text")
        if isinstance(model.task, SeveralNumbers):
            y = in_order(y, model.task.names)
        data = reader._prepare(
            model.schema.arrange(X), y, sample_weight, groups, None, model if frozen else None, offset
        )
        self._check_rows(data)
        check_same_offset(model, data, "This model")
        if frozen:
            check_can_continue(self, data, self._request(data), "The frozen model")
        earlier = for_more_levels(replace(model, scorer=frozen), data.schema) if frozen else None
        shapes = shapes_in(self.recipe_, **constraints_of(self, data))
        plan = Plan(
            self._loss_for(data),
            base_learner_of(self),
            shapes,
            is_auto(self.n_estimators),
            not is_auto(self.l2_regularization),
        )
        fit = fit_settled(data, plan, Proposal.of(model.schema.derived), context, earlier)
        return fresh._keep(summarised(self._finish(fit, data, context), data, y))  # type: ignore[no-any-return]

    def predict(self, X: Any, *, n_rounds: int | None = None, offset: Any = None) -> NDArray[Any]:
        """The most probable class of each row, or its number. With `n_rounds`, by only the first so many rounds."""
        model = self._first_rounds(n_rounds)
        return model.task.predict(model.responses(X, self.n_jobs, offset))

    def predict_raw(self, X: Any, *, n_rounds: int | None = None, offset: Any = None) -> Floats:
        """The scores before the link, such as log odds or the logarithm of a count. They include any `offset`.

        Unlike `predict`, it needs no offset. It then gives what the model adds to one.
        """
        model = self._first_rounds(n_rounds)
        return as_raw(replace(model, needs_offset=offset is not None).raw_scores(X, self.n_jobs, offset).T)

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[Any]]:
        """The predictions after each round."""
        model = model_of(self)
        return map(model.task.predict, model.staged_responses(X, self.n_jobs, offset))

    @property
    def n_iter_(self) -> int:
        """The same as `n_estimators_`."""
        return int(self.n_estimators_)

    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """For each column, whether it is a category. None if no column is."""
        flags = np.array([column.kind == "category" for column in model_of(self).schema.columns])
        return flags if flags.any() else None

    @property
    def _is_favourite(self) -> bool:
        """In a blend. Boosted trees that choose their own rounds are the best method on most tables."""
        return self.base_learner == "tree" and is_auto(self.n_estimators) and self._stops_early(has_validation=False)

    def _loss(self) -> losses.Loss:
        raise NotImplementedError

    def _fit(
        self,
        data: TrainingSet,
        context: Context,
        validation: TrainingSet | None = None,
        earlier: "GradientBoosting | None" = None,
        n_rounds: int | None = None,
    ) -> Fit:
        request = self._request(data, validation is not None)
        for rows in filter(None, (data, validation)):
            self._check_rows(rows)
        request = replace(request, n_rounds=n_rounds or request.n_rounds)
        if earlier:
            check_can_continue(earlier, data, request, "warm_start's model" if earlier is self else "init_model")
        if type(request.loss) in (losses.SquaredError, losses.Poisson) and (wild := describe_wild(data.y, data.kept)):
            warn(wild)
        frozen = for_more_levels(model_of(earlier), data.schema) if earlier else None
        with explaining_shortage(self, data.X):
            fit = fit_boosting(
                data, request, self.cv, context, validation=validation, scoring=self.scoring, frozen=frozen
            )
        return self._finish(fit, data, context)

    def _finish(self, fit: Fit, data: TrainingSet, context: Context) -> Fit:
        """With whatever else the task learns, once the trees are there."""
        return fit

    def _check_rows(self, data: TrainingSet) -> None:
        if data.offsets is not None and not data.task.is_plain and not isinstance(data.task, Ranking):
            raise ValueError(
                f"offset is for one target of classes or numbers, or a ranking, not a {data.task.description}."
            )
        if data.task.is_plain and (unfit := self._loss()._unfit_rows(data.y)):
            is_unfit, given = np.zeros(data.n_given_rows, bool), np.zeros(data.n_given_rows)
            kept = slice(None) if data.kept is None else data.kept
            is_unfit[kept], given[kept] = unfit[0], data.y
            refuse_rows(is_unfit, given, unfit[1], "Drop or correct such rows, or choose another loss.")

    def _loss_for(self, data: TrainingSet) -> losses.Loss:
        loss = self._loss()
        if not isinstance(data.task, SeveralNumbers):
            return loss
        if type(loss) not in (losses.SquaredError, losses.LogLoss):
            raise ValueError(f"{loss!r} is for one target. Several take only the squared error or the log loss.")
        if isinstance(data.task, SeveralLabels):
            return SeveralLogLosses(data.task.n_outputs)
        return SeveralSquaredErrors(tuple(units_of(data.y, data.weights).tolist()))

    def _request(self, data: TrainingSet, has_validation: bool = False) -> Request:
        return Request(
            loss=self._loss_for(data),
            base_learner=self.base_learner,
            given=given_settings(self, data),
            n_rounds=_unless_auto(self.n_estimators),
            stops_early=self._stops_early(has_validation),
            patience=_unless_auto(self.n_iter_no_change),
            validation_fraction=_unless_auto(self.validation_fraction),
            has_own_folds=not is_auto(self.cv),
            effort=EFFORTS[self.effort if is_auto(self.n_estimators) else "quick"],
            count_features=None if is_auto(self.max_features) else partial(count_features, self.max_features),
        )

    def _stops_early(self, has_validation: bool) -> bool:
        if is_auto(self.early_stopping):
            if self.n_iter_no_change is None:
                return False
            return has_validation or is_auto(self.n_estimators) or not is_auto(self.n_iter_no_change)
        return bool(self.early_stopping)

    def _earlier(self, init_model: Any) -> "GradientBoosting | None":
        """The booster that this fit adds to."""
        if init_model is None:
            return self if self.warm_start and self.__sklearn_is_fitted__() else None
        if not (isinstance(init_model, GradientBoosting) and init_model._task is self._task):
            raise ParameterError(
                f"init_model must be a fitted {type(self).__name__} of weald, not a {type(init_model).__name__}. "
                "weald.load opens a saved one, and weald.convert takes another library's."
            )
        if not init_model.__sklearn_is_fitted__():
            raise NotFittedError("init_model is not fitted yet. Call its 'fit' first.")
        return init_model

    def _first_rounds(self, n_rounds: int | None) -> Model:
        model = model_of(self)
        if n_rounds is None:
            return model
        scorer = rounds_of(self)
        check("n_rounds", n_rounds, [whole(1, scorer.n_rounds), NONE], "this model's predictions")
        return replace(model, scorer=scorer.first_rounds(n_rounds))
