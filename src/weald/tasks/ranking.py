"""Each row answers a query, and is more or less relevant to it. Only the order of a query's scores matters."""

import math
import re
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks.base import Task
from weald.tasks.links import Link
from weald.tasks.metrics import Answers, Metric
from weald.tasks.regression import Regression

RECORD = np.dtype([("relevance", "f8"), ("query", "i8")])
_MOST_RELEVANT = 31


def gains_of(relevance: Floats) -> Floats:
    """2 ** relevance - 1, exactly so for whole grades."""
    whole = np.floor(relevance)
    return np.asarray(np.ldexp(_kernel.exp((relevance - whole) * math.log(2)), whole.astype(np.int32)) - 1)


class _Ranked(NamedTuple):
    """The rows, query after query and the highest score first."""

    order: IndexArray
    queries: IndexArray  # numbered from 0
    places: IndexArray  # within the query, from 0
    ties: IndexArray  # a number that the rows of one query and score share

    @classmethod
    def by(cls, scores: Floats, queries: NDArray[Any]) -> "_Ranked":
        order = np.lexsort((-scores, queries))
        begins = np.append(True, np.diff(queries[order]) != 0)
        numbers = begins.cumsum() - 1
        ties = (begins | np.append(True, np.diff(scores[order]) != 0)).cumsum() - 1
        return cls(order, numbers, np.arange(len(order)) - np.flatnonzero(begins)[numbers], ties)

    def dcg(self, gains: Floats, depth: int) -> Floats:
        """Of each query. Tied rows share their gains, which is the mean over all their orders."""
        shared = (np.bincount(self.ties, gains[self.order]) / np.bincount(self.ties))[self.ties]
        discounts = (self.places < depth) / _kernel.log(self.places.astype(np.float64) + 2)
        return np.asarray(np.bincount(self.queries, shared * discounts), np.float64)

    def mean_over_queries(self, parts: Floats, wholes: Floats, weights: Floats | None) -> float:
        """Of those that have a relevant row. Each counts by the mean weight of its rows."""
        by_query = np.bincount(self.queries, None if weights is None else weights[self.order]) / np.bincount(
            self.queries
        )
        counted = wholes > 0
        return (
            float(np.average(parts[counted] / wholes[counted], weights=by_query[counted]))
            if counted.any()
            else math.nan
        )


def ndcg(answers: Answers, depth: int) -> float:
    gains, queries = gains_of(answers.y["relevance"]), answers.y["query"]
    ranked, ideal = _Ranked.by(answers.predicted, queries), _Ranked.by(gains, queries)
    return ranked.mean_over_queries(ranked.dcg(gains, depth), ideal.dcg(gains, depth), answers.weights)


def mean_average_precision(answers: Answers) -> float:
    """A row is relevant if its relevance is above 0. Tied rows are all taken together, as scikit-learn does."""
    ranked = _Ranked.by(answers.predicted, answers.y["query"])
    is_relevant = (answers.y["relevance"][ranked.order] > 0).astype(np.float64)
    totals = np.asarray(np.bincount(ranked.queries, is_relevant), np.float64)
    precisions = (is_relevant.cumsum() - (totals.cumsum() - totals)[ranked.queries]) / (ranked.places + 1)
    last_of_tie = np.bincount(ranked.ties).cumsum() - 1
    sums = np.bincount(ranked.queries, is_relevant * precisions[last_of_tie[ranked.ties]])
    return ranked.mean_over_queries(np.asarray(sums, np.float64), totals, answers.weights)


def _ndcg_at(depth: int) -> Metric:
    return Metric(partial(ndcg, depth=depth), True, (0, 1))


@dataclass(frozen=True, eq=False)
class Ranking(Regression):
    link: Link = "score"

    name = "ranking"
    is_plain = False
    metrics: ClassVar[dict[str, Metric]] = {
        "ndcg@10": _ndcg_at(10),
        "ndcg@3": _ndcg_at(3),
        "map": Metric(mean_average_precision, True, (0, 1)),
    }
    usual_metrics = ("ndcg@10", "ndcg@3", "map")

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        return cls(), cls().encode(y, n_rows)

    def encode(self, y: Any, n_rows: int | None = None) -> NDArray[Any]:
        from weald.data import target

        relevance = target.check_numbers(y, n_rows)
        target.refuse_rows(relevance < 0, relevance, "The relevance is negative", "Grade it from 0 up.")
        remedy = f"Each grade doubles a row's gain, so group the values into grades from 0 to {_MOST_RELEVANT} at most."
        target.refuse_rows(relevance > _MOST_RELEVANT, relevance, "The relevance is too high", remedy)
        return relevance

    def with_groups(self, y: NDArray[Any], groups: IndexArray | None) -> NDArray[Any]:
        if groups is None:
            raise ValueError("Ranking needs groups: for each row, the query that it answers.")
        records = np.empty(len(y), RECORD)
        records["relevance"], records["query"] = y, groups
        return records

    def decode(self, y: NDArray[Any]) -> NDArray[Any]:
        return y["relevance"] if y.dtype == RECORD else y

    def signals(self, y: NDArray[Any], weights: Floats | None) -> Floats:
        means = np.bincount(y["query"], y["relevance"]) / np.maximum(np.bincount(y["query"]), 1)
        return np.asarray((y["relevance"] - means[y["query"]])[None])

    @property
    def saved(self) -> dict[str, Any]:
        return {"kind": "ranking"}

    @classmethod
    def of_scores(cls, labels: NDArray[Any] | None, link: Link, n_scores: int) -> Task:
        if labels is not None or (link, n_scores) != ("score", 1):
            raise ValueError("the model is of another kind")
        return cls()

    def boosted(self, link_of_loss: Link, n_scores: int) -> Task:
        return self

    @property
    def scale(self) -> str:
        return "ranking score"

    def metric_named(self, name: str) -> Metric | None:
        depth = re.fullmatch(r"ndcg@([1-9]\d*)", name)
        return _ndcg_at(int(depth[1])) if depth else super().metric_named(name)
