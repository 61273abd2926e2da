"""Each row was watched for a time, at whose end it had its event or was censored. A model gives it a risk."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.runtime.arrays import Floats
from weald.tasks.base import Task, Weighed
from weald.tasks.links import Link
from weald.tasks.metrics import Answers, Metric
from weald.tasks.regression import Regression

RECORD = np.dtype([("event", "?"), ("time", "f8")])  # as scikit-survival takes it
_N_SCORED_TIMES = 30


class LifeTable(NamedTuple):
    """With an entry for each distinct time."""

    times: Floats
    events: Floats  # their weight
    censored: Floats
    at_risk: Floats  # just before

    @classmethod
    def of(cls, y: NDArray[Any], weights: Floats | None, risks: Floats | None = None) -> "LifeTable":
        """With `risks`, a row counts that many times among those at risk."""
        times, places = np.unique(y["time"], return_inverse=True)
        weights = np.ones(len(y)) if weights is None else weights
        events, censored, leaving = (
            np.asarray(np.bincount(places, weights * each, len(times)), np.float64)
            for each in (y["event"], ~y["event"], 1.0 if risks is None else risks)
        )
        return cls(times, events, censored, leaving[::-1].cumsum()[::-1])

    def cumulative_hazard(self, times: Floats) -> Floats:
        """By Nelson and Aalen, or with risks by Breslow."""
        return self._at(times, (self.events / self.at_risk).cumsum(), 0)

    def survival(self, times: Floats) -> Floats:
        """By Kaplan and Meier."""
        return self._at(times, (1 - self.events / self.at_risk).cumprod(), 1)

    def uncensored(self, times: Floats) -> Floats:
        """The chance of not being censored up to each time. An event comes before a censoring at the same time."""
        exposed = np.maximum(self.at_risk - self.events, self.censored)
        return self._at(times, (1 - self.censored / np.where(exposed > 0, exposed, 1)).cumprod(), 1)

    def _at(self, times: Floats, steps: Floats, first: float) -> Floats:
        return np.asarray(np.append(first, steps)[self.times.searchsorted(times, "right")])


def concordance(answers: Answers) -> float:
    """Harrell's: of the pairs in which one row is known to have had its event first, how often it is the riskier."""
    y, weights = answers.y, np.ones(len(answers.y)) if answers.weights is None else answers.weights
    stages = 2 * np.unique(y["time"], return_inverse=True)[1] + ~y["event"]
    order, ranks = np.argsort(-stages, kind="stable"), np.unique(answers.predicted, return_inverse=True)[1]
    events = y["event"][order].astype(np.float64)
    concordant, comparable = _kernel.count_concordant(
        stages[order], ranks[order], events, weights[order] / weights.max()
    )
    return concordant / comparable if comparable else math.nan


def integrated_brier_score(answers: Answers) -> float:
    """By Graf et al. (1999). The rows that are still watched stand in for those that were censored."""
    if answers.curves is None or len(answers.curves[0]) < 2:
        return math.nan
    (times, survival), y = answers.curves, answers.y
    table = LifeTable.of(y, answers.weights)
    until_event = table.uncensored(np.nextafter(y["time"], -np.inf))
    scores = [
        answers.mean(
            np.where(y["time"] > time, (1 - chances) ** 2 / (watched or 1), y["event"] * chances**2 / until_event)
        )
        for time, chances, watched in zip(times, survival.T, table.uncensored(times), strict=True)
    ]
    return float((np.diff(times) * np.add(scores[1:], scores[:-1])).sum() / 2 / (times[-1] - times[0]))


@dataclass(frozen=True, eq=False)
class Survival(Regression):
    """A booster's risk is the logarithm of a hazard ratio, and a forest's is the ratio itself."""

    name = "survival"
    is_plain = False
    metrics: ClassVar[dict[str, Metric]] = {
        "concordance": Metric(concordance, True, (0, 1)),
        "integrated_brier": Metric(integrated_brier_score, False, (0, 1)),
    }
    usual_metrics = ("concordance", "integrated_brier")

    @property
    def description(self) -> str:
        return "survival task"

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        records = cls().encode(y, n_rows)
        if not records["event"].any():
            raise ValueError("y has no events at all: every row is censored, so there is no risk to learn.")
        return cls(), records

    def encode(self, y: Any, n_rows: int | None = None) -> NDArray[Any]:
        from weald.data.survival_target import check_survival

        times, events = check_survival(y, n_rows)
        records = np.empty(len(times), RECORD)
        records["time"], records["event"] = times, events
        return records

    def weigh_classes(self, class_weight: Any, y: NDArray[Any], weights: Floats | None) -> Weighed:
        if weights is not None and not weights[y["event"]].any():
            raise ValueError("Every row with an event has a weight of 0, so there is no risk to learn.")
        return super().weigh_classes(class_weight, y, weights)

    def strata(self, y: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(y["event"], np.intp)

    def signals(self, y: NDArray[Any], weights: Floats | None) -> Floats:
        """The deviance residuals of the events from those that were to be expected in that time."""
        expected = LifeTable.of(y, weights).cumulative_hazard(y["time"])
        excess = y["event"] - expected
        deviances = -2 * (excess + _kernel.log(np.where(y["event"], expected, 1)))
        return np.asarray((np.sign(excess) * np.sqrt(np.maximum(deviances, 0)))[None])

    def as_columns(self, values: NDArray[Any], called: str) -> dict[str, Any]:
        return {name: values[name] for name in ("time", "event")} if values.dtype == RECORD else {called: values}

    @property
    def saved(self) -> dict[str, Any]:
        return {"kind": "survival"}

    @classmethod
    def of_scores(cls, labels: NDArray[Any] | None, link: Link, n_scores: int) -> Task:
        if labels is not None or n_scores != 1 or link not in ("identity", "score"):
            raise ValueError("the model is of another kind")
        return cls(link)

    def boosted(self, link_of_loss: Link, n_scores: int) -> Task:
        return Survival("score")

    @property
    def scale(self) -> str:
        return "log hazard ratio" if self.link == "score" else "hazard ratio"

    def score_names(self) -> list[str]:
        return ["risk"]

    def complete(self, answers: Answers, estimator: Any, X: Any) -> Answers:
        """The curves are taken between the 10th and the 90th percentile of these rows' times."""
        while hasattr(estimator, "steps"):  # a pipeline passes on neither of the two methods
            X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
        first, last = np.quantile(answers.y["time"], [0.1, 0.9])
        times = np.unique(np.linspace(first, last, _N_SCORED_TIMES))
        if hasattr(estimator, "predict_survival"):
            return replace(answers, curves=(times, estimator.predict_survival(X, times)))
        if not hasattr(estimator, "predict_survival_function"):
            return answers
        steps = np.insert(estimator.predict_survival_function(X, return_array=True), 0, 1, axis=1)  # scikit-survival's
        return replace(answers, curves=(times, steps[:, np.searchsorted(estimator.unique_times_, times, "right")]))
