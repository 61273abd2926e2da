"""Cross-fitted features, against slow references, and with targets changed to see whom they reach."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

from tests.tables_to_derive_from import loans, reviews
from weald.data.folds import inner_folds
from weald.data.training import prepare
from weald.methods.features.cross_fits import CrossFits
from weald.methods.features.proposal import Proposal
from weald.methods.features.text import learn_texts
from weald.tasks import Regression

X, Y = loans(300)
X["review"] = reviews(300)[0].review
RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.2, 3, 300)
PROPOSAL = Proposal(pairs=((3, 3), (3, 4)), linear=(0, 1, 2, 3, 4))


def features(data, folds):
    learned = PROPOSAL.learn(data, data.y[None], folds, 2) + learn_texts(data, data.y[None], folds, 2)
    return np.concatenate([each.values for each in learned], axis=2)


@pytest.mark.parametrize("given", [{}, {"groups": np.arange(300) % 40}, {"time": np.arange(300) // 7}], ids=str)
def test_a_target_reaches_neither_its_own_row_nor_any_row_of_a_fold_that_tests_it(given):
    data = prepare(X, Y, Regression, sample_weight=WEIGHTS, **given)
    folds = inner_folds(data, "auto", n_folds=3, seed=0)
    before = features(data, folds)
    for row in (5, 100, 170, 299):
        moved = (features(replace(data, y=Y + 50 * (np.arange(300) == row)), folds) != before).any(axis=2)
        shielded = np.arange(300) == row
        shielded |= data.groups == data.groups[row] if "groups" in given else False
        shielded |= data.times <= data.times[row] if "time" in given else False
        for (train, _), in_fold in zip(folds, moved, strict=True):
            assert not in_fold[shielded].any()
            assert in_fold.any() == (row in train)


def test_statistics_are_weighted_and_smoothed_means():
    data = prepare(X, Y, Regression, sample_weight=WEIGHTS)
    train, test = np.arange(200), np.arange(200, 300)
    ((block, values),) = Proposal(pairs=((3, 4),)).learn(data, Y[None], [(train, test)], 1)

    def expected(rows):
        weights = WEIGHTS[rows] / WEIGHTS.mean()
        parts = X.iloc[rows].assign(w=weights, sum=weights * (Y[rows] - np.average(Y[rows], weights=weights)))
        totals = X.join(parts.groupby(["shop", "product"])[["w", "sum"]].sum(), on=["shop", "product"]).fillna(0)
        return pd.concat([totals.w, totals["sum"] / (totals.w + 5)], axis=1).to_numpy()

    assert_allclose(values[0, test, 1], expected(train)[test, 1], atol=1e-6)
    assert_allclose(block.compute(data.X, {}), expected(np.arange(300)), atol=1e-6)


def test_each_ridge_regression_is_scikit_learns():
    data, design = prepare(X, Y, Regression, sample_weight=WEIGHTS), sparse.random_array((300, 25), density=0.2, rng=0)
    fits = CrossFits.of(data, Y[None], inner_folds(data, 3, n_folds=3, seed=0), n_parts=4)
    scores, coefficients = fits.ridge(design.tocsr(), 2.0, 40, 2)
    for fit, rows in enumerate(fits.teaches.T):
        centred = Y[rows] - np.average(Y[rows], weights=WEIGHTS[rows])
        peer = Ridge(2.0, fit_intercept=False).fit(design.toarray()[rows], centred, fits.weights[rows])
        in_fold, answered = np.nonzero(fits.fit_of_row == fit)
        assert_allclose(scores[in_fold, answered, 0], (design @ peer.coef_)[answered], atol=1e-8)
    assert_allclose(coefficients[:, 0], peer.coef_, atol=1e-8)


def test_a_model_gives_new_rows_the_scores_that_the_fit_would():
    data, everything = prepare(X, Y, Regression), np.arange(300)
    folds = [(everything, everything + 300)]
    twice = prepare(
        pd.concat([X, X.assign(review=X.review + " ")]),
        np.r_[Y, Y],
        Regression,
        sample_weight=np.r_[np.ones(300), np.full(300, 1e-30)],
    )
    arguments = twice, twice.y[None], folds, 1
    for block, values in Proposal(linear=PROPOSAL.linear).learn(*arguments) + learn_texts(*arguments):
        assert_allclose(block.compute(twice.X[300:], data.texts()), values[0, 300:], atol=1e-5)
