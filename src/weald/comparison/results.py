"""What a comparison found, and the views that are derived from it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.auditing.audit import audit
from weald.comparison import diagnostics
from weald.comparison.against_baseline import wins_block_by_block
from weald.comparison.reliance import Reliance, find_reliance
from weald.comparison.standing import Standing
from weald.comparison.statistics import Estimate, compare_pairs, corrected_t_test
from weald.comparison.verdict import Verdict, judge, standing_of
from weald.evaluation.catalogue import BASELINE, BLEND
from weald.evaluation.predictions import Predictions
from weald.evaluation.problem import Problem
from weald.evaluation.splits import OuterFold
from weald.methods.samples import Samples
from weald.runtime.arrays import Floats, IndexArray
from weald.tasks import TASKS, SeveralLabels, SeveralNumbers
from weald.tasks.metrics import Answers
from weald.tasks.regression import power_of
from weald.tasks.several import of_each_target


class Results:
    """Wherever a `method` may be left out, it is the winner."""

    def __init__(self, standing: Standing, targets: list[str], arguments: dict[str, Any]) -> None:
        contest, outcomes = standing.contest, standing.outcomes
        self._left_out, self._omission = standing.left_out, standing.omission
        self._targets = targets  # the names of y's columns, if it had any
        self._arguments = arguments  # those of `compare` that were not left at their defaults
        self._contest = contest
        self._outcomes = {name: each[: len(contest.folds)] for name, each in outcomes.items()}
        self._test_outcomes = {} if contest.test is None else {name: each[-1] for name, each in outcomes.items()}
        self._scoring = contest.entrants.scoring
        self._references = [name for name in contest.entrants.references if name in outcomes]
        self._wins: dict[tuple[str, str], bool] = {}  # over the baseline, by method and metric
        self._reliances: dict[str, Reliance] = {}

    @property
    def task(self) -> str:
        """What the target was taken as: "classification", "regression", "ranking" or "survival"."""
        return self._problem.task.name

    @property
    def classes(self) -> NDArray[Any] | None:
        """The sorted labels of a classification."""
        return self._problem.task.labels

    @property
    def positive(self) -> Any:
        """The label that F1, sensitivity and specificity speak of, where there are two classes."""
        return self._problem.task.positive_label

    @property
    def metric(self) -> str:
        """The name of the score that ranks the methods."""
        return self._scoring.name

    @property
    def greater_is_better(self) -> bool:
        """Of `metric`."""
        return self._scoring.greater_is_better

    @property
    def random_state(self) -> int:
        """The seed that repeats this comparison, even if it was given none."""
        return self._contest.entrants.seed

    @property
    def folds(self) -> list[OuterFold]:
        """Each has its `repeat`, its `number` within that, and the positions of its `train` and `test` rows."""
        return self._contest.folds

    @cached_property
    def methods(self) -> list[str]:
        """The methods that were run and the references, best first. One that failed in some fold comes last."""
        merits = {name: self._scoring.sign * self._mean(name) for name in self._outcomes}
        return sorted(merits, key=lambda name: (self._n_failed(name), -np.nan_to_num(merits[name], nan=-np.inf)))

    @cached_property
    def winner(self) -> str:
        """The best single method, unless the blend beats it by the corrected test."""
        ranked = [name for name in self.methods if name not in self._references]
        return ranked[1] if ranked[0] == BLEND and len(ranked) > 1 and self._is_tied(ranked[1]) else ranked[0]

    @cached_property
    def verdict(self) -> Verdict:
        """What may fairly be said, as a `headline` and `sentences`. Print it."""
        return judge(self)

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each `method`, `repeat`, `fold` and `metric`, with its `value`."""
        rows = [
            (name, fold.repeat, fold.number, metric, value)
            for name, outcomes in self._outcomes.items()
            for fold, outcome in zip(self.folds, outcomes, strict=True)
            for metric, value in outcome.scores.items()
        ]
        return pd.DataFrame(rows, columns=["method", "repeat", "fold", "metric", "value"])

    @property
    def test_scores(self) -> pd.DataFrame:
        """A row for each `method` and `metric`, with its `value` on the final hold-out. Empty without `test_size`."""
        rows = [(name, *score) for name, outcome in self._test_outcomes.items() for score in outcome.scores.items()]
        return pd.DataFrame(rows, columns=["method", "metric", "value"])

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each fit that failed: `method`, `repeat`, `fold` (both -1 for the final hold-out) and `error`."""
        rows = [
            (name, fold.repeat, fold.number, outcome.error)
            for name, outcomes in self._outcomes.items()
            for fold, outcome in zip(self.folds, outcomes, strict=True)
            if outcome.error
        ]
        rows += [(name, -1, -1, outcome.error) for name, outcome in self._test_outcomes.items() if outcome.error]
        return pd.DataFrame(rows, columns=["method", "repeat", "fold", "error"])

    @property
    def left_out(self) -> pd.DataFrame:
        """A row for each fit that `time_limit` left out: its `method`, `repeat` and `fold`, as in `failures`."""
        rows = [(name, fold.repeat, fold.number) for name, fold in self._left_out]
        return pd.DataFrame(rows, columns=["method", "repeat", "fold"])

    def summary(self) -> pd.DataFrame:
        """A row a method, best first.

        It has the `mean` score with its 95% interval (`low`, `high`), the `seconds` that the folds took, whether it is
        `tied` with the best, the number of folds in which it `failed`, the means of the usual other metrics and, with
        `test_size`, the `test` score. Its `standing` is "winner", "as good", "cannot tell", "probably worse", "worse",
        "no clear gain" over the baseline, "failed" or "reference".
        """
        return pd.DataFrame([self._summarise(name) for name in self.methods])

    def differences(self) -> pd.DataFrame:
        """A row for each pair, with the better one as `method` and the worse as `other`.

        It has the mean `difference` (method less other) with its 95% interval (`low`, `high`), the corrected test's
        `t`, `df` and `p_value`, that value `p_adjusted` for the number of methods, and whether it is `significant`.
        """
        return self._differences.copy()

    def predictions(self, method: str | None = None, *, test: bool = False) -> pd.DataFrame:
        """Every held-out prediction, or with `test` those of the final hold-out.

        The columns are `repeat`, `fold`, `row` (a position in X), `actual`, `prediction` and, for each class,
        `probability_` and its label. With several targets, each of those is followed by a target's name. Survival has
        `time` and `event` in place of `actual`.
        """
        parts = []
        for fold, answers in self._answers(method, test=test):
            task = self._problem.task
            part = {
                "repeat": fold.repeat,
                "fold": fold.number,
                "row": fold.test,
                **task.as_columns(answers.y, "actual"),
                **task.as_columns(answers.predicted, "prediction"),
            }
            if isinstance(task, SeveralLabels) and answers.probabilities is not None:
                part |= {f"probability_{name}": answers.probabilities[:, k] for k, name in enumerate(task.names)}
            if self.classes is not None and answers.probabilities is not None:
                part |= {f"probability_{label}": answers.probabilities[:, k] for k, label in enumerate(self.classes)}
            parts.append(pd.DataFrame(part))
        return pd.concat(parts, ignore_index=True)

    def confusion_matrix(self, method: str | None = None, *, test: bool = False) -> pd.DataFrame:
        """How many rows of each actual class (down) were predicted as each class (across).

        A row counts once, by its first held-out prediction and whatever its weight. `test` takes the final hold-out.
        """
        counts = diagnostics.count_confusions(self._each_row_once(method, test, "classification"))
        labels = pd.Index(np.asarray(self.classes))
        return pd.DataFrame(counts, index=labels.rename("actual"), columns=labels.rename("predicted"))

    def confusion_statistics(self, method: str | None = None, *, test: bool = False) -> "pd.Series[float]":
        """Of the confusion matrix.

        They are `accuracy` with its exact 95% interval (`accuracy_low`, `accuracy_high`), the `no_information_rate`
        with the `p_value` of doing no better, `kappa`, and the `sensitivity` and `specificity` of the positive class,
        or their means over several classes.
        """
        return diagnostics.confusion_statistics(self._each_row_once(method, test, "classification"))

    def residual_summary(self, method: str | None = None, *, test: bool = False) -> "pd.Series[float]":
        """`rmse`, `mae`, `r2`, and the mean and quantiles of actual less predicted. Each row counts once."""
        return diagnostics.residual_summary(self._each_row_once(method, test, "regression"))

    def target_scores(self, method: str | None = None) -> pd.DataFrame:
        """With several targets, a row for each: its name as `target`, and its means of the usual metrics."""
        if not isinstance(task := self._problem.task, SeveralNumbers):
            raise ValueError("This comparison has one target. Use summary.")
        metrics = {name: TASKS[task.name].metrics[name] for name in task.usual_metrics}
        rows = [
            {"target": target} | {name: metric(each) for name, metric in metrics.items()}
            for _, answers in self._answers(method)
            for target, each in zip(task.names, of_each_target(answers), strict=True)
        ]
        return pd.DataFrame(rows).groupby("target", sort=False, as_index=False).mean()

    # The rest is for weald's own report and plots.

    @property
    def _problem(self) -> Problem:
        return self._contest.problem

    def _answers(self, method: str | None = None, *, test: bool = False) -> list[tuple[OuterFold, Answers]]:
        """Of each fold in which the method did not fail."""
        name = self._known(method)
        if not test:
            pairs = list(zip(self.folds, self._outcomes[name], strict=True))
        elif self._contest.test is not None:
            pairs = [(self._contest.test, self._test_outcomes[name])]
        else:
            raise ValueError("There is no final hold-out. Pass test_size to compare.")
        if all(outcome.error for _, outcome in pairs):
            raise ValueError(f"{name} has no predictions, because it failed. {pairs[0][1].error}")
        return [(fold, outcome.answers) for fold, outcome in pairs if outcome.answers is not None]

    def _held_out(self, method: str | None = None, *, test: bool = False) -> Predictions:
        """Each row's first. Repeats see the same rows again, and counting those twice would halve the variance."""
        folds, parts = zip(*self._answers(method, test=test), strict=True)
        rows, first = np.unique(np.concatenate([fold.test for fold in folds]), return_index=True)
        offsets = self._problem.data.offsets
        exposure = np.exp(offsets[rows, 0]) if offsets is not None and power_of(self.metric) else None
        return Predictions(self._known(method), self._problem.task, rows, Answers.joined(parts).take(first), exposure)

    def _first_fold_model(self, method: str | None = None) -> Any:
        """Fitted on `folds[0].train`, or None if it failed there."""
        return self._outcomes[self._known(method)][0].model

    def _reliance(self, method: str | None = None) -> Reliance:
        if (name := self._known(method)) not in self._reliances:
            self._reliances[name] = find_reliance(self, name)
        return self._reliances[name]

    @cached_property
    def _findings(self) -> pd.DataFrame:
        """The audit of the table. Of what is no table, only the target can be audited."""
        data, n_folds = self._problem.data, max(2, *(fold.number + 1 for fold in self.folds))
        beside: dict[str, Any] = {"groups": data.groups, "time": data.times, "n_jobs": self._contest.n_jobs}
        y: Any = self._problem.y
        if isinstance(data.task, SeveralNumbers):
            y = pd.DataFrame(y, columns=list(data.task.names))
        if not isinstance(data, Samples):
            return audit(self._problem.X, y, cv=n_folds, task=self.task, **beside)
        found = audit(data.X, y, cv=n_folds, task=self.task, **beside)
        return found[found["kind"].isin(["coded_target", "rare_class", "wild_target"])]

    def _fit_rows(self, method: str | None, rows: IndexArray) -> Any:
        """Filtered, tuned and fitted on these rows, exactly as in a fold."""
        return self._contest.entrants.fit_rows(self._known(method), self._problem, rows, self._contest.n_jobs)

    def _known(self, method: str | None) -> str:
        if method is not None and method not in self._outcomes:
            raise ValueError(f"{method!r} is not in this comparison, which has {', '.join(self.methods)}.")
        return self.winner if method is None else method

    def _n_failed(self, name: str) -> int:
        return sum(outcome.error is not None for outcome in self._outcomes[name])

    def _values(self, name: str, metric: str | None = None) -> Floats:
        return np.array([outcome.scores.get(metric or self.metric, np.nan) for outcome in self._outcomes[name]])

    def _estimate(self, values: Floats) -> Estimate:
        return corrected_t_test(values, self._test_to_train)

    @property
    def _test_to_train(self) -> float:
        return sum(len(fold.test) for fold in self.folds) / sum(len(fold.train) for fold in self.folds)

    def _mean(self, name: str, metric: str | None = None) -> float:
        return self._estimate(self._values(name, metric)).mean

    @property
    def _best(self) -> str:
        """The method with the best mean. It is the winner, or a blend that is not clearly ahead of the winner."""
        return next(name for name in self.methods if name not in self._references)

    def _lead(self, name: str, other: str) -> Estimate:
        """How much better the first is."""
        return self._estimate(self._scoring.sign * (self._values(name) - self._values(other)))

    def _beats_baseline(self, name: str, metric: str | None = None) -> bool:
        """Clearly, by the metric that ranks, or by another of the task's."""
        if (key := (name, metric or self.metric)) not in self._wins:
            own = self._scoring.metric if metric is None else self._problem.task.metrics[metric]
            sign = 1 if own is None or own.greater_is_better else -1
            is_ahead = sign * (self._mean(name, metric) - self._mean(BASELINE, metric)) > 0
            outcomes = self._outcomes[name], self._outcomes[BASELINE]
            self._wins[key] = is_ahead and (
                (metric is None and self._differ(name, BASELINE))
                or (own is not None and wins_block_by_block(own, self._problem.data, self.folds, *outcomes))
            )
        return self._wins[key]

    def _is_tied(self, name: str) -> bool:
        if name == self._best:
            return True
        is_apart = self._beats_baseline(self._best) and not self._beats_baseline(name)
        return not (self._n_failed(name) or is_apart or self._differ(self._best, name))

    def _summarise(self, name: str) -> dict[str, Any]:
        estimate = self._estimate(self._values(name))
        low, high = np.clip([estimate.low, estimate.high], *self._scoring.bounds)
        row = {
            "method": name,
            "mean": estimate.mean,
            "low": low,
            "high": high,
            "seconds": sum(outcome.seconds for outcome in self._outcomes[name]),
            "tied": self._is_tied(name),
            "failed": self._n_failed(name),
        }
        for metric in self._problem.task.usual_metrics:
            if metric != self.metric:
                row[metric] = self._mean(name, metric)
        if self._test_outcomes:
            row["test"] = self._test_outcomes[name].scores.get(self.metric, np.nan)
        return row | {"standing": standing_of(self, name)}

    @cached_property
    def _differences(self) -> pd.DataFrame:
        values = {name: self._values(name) for name in self.methods}
        return compare_pairs(values, self._references, self._test_to_train)

    def _differ(self, better: str, worse: str) -> bool:
        table = self._differences
        return bool((table["significant"] & (table["method"] == better) & (table["other"] == worse)).any())

    def _each_row_once(self, method: str | None, test: bool, task: str) -> Answers:
        if not self._problem.task.is_plain:
            raise ValueError(f"This needs one target of classes or numbers, not a {self._problem.task.description}.")
        if task != self.task:
            wanted = "residual_summary" if self.task == "regression" else "confusion_matrix"
            raise ValueError(f"This is a {self.task}. Use {wanted}.")
        return replace(self._held_out(method, test=test).answers, weights=None)
