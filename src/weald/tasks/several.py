"""Each row has several numbers, or several labels that are each yes or no. Both are encoded as rows of floats."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from weald.runtime.arrays import Floats
from weald.tasks.base import Task
from weald.tasks.classification import Classification
from weald.tasks.links import Link
from weald.tasks.metrics import Answers, Metric
from weald.tasks.regression import Regression


def has_several_columns(y: Any) -> bool:
    from weald.data.several_targets import count_columns

    return count_columns(y) > 1


def of_each_target(answers: Answers) -> Iterator[Answers]:
    for k, (y, predicted) in enumerate(zip(answers.y.T, answers.predicted.T, strict=True)):
        if answers.probabilities is None:
            yield Answers(y, answers.weights, predicted)
        else:
            chances = np.column_stack([1 - answers.probabilities[:, k], answers.probabilities[:, k]])
            yield Answers(y.astype(np.intp), answers.weights, predicted.astype(np.intp), chances, 2, 1)


def _mean_over_targets(function: Callable[[Answers], float], answers: Answers) -> float:
    """Of those on which it is defined."""
    scores = [score for each in of_each_target(answers) if not math.isnan(score := function(each))]
    return sum(scores) / len(scores) if scores else math.nan


def _averaged(metrics: dict[str, Metric]) -> dict[str, Metric]:
    return {name: each._replace(function=partial(_mean_over_targets, each.function)) for name, each in metrics.items()}


def _all_right(answers: Answers) -> float:
    return answers.mean((answers.y == answers.predicted).all(axis=1))


@dataclass(frozen=True, eq=False)
class SeveralNumbers(Regression):
    names: tuple[str, ...] = field(kw_only=True)

    is_plain = False
    metrics: ClassVar[dict[str, Metric]] = _averaged(Regression.metrics)
    usual_metrics = ("r2", "rmse", "mae")  # only the first gives targets of unlike scale an equal say

    @property
    def description(self) -> str:
        return "table with several targets"

    @property
    def outputs(self) -> dict[str, int | slice]:
        return {"prediction": slice(None)}

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        from weald.data.several_targets import split_columns

        task = cls(names=tuple(split_columns(y)))
        return task, task.encode(y, n_rows)

    def encode(self, y: Any, n_rows: int | None = None) -> NDArray[Any]:
        from weald.data import target
        from weald.data.several_targets import check_each

        return np.column_stack(check_each(y, self.names, lambda _, column: target.check_numbers(column, n_rows)))

    def as_columns(self, values: NDArray[Any], called: str) -> dict[str, Any]:
        return {f"{called}_{name}": column for name, column in zip(self.names, self.decode(values).T, strict=True)}

    @property
    def saved(self) -> dict[str, Any]:
        return {"kind": "several_numbers", "names": list(self.names)}

    @classmethod
    def restored(cls, link: Link, n_scores: int, **saved: Any) -> Task:
        if link != "identity" or len(saved["names"]) != n_scores or n_scores < 2:
            raise ValueError("the link or the scores do not suit the targets")
        return cls(names=tuple(map(str, saved["names"])))

    def boosted(self, link_of_loss: Link, n_scores: int) -> Task:
        return replace(self, link=link_of_loss)

    @property
    def n_outputs(self) -> int:
        return len(self.names)

    def score_names(self) -> list[str]:
        return list(self.names)

    def as_responses(self, y: NDArray[Any]) -> Floats:
        return y

    def adopt(self, responses: Floats, member: Task, vote: bool) -> Floats:
        if member.n_outputs != self.n_outputs:
            raise ValueError(f"A model of {member.n_outputs} targets cannot answer for {self.n_outputs}.")
        return member.choose(responses) if vote else responses

    def errors(self, y: NDArray[Any], responses: Floats) -> Floats:
        return np.asarray(np.square(self.choose(responses) - y).mean(axis=1))


@dataclass(frozen=True, eq=False)
class SeveralLabels(SeveralNumbers):
    """A response is the probability of a label's second value. Trees treat the labels as numbers that are 0 or 1."""

    pairs: tuple[NDArray[Any], ...] = field(kw_only=True)  # each label's two values, sorted

    name = "classification"
    metrics: ClassVar[dict[str, Metric]] = _averaged(Classification.metrics) | {
        "accuracy": Metric(_all_right, True, (0, 1))
    }
    usual_metrics = ("log_loss", "accuracy", "auc")

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        from weald.data.several_targets import check_each, split_columns, two_values

        names = tuple(split_columns(y))
        task = cls(names=names, pairs=tuple(check_each(y, names, lambda _, column: two_values(column, n_rows))))
        return task, task.encode(y, n_rows)

    def encode(self, y: Any, n_rows: int | None = None) -> NDArray[Any]:
        from weald.data import target
        from weald.data.several_targets import check_each

        def positions(k: int, column: Any) -> NDArray[Any]:
            return target.encode_labels(target.check_labels(column, n_rows), self.pairs[k])

        return np.column_stack(check_each(y, self.names, positions)).astype(np.float64)

    def decode(self, y: NDArray[Any]) -> NDArray[Any]:
        columns = [pair[column.astype(np.intp)] for pair, column in zip(self.pairs, y.T, strict=True)]
        are_alike = len({pair.dtype.kind for pair in self.pairs}) == 1
        return np.column_stack(columns if are_alike else [column.astype(object) for column in columns])

    def probabilities(self, responses: Floats) -> list[Floats]:
        """For each label, those of its two values."""
        return [np.column_stack([1 - column, column]) for column in responses.T]

    @property
    def saved(self) -> dict[str, Any]:
        return {"kind": "several_labels", "names": list(self.names), "pairs": list(self.pairs)}

    @classmethod
    def restored(cls, link: Link, n_scores: int, **saved: Any) -> Task:
        names, pairs = tuple(map(str, saved["names"])), tuple(saved["pairs"])
        are_pairs = all(isinstance(pair, np.ndarray) and pair.shape == (2,) for pair in pairs)
        if link not in ("identity", "sigmoid") or not are_pairs or not len(names) == len(pairs) == n_scores > 1:
            raise ValueError("the link or the scores do not suit the labels")
        return cls(link, names=names, pairs=pairs)

    @property
    def scale(self) -> str:
        return "log-odds" if self.link == "sigmoid" else "probability"

    def choose(self, responses: Floats) -> NDArray[Any]:
        return np.asarray(responses > 0.5, np.float64)

    def prior(self, y: NDArray[Any], weights: Floats | None) -> Floats:
        return np.asarray(np.average(y, axis=0, weights=weights))

    def answers(self, y: NDArray[Any], weights: Floats | None, responses: Floats) -> Answers:
        return Answers(y, weights, self.choose(responses), responses)
