"""Looking inside the models of the first fold, which the comparison keeps so that few need to be fitted again."""

from typing import Any, NamedTuple

import pandas as pd

from weald.comparison.results import Results
from weald.estimators.tree import DecisionTree
from weald.evaluation.catalogue import make_estimator
from weald.evaluation.fitting import filtered, fit
from weald.evaluation.problem import Problem
from weald.explanation.importance import importance
from weald.plot.growth import first_fold_rows, learning_scores
from weald.runtime.threads import count_threads

_SHUFFLES = 200  # of all the columns together
_WORTHWHILE = 0.03  # as a share of the error that remains


class Reliance(NamedTuple):
    model: Any
    rows: Problem  # which it has not seen
    table: pd.DataFrame
    useful: list[str]
    useless: list[str]

    @property
    def drawable(self) -> list[str]:
        """The useful columns but free text, which has no values to compare."""
        texts = {column.name for column in self.rows.data.schema.columns if column.kind == "text"}
        return [name for name in self.useful if name not in texts]


class Learning(NamedTuple):
    table: pd.DataFrame
    before: "pd.Series[float]"  # the mean rows and score of the last part
    after: "pd.Series[float]"  # and of the whole
    still_improves: bool


def reliance(results: Results) -> Reliance:
    model, rows = results._first_fold_model(), first_fold_rows(results)
    if model is None:
        raise ValueError(f"{results.winner} failed in the first fold.")
    if not rows.is_plain:
        table = importance(model, rows.X, method="shap", n_jobs=results._contest.n_jobs)
        return Reliance(model, rows, table, table["feature"][table["importance"] > 0].tolist(), [])
    n_repeats = min(5, max(1, _SHUFFLES // len(rows.data.schema.columns)))
    table = importance(
        model,
        rows.X,
        rows.y,
        sample_weight=rows.weights,
        n_repeats=n_repeats,
        random_state=results.random_state,
        n_jobs=results._contest.n_jobs,
    )
    names, is_useful = table["feature"], table["useful"]
    return Reliance(model, rows, table, names[is_useful].tolist(), names[~is_useful].tolist())


def pruned_tree(results: Results) -> Any:
    """The comparison's own, or if it has none, one fitted in the same way."""
    model = results._first_fold_model("tree") if "tree" in results.methods else None
    if isinstance(model, DecisionTree) and hasattr(model, "pruning_table_"):
        return model
    contest = results._contest
    (train,) = filtered(contest.entrants.cutoff, results._problem.alone(results.folds[0].train))
    return fit(make_estimator("tree", results.task), train, results.random_state, count_threads(contest.n_jobs))


def learning(results: Results) -> Learning | None:
    """None if the table is too small to fit on a part of it."""
    table, scoring = learning_scores(results, None), results._scoring
    means = table.groupby("share")[["rows", "score"]].mean()
    if len(means) < 2:
        return None
    before, after = means.iloc[-2], means.iloc[-1]
    perfect = 0 if scoring.metric is None else scoring.bounds[scoring.greater_is_better]
    gain = scoring.sign * (after["score"] - before["score"])
    return Learning(table, before, after, gain > _WORTHWHILE * abs(before["score"] - perfect))
