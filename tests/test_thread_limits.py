"""What `n_jobs=None` means under each of the ways to limit a process's threads."""

import os

import joblib
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import weald
from weald.runtime import threads

X, y = np.arange(24.0).reshape(12, 2), np.arange(12.0)


class Counting(weald.DecisionTreeRegressor):
    """It predicts the number of threads that it was fitted on."""

    def _fit(self, data, context, *more):
        self.n_threads = context.n_threads
        return super()._fit(data, context, *more)

    def predict(self, X):
        return np.full(len(X), self.n_threads)


def threads_of_a_fit(**parameters):
    return Counting(**parameters).fit(X, y).n_threads


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "_usable_cores", lambda: 8)
    with threadpool_limits(8, user_api="openmp"):
        assert threads_of_a_fit() == 8
        yield


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux pins a process to cores")
def test_a_change_of_affinity_after_the_first_fit_is_obeyed():
    allowed, before = os.sched_getaffinity(0), threads_of_a_fit()
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert threads_of_a_fit() == threads_of_a_fit(n_jobs=-1) == 1
    finally:
        os.sched_setaffinity(0, allowed)
    assert threads_of_a_fit() == before


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (lambda: threadpool_limits(3), 3),
        (lambda: threadpool_limits(1, user_api="openmp"), 1),
        (lambda: threadpool_limits(1, user_api="blas"), 8),
        (lambda: joblib.parallel_config(n_jobs=3), 3),
        (lambda: joblib.parallel_config(n_jobs=-2), 7),
        (lambda: joblib.parallel_config(n_jobs=64), 8),
        (lambda: joblib.parallel_config(n_jobs=3, prefer="threads"), 3),
        (lambda: joblib.parallel_config(backend="threading", n_jobs=1), 1),
        (lambda: joblib.parallel_config(verbose=0), 8),
    ],
)
def test_a_limit_holds_while_it_is_set_and_only_for_the_default(eight_cores, limit, expected):
    with limit():
        assert (threads_of_a_fit(), threads_of_a_fit(n_jobs=5)) == (expected, 5)
    assert threads_of_a_fit() == 8


def test_a_thread_of_joblib_does_not_take_the_share_of_its_whole_process(eight_cores, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert threads_of_a_fit() == 4
    assert joblib.Parallel(2, prefer="threads")(joblib.delayed(threads_of_a_fit)() for _ in range(2)) == [1, 1]


@pytest.mark.parametrize("n_jobs", [1, 8])
def test_an_estimator_within_another_gets_its_share_of_a_comparison(eight_cores, n_jobs):
    result = weald.compare(X, y, methods=[make_pipeline(Counting())], cv=2, n_repeats=1, n_jobs=n_jobs)
    assert set(result.predictions()["prediction"]) == {max(1, n_jobs // 6)}  # two folds, each with its references
