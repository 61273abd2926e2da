"""What all estimators share: parameters in, a model out."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from weald.data.training import TrainingSet, prepare
from weald.estimators.parameters import SHARED, Parameter, Unsaved
from weald.model.model import Model
from weald.runtime.arrays import Floats

Class = TypeVar("Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def with_parameters(cls: Class) -> Class:
    """Make the class's fields its parameters, checked and documented by the `_glossary` of it and its bases."""
    made: Any = dataclass(kw_only=True, repr=False, eq=False)(cls)
    glossary: dict[str, Parameter] = {}
    for base in reversed(made.__mro__):
        glossary |= vars(base).get("_glossary", {})
    parameters = inspect.signature(made).parameters
    made._parameter_constraints = {name: glossary[name].allowed for name in parameters}
    entries = (glossary[name].documented(name, p.default) for name, p in parameters.items())
    summary, heading, rest = inspect.cleandoc(made.__doc__ or "").partition("\n\nAttributes\n")
    made.__doc__ = "\n".join([summary, "", "Parameters", "----------", *entries]) + heading + rest
    return cls


@with_parameters
class Estimator(BaseEstimator):
    """A subclass lists its parameters and writes `_fit`.

    What a fit learns is `_model`, and attributes that end in "_" and hold plain data. Those are what a file keeps.
    """

    categorical_features: Any = "auto"
    random_state: Any = None
    n_jobs: int | None = None

    _glossary: ClassVar[dict[str, Parameter]] = SHARED

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit on a table and its target. Rows that share a value of `groups` stay together in any inner split."""
        return self._fit_prepared(self._prepare(X, y, sample_weight, groups))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row, or its number."""
        model = self._fitted_model
        return model.decide(model.respond(model.raw_scores(X, self.n_jobs)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a `.weald` file, which `weald.load` opens."""
        from weald.estimators.saving import save  # which needs every estimator class

        save(self, path)

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted_model.schema.columns)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        schema = self._fitted_model.schema
        if not schema.named:
            raise AttributeError("feature_names_in_ exists only after a fit on a table with column names.")
        return np.array([column.name for column in schema.columns], object)

    def _fit(self, data: TrainingSet, **extras: Any) -> Model:
        """May set `_held_out`: for each row of `data`, the response of a model that did not see it, or NaN."""
        raise NotImplementedError

    def _prepare(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> TrainingSet:
        self._validate_params()
        return prepare(
            X,
            y,
            classify=is_classifier(self),
            sample_weight=sample_weight,
            class_weight=getattr(self, "class_weight", None),
            groups=groups,
            categorical_features=self.categorical_features,
        )

    def _fit_prepared(self, data: TrainingSet, **extras: Any) -> Self:
        """Estimators that are fitted on the same `data` share its bins."""
        self._validate_params()
        if not getattr(self, "warm_start", False):
            self._forget()
        self._held_out: Floats | None = None
        self._model = self._fit(data, **extras)
        return self

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") or name == "_model"]:
            delattr(self, name)

    def _validate_params(self) -> None:
        for name, value in self.get_params().items():
            if isinstance(value, Unsaved):
                raise ValueError(
                    f"The parameter {name} was code ({value.kind!r}), which a model file does not keep. "
                    f"To fit again, first call set_params({name}=...)."
                )
        super()._validate_params()

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    @property
    def _fitted_model(self) -> Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.") from None

    def _staged(self, X: Any, finish: Callable[[Floats], NDArray[Any]] = np.asarray) -> Iterator[NDArray[Any]]:
        model = self._fitted_model
        return (finish(model.respond(raw)) for raw in model.staged_raw_scores(X, self.n_jobs))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_held_out"}


@with_parameters
class Classifier(ClassifierMixin, Estimator):
    class_weight: Any = None

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self._fitted_model.classes)

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        model = self._fitted_model
        return model.respond(model.raw_scores(X, self.n_jobs))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class Regressor(RegressorMixin, Estimator):
    pass
