"""Fitting any estimator, weald's or not, as one member of an ensemble."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, TypeGuard

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags

from weald.data.encoding import learn_schema
from weald.data.folds import is_auto
from weald.data.training import TrainingSet
from weald.methods.adapter import Adapter
from weald.methods.lent_folds import lend_folds, take_back_folds
from weald.methods.metadata import QUERY_SIZES, fit_keywords, fit_with_metadata, metadata_of
from weald.methods.samples import Samples
from weald.model.committee import Committee, ForeignModel, Member, Rule
from weald.model.model import Model
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks import TASKS, Classification, Ranking, Regression, Task

_TASKS_OF_TAG = {"classifier": ("classification",), "regressor": ("regression",), "": tuple(TASKS)}


class Native(ABC):
    """What the layers under the estimators know of weald's own."""

    categorical_features: Any
    text_features: Any
    n_jobs: int | None
    _task: ClassVar[type[Task]]
    _model: Model
    _held_out: Floats | None = None

    @abstractmethod
    def _fit_prepared(self, data: TrainingSet) -> Self: ...

    @property
    def _is_favourite(self) -> bool:
        """In a blend: whether it is the best method on most tables."""
        return False

    @property
    def _hands_table_on(self) -> bool:
        """Whether only other libraries' estimators within it read the table."""
        return False


def model_of(estimator: Native) -> Model:
    try:
        return estimator._model
    except AttributeError:
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call 'fit' first.") from None


def is_native(estimator: Any) -> TypeGuard[Native]:
    """A user's subclass is not, since it may fit and predict in its own way."""
    return isinstance(estimator, Native) and type(estimator).__module__ == "weald"


def are_foreign(methods: Collection[Any]) -> bool:
    """Whether none of these estimators, or names of methods, must read the table by weald's rules."""
    reads = (isinstance(each, str) or (is_native(each) and not each._hands_table_on) for each in methods)
    return bool(methods) and not any(reads)


def overridden(estimator: Any, *names: str) -> list[str]:
    """Those of these methods that a user's subclass of weald's estimator has replaced."""
    bases = [kind for kind in type(estimator).__mro__ if kind.__module__ == "weald"][:1]
    return [name for base in bases for name in names if getattr(type(estimator), name, 0) is not getattr(base, name, 0)]


def as_member(estimator: Any) -> Member:
    return model_of(estimator) if is_native(estimator) else ForeignModel(estimator)


def answer(estimator: Any, X: Any, task: Task, *, vote: bool = False) -> Floats:
    """Any fitted estimator's responses, in the columns of this task's."""
    return as_member(estimator).answer(X, task, getattr(estimator, "n_jobs", None), vote=vote)


def task_of(estimator: Any) -> Task:
    """As far as scikit-learn's interface shows it."""
    if is_native(estimator) and not model_of(estimator).task.is_plain:
        return model_of(estimator).task
    is_of_classes = "classification" in tasks_for(estimator) and hasattr(estimator, "classes_")
    return Classification(classes=np.asarray(estimator.classes_)) if is_of_classes else Regression()


def tasks_for(estimator: Any) -> tuple[str, ...]:
    """The names of those that it may be for. One that only has `fit` and `predict` may be for either."""
    if not _has_tags(estimator):
        return ()
    if isinstance(estimator, Native):
        return (estimator._task.name,)
    kind = get_tags(estimator).estimator_type
    if kind is None and hasattr(estimator, "fit") and hasattr(estimator, "predict"):
        last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
        # A mixin that comes after BaseEstimator sets no tag.
        kind = "classifier" if isinstance(last, ClassifierMixin) else "regressor" * isinstance(last, RegressorMixin)
    return _TASKS_OF_TAG.get(kind, ())


def committee_of(estimators: Iterable[Any], weights: Floats, rule: Rule, task: Task, **options: Any) -> Committee:
    return Committee(tuple(map(as_member, estimators)), weights, rule, task, **options)


