"""Each row is of one of several classes."""

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weald.runtime.arrays import Floats
from weald.tasks import metrics
from weald.tasks.base import Task, Weighed
from weald.tasks.links import Link
from weald.tasks.metrics import Answers, Metric

_METRICS = {
    "log_loss": Metric(metrics.log_loss, False, (0, math.inf), needs_probabilities=True),
    "accuracy": Metric(metrics.accuracy, True, (0, 1)),
    "auc": Metric(metrics.auc, True, (0, 1), needs_probabilities=True),
    "balanced_accuracy": Metric(metrics.balanced_accuracy, True, (0, 1)),
    "kappa": Metric(metrics.kappa, True, (-1, 1)),
    "f1": Metric(metrics.f1, True, (0, 1)),
    "brier": Metric(metrics.brier, False, (0, 2), needs_probabilities=True),
}


class Decision(NamedTuple):
    """What the user has chosen for a model of two classes."""

    positive: int  # a position in the classes
    threshold: float | None = None  # the least probability at which it is predicted; None predicts the likelier class


@dataclass(frozen=True, eq=False)
class Classification(Task):
    classes: NDArray[Any] = field(kw_only=True)
    positive: int | None = None  # a position in `classes`, where there are two and one has been chosen
    decision: Decision | None = None  # which a model file keeps

    name = "classification"
    is_stratified = True
    metrics: ClassVar[dict[str, Metric]] = _METRICS
    usual_metrics = ("log_loss", "accuracy", "auc")

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        from weald.data import target

        classes, positions = target.find_classes(target.check_labels(y, n_rows))
        return cls(classes=classes), positions

    @classmethod
    def for_target(cls, y: Any) -> type[Task]:
        from weald.tasks.several import SeveralLabels, has_several_columns

        return SeveralLabels if has_several_columns(y) else cls

    def encode(self, y: Any, n_rows: int | None = None) -> NDArray[Any]:
        from weald.data import target

        return target.encode_labels(target.check_labels(y, n_rows), self.classes)

    def decode(self, y: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.classes[y])

    def weigh_classes(self, class_weight: Any, y: NDArray[Any], weights: Floats | None) -> Weighed:
        from weald.data import target

        if class_weight is None:
            return weights, None
        factors: Floats = target.weigh_classes(class_weight, self.classes, y, weights)
        with np.errstate(over="ignore"):
            weights = factors[y] if weights is None else weights * factors[y]
        target.check_total_weight(weights)
        return weights, factors

    def with_positive(self, label: Any, y: NDArray[Any], weights: Floats | None) -> Task:
        """The rarer of two classes unless told or decided, and the later in a tie."""
        if self.n_classes != 2:
            return super().with_positive(label, y, weights)
        if label is None:
            first, second = np.bincount(y, weights, 2)
            return replace(self, positive=self.decision.positive if self.decision else int(second <= first))
        return replace(self, positive=self._position_of(label))

    def deciding(self, label: Any, threshold: Any) -> Task:
        """What is None stays as it was decided. Failing that, the positive class is the second."""
        if self.n_classes != 2:
            return super().deciding(label, threshold)
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise ValueError(f"threshold must be a probability from 0 to 1, not {threshold!r}.")
        before = self.decision or Decision(1)
        positive = before.positive if label is None else self._position_of(label)
        if threshold is None:  # one that was for the other class would mean something else now
            return replace(self, decision=before if positive == before.positive else Decision(positive))
        return replace(self, decision=Decision(positive, float(threshold)))

    def _position_of(self, label: Any) -> int:
        if label not in (labels := self.classes.tolist()):
            raise ValueError(f"positive must be one of the classes, {labels[0]!r} or {labels[1]!r}, not {label!r}.")
        return int(labels.index(label))

    @property
    def labels(self) -> NDArray[Any]:
        return self.classes

    @property
    def positive_label(self) -> Any:
        return None if self.positive is None else self.classes.tolist()[self.positive]

    @classmethod
    def of_scores(cls, labels: NDArray[Any] | None, link: Link, n_scores: int) -> Task:
        if labels is None:
            raise ValueError("the model is of another kind")
        is_logit = link == "logit" and (len(labels), n_scores) == (2, 1)
        if not (is_logit or (link in ("identity", "softmax") and n_scores == len(labels))):
            raise ValueError("the link does not suit the scores and the classes")
        return cls(link, classes=labels)

    def boosted(self, link_of_loss: Link, n_scores: int) -> Task:
        if self.n_classes == 1:
            raise ValueError("Gradient boosting needs two classes or more, but y has only one class.")
        return replace(self, link="logit" if self.n_classes == 2 else "softmax")

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @property
    def scale(self) -> str:
        return {"logit": "log-odds", "softmax": "softmax score"}.get(self.link, "probability")

    def score_names(self) -> list[str]:
        """A lone score is the log-odds of the second class."""
        return [str(label) for label in self.classes[self.link == "logit" :]]

    def choose(self, responses: Floats) -> NDArray[Any]:
        if self.decision is None or self.decision.threshold is None:
            return np.asarray(responses.argmax(axis=1))
        positive, threshold = self.decision.positive, self.decision.threshold
        return np.where(responses[:, positive] >= threshold, positive, 1 - positive)

    def as_responses(self, y: NDArray[Any]) -> Floats:
        return np.asarray(y[..., None] == np.arange(self.n_outputs), np.float64)

    def adopt(self, responses: Floats, member: Task, vote: bool) -> Floats:
        places = self.places_of(member)
        if vote:
            return self.as_responses(places[member.choose(responses)])
        adopted = np.zeros((len(responses), self.n_outputs))
        adopted[:, places] = responses
        return adopted

    def places_of(self, member: Task) -> NDArray[np.intp]:
        """The position here of each of a member's classes. It may never have seen the others."""
        positions = {label: position for position, label in enumerate(self.classes)}
        own = member.decode(np.arange(member.n_classes))
        if strangers := [label for label in own if label not in positions]:
            raise ValueError(f"A member has the class {strangers[0]}, which was not seen in training.")
        return np.array([positions[label] for label in own], np.intp)

    def prior(self, y: NDArray[Any], weights: Floats | None) -> Floats:
        """The classes' shares of the weight."""
        return np.asarray(np.bincount(y, weights, self.n_outputs) / float(len(y) if weights is None else weights.sum()))

    def errors(self, y: NDArray[Any], responses: Floats) -> Floats:
        return np.asarray(self.choose(responses) != y, np.float64)

    def answers(self, y: NDArray[Any], weights: Floats | None, responses: Floats) -> Answers:
        return Answers(y, weights, self.choose(responses), responses, self.n_outputs, self.positive)
