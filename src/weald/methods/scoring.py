"""The metric that decides, whether it is one of weald's or any scikit-learn scorer.

This is the one file that reads what is private to scikit-learn: a scorer's function, sign and keywords.
"""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from inspect import isfunction, signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, get_scorer, get_scorer_names, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from weald.data.training import TrainingSet
from weald.methods.metadata import takes_any_keyword
from weald.runtime.arrays import Floats
from weald.runtime.notices import warn
from weald.tasks import TASKS, Task
from weald.tasks.metrics import Answers, Metric

# How their names begin.
_SCORERS_OF_SHARES = ("precision", "recall", "jaccard", "average_precision", "f1_", "roc_auc", "top_k")


@dataclass(frozen=True)
class Scoring:
    name: str
    metric: Metric | None = None
    scorer: Any = None
    is_weighted: bool = True

    @property
    def greater_is_better(self) -> bool:
        return self.metric is None or self.metric.greater_is_better

    @property
    def sign(self) -> int:
        """Times a score, it makes the greater the better."""
        return 1 if self.greater_is_better else -1

    @property
    def bounds(self) -> tuple[float, float]:
        if self.metric is not None:
            return self.metric.bounds
        is_share = self.name.startswith(_SCORERS_OF_SHARES) and self.name in get_scorer_names()
        return (0, 1) if is_share else (-math.inf, math.inf)

    def reads_probabilities(self, task: Task) -> bool:
        """A scorer may."""
        return task.n_classes > 0 and (self.metric is None or self.metric.needs_probabilities)

    def under(self, weights: Floats | None) -> "Scoring":
        """For rows that have these weights, which a scorer need not take."""
        if weights is None or self.scorer is None:
            return self
        if _declines_weights(self.scorer):
            return replace(self, is_weighted=False)
        function = getattr(self.scorer, "_score_func", self.scorer)
        if "sample_weight" in signature(function).parameters or takes_any_keyword(function):
            return self
        warn(f"The scorer {self.name} takes no sample_weight, so in its scores every row counts the same.")
        return replace(self, is_weighted=False)

    def score(self, answers: Answers, test: TrainingSet, model: Any = None, raw: Floats | None = None) -> float:
        """A blend, or a booster cut short, has answers but no `model`. It may have `raw` scores."""
        if self.metric is None:
            model = _Replay(answers, test.task, raw) if model is None or test.offsets is not None else model
            extras = {"sample_weight": test.weights} if self.is_weighted and test.weights is not None else {}
            return float(self.scorer(model, test.table(), test.task.decode(test.y), **extras))
        if self.metric.needs_probabilities and answers.probabilities is None:
            lack = "gives NaN for them" if hasattr(model, "predict_proba") else "has no predict_proba"
            raise ValueError(
                f"{self.name} needs probabilities, but {type(model).__name__} {lack}. "
                "Choose a metric such as accuracy, or wrap it in CalibratedClassifierCV."
            )
        return self.metric(answers)

    def all_scores(self, answers: Answers, test: TrainingSet, model: Any = None) -> dict[str, float]:
        others = {name: metric(answers) for name, metric in test.task.metrics.items() if name != self.name}
        return {self.name: self.score(answers, test, model), **others}


def choose_scoring(metric: Any, task: Task, called: str = "metric") -> Scoring:
    """`called` is the parameter's name, for messages."""
    own = task.metrics
    metric = task.usual_metrics[0] if metric is None else metric
    if callable(metric):
        function = getattr(metric, "_score_func", metric)
        if isfunction(metric) and metric.__module__.startswith("sklearn.metrics."):
            raise ValueError(f"{called} takes a scorer, called as scorer(model, X, y). Wrap a metric in make_scorer.")
        name = getattr(function, "__name__", "score")
        name = f"neg_{name}" if getattr(metric, "_sign", 1) < 0 else name.strip("<>")
        return Scoring(f"{name}_scorer" if name in own else name, scorer=_for_positive(metric, task))
    if isinstance(metric, str) and (found := task.metric_named(metric)):
        return Scoring(metric, found)
    others = [name for name, other in TASKS.items() if metric in list(other.metrics)]
    if metric not in get_scorer_names() or others or task.name in ("ranking", "survival"):
        raise ValueError(
            f"{called} must be one of {', '.join(own)} for {task.name}, or a scikit-learn scorer, not {metric!r}."
            + "".join(f" If this is a {other}, set task." for other in others if called == "metric")
        )
    scorer = get_scorer(metric)
    if metric.endswith("likelihood_ratio") and task.positive_label is not None:  # these have no pos_label
        scorer._score_func = partial(_of_positive_and_rest, scorer._score_func, task.positive_label)
    return Scoring(metric, scorer=_for_positive(scorer, task))


def positive_of_scorer(scorer: Any, task: Task) -> Any:
    """The one of two classes that it would speak of in scikit-learn, or None."""
    label, labels = _pos_label(scorer)[0], task.decode(np.arange(2)).tolist() if task.n_classes == 2 else []
    return label if label in labels and not _is_mean(scorer) else None


def _for_positive(scorer: Any, task: Task) -> Any:
    """A copy that speaks of the task's positive class, unless it names one itself."""
    if task.positive_label is None or not _pos_label(scorer)[1]:
        return scorer
    scorer = copy(scorer)
    scorer._kwargs = scorer._kwargs | {"pos_label": None if _is_mean(scorer) else task.positive_label}
    return scorer


def _pos_label(scorer: Any) -> tuple[Any, bool]:
    """Its value, and whether that is only scikit-learn's usual default."""
    defaults, given = _keywords(scorer)
    label = (defaults | given).get("pos_label")
    return label, "pos_label" in defaults.keys() - given.keys() and label in (None, 1)


def _is_mean(scorer: Any) -> bool:
    """Of precision, recall or the like, over the classes."""
    defaults, given = _keywords(scorer)
    return "zero_division" in defaults and (defaults | given).get("average", "binary") != "binary"


def _keywords(scorer: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The defaults of its function, and the values that it was given."""
    if (function := getattr(scorer, "_score_func", None)) is None:
        return {}, {}
    defaults = {name: each.default for name, each in signature(function).parameters.items()}
    return defaults, getattr(function, "keywords", {}) | scorer._kwargs


def _of_positive_and_rest(function: Any, positive: Any, y: Any, predicted: Any) -> Any:
    return function(np.asarray(y) == positive, np.ravel(predicted) == positive)


def _declines_weights(scorer: Any) -> bool:
    """By `set_score_request(sample_weight=False)`."""
    is_asked = get_config()["enable_metadata_routing"] and hasattr(scorer, "_metadata_request")
    return bool(is_asked and scorer.get_metadata_routing().score.requests.get("sample_weight") is False)


class _Replay(BaseEstimator):
    """Hands a scorer the answers that were already given."""

    def __init__(self, answers: Answers, task: Task, raw: Floats | None) -> None:
        self.answers, self.task, self.raw, self.classes_ = answers, task, raw, task.labels

    @available_if(lambda self: self.raw is not None and self.task.n_classes)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats | None:
        self._for_rows_of(X)
        return self.raw

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        metric = accuracy_score if self.task.n_classes else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def predict(self, X: Any) -> NDArray[Any]:
        return self.task.decode(self._for_rows_of(X).predicted)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        return self._for_rows_of(X).responses

    def _for_rows_of(self, X: Any) -> Answers:
        if X.shape[0] != len(self.answers.y):
            raise ValueError("A scorer must predict on the rows that it is given, all at once.")
        return self.answers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if self.task.n_classes else "regressor"
        return tags
