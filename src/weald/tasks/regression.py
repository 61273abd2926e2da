"""Each row has a number. A model gives one estimate of it, several of its quantiles, or an interval."""

import math
import re
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from weald.runtime.arrays import Floats
from weald.tasks import metrics
from weald.tasks.base import Task
from weald.tasks.links import Link
from weald.tasks.metrics import Answers, Metric

_METRICS = {
    "rmse": Metric(metrics.rmse, False, (0, math.inf)),
    "mae": Metric(metrics.mae, False, (0, math.inf)),
    "r2": Metric(metrics.r2, True, (-math.inf, 1)),
}
_POWERS = {"poisson_deviance": 1.0, "tweedie_deviance": 1.5, "gamma_deviance": 2.0}


def power_of(metric: Any) -> float | None:
    """Of a deviance by its name. Another power than 1.5 is written as in "tweedie_deviance@1.3"."""
    if not isinstance(metric, str):
        return None
    given = re.fullmatch(r"tweedie_deviance@(1\.\d+)", metric)
    return float(given[1]) if given else _POWERS.get(metric)


@dataclass(frozen=True, eq=False)
class Regression(Task):
    name = "regression"
    metrics: ClassVar[dict[str, Metric]] = _METRICS
    usual_metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r2")

    @property
    def outputs(self) -> dict[str, int | slice]:
        """What a model hands out, by name, as columns of the responses."""
        return {"prediction": 0}

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        return Regression(), Regression().encode(y, n_rows)

    @classmethod
    def for_target(cls, y: Any) -> type[Task]:
        from weald.tasks.several import SeveralNumbers, has_several_columns

        return SeveralNumbers if cls is Regression and has_several_columns(y) else cls

    def encode(self, y: Any, n_rows: int | None = None) -> NDArray[Any]:
        from weald.data import target

        return target.check_numbers(y, n_rows)

    @classmethod
    def of_scores(cls, labels: NDArray[Any] | None, link: Link, n_scores: int) -> Task:
        if labels is not None:
            raise ValueError("the model is of another kind")
        if link not in (("identity", "log") if n_scores == 1 else ("sorted",)):
            raise ValueError("the link does not suit the scores and the classes")
        return Regression(link) if n_scores == 1 else Quantiles(n_levels=n_scores)

    def boosted(self, link_of_loss: Link, n_scores: int) -> Task:
        if link_of_loss not in ("identity", "log"):
            raise ValueError(f"The link of a regression's loss must be 'identity' or 'log', not {link_of_loss!r}.")
        return Regression(link_of_loss) if n_scores == 1 else Quantiles(n_levels=n_scores)

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def scale(self) -> str:
        return {"log": "log prediction", "sorted": "unsorted quantile"}.get(self.link, "prediction")

    def score_names(self) -> list[str]:
        return ["prediction"]

    def choose(self, responses: Floats) -> NDArray[Any]:
        return responses[:, self.outputs["prediction"]]

    def as_responses(self, y: NDArray[Any]) -> Floats:
        return np.asarray(y[:, None], np.float64)

    def adopt(self, responses: Floats, member: Task, vote: bool) -> Floats:
        numbers = member.choose(responses).reshape(len(responses), -1)
        if numbers.shape[1] != 1:
            raise ValueError(f"A model that predicts {numbers.shape[1]} numbers a row cannot be a member, which has 1.")
        return numbers

    def metric_named(self, name: str) -> Metric | None:
        if self.is_plain and (power := power_of(name)):
            return Metric(partial(metrics.deviance, power=power), False, (0, math.inf))
        return super().metric_named(name)

    def errors(self, y: NDArray[Any], responses: Floats) -> Floats:
        return np.asarray(np.square(self.choose(responses) - y))

    def answers(self, y: NDArray[Any], weights: Floats | None, responses: Floats) -> Answers:
        return Answers(y, weights, self.choose(responses))


@dataclass(frozen=True, eq=False)
class Quantiles(Regression):
    link: Link = "sorted"
    n_levels: int = 3

    @property
    def outputs(self) -> dict[str, int | slice]:
        return {"prediction": slice(None)}

    @property
    def n_outputs(self) -> int:
        return self.n_levels

    def score_names(self) -> list[str]:
        return [f"quantile {k}" for k in range(self.n_levels)]


class Intervals(Quantiles):
    """Three quantiles. The middle one is the prediction."""

    @property
    def outputs(self) -> dict[str, int | slice]:
        return {"prediction": 1, "interval": slice(0, 3, 2)}

    @classmethod
    def of_scores(cls, labels: NDArray[Any] | None, link: Link, n_scores: int) -> Task:
        if super().of_scores(labels, link, n_scores).n_outputs != 3:
            raise ValueError("the intervals have no bounds")
        return cls()

    def score_names(self) -> list[str]:
        return ["low", "prediction", "high"]
