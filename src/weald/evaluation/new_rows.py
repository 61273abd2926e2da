"""A fitted model's scores on new labelled rows, with intervals, beside what was expected of it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from weald.data import target
from weald.data.containers import open_table
from weald.estimators.intervals import IntervalRegressor
from weald.evaluation.arguments import draw_seed
from weald.evaluation.predictions import Predictions
from weald.methods.members import is_native, model_of
from weald.model.summary import Summary
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.words import counted, metric_name, number
from weald.tasks.metrics import Answers, Metric
from weald.tasks.regression import power_of

_TOO_FEW = "These rows are too few to tell how it stands against what was expected at training."
_FEWEST_OF_A_CLASS = 20
_N_RESAMPLES = 400
_ROWS_TO_RESAMPLE = 10_000  # of more, the interval is that of a sample, narrowed to the whole


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    offset: Any = None,
    positive: Any = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Score a fitted model on labelled rows that it has not seen.

    Parameters
    ----------
    model : fitted estimator
        One of weald's, or any that follows scikit-learn's interface.
    X, y
        The new rows and their target.
    sample_weight : array, optional
        How much each row counts.
    groups : array, optional
        Rows that share a value err alike, so the intervals take them as one. In ranking they are the queries.
    offset : array, optional
        For a model that was fitted with one.
    positive : label, optional
        The class that F1 speaks of. By default it is as in training.
    random_state : int or RandomState or None
        The seed of the resampling.

    Returns
    -------
    DataFrame
        A row for each `metric`: its `value`, a 95% interval from `low` to `high`, and the score that was `expected`
        from held-out rows at training, which is NaN if there is none.
    """
    beside = {"sample_weight": sample_weight, "groups": groups, "offset": offset, "positive": positive}
    return score_predictions(model, predict_new_rows(model, X, y, **beside), X, groups, random_state)


def predict_new_rows(model: Any, X: Any, y: Any, *, positive: Any, **beside: Any) -> Predictions:
    """With the positive class of its training, unless another is given."""
    if positive is None and is_native(model) and (task := model_of(model).task).n_classes == 2:
        trained = getattr(getattr(task, "decision", None), "positive", Summary.of_model(model).positive)
        positive = None if trained is None else task.decode(np.arange(2)).tolist()[int(trained)]
    return Predictions.of_model(model, X, y, positive=positive, **beside)


def score_predictions(model: Any, predictions: Predictions, X: Any, groups: Any, random_state: Any) -> pd.DataFrame:
    task, answers, rows = predictions.task, predictions.answers, predictions.rows
    expected = _expected(model, predictions)
    names = [*filter(power_of, expected), *task.usual_metrics, *task.metrics, *expected]
    metrics = {name: metric for name in names if (metric := task.metric_named(name))}
    if isinstance(model, IntervalRegressor):
        low, high = model.predict_interval(X)[rows].T
        # The bootstrap hands a metric only the answers, so whether each row is covered stands in as its probability.
        answers = replace(answers, probabilities=((low <= answers.y) & (answers.y <= high))[:, None] * 1.0)
        metrics["coverage"] = Metric(lambda each: each.mean(each.responses[:, 0]), True, (0, 1))
        expected["coverage"] = model.coverage
    units = rows if groups is None else target.check_groups(groups, open_table(X).n_rows)[rows]
    units = np.unique(units, return_inverse=True)[1]
    values = np.array([metric(answers) for metric in metrics.values()])
    ends = values + _errors(list(metrics.values()), answers, units, np.random.default_rng(draw_seed(random_state)))
    table = []
    for (name, metric), value, (low, high) in zip(metrics.items(), values, ends.T, strict=True):
        if name in ("accuracy", "coverage"):  # resampling sees no doubt where every row is right
            least, most = _exact_interval(value, units.max() + 1)
            low, high = (
                (least, most) if (groups is None and answers.weights is None) or value in (0, 1) else (low, high)
            )
        if low == high:  # which says that the rows are too few or too alike, and not that the score is certain
            low = high = math.nan
        table.append((name, value, *np.clip([low, high], *metric.bounds), expected.get(name, math.nan)))
    return pd.DataFrame(table, columns=["metric", "value", "low", "high", "expected"])


