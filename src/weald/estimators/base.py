"""What all estimators share: parameters in, a model out."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, BinaryIO, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_random_state

import weald
from weald.data.containers import column_named
from weald.data.folds import refuse_folds_against_time
from weald.data.training import TrainingSet, prepare
from weald.estimators import pickling
from weald.estimators.parameters import CHECKED_ON_USE, SHARED, Parameter, Unsaved, check
from weald.estimators.peer_names import naming_strangers, refuse_strangers
from weald.estimators.summary import summarise, target_names
from weald.methods.fit import Context, Fit
from weald.methods.members import Native, model_of
from weald.model.model import Model
from weald.runtime.arrays import Floats
from weald.runtime.memory import explaining_shortage
from weald.runtime.threads import count_threads
from weald.tasks import Classification, Regression, SeveralLabels, SeveralNumbers, Task

Class = TypeVar("Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def with_parameters(cls: Class) -> Class:
    """Make the class's fields its parameters, checked and documented by the `_glossary` of it and its bases."""
    made: Any = dataclass(kw_only=True, repr=False, eq=False)(cls)
    glossary: dict[str, Parameter] = {}
    for base in reversed(made.__mro__):
        glossary |= vars(base).get("_glossary", {})
    parameters = inspect.signature(made).parameters
    made._allowed = {name: glossary[name].allowed for name in parameters}
    entries = (glossary[name].documented(name, p.default) for name, p in parameters.items())
    summary, heading, rest = inspect.cleandoc(made.__doc__ or "").partition("\n\nAttributes\n")
    made.__doc__ = "\n".join([summary, "", "Parameters", "----------", *entries]) + heading + rest
    for name in {"__init__", "fit", "predict", "predict_proba"} & vars(made).keys():
        setattr(made, name, naming_strangers(vars(made)[name]))
    if made.__name__ in weald.__all__:
        made.__module__ = "weald"  # where a pickle looks for it
    return cls


def summarised(fit: Fit, data: TrainingSet, y: Any) -> Fit:
    """For a fit that the user asked for. A member of an ensemble needs no summary."""
    summary = summarise(data, target_names(y), fit.model.task, fit.held_out)
    return replace(fit, attributes=fit.attributes | {"training_summary_": summary.as_data})


def attributes_of(fit: Fit) -> dict[str, Any]:
    return {"_model": fit.model, "_held_out": fit.held_out, "_estimators": tuple(fit.estimators)} | fit.attributes


