"""The weights of a blend, learned from what its members said about rows that they had not seen."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import joblib
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from weald.data.folds import Fold, inner_folds
from weald.data.schema import UnseenCategoryWarning
from weald.data.training import TrainingSet
from weald.methods.members import count_evidence, fit_member, given_table
from weald.model.committee import answer
from weald.runtime.arrays import Floats

N_FOLDS = 5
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
    rows, y, classify = np.arange(data.n_rows), data.y, data.classes is not None
    # Both a true class's probability and a residual are linear in the weights.
    outcomes = np.column_stack([each[rows, y] if classify else np.ravel(each) - y for each in held_out])
    is_known = np.isfinite(outcomes)
    telling = is_known.sum(axis=1) > 1
    answered = (is_known[telling] if telling.any() else is_known).any(axis=0)
    learned = answered.astype(np.float64) if answered.any() else np.ones(len(held_out))
    if telling.any():
        is_favourite = np.array([getattr(member, "_is_favourite", False) for member in members])
        prior_rows, evidence = np.where(is_favourite, FAVOURITE_PRIOR_ROWS, PRIOR_ROWS), count_evidence(data)
        learned[answered] = _most_probable(
            outcomes[telling][:, answered], evidence[telling], prior_rows[answered], classify
        )
    return np.asarray(learned / learned.sum())


def held_out_responses(member: Any, data: TrainingSet, cv: Any, seed: int, *, vote: bool = False) -> Floats:
    """For each row, a response made without it, or NaN. `member` has been fitted on `data`.

    The responses that it made during its own fit are free, and are used if it split the rows as `cv` would.
    """
    own: Floats | None = getattr(member, "_held_out", None)
    if own is not None and len(own) == data.n_rows and not vote:
        rows_are_independent = data.groups is None and isinstance(cv, str) and cv == "auto"
        if joblib.hash(member.cv) == joblib.hash(cv) if hasattr(member, "cv") else rows_are_independent:
            return own.reshape(data.n_rows, -1)
    return _out_of_fold(member, data, inner_folds(data, cv, n_folds=N_FOLDS, seed=seed), vote)


def _out_of_fold(estimator: Any, data: TrainingSet, folds: list[Fold], vote: bool) -> Floats:
    sums, counts = np.zeros((data.n_rows, data.n_classes or 1)), np.zeros((data.n_rows, 1))
    for train, test in folds:
        member = fit_member(estimator, data.take(train))
        with warnings.catch_warnings(action="ignore", category=UnseenCategoryWarning):  # the split is not the user's
            sums[test] += answer(member, given_table(data.take(test)), data.classes, vote=vote)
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
