"""How much of an estimator's error comes from its assumptions, and how much from the luck of its training rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import check_random_state

from weald.data.folds import hold_out
from weald.data.schema import expecting_unseen
from weald.data.training import TrainingSet, prepare
from weald.estimators.parameters import ARRAY, CALLABLE, NONE, PROPER_FRACTION, SEED, check, whole
from weald.evaluation.recoding import as_if_alone
from weald.methods.members import answer, fit_member
from weald.runtime.arrays import Floats
from weald.tasks import Classification, Regression

Parts = dict[str, Floats]  # of each test row's expected loss


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    truth: Callable[[Any], Any] | Any = None,
    n_resamples: int = 50,
    test_size: float = 0.25,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Split the expected loss into bias, variance and noise: squared error for a regressor, 0-1 loss for a classifier.

    A share `test_size` of the rows is held out, and clones are fitted on `n_resamples` bootstrap samples of the rest.
    With `groups`, whole groups are held out and drawn.

    Noise can be told from bias only where the `truth` is known, as in a simulation. It is a function of X, or its
    values: the mean of y in each row, or the probability of each class in sorted order.

    The result is one row, so those of several estimators can be stacked. Its `loss` is the sum of `bias`, `variance`
    and `noise` or, without `truth`, of `bias_and_noise` and `variance`. In squared error `bias` is the squared bias.
    In 0-1 loss the parts are those of Domingos (2000), and variance is net of the good that it does where the usual
    prediction is wrong, so it can be negative.
    """
    if not (hasattr(estimator, "__sklearn_tags__") and (is_classifier(estimator) or is_regressor(estimator))):
        raise ValueError(
            f"The 'estimator' parameter of bias_variance must be a classifier or a regressor, not {estimator!r}."
        )
    check("truth", truth, [CALLABLE, ARRAY, NONE], "bias_variance")
    check("n_resamples", n_resamples, [whole(2)], "bias_variance")
    check("test_size", test_size, [PROPER_FRACTION], "bias_variance")
    check("random_state", random_state, SEED, "bias_variance")
    data = prepare(
        X, y, Classification if is_classifier(estimator) else Regression, sample_weight=sample_weight, groups=groups
    )
    true_answers = None if truth is None else _checked_truth(truth(X) if callable(truth) else truth, data)
    random = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    fold = hold_out(data, "auto", fraction=test_size, seed=int(random.integers(2**31 - 1)))
    if fold is None:
        raise ValueError("bias_variance needs more rows, or more groups: none can be held out.")
    train, test = data.take(fold[0]), data.take(fold[1])

    table = test.table()
    members = (
        fit_member(estimator, as_if_alone(_bootstrap(train, random)), seed=int(random.integers(2**31 - 1)))
        for _ in range(n_resamples)
    )
    with expecting_unseen():
        answers = np.array([answer(member, table, data.task, vote=True) for member in members])
    if true_answers is not None:
        true_answers = true_answers[test.kept]
    parts = (_zero_one_parts if data.task.n_classes else _squared_parts)(answers, test, true_answers)
    means = {name: np.average(part, weights=test.weights) for name, part in parts.items()}
    if truth is None:
        means = {"bias_and_noise": means["bias"], "variance": means["variance"]}
    return pd.DataFrame({"loss": sum(means.values()), **means}, index=[type(estimator).__name__])


def _squared_parts(answers: Floats, test: TrainingSet, truth: Floats | None) -> Parts:
    best = test.y if truth is None else truth[:, 0]
    return {
        "bias": np.square(answers.mean(axis=0)[:, 0] - best),
        "variance": answers.var(axis=0)[:, 0],
        "noise": np.square(test.y - best),
    }


def _zero_one_parts(answers: Floats, test: TrainingSet, truth: Floats | None) -> Parts:
    """The steps in expected loss from the best class, to the class that is predicted most, to the predictions."""
    chances = test.task.as_responses(test.y) if truth is None else truth
    shares = answers.mean(axis=0)
    of_best = chances.max(axis=1)
    of_usual = chances[np.arange(test.n_rows), shares.argmax(axis=1)]
    return {"bias": of_best - of_usual, "variance": of_usual - (shares * chances).sum(axis=1), "noise": 1 - of_best}


def _bootstrap(data: TrainingSet, random: np.random.Generator) -> TrainingSet:
    units = np.arange(data.n_rows) if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    n_units = int(units.max()) + 1
    counts = np.bincount(random.integers(n_units, size=n_units), minlength=n_units)
    return data.take(np.repeat(np.arange(data.n_rows), counts[units]))


def _checked_truth(values: Any, data: TrainingSet) -> Floats:
    """A row for each of the caller's."""
    truth = np.asarray(values, np.float64)
    shape = (data.n_given_rows, data.task.n_classes) if data.task.n_classes else (data.n_given_rows,)
    wanted = "the probability of each class" if data.task.n_classes else "the mean of y"
    if truth.shape != shape:
        raise ValueError(f"truth must give {wanted} in each row, of shape {shape}, but its shape is {truth.shape}.")
    if not np.isfinite(truth).all():
        raise ValueError(f"truth must give {wanted} in each row, but it has NaN or infinity.")
    if data.task.n_classes and ((truth < 0).any() or not np.allclose(truth.sum(axis=1), 1)):
        raise ValueError(f"truth must give {wanted} in each row, but some are negative or do not sum to 1.")
    return truth.reshape(data.n_given_rows, -1)