def _expected(model: Any, predictions: Predictions) -> dict[str, float]:
    """Those scores of its training that still mean the same."""
    summary, task = Summary.of_model(model) if is_native(model) else Summary(), predictions.task
    scores = dict(summary.scores)
    if summary.positive != predictions.answers.positive:
        scores.pop("f1", None)
    if getattr(getattr(task, "decision", None), "threshold", None) is not None:
        scores = {
            name: scores[name] for name, each in task.metrics.items() if each.needs_probabilities and name in scores
        }
    return scores


def _errors(metrics: list[Metric], answers: Answers, units: IndexArray, random: np.random.Generator) -> Floats:
    """From each metric's value to the ends of its interval, by Rubin's (1981) bootstrap, which reweighs the units."""
    n_units = int(units.max()) + 1
    if n_units < 2:
        return np.full((2, len(metrics)), np.nan)
    n_drawn = min(n_units, max(100, n_units * _ROWS_TO_RESAMPLE // len(units)))
    places = random.permutation(n_units)[units]
    rows = np.flatnonzero(places < n_drawn)
    some = answers.take(rows)
    weights = 1 if some.weights is None else some.weights
    resamples = (
        replace(some, weights=weights * random.exponential(size=n_drawn)[places[rows]]) for _ in range(_N_RESAMPLES)
    )
    scores = np.array([[metric(each) for metric in metrics] for each in resamples])
    # Few units understate their own spread, as they would in a t-test.
    widening = special.stdtrit(n_drawn - 1, 0.975) / special.ndtri(0.975) * math.sqrt((n_drawn + 1) / (n_drawn - 1))
    gaps = np.quantile(scores, [0.025, 0.975], axis=0) - [metric(some) for metric in metrics]
    return np.asarray(gaps * widening * math.sqrt(n_drawn / n_units))


def _exact_interval(share: float, n: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    hits = share * n
    low = special.betaincinv(hits, n - hits + 1, 0.025) if share > 0 else 0.0
    return low, special.betaincinv(hits + 1, n - hits, 0.975) if share < 1 else 1.0


def _against_expected(table: pd.DataFrame, predictions: Predictions, n_expected: float) -> str:
    """A sentence on the first metric that has an expected score."""
    if table["expected"].isna().all():
        return "The model keeps no score from its training to set beside these."
    if (known := table.dropna()).empty:
        return _TOO_FEW
    name, value, low, high, expected = known.iloc[0]
    metric, said = predictions.task.metric_named(name), f"Its {metric_name(name)} here is"
    of_training = f"the {number(expected)} that was expected at training"
    widening = math.sqrt(1 + len(predictions.rows) / n_expected)  # for the luck of the training rows too
    if value - widening * (value - low) <= expected <= value + widening * (high - value):
        return f"{said} in line with {of_training}."
    is_better = (expected < low) == (metric is None or metric.greater_is_better)
    y, n_classes = predictions.answers.y, predictions.answers.n_classes
    if is_better and (np.bincount(y, minlength=n_classes).min() if n_classes else len(y) / 5) < _FEWEST_OF_A_CLASS:
        return _TOO_FEW  # most of an error comes from rare rows, which a small batch is likely to lack
    doubt = " Check that it was not fitted on these rows." * bool(is_better)
    return f"{said} {'better' if is_better else 'worse'} than {of_training}, by more than chance.{doubt}"


def in_words(model: Any, table: pd.DataFrame, predictions: Predictions) -> list[str]:
    """What the terminal, the JSON and the report all say."""
    plainly = predictions.in_plain_words(dict(zip(table["metric"], table["value"], strict=True)))
    summary = Summary.of_model(model)
    return [
        f"On these {counted(len(predictions.rows), 'row')}, the model {plainly}",
        _against_expected(table, predictions, summary.n_scored if summary.scores else math.inf),
    ]
