"""A model's predictions for rows that it had not seen, beside the truth. Figures and plain words are made from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from weald.data import target
from weald.data.containers import open_table
from weald.methods.members import Native, answer, is_native, model_of, task_of
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.words import counted, number, percent
from weald.tasks import Classification, Intervals, Quantiles, Ranking, Regression, SeveralLabels, Survival, Task
from weald.tasks.metrics import Answers


@dataclass(frozen=True, eq=False)
class Predictions:
    name: str  # of the model or the method
    task: Task
    rows: IndexArray  # their positions in the caller's table
    answers: Answers
    exposure: Floats | None = None

    @classmethod
    def of_model(
        cls,
        model: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
        positive: Any = None,
    ) -> "Predictions":
        """Any fitted estimator will do. Rows of weight 0 are left out."""
        check_is_fitted(model)
        task, n_rows, own = task_of(model), open_table(X).n_rows, model_of(model) if is_native(model) else None
        if offset is not None and own is None:
            raise ValueError(f"offset is for weald's own boosters, not a {type(model).__name__}.")
        if own and isinstance(own.task, Quantiles) and not isinstance(own.task, Intervals):
            raise ValueError("This needs a model with one prediction for each target, but this one gives quantiles.")
        queries = None if groups is None else target.check_groups(groups, n_rows)
        truth = task.with_groups(task.encode(y, n_rows), queries)
        weights = None if sample_weight is None else target.check_weights(sample_weight, n_rows)
        if own:
            responses = task.adopt(own.responses(X, model.n_jobs, offset), own.task, vote=False)
        else:
            responses = answer(model, X, task)
        if isinstance(task, Classification) and isinstance(model, Native):
            task = replace(task, decision=getattr(model_of(model).task, "decision", None))
        task = task.with_positive(positive, truth, weights)
        answers = task.complete(task.answers(truth, weights, responses), model, X)
        if task.n_classes and not own:  # it need not predict its most probable class
            chances = answers.probabilities if hasattr(model, "predict_proba") else None
            answers = replace(answers, predicted=task.encode(np.ravel(model.predict(X))), probabilities=chances)
        rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
        is_exposed = own and own.task.link == "log" and offset is not None
        exposure = np.exp(target.check_offsets(offset, n_rows)[rows, 0]) if is_exposed else None
        return cls(type(model).__name__, task, rows, answers.take(rows), exposure)

    def in_plain_words(self, scores: dict[str, float]) -> str:
        """What follows the model's name in a sentence or three. `scores` are its figures, by metric."""
        task = self.task
        if isinstance(task, Survival) and np.isnan(scores["concordance"]):
            return "cannot be scored, since no event is known to have come before another row's."
        if isinstance(task, Survival):
            return f"told which of two rows would have its event first {percent(scores['concordance'])} of the time."
        if isinstance(task, Ranking):
            return f"filled each query's first ten places {percent(scores['ndcg@10'])} as well as they could be filled."
        if isinstance(task, SeveralLabels):
            return f"got all {len(task.names):,} labels right in {percent(scores['accuracy'])} of the rows."
        if not task.is_plain:
            return f"accounted for {percent(scores['r2'])} of a target's variance on average."
        if isinstance(task, Regression):
            low, high = np.quantile(self.answers.y, [0.05, 0.95])
            spread = f"For scale, the target itself mostly lies between {number(low)} and {number(high)}."
            return f"was off by {number(scores['mae'])} on average. {spread}"
        return f"was right {percent(scores['accuracy'])} of the time.{self._finds()}"

    def _finds(self) -> str:
        """Of the positive class, or else of the rarest, which accuracy hides. Weights are left out."""
        actual, called, right = replace(self.answers, weights=None).totals
        if (k := self.answers.positive) is None:
            k = int(np.where(actual > 0, actual, np.inf).argmin())
        label = f"{str(self.task.decode(np.array([k]))[0])!r}" + ", the rarest class" * (self.answers.positive is None)
        if not actual[k]:
            return f" No row is {label}, and it named that class in {counted(round(called[k]), 'row')}."
        those = f"the {actual[k]:,.0f} rows that are" if actual[k] > 1 else "the one row that is"
        found = f" Of {those} {label}, it found {right[k]:,.0f}"
        if not called[k]:
            return f"{found}: it never named that class."
        share = f" ({percent(right[k] / actual[k])})"
        n_false, rate = round(called[k] - right[k]), percent(1 - right[k] / called[k])
        false = f"{n_false:,} of them ({rate}) {'was a false alarm' if n_false == 1 else 'were false alarms'}"
        return f"{found}{share}. It named that class in {counted(round(called[k]), 'row')}, and {false}."
