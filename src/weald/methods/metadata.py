"""How the rows' weights, groups and times reach the `fit` of any estimator, with scikit-learn's routing on or off."""

from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from weald.data.training import TrainingSet
from weald.losses.base import as_raw
from weald.tasks import Ranking

WEIGHTS = "sample_weight"
QUERY_SIZES = "group"  # as the rankers of LightGBM and XGBoost take them, with the rows in the order of the queries
STACKS = (StackingClassifier, StackingRegressor)
VOTES = (VotingClassifier, VotingRegressor)


def metadata_of(data: TrainingSet) -> dict[str, Any]:
    """What these rows have, by the names that `fit` knows it by."""
    by_row = {WEIGHTS: data.weights, "groups": data.groups, "time": data.times}
    by_row["offset"] = None if data.offsets is None else as_raw(data.offsets.T)
    if isinstance(data.task, Ranking):
        by_row[QUERY_SIZES] = np.unique(data.y["query"], return_counts=True)[1]
    return {name: values for name, values in by_row.items() if values is not None}


def fit_with_metadata(estimator: Any, X: Any, y: Any, metadata: dict[str, Any]) -> None:
    """By the user's requests where routing is on and they are complete, and otherwise as if it were off."""
    keywords = {name: fit_keywords(estimator, name, trusts_kwargs=name == WEIGHTS) for name in metadata}
    routed = _routed(estimator, metadata)
    if WEIGHTS in metadata and not (keywords[WEIGHTS] or WEIGHTS in routed or _declines(_last(estimator), WEIGHTS)):
        raise ValueError(f"The rows have weights, but {type(estimator).__name__}.fit takes no sample_weight.")
    if routed and all(name in routed for name in metadata if keywords[name]):
        with suppress(UnsetMetadataPassedError):
            estimator.fit(X, y, **{name: metadata[name] for name in routed})
            return
    extras = {keyword: metadata[name] for name in metadata for keyword in keywords[name]}
    with config_context(enable_metadata_routing=False) if extras else nullcontext():
        estimator.fit(X, y, **extras)


def takes_weights(estimator: Any) -> bool:
    """For certain. An ensemble resamples the rows for any other, since `**kwargs` may swallow them."""
    return bool(fit_keywords(estimator, WEIGHTS))


def fit_keywords(estimator: Any, name: str, trusts_kwargs: bool = False) -> list[str]:
    """Those by which `fit` takes this argument without routing. In a pipeline only the last step gets weights.

    With `trusts_kwargs`, another library's `fit(X, y, **kwargs)` counts, since scikit-learn would hand it over.
    """
    if isinstance(estimator, Pipeline):
        steps = estimator.steps[-1:] if name == WEIGHTS else steps_on_the_same_rows(estimator)
        return [f"{step}__{keyword}" for step, inner in steps for keyword in fit_keywords(inner, name, trusts_kwargs)]
    fits = list(_fits(estimator))
    if not fits or _declines(estimator, name):
        return []
    if any(name in signature(fit).parameters for fit in fits):
        return [name]
    if not takes_any_keyword(fits[-1]):
        return []
    if not fits[-1].__module__.startswith("sklearn."):
        return [name] * trusts_kwargs
    return _passed_on(estimator, name, partial(fit_keywords, name=name, trusts_kwargs=trusts_kwargs))


def steps_on_the_same_rows(pipeline: Any) -> list[tuple[str, Any]]:
    """Those before any step that resamples, as imbalanced-learn's do."""
    resamples = [hasattr(step, "fit_resample") for _, step in pipeline.steps]
    return list(pipeline.steps[: [*resamples, True].index(True)])


def reads_groups(splitter: Any) -> bool:
    """scikit-learn's own splitters say so, and warn of groups that they do not use. Another may not say."""
    if not hasattr(splitter, "split") or isinstance(splitter, str):
        return False
    is_own = splitter.split.__module__.startswith("sklearn.") and type(splitter).__module__.startswith("sklearn.")
    return not is_own or bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    return any(each.kind is Parameter.VAR_KEYWORD for each in signature(function).parameters.values())


def _fits(estimator: Any) -> Iterator[Callable[..., Any]]:
    """Its `fit`, and then those of its bases for as long as `**kwargs` can pass an argument on."""
    for kind in type(estimator).__mro__:
        if "fit" in vars(kind):
            yield (fit := vars(kind)["fit"].__get__(estimator))
            if not takes_any_keyword(fit):
                return


def _passed_on(estimator: Any, name: str, keywords_of: Callable[[Any], list[str]]) -> list[str]:
    """By scikit-learn's estimators that name no argument in `fit`. The others refuse any, unless routing is on."""
    if isinstance(estimator, TransformedTargetRegressor):
        return [name] * (name == WEIGHTS) if estimator.regressor is None else keywords_of(estimator.regressor)
    if name != WEIGHTS:  # a search may swap in an estimator that takes neither
        return [name] * (name == "groups" and _is_search(estimator) and reads_groups(estimator.cv))
    if _is_search(estimator) or (isinstance(estimator, RFE) and not isinstance(estimator, RFECV)):
        return keywords_of(estimator.estimator)
    if isinstance(estimator, STACKS + VOTES):
        members = [member for _, member in estimator.estimators] + [getattr(estimator, "final_estimator", None)]
        return [name] * all(name in keywords_of(member) for member in members if hasattr(member, "fit"))
    return [name] * isinstance(estimator, FrozenEstimator)


def _routed(estimator: Any, names: Collection[str]) -> set[str]:
    if names and get_config()["enable_metadata_routing"]:
        with suppress(NotImplementedError):  # by an estimator that cannot route
            return set(get_routing_for_object(estimator).consumes("fit", names))
    return set()


def _declines(estimator: Any, name: str) -> bool:
    """By `set_fit_request(sample_weight=False)`, for one."""
    if not get_config()["enable_metadata_routing"] or not hasattr(estimator, "_metadata_request"):
        return False
    own = getattr(get_routing_for_object(estimator), "fit", None)
    return own is not None and own.requests.get(name) is False


def _last(estimator: Any) -> Any:
    """The estimator that learns the target, within any pipeline or search."""
    if isinstance(estimator, Pipeline):
        return _last(estimator.steps[-1][1])
    return _last(estimator.estimator) if _is_search(estimator) else estimator


def _is_search(estimator: Any) -> bool:
    """Such as GridSearchCV. Their common base class is private."""
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "refit", "return_train_score"))
