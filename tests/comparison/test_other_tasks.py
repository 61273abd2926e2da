"""Offsets, rankings and survival, with estimators that are not given by name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weald
from tests.tables_of_tasks import claims, patients, searches

QUICK = {"cv": 2, "n_repeats": 1}


def means(result, metric):
    return result.scores.query("metric == @metric").groupby("method")["value"].mean(skipna=False)


def test_an_exposure_is_refused_under_a_loss_that_would_add_its_logarithm():
    X, y, years = claims(200)
    plain = weald.GradientBoostingRegressor(n_estimators=5)
    for method in (plain, make_pipeline(plain)):
        with pytest.raises(ValueError, match="With exposure, a booster needs"):
            weald.compare(X, y, exposure=years, methods=[method])
    with pytest.raises(ValueError, match="With exposure, a booster needs"):
        weald.tune(plain, X, y, exposure=years, grid={"loss": ["poisson", "huber"]})


def test_a_pipeline_is_given_the_offset():
    X, y, years = claims(300)
    booster = weald.GradientBoostingRegressor(loss="poisson", n_estimators=5)
    methods = {"alone": booster, "piped": make_pipeline(FunctionTransformer(), booster)}
    found = means(weald.compare(X, y, exposure=years, methods=methods, **QUICK), "poisson_deviance")
    assert_allclose(found["piped"], found["alone"])


class BySizes(BaseEstimator):
    """With the interface of the peers' rankers."""

    def fit(self, X, y, group):
        queries = np.repeat(np.arange(len(group)), group)
        self.inner_ = weald.GradientBoostingRanker(n_estimators=5).fit(X, y, groups=queries)
        return self

    def predict(self, X):
        return self.inner_.predict(X)


def test_a_ranker_that_takes_the_sizes_of_the_queries_gets_their_rows_together():
    X, y, queries = searches(40)
    order = np.random.default_rng(0).permutation(len(y))
    methods = {"own": weald.GradientBoostingRanker(n_estimators=5), "sizes": BySizes()}
    result = weald.compare(
        X.iloc[order], np.asarray(y)[order], groups=np.asarray(queries)[order], methods=methods, **QUICK
    )
    found = means(result, "ndcg@10")
    assert_allclose(found["sizes"], found["own"])


class ByFunctions(BaseEstimator):
    """With scikit-survival's interface."""

    def fit(self, X, y):
        self.inner_ = weald.GradientBoostingSurvival(n_estimators=5).fit(X, y)
        self.unique_times_ = np.unique(y["time"])
        return self

    def predict(self, X):
        return self.inner_.predict(X)

    def predict_survival_function(self, X, return_array):
        return self.inner_.predict_survival(X, self.unique_times_)


def test_curves_are_scored_through_a_pipeline_and_by_their_other_name():
    X, y, _ = patients(200)
    booster = weald.GradientBoostingSurvival(n_estimators=5)
    methods = {"own": booster, "piped": make_pipeline(FunctionTransformer(), booster), "other": ByFunctions()}
    found = means(weald.compare(X, y, task="survival", methods=methods, **QUICK), "integrated_brier")
    assert_allclose(found[["piped", "other"]], found["own"], rtol=0.01)
