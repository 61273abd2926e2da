"""Fitting any estimator, weald's or not, as one member of an ensemble."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self, TypeGuard

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from weald.data.folds import is_auto
from weald.data.training import TrainingSet
from weald.model.committee import Committee, ForeignModel, Member, Rule
from weald.model.model import Model
from weald.runtime.arrays import Floats
from weald.tasks import Classification, Regression, Task


class Native(ABC):
    """What the layers under the estimators know of weald's own."""

    categorical_features: Any
    n_jobs: int | None
    _model: Model
    _held_out: Floats | None = None

    @abstractmethod
    def _fit_prepared(self, data: TrainingSet) -> Self: ...

    @property
    def _is_favourite(self) -> bool:
        """In a blend: whether it is the best method on most tables."""
        return False


def model_of(estimator: Native) -> Model:
    try:
        return estimator._model
    except AttributeError:
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call 'fit' first.") from None


def is_native(estimator: Any) -> TypeGuard[Native]:
    """A user's subclass is not, since it may fit and predict in its own way."""
    return isinstance(estimator, Native) and type(estimator).__module__ == "weald"


def as_member(estimator: Any) -> Member:
    return model_of(estimator) if is_native(estimator) else ForeignModel(estimator)


def answer(estimator: Any, X: Any, task: Task, *, vote: bool = False) -> Floats:
    """Any fitted estimator's responses, in the columns of this task's."""
    return as_member(estimator).answer(X, task, getattr(estimator, "n_jobs", None), vote=vote)


def task_of(estimator: Any) -> Task:
    """As far as scikit-learn's interface shows it."""
    return Classification(classes=np.asarray(estimator.classes_)) if is_classifier(estimator) else Regression()


def committee_of(estimators: Iterable[Any], weights: Floats, rule: Rule, task: Task, **options: Any) -> Committee:
    return Committee(tuple(map(as_member, estimators)), weights, rule, task, **options)


def fit_member(estimator: Any, data: TrainingSet, *, columns: list[int] | None = None, seed: int | None = None) -> Any:
    """A clone fitted on the rows, weights, groups and times of `data`. For some of the rows, pass `data.take(rows)`.

    `columns` are positions in the schema. `seed` replaces every `random_state` within the clone.
    """
    member = clone(estimator)
    if seed is not None:
        member.set_params(**dict.fromkeys(seed_parameters(member), seed))
    data = _with_copies_grouped(data, member)
    if isinstance(member, Native) and is_auto(member.categorical_features):
        if is_native(member) and columns is None and getattr(member, "class_weight", None) is None:
            return member._fit_prepared(data)  # which shares the bins, and knows the categories of all the rows
        chosen = data.schema.columns if columns is None else [data.schema.columns[j] for j in columns]
        member.categorical_features = [column.kind == "category" for column in chosen]

    extras: dict[str, Any] = {}
    if data.weights is not None:
        if (name := fit_parameter(member, "sample_weight")) is None:
            raise ValueError(f"The rows have weights, but {type(member).__name__}.fit takes no sample_weight.")
        extras[name] = data.weights
    if data.groups is not None and (name := fit_parameter(member, "groups")):
        extras[name] = data.groups
    if data.times is not None and (name := fit_parameter(member, "time")):
        extras[name] = data.times
    member.fit(data.table(columns), data.task.decode(data.y), **extras)
    return member


def fit_parameter(estimator: Any, name: str) -> str | None:
    """The keyword by which `fit` takes this argument, if it does. A pipeline hands it to its last step."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = fit_parameter(last, name)
        return inner and f"{step}__{inner}"
    return name if has_fit_parameter(estimator, name) else None


def seed_parameters(estimator: Any) -> dict[str, Any]:
    return {name: value for name, value in estimator.get_params().items() if name.split("__")[-1] == "random_state"}


def check_member(estimator: Any, ensemble: Any, called: str) -> None:
    kind, is_kind = ("classifier", is_classifier) if is_classifier(ensemble) else ("regressor", is_regressor)
    if not (_has_tags(estimator) and is_kind(estimator)):
        raise ValueError(f"{called} must be a {kind} that follows scikit-learn's interface, not {estimator!r}.")


def limited_by_members(tags: Tags, members: Iterable[Any]) -> Tags:
    """An ensemble can read only what all of its members can."""
    for accepted in (get_tags(member).input_tags for member in members if _has_tags(member)):
        tags.input_tags.allow_nan &= accepted.allow_nan
        tags.input_tags.sparse &= accepted.sparse
    return tags


def _has_tags(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)


def _with_copies_grouped(data: TrainingSet, member: Any) -> TrainingSet:
    """Copies of a resampled row must not fall on both sides of a split that the member makes for itself."""
    splits_itself = isinstance(member, Native) and is_auto(getattr(member, "cv", None))
    if data.groups is not None or data.kept is None or not splits_itself:
        return data
    originals: NDArray[np.intp] = np.unique(data.kept, return_inverse=True)[1]
    return data if originals.max() + 1 == data.n_rows else replace(data, groups=originals)
