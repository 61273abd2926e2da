"""The weights of a blend, learned from what its members said about rows that they had not seen."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import joblib
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from weald.data.folds import inner_folds, is_auto
from weald.data.schema import expecting_unseen
from weald.data.training import TrainingSet
from weald.methods.members import Native, answer, fit_member, is_native
from weald.methods.weights import count_evidence
from weald.runtime.arrays import Floats

PRIOR_ROWS = 1.0  # the evidence that each member is granted beforehand, so that a few rows cannot rule one out
FAVOURITE_PRIOR_ROWS = 10.0  # for a member that is the best on most tables, so that luck does not take its weight
MINOR_WEIGHT = 0.1  # a member with less may owe it to the prior or to luck, and must show that it is needed
_LEFT_OUT = -100.0  # a logit; finite, so that a row which only this member has answered is still blended
_FLOOR = 1e-12  # keeps the logarithm of a probability, or of a scaled squared error, finite


def learn_weights(members: Iterable[Any], held_out: Sequence[Floats], data: TrainingSet) -> Floats:
    """The most probable weights, non-negative and summing to 1, under a Dirichlet prior.

    `held_out` has each member's numbers, or rows of probabilities, with NaN where it has none. A row is blended from
    the members that have a response for it. A member that never has one gets 0, unless that is so of them all.
    """
    rows, y, classify = np.arange(data.n_rows), data.y, data.task.n_classes > 0
    # Both a true class's probability and a residual are linear in the weights.
    outcomes = np.column_stack([each[rows, y] if classify else np.ravel(each) - y for each in held_out])
    is_known = np.isfinite(outcomes)
    telling = is_known.sum(axis=1) > 1
    answered = (is_known[telling] if telling.any() else is_known).any(axis=0)
    learned = answered.astype(np.float64) if answered.any() else np.ones(len(held_out))
    if telling.any():
        is_favourite = np.array([isinstance(member, Native) and member._is_favourite for member in members])
        prior_rows, evidence = (
            np.where(is_favourite, FAVOURITE_PRIOR_ROWS, PRIOR_ROWS),
            count_evidence(data.with_relative_weights()),
        )
        learned[answered] = _most_probable(
            outcomes[telling][:, answered], evidence[telling], prior_rows[answered], classify
        )
    return np.asarray(learned / learned.sum())


def held_out_responses(
    member: Any,
    data: TrainingSet,
    cv: Any,
    *,
    n_folds: int,
    seed: int,
    vote: bool = False,
    fit: Callable[[Any, TrainingSet], Any] = fit_member,
) -> Floats:
    """For each row, responses made without it, or NaN. `member` has been fitted on `data`.

    Those that it made during its own fit are free. They are used unless `cv` asks for other folds than it took.
    """
    own = member._held_out if is_native(member) and not vote else None
    is_as_asked = is_auto(cv) or joblib.hash(getattr(member, "cv", None)) == joblib.hash(cv)
    if own is not None and len(own) == data.n_rows and is_as_asked:
        return own
    sums, counts = np.zeros((data.n_rows, data.task.n_outputs)), np.zeros((data.n_rows, 1))
    for train, test in inner_folds(data, cv, n_folds=n_folds, seed=seed):
        twin = fit(member, data.take(train))
        with expecting_unseen():
            sums[test] += answer(twin, data.take(test).table(), data.task, vote=vote)
        counts[test] += 1
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)


def _most_probable(outcomes: Floats, evidence: Floats, prior_rows: Floats, classify: bool) -> Floats:
    is_known = np.isfinite(outcomes)
    outcomes = np.where(is_known, outcomes, 0)
    if not classify:
        outcomes /= np.abs(outcomes).max() or 1
    row_shares, prior, one_row = evidence / evidence.sum(), prior_rows / evidence.sum(), 1 / evidence.sum()

    def held_out_loss(logits: Floats) -> tuple[float, Floats]:
        shares = is_known * softmax(logits)
        shares /= shares.sum(axis=1, keepdims=True)
        blended = (shares * outcomes).sum(axis=1)
        loss, slopes = (_log_loss if classify else _normal_loss)(blended, row_shares)
        return loss, (slopes[:, None] * shares * (outcomes - blended[:, None])).sum(axis=0)

    def objective(logits: Floats) -> tuple[float, Floats]:
        (loss, gradient), log_weights = held_out_loss(logits), log_softmax(logits)
        return loss - (prior * log_weights).sum(), gradient - prior + prior.sum() * np.exp(log_weights)

    start = np.zeros(outcomes.shape[1])
    logits = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=[(-15, 15)] * len(start), tol=1e-10).x
    for member in np.argsort(logits):
        without = np.where(np.arange(len(logits)) == member, _LEFT_OUT, logits)
        if softmax(logits)[member] < MINOR_WEIGHT and held_out_loss(without)[0] <= held_out_loss(logits)[0] + one_row:
            logits = without
    return np.where(logits == _LEFT_OUT, 0, softmax(logits))


def _log_loss(probabilities: Floats, row_shares: Floats) -> tuple[float, Floats]:
    return -(row_shares * np.log(probabilities + _FLOOR)).sum(), -row_shares / (probabilities + _FLOOR)


def _normal_loss(residuals: Floats, row_shares: Floats) -> tuple[float, Floats]:
    """Minus the log likelihood of normal errors at their own variance, which puts RMSE on the scale of log loss."""
    variance = (row_shares * residuals**2).sum() + _FLOOR**2
    return np.log(variance) / 2, row_shares * residuals / variance
