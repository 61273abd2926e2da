"""Scorers of scikit-learn's and of the user's."""

from functools import partial

import numpy as np
import pytest
from sklearn import config_context, metrics
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import check_scoring, make_scorer
from sklearn.model_selection import KFold, cross_val_score

import weald

rng = np.random.default_rng(0)
X = rng.random((150, 2))
IS_RARE = X[:, 0] + rng.random(150) > 1.25
WEIGHTS, FOLDS = rng.integers(1, 9, 150).astype(float), list(KFold(3).split(X))
MODEL = LogisticRegression(C=100)


def compared(y, metric, **options):
    return weald.compare(X, y, methods={"it": MODEL}, cv=FOLDS, metric=metric, **options)


def scores_of(result):
    return result.scores.query(f"method == 'it' and metric == '{result.metric}'")["value"].to_numpy()


@pytest.mark.parametrize(("rare", "common"), [(0, 1), (1, 0), ("a", "b"), (False, True), (2, 5)])
@pytest.mark.parametrize(
    "scorer",
    [
        make_scorer(metrics.recall_score),
        make_scorer(metrics.fbeta_score, beta=2, zero_division=0),
        make_scorer(partial(metrics.jaccard_score, zero_division=0)),
        make_scorer(metrics.average_precision_score, response_method="predict_proba"),
        make_scorer(metrics.recall_score, average="macro"),
        metrics.get_scorer("recall"),
        "recall",
        "neg_brier_score",
        "neg_negative_likelihood_ratio",
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_a_scorer_speaks_of_the_positive_class(scorer, rare, common):
    y, before = np.where(IS_RARE, rare, common), repr(scorer)
    expected = cross_val_score(MODEL, X, IS_RARE.astype(int), cv=FOLDS, scoring=scorer)
    np.testing.assert_allclose(scores_of(compared(y, scorer, positive=rare)), expected, rtol=1e-5)
    assert repr(scorer) == before


def test_a_search_by_recall_of_the_rare_class_weighs_it_up():
    grid = {"class_weight": [{0: 1, 1: 9}, {0: 9, 1: 1}]}
    tuned = weald.tune(
        MODEL, X, (~IS_RARE).astype(int), grid=grid, metric=make_scorer(metrics.recall_score), positive=0
    )
    assert tuned.best_params_ == {"class_weight": {0: 9, 1: 1}}


@pytest.mark.parametrize(
    ("labels", "keywords", "positive"), [((0, 1), {}, 1), (("a", "b"), {"pos_label": "b"}, "b"), (("a", "b"), {}, "a")]
)
def test_without_positive_it_is_the_scorers_class_or_else_the_rarer(labels, keywords, positive):
    y = np.where(IS_RARE, *labels)
    result = compared(y, make_scorer(metrics.recall_score, **keywords))
    expected = cross_val_score(MODEL, X, y, cv=FOLDS, scoring=make_scorer(metrics.recall_score, pos_label=positive))
    np.testing.assert_allclose(scores_of(result), expected)
    assert result.positive == positive


@pytest.mark.parametrize("scorer", [lambda model, X, y: model.score(X, y), make_scorer(lambda y, p: np.mean(y == p))])
def test_a_scorer_that_takes_no_weights_goes_without_and_says_so(scorer):
    expected = cross_val_score(MODEL, X, IS_RARE, cv=FOLDS, scoring=scorer, params={"sample_weight": WEIGHTS})
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        np.testing.assert_allclose(scores_of(compared(IS_RARE, scorer, sample_weight=WEIGHTS)), expected)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_scorers_request_is_obeyed(is_weighted):
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(metrics.accuracy_score).set_score_request(sample_weight=is_weighted)
        model = LogisticRegression(C=100).set_fit_request(sample_weight=True)
        expected = cross_val_score(model, X, IS_RARE, cv=FOLDS, scoring=scorer, params={"sample_weight": WEIGHTS})
        np.testing.assert_allclose(scores_of(compared(IS_RARE, scorer, sample_weight=WEIGHTS)), expected)


def test_the_scorer_that_calls_the_estimators_own_score():
    expected = cross_val_score(MODEL, X, IS_RARE, cv=FOLDS)
    np.testing.assert_allclose(scores_of(compared(IS_RARE, check_scoring(MODEL))), expected)