def fit_member(
    estimator: Any,
    data: TrainingSet,
    *,
    columns: list[int] | None = None,
    seed: int | None = None,
    fold_seed: int = 0,
    positions: IndexArray | None = None,
) -> Any:
    """A clone fitted on the rows, weights, groups and times of `data`. For some of the rows, pass `data.take(rows)`.

    `columns` are positions in the schema. `seed` replaces every `random_state` within the clone. `positions` are those
    of the rows in the caller's table, if `data` has been renumbered.
    """
    member = clone(estimator.estimator if isinstance(estimator, Adapter) else estimator)
    if seed is not None and (seeds := seed_parameters(member)):
        member.set_params(**dict.fromkeys(seeds, seed))
    data = _with_copies_grouped(data, member)
    if data.offsets is not None and not fit_keywords(member, "offset"):
        raise ValueError(f"The rows have offsets, but {type(member).__name__}.fit takes none. Gradient boosting does.")
    if isinstance(member, Native) and is_auto(member.categorical_features) and not isinstance(data, Samples):
        reads_alike = is_native(member) and is_auto(member.text_features) and columns is None
        if reads_alike and getattr(member, "class_weight", None) is None:
            return member._fit_prepared(data)  # which shares the bins, and knows the categories of all the rows
        _declare_categories(member, data, columns)
    if isinstance(data.task, Ranking) and fit_keywords(member, QUERY_SIZES):
        data = data.take(np.argsort(data.y["query"], kind="stable"))
    positions = data.kept if positions is None else positions
    is_pairwise = _has_tags(member) and get_tags(member).input_tags.pairwise and positions is not None
    return _fit_through_interface(
        member, data, data.table(columns), positions if is_pairwise else None, fold_seed if seed is None else seed
    )


def _fit_through_interface(member: Any, data: TrainingSet, X: Any, kernel_columns: IndexArray | None, seed: int) -> Any:
    """No tag says whether an estimator takes a list of folds, or any labels. So where it refuses, it is given less."""
    y, fit = data.task.decode(data.y), partial(fit_with_metadata, metadata=metadata_of(data))
    errors = []
    for lends in (True, False):
        for numbers_classes in (False, True):
            if numbers_classes and not _may_need_numbered_classes(member, data):
                break
            fitted = copy(member) if isinstance(member, Native) else clone(member)  # which keeps what was declared
            own_folds = lend_folds(fitted, data, seed) if lends else {}
            adapter = Adapter(member, numbers_classes, kernel_columns)
            try:
                adapter.fit_by(fit, fitted, X, y)
            except (ValueError, TypeError, IndexError) as error:
                errors += [error] * (not numbers_classes)
                continue
            take_back_folds(fitted, own_folds)
            return adapter if numbers_classes or kernel_columns is not None else fitted
        if not own_folds:
            break
    raise errors[-1]


def _may_need_numbered_classes(member: Any, data: TrainingSet) -> bool:
    """Not if it has weights for the classes by name, which would then go to the wrong ones."""
    if not data.task.n_classes or isinstance(member, Native):
        return False
    present = data.task.decode(np.unique(data.y))
    weighs = any("class_weight" in name and isinstance(value, Mapping) for name, value in member.get_params().items())
    return not weighs and not (present.dtype.kind in "iu" and present.tolist() == list(range(len(present))))


def _declare_categories(member: Native, data: TrainingSet, columns: list[int] | None) -> None:
    """A subclass may change the columns in its `fit`, so it is told only what it could not see for itself."""
    chosen = data.schema.columns if columns is None else [data.schema.columns[j] for j in columns]
    flags = [column.kind == "category" for column in chosen]
    if is_native(member) and is_auto(member.text_features):
        member.text_features = [j for j, column in enumerate(chosen) if column.kind == "text"] or "auto"
    elif not is_auto(member.text_features):  # it has its own mind about the columns of strings
        flags = [
            flag and not all(isinstance(each, str) for each in c.levels) for flag, c in zip(flags, chosen, strict=True)
        ]
    if is_native(member) or (
        any(column.kind == "category" and not all(isinstance(each, str) for each in column.levels) for column in chosen)
        and flags != [column.kind == "category" for column in learn_schema(data.table(columns)).columns]
    ):
        member.categorical_features = flags


def seed_parameters(estimator: Any) -> dict[str, Any]:
    return {name: value for name, value in estimator.get_params().items() if name.split("__")[-1] == "random_state"}


def seeded_clone(estimator: Any, seed: int) -> Any:
    """With this seed wherever it has none of its own."""
    unseeded = {name: seed for name, value in seed_parameters(estimator).items() if value is None}
    return clone(estimator).set_params(**unseeded) if unseeded else clone(estimator)


def check_member(estimator: Any, ensemble: Any, called: str) -> None:
    kind, task = ("classifier", "classification") if is_classifier(ensemble) else ("regressor", "regression")
    if task not in tasks_for(estimator):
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
