"""The methods by name, as `compare`, `tune` and the command line know them."""

from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor

from weald.data.training import TrainingSet
from weald.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from weald.estimators.bagging import BaggingClassifier, BaggingRegressor
from weald.estimators.blend import WeightedEnsembleClassifier, WeightedEnsembleRegressor
from weald.estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from weald.estimators.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from weald.estimators.ranker import GradientBoostingRanker
from weald.estimators.survival import GradientBoostingSurvival, RandomSurvivalForest
from weald.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from weald.evaluation.linear_reference import LinearReference
from weald.losses import LogLoss
from weald.methods.samples import Samples
from weald.tasks import SeveralNumbers
from weald.tasks.regression import power_of

BASELINE = "baseline"
LINEAR = "linear"
BLEND = "blend"
AMOUNT_LOSSES = ("poisson", "tweedie", "gamma")

_ESTIMATORS: dict[str, tuple[Any, ...]] = {  # from the simplest upward
    "tree": (DecisionTreeClassifier, DecisionTreeRegressor),
    "bagging": (BaggingClassifier, BaggingRegressor),
    "forest": (RandomForestClassifier, RandomForestRegressor, RandomSurvivalForest),
    "extra_trees": (ExtraTreesClassifier, ExtraTreesRegressor),
    "adaboost": (AdaBoostClassifier, AdaBoostRegressor),
    "boosting": (
        GradientBoostingClassifier,
        GradientBoostingRegressor,
        GradientBoostingRanker,
        GradientBoostingSurvival,
    ),
    BLEND: (WeightedEnsembleClassifier, WeightedEnsembleRegressor),
}
_BASELINES = {"classification": DummyClassifier, "regression": DummyRegressor}
METHODS = tuple(_ESTIMATORS)
DEFAULT_METHODS = tuple(name for name in METHODS if name != "extra_trees")
DEFAULT_MEMBERS = tuple(name for name in DEFAULT_METHODS if name != BLEND)


def make_estimator(method: str, task: str, effort: str = "normal") -> Any:
    """The method's estimator, not fitted. `effort` is boosting's."""
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    if (kind := _kind_of(method, task)) is None:
        others = ", ".join(name for name in METHODS if _kind_of(name, task))
        raise ValueError(f"The method {method!r} is not for {task}. Choose from {others}.")
    if method == BLEND:
        return kind([(name, make_estimator(name, task, effort)) for name in DEFAULT_MEMBERS])
    if method == "boosting":
        return kind(effort=effort)
    if method != "tree":
        return kind()
    # One mistake in a pure leaf would swamp the log loss, and leave it too noisy to compare.
    return kind(pruning="cost_complexity", **({"smoothing": 0.01} if task == "classification" else {}))


def methods_for(data: TrainingSet) -> list[str]:
    """Those that can learn these rows."""
    kinds = {name: kind for name in METHODS if (kind := _kind_of(name, data.task.name))}
    if data.offsets is not None:
        return ["boosting"]
    return [name for name in kinds if kinds[name]._takes_several_targets or not isinstance(data.task, SeveralNumbers)]


def suit_estimator(method: str, data: TrainingSet, effort: str, metric: Any) -> Any:
    """`make_estimator` for these rows. Boosting minimises the deviance that it is to be judged by."""
    estimator = make_estimator(method, data.task.name, effort)
    if method not in (able := methods_for(data)):
        lack = "an offset" if data.offsets is not None else "several targets"
        raise ValueError(f"The method {method!r} does not take {lack}. Choose from {', '.join(able)}.")
    if method == "tree" and not data.task.is_plain:  # which cannot be pruned
        return estimator.set_params(pruning=None, min_samples_leaf=20)
    return estimator.set_params(**loss_for(metric)) if method == "boosting" else estimator


def method_of(estimator: Any) -> str | None:
    return next((name for name, kinds in _ESTIMATORS.items() if isinstance(estimator, kinds)), None)


def make_baseline(data: TrainingSet, metric: Any) -> Any:
    """It ignores the features, and answers with the shares of the classes or with the mean.

    Where there is more to it, as with offsets or survival curves, it is a booster whose one tree may not split.
    """
    if data.task.is_plain and data.offsets is None:
        return _BASELINES[data.task.name]()
    booster = suit_estimator("boosting", data, "quick", metric)
    return booster.set_params(n_estimators=1, min_samples_leaf=1.0)


def make_linear(data: TrainingSet, metric: Any) -> LinearReference | None:
    """For a table with one target of classes or numbers."""
    if not data.task.is_plain or isinstance(data, Samples):
        return None
    return LinearReference(LogLoss() if data.task.n_classes else GradientBoostingRegressor(**loss_for(metric))._loss())


def _kind_of(method: str, task: str) -> Any:
    return next((kind for kind in _ESTIMATORS[method] if kind._task.name == task), None)


def loss_for(metric: Any) -> dict[str, Any]:
    if (power := power_of(metric)) is None:
        return {}
    return {"loss": "tweedie", "power": power} if 1 < power < 2 else {"loss": "poisson" if power == 1 else "gamma"}
