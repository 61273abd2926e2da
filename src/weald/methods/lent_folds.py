"""Folds for the parts of an estimator that split rows for themselves, and that cannot be told the groups or times."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder

from weald.data.folds import Fold, inner_folds, is_auto_or_count
from weald.data.training import TrainingSet
from weald.methods.metadata import STACKS, VOTES, fit_keywords, metadata_of, reads_groups, steps_on_the_same_rows

_N_FOLDS = 5


def lend_folds(estimator: Any, data: TrainingSet, seed: int) -> dict[int, Any]:
    """Set them as each part's `cv`. The result, which is empty if no part needs any, is for `take_back_folds`."""
    if data.rows_are_independent:
        return {}
    names, own = metadata_of(data).keys() - {"sample_weight"}, {}
    keywords = {keyword for name in names for keyword in fit_keywords(estimator, name)}
    for position, (prefix, part) in enumerate(_parts(estimator)):
        untold = {name for name in names if prefix is None or prefix + name not in keywords}
        if untold and hasattr(part, "cv") and (folds := _folds_for(part, data, untold, seed)):
            own[position], part.cv = part.cv, folds
    return own


def take_back_folds(estimator: Any, own: dict[int, Any]) -> None:
    """Not by `set_params`, which some libraries refuse after a fit."""
    for position, (_, part) in enumerate(_parts(estimator) if own else ()):
        if position in own:
            part.cv = own[position]


def split_as_given(splitter: Any, data: TrainingSet) -> list[Fold]:
    """As scikit-learn would call it: on the caller's table and labels, which a splitter of their own may read."""
    groups = data.groups if reads_groups(splitter) else None
    return list(splitter.split(data.table(), data.task.decode(data.y), groups))


def _folds_for(part: Any, data: TrainingSet, untold: set[str], seed: int) -> list[Fold]:
    cv = "auto" if part.cv is None else part.cv
    if not is_auto_or_count(cv):
        return split_as_given(cv, data) if "groups" in untold and reads_groups(cv) else []
    if _predicts_every_row(part):  # which folds in time order cannot, since nothing comes before the first rows
        data = replace(data, times=None)
        return [] if data.rows_are_independent else inner_folds(data, cv, n_folds=_N_FOLDS, seed=seed)
    return _learnable(inner_folds(data, cv, n_folds=_N_FOLDS, seed=seed), data)


def _learnable(folds: list[Fold], data: TrainingSet) -> list[Fold]:
    """Most classifiers fail on one class. One such fold gives every candidate of a search NaN, and the first wins."""
    if not data.task.n_classes:
        return folds
    return [(train, test) for train, test in folds if len(np.unique(data.y[train])) > 1] or folds


def _predicts_every_row(part: Any) -> bool:
    if isinstance(part, CalibratedClassifierCV):
        return not part.ensemble or (part.ensemble == "auto" and isinstance(part.estimator, FrozenEstimator))
    return isinstance(part, (TargetEncoder, *STACKS))


def _parts(estimator: Any, prefix: str | None = "") -> Iterator[tuple[str | None, Any]]:
    """The estimator and those in it that number the rows as it does, each with the prefix of any keywords to it."""
    if isinstance(estimator, FrozenEstimator):  # which is the user's own object, and is never fitted
        return
    yield prefix, estimator
    if isinstance(estimator, Pipeline):
        for name, step in steps_on_the_same_rows(estimator):
            yield from _parts(step, None if prefix is None else f"{prefix}{name}__")
    elif isinstance(estimator, TransformedTargetRegressor):
        yield from _parts(estimator.regressor, prefix)
    for kinds, listed in (
        (ColumnTransformer, "transformers"),
        (FeatureUnion, "transformer_list"),
        (VOTES, "estimators"),
    ):
        if isinstance(estimator, kinds):
            for _, inner, *_ in getattr(estimator, listed):
                yield from _parts(inner, None)
