"""All that the rest of weald may ask of a task.

A target is *encoded* as an array with an entry for each row: a position in the classes, a float, several floats or a
record. A scorer gives *raw scores*, which the link turns into
*responses*: a matrix with a row for each case, of probabilities or of numbers.

The checks of a target need pandas, so a task imports them on use. Predicting needs only NumPy.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from weald.runtime.arrays import Floats, IndexArray
from weald.tasks.links import INVERSE_LINKS, Link
from weald.tasks.metrics import Answers, Metric

Weighed: TypeAlias = tuple[Floats | None, Floats | None]


@dataclass(frozen=True, eq=False)
class Task(ABC):
    link: Link = "identity"

    name: ClassVar[str]  # as `task=` takes it
    is_plain: ClassVar[bool] = True  # whether a row's target is one class or one number, as every method takes
    is_stratified: ClassVar[bool] = False  # whether folds keep the share of each value of the target
    metrics: ClassVar[dict[str, Metric]]
    usual_metrics: ClassVar[tuple[str, ...]]  # the first ranks methods, and the rest stand beside it in a summary

    # The target.

    @classmethod
    @abstractmethod
    def learn(cls, y: Any, n_rows: int) -> tuple["Task", NDArray[Any]]:
        """Check the caller's target, and return the task with the encoded target."""

    @abstractmethod
    def encode(self, y: Any, n_rows: int | None = None) -> NDArray[Any]:
        """The target of other rows than those that the task was learned from."""

    @classmethod
    def for_target(cls, y: Any) -> type["Task"]:
        """Its twin for several targets, if it has one and `y` has several columns."""
        return cls

    def with_groups(self, y: NDArray[Any], groups: IndexArray | None) -> NDArray[Any]:
        """The encoded target, in a task to which the rows' groups belong."""
        return y

    def strata(self, y: NDArray[Any]) -> NDArray[Any]:
        """What folds keep the shares of, as whole numbers from 0."""
        return y if self.is_stratified else np.zeros(len(y), np.intp)

    def signals(self, y: NDArray[Any], weights: Floats | None) -> Floats:
        """Numbers that rise with the target, as outputs x rows, for derived features to learn."""
        return np.asarray(y, np.float64).reshape(len(y), -1).T

    def as_columns(self, values: NDArray[Any], called: str) -> dict[str, Any]:
        """Encoded targets or predictions, as named columns of a frame."""
        return {called: self.decode(values)}

    def decode(self, y: NDArray[Any]) -> NDArray[Any]:
        """In the caller's own values."""
        return y

    @property
    def description(self) -> str:
        return self.name

    def weigh_classes(self, class_weight: Any, y: NDArray[Any], weights: Floats | None) -> Weighed:
        """The rows' weights under `class_weight`, which may be None, and the factor of each class."""
        if class_weight is not None:
            raise ValueError(
                f"class_weight is for classification of one target. Use sample_weight in a {self.description}."
            )
        return weights, None

    def with_positive(self, label: Any, y: NDArray[Any], weights: Floats | None) -> "Task":
        """With the class that F1 and its kin speak of. None leaves it to the rows."""
        if label is not None:
            raise ValueError(f"positive={label!r} needs a target with two classes.")
        return self

    def deciding(self, label: Any, threshold: Any) -> "Task":
        """With the positive class, and the probability from which it is predicted, that a model is to keep."""
        raise ValueError("A positive class or a threshold needs a model with two classes.")

    @property
    def labels(self) -> NDArray[Any] | None:
        """The sorted classes, in a task that has any."""
        return None

    @property
    def n_classes(self) -> int:
        return 0 if self.labels is None else len(self.labels)

    @property
    def positive_label(self) -> Any:
        return None

    # The model.

    @classmethod
    @abstractmethod
    def of_scores(cls, labels: NDArray[Any] | None, link: Link, n_scores: int) -> "Task":
        """The task of a saved model. What does not fit together is a ValueError."""

    @property
    def saved(self) -> dict[str, Any] | None:
        """What a file needs beside the classes and the link: its `kind`, and then the arguments of `restored`."""
        return None

    @classmethod
    def restored(cls, link: Link, n_scores: int, **saved: Any) -> "Task":
        return cls.of_scores(None, link, n_scores)

    @abstractmethod
    def boosted(self, link_of_loss: Link, n_scores: int) -> "Task":
        """With the link through which a sum of boosted scores answers."""

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The number of responses in a row."""

    @property
    @abstractmethod
    def scale(self) -> str:
        """What a raw score measures, in a user's words."""

    @abstractmethod
    def score_names(self) -> list[str]: ...

    def respond(self, raw_scores: Floats) -> Floats:
        return INVERSE_LINKS[self.link](raw_scores)

    @abstractmethod
    def choose(self, responses: Floats) -> NDArray[Any]:
        """The prediction, encoded as the target is."""

    def predict(self, responses: Floats) -> NDArray[Any]:
        return self.decode(self.choose(responses))

    @abstractmethod
    def as_responses(self, y: NDArray[Any]) -> Floats:
        """Those of a model that is sure of these encoded targets."""

    @abstractmethod
    def adopt(self, responses: Floats, member: "Task", vote: bool) -> Floats:
        """The responses of an ensemble's member, in the columns of this task's. With `vote`, only its choice counts."""

    def prior(self, y: NDArray[Any], weights: Floats | None) -> Floats:
        """What the trees' responses are smoothed towards, if the task smooths them."""
        return np.zeros(self.n_outputs)

    # Judging it.

    def metric_named(self, name: str) -> Metric | None:
        """One of `metrics`, or one that is worked out only on request."""
        return self.metrics.get(name)

    def complete(self, answers: Answers, estimator: Any, X: Any) -> Answers:
        """With whatever else a metric needs from the estimator than its predictions."""
        return answers

    @abstractmethod
    def errors(self, y: NDArray[Any], responses: Floats) -> Floats:
        """Of each row, by the plainest measure: the one that out-of-bag curves show."""

    @abstractmethod
    def answers(self, y: NDArray[Any], weights: Floats | None, responses: Floats) -> Answers:
        """What the metrics read."""
