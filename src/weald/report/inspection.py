"""Looking inside the models of the first fold, which the comparison keeps so that few need to be fitted again."""

from typing import Any, NamedTuple

import pandas as pd

from weald.comparison.results import Results
from weald.estimators.tree import DecisionTree
from weald.evaluation.bias_variance import bias_variance
from weald.evaluation.catalogue import make_estimator
from weald.evaluation.fitting import filtered, fit
from weald.plot import look
from weald.plot.growth import learning_scores
from weald.runtime.threads import count_threads

_ROWS_TO_RESAMPLE = 2_000
_WORTHWHILE = 0.03  # as a share of the error that remains


class Learning(NamedTuple):
    table: pd.DataFrame
    before: "pd.Series[float]"  # the mean rows and score of the last part
    after: "pd.Series[float]"  # and of the whole
    still_improves: bool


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


def bias_and_variance(results: Results) -> dict[str, pd.DataFrame]:
    """Of ever more flexible trees, and of a forest, on some of the rows."""
    usable = results._problem.usable_rows
    rows = results._problem.take(usable[look.some_rows(len(usable), _ROWS_TO_RESAMPLE)])
    tree, forest = (type(make_estimator(name, results.task)) for name in ("tree", "forest"))
    models = {"4 leaves": tree(max_leaf_nodes=4), "24 leaves": tree(max_leaf_nodes=24), "Full tree": tree()}
    models["Forest"] = forest(n_estimators=25)
    beside: dict[str, Any] = {
        "sample_weight": rows.weights,
        "groups": rows.data.groups,
        "random_state": results.random_state,
    }
    return {
        name: bias_variance(model.set_params(n_jobs=results._contest.n_jobs), rows.X, rows.y, n_resamples=10, **beside)
        for name, model in models.items()
    }
