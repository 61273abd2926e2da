"""A quick booster's held-out predictions, to measure how much a column or a way of splitting matters."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from weald.data.folds import Fold, inner_folds
from weald.evaluation.catalogue import make_estimator
from weald.evaluation.fitting import fit
from weald.evaluation.problem import Problem
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.words import number, percent
from weald.tasks import metrics

MOST_ROWS = 5_000
FEWEST_ROWS = 100
_N_FOLDS = 3
_BOOSTING: dict[str, Any] = {"n_estimators": 40, "learning_rate": 0.25, "max_leaf_nodes": 12, "min_samples_leaf": 5}
_STOPS = (1, 3, 6, 12, 24, 40)  # rounds, of which the best is kept, so that overfitting does not pass for a finding
_SURE = 3  # standard errors


class Loss(NamedTuple):
    """How much worse one probe is than another, on the rows that both tested."""

    before: str  # the scores, in words
    after: str
    rise: float  # of the squared error, as a share of it
    gain_lost: float  # as a share of the first one's gain over the baseline
    is_sure: bool


@dataclass(frozen=True, eq=False)
class Probe:
    problem: Problem
    responses: Floats  # NaN in rows that were not tested
    importances: Floats  # of each column
    n_threads: int

    @classmethod
    def run(cls, problem: Problem, n_threads: int, folds: list[Fold] | None = None) -> "Probe":
        data = problem.data
        stages = np.full((len(_STOPS), data.n_rows, data.task.n_outputs), np.nan)
        importances = np.zeros(len(data.schema.columns))
        booster = make_estimator("boosting", data.task.name).set_params(**_BOOSTING)
        booster.set_params(vector_leaves=data.task.n_classes > 2)
        for train, test in inner_folds(data, _N_FOLDS, n_folds=0, seed=0) if folds is None else folds:
            if np.ptp(data.y[train]) == 0:
                continue
            fitted, tested = problem.split(train, test)
            with warnings.catch_warnings(action="ignore"):  # of what the audit says itself
                model = fit(booster, fitted, 0, n_threads)
            staged = list(tested.staged_responses(model, n_threads))
            stages[:, test] = [staged[min(stop, len(staged)) - 1] for stop in _STOPS]
            importances += model.feature_importances_
        best = min(stages, key=lambda responses: np.nansum(_errors(problem, responses)))
        return cls(problem, best, importances, n_threads)

    def without(self, names: Collection[str], folds: list[Fold] | None = None) -> "Probe":
        """The last column stays in any case."""
        is_kept = np.array([name not in names for name in self.problem.data.schema.names])
        return Probe.run(self.problem.with_columns(is_kept) if is_kept.any() else self.problem, self.n_threads, folds)

    def grouped_by(self, keys: IndexArray, dropped: Collection[str]) -> "Probe":
        return replace(self, problem=Problem(replace(self.problem.data, groups=keys, cache={}))).without(dropped)

    def loss_to(self, other: "Probe") -> Loss | None:
        """None if too few rows were tested."""
        data = self.problem.data
        own, others = _errors(self.problem, self.responses), _errors(self.problem, other.responses)
        rows = np.flatnonzero(~np.isnan(own + others))
        if len(rows) < FEWEST_ROWS // 4 or np.ptp(data.y[rows]) == 0:
            return None
        guess = data.task.as_responses(data.y).mean(axis=0)
        gain, rises = (_errors(self.problem, guess[None]) - own)[rows].mean(), (others - own)[rows]
        is_sure = gain > 0 and rises.mean() > _SURE * rises.std() / np.sqrt(len(rows))
        rise, lost = (rises.mean() / max(whole, 1e-300) for whole in (own[rows].mean(), gain))
        return Loss(self._score(rows), other._score(rows), rise, lost, bool(is_sure))

    def _score(self, rows: IndexArray) -> str:
        answers = self.problem.task.answers(self.problem.data.y[rows], None, self.responses[rows])
        if answers.n_classes:
            return f"AUC {metrics.auc(answers):.2f} ({percent(metrics.accuracy(answers))} right)"
        return f"RMSE {number(metrics.rmse(answers))}"


def _errors(problem: Problem, responses: Floats) -> Floats:
    """Squared, in a unit that cannot overflow."""
    truth = problem.task.as_responses(problem.data.y)
    return np.asarray(np.square((responses - truth) / np.abs(truth).max()).sum(axis=1))
