"""Fitting any estimator, weald's or not, as one member of an ensemble."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from weald.data.containers import select_columns, select_rows
from weald.data.training import TrainingSet
from weald.model.committee import as_fitted
from weald.runtime.arrays import Floats


def fit_member(estimator: Any, data: TrainingSet, *, columns: list[int] | None = None, seed: int | None = None) -> Any:
    """A clone fitted on the rows, weights and groups of `data`. For some of the rows, pass `data.take(rows)`.

    `columns` are positions in the schema. `seed` replaces every `random_state` within the clone.
    """
    member = clone(estimator)
    if seed is not None:
        member.set_params(**dict.fromkeys(seed_parameters(member), seed))
    data = _with_copies_grouped(data, member)
    if _is_weald(member) and member.categorical_features == "auto":
        if columns is None and getattr(member, "class_weight", None) is None:
            return member._fit_prepared(data)  # which shares the bins, and knows the categories of all the rows
        chosen = data.schema.columns if columns is None else [data.schema.columns[j] for j in columns]
        member.set_params(categorical_features=[column.kind == "category" for column in chosen])

    extras: dict[str, Any] = {}
    if data.weights is not None:
        if (name := fit_parameter(member, "sample_weight")) is None:
            raise ValueError(f"The rows have weights, but {type(member).__name__}.fit takes no sample_weight.")
        extras[name] = data.weights
    if data.groups is not None and (name := fit_parameter(member, "groups")):
        extras[name] = data.groups
    member.fit(given_table(data, columns), data.y if data.classes is None else data.classes[data.y], **extras)
    return member


def given_table(data: TrainingSet, columns: list[int] | None = None) -> Any:
    """The rows of `data` as the caller gave them, which is how members read them."""
    table = as_fitted(data.given, data.schema)
    if columns is not None:
        table = select_columns(table, columns)
    return table if data.kept is None else select_rows(table, data.kept)


def count_evidence(data: TrainingSet) -> Floats:
    """The weights in units of one observation: whole weights as they are, others scaled to Kish's effective size."""
    if data.weights is None:
        return np.ones(data.n_rows)
    if data.repeats is not None:
        return data.repeats
    shares = data.weights / data.weights.sum()
    return np.asarray(shares / np.square(shares).sum())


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


def _is_weald(estimator: Any) -> bool:
    return hasattr(estimator, "_fit_prepared")


def _with_copies_grouped(data: TrainingSet, member: Any) -> TrainingSet:
    """Copies of a resampled row must not fall on both sides of a split that the member makes for itself."""
    if data.groups is not None or data.kept is None or not (_is_weald(member) and getattr(member, "cv", 0) == "auto"):
        return data
    originals: NDArray[np.intp] = np.unique(data.kept, return_inverse=True)[1]
    return data if originals.max() + 1 == data.n_rows else replace(data, groups=originals)


def lightest_leaf(ensemble: Any, data: TrainingSet) -> float:
    """As a share of the weight: under `class_weight`, a tenth of an average row.

    Pure leaves take no notice of weights, so a class that is weighed down to nothing would keep its own.
    """
    return 0.0 if getattr(ensemble, "class_weight", None) is None else 0.1 / data.n_rows