@with_parameters
class Estimator(Native, BaseEstimator):
    """A subclass lists its parameters and writes `_fit`, which changes nothing: a fit that fails leaves no trace.

    What a fit learns is `_model`, and attributes that end in "_" and hold plain data. Those are what a file keeps.
    """

    categorical_features: Any = "auto"
    text_features: Any = "auto"
    random_state: Any = None
    n_jobs: int | None = None

    _glossary: ClassVar[dict[str, Parameter]] = SHARED
    _task: ClassVar[type[Task]]
    _takes_several_targets: ClassVar[bool] = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None) -> Self:
        """Fit on a table and its target.

        In any inner split, rows that share a value of `groups` stay together, and the tested rows are later in `time`
        than the others. `time` is the name of a column of X, or a date or number for each row.
        """
        context = self._context()
        with explaining_shortage(self, X):
            data = self._prepare(X, y, sample_weight, groups, time)
            return self._keep(summarised(self._fit(data, context), data, y))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row, or its number."""
        model = model_of(self)
        return model.task.predict(model.responses(X, self.n_jobs))

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn."""
        own = self.get_params(deep=False)
        if others := [name for name in params if "__" not in name and name not in own]:
            refuse_strangers(self, others, [name for name in self.get_params() if "__" not in name])
        return super().set_params(**params)  # type: ignore[no-any-return]

    def save(
        self, path: str | PathLike[str] | BinaryIO, *, positive: Any = None, threshold: float | None = None
    ) -> None:
        """Write the fitted model as a `.weald` file, which `weald.load` opens. `path` may be an open binary file.

        With two classes, the saved model can keep which is `positive`, and the `threshold` of probability from which it
        predicts that class. This estimator stays as it is.
        """
        from weald.estimators.saving import save  # which needs every estimator class

        save(self._deciding(positive, threshold), path)

    def _deciding(self, positive: Any, threshold: float | None) -> Self:
        if positive is None and threshold is None:
            return self
        decided, model = object.__new__(type(self)), model_of(self)
        decided.__dict__ = vars(self) | {"_model": replace(model, task=model.task.deciding(positive, threshold))}
        return decided

    @property
    def n_features_in_(self) -> int:
        return len(model_of(self).schema.columns)

    @property
    def n_outputs_(self) -> int:
        """The number of target columns."""
        task = model_of(self).task
        return task.n_outputs if isinstance(task, SeveralNumbers) else 1

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        schema = model_of(self).schema
        if not schema.named:
            raise AttributeError("feature_names_in_ exists only after a fit on a table with column names.")
        return np.array(schema.names, object)

    def _fit(self, data: TrainingSet, context: Context) -> Fit:
        raise NotImplementedError

    def _score_of(self, predicted: NDArray[Any], y: Any, sample_weight: Any) -> float:
        """What `score` makes of these predictions."""
        raise NotImplementedError

    def _score_encoded(self, task: Task, y: NDArray[Any], responses: Floats, weights: Floats | None) -> float:
        """What `score` would be, before there is a model."""
        name = {"classification": "accuracy", "regression": "r2"}.get(task.name, task.usual_metrics[0])
        return task.metrics[name](task.answers(y, weights, responses))

    def _context(self) -> Context:
        """The start of every fit."""
        self._check_parameters()
        return Context(self._seed(), count_threads(self.n_jobs))

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        like: Model | None = None,
        offset: Any = None,
    ) -> TrainingSet:
        data = prepare(
            X,
            y,
            self._task.for_target(y) if self._takes_several_targets else self._task,
            offset=offset,
            sample_weight=sample_weight,
            class_weight=getattr(self, "class_weight", None),
            groups=groups,
            time=column_named(X, time, "time") if isinstance(time, str) else time,
            categorical_features=self.categorical_features,
            text_features=self.text_features,
            like=(like.schema, like.task) if like else None,
        )
        refuse_folds_against_time(data, getattr(self, "cv", "auto"))
        return data

    def _fit_prepared(self, data: TrainingSet) -> Self:
        """Estimators that are fitted on the same `data` share its bins."""
        if isinstance(data.task, SeveralNumbers) and not self._takes_several_targets:
            raise ValueError(f"{type(self).__name__} does not take several targets.")
        with explaining_shortage(self, data.X):
            return self._keep(self._fit(data, self._context()))

    def _keep(self, fit: Fit) -> Self:
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | attributes_of(fit)  # in one step, which Ctrl-C cannot split
        return self

    @property
    def _fitted_estimators(self) -> Sequence[Any]:
        """Those that its committee's members came from, if it has a committee."""
        model_of(self)
        return tuple(vars(self).get("_estimators", ()))

    def _check_parameters(self, *, for_a_fit: bool = True) -> None:
        """Some, such as n_jobs and criterion, are still used after a fit."""
        for name, value in self.get_params(deep=for_a_fit).items():
            if not isinstance(value, Unsaved):
                check(name, value, self._allowed.get(name, CHECKED_ON_USE), type(self).__name__)
            elif for_a_fit:
                raise ValueError(
                    f"The parameter {name} was code ({value.kind!r}), which a model file does not keep. "
                    f"To fit again, first call set_params({name}=...)."
                )

    def _changed_parameters(self) -> list[str]:
        defaults = inspect.signature(type(self)).parameters
        return [
            name for name, value in self.get_params(deep=False).items() if repr(value) != repr(defaults[name].default)
        ]

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _staged_predictions(self, X: Any) -> Iterator[NDArray[Any]]:
        model = model_of(self)
        return map(model.task.predict, model.staged_responses(X, self.n_jobs))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.multi_output = self._takes_several_targets
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return pickling.to_state(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(pickling.from_state(state, self._task))


@with_parameters
class Classifier(ClassifierMixin, Estimator):
    class_weight: Any = None

    _task = Classification

    @property
    def classes_(self) -> Any:
        """The sorted labels. With several targets, a list of each one's two."""
        task = model_of(self).task
        return list(task.pairs) if isinstance(task, SeveralLabels) else np.asarray(task.labels)

    @property
    def n_classes_(self) -> Any:
        return len(self.classes_) if self.n_outputs_ == 1 else [2] * self.n_outputs_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With several targets, the share of the rows in which all are right."""
        return self._score_of(self.predict(X), y, sample_weight)

    def _score_of(self, predicted: NDArray[Any], y: Any, sample_weight: Any) -> float:
        if isinstance(task := model_of(self).task, SeveralLabels):
            y, predicted = task.encode(y), task.encode(predicted)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class, in the order of `classes_`. With several targets, a list of such arrays."""
        return self._as_probabilities(model_of(self).responses(X, self.n_jobs))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        return logarithms_of(self.predict_proba(X))

    def _as_probabilities(self, responses: Floats) -> Any:
        if isinstance(self._model.task, SeveralLabels):
            return self._model.task.probabilities(responses)
        return responses

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._takes_several_targets
        return tags


def logarithms_of(probabilities: Any) -> Any:
    with np.errstate(divide="ignore"):
        return list(map(np.log, probabilities)) if isinstance(probabilities, list) else np.log(probabilities)


class Regressor(RegressorMixin, Estimator):
    _task: ClassVar[type[Task]] = Regression

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the target's variance that is accounted for. With several targets, its mean."""
        return self._score_of(self.predict(X), y, sample_weight)

    def _score_of(self, predicted: NDArray[Any], y: Any, sample_weight: Any) -> float:
        if isinstance(task := model_of(self).task, SeveralNumbers):
            y = task.encode(y)
        return float(r2_score(y, predicted, sample_weight=sample_weight))
