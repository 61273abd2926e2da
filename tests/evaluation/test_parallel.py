import os
import signal
import threading

import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge

import weald

X, y = make_friedman1(60, 5, noise=1, random_state=0)
X = pd.DataFrame(X)
OPTIONS = {"methods": ["tree", "forest", "boosting", Ridge(), "blend"], "cv": 3, "n_repeats": 1}


@pytest.fixture(scope="module")
def local_scores():
    return weald.compare(X, y, n_jobs=1, **OPTIONS).scores


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_threads_give_the_same_bits(local_scores, n_jobs):
    pd.testing.assert_frame_equal(weald.compare(X, y, n_jobs=n_jobs, **OPTIONS).scores, local_scores, check_exact=True)


def test_ctrl_c_stops_the_fits_on_other_threads():
    stopped = threading.Semaphore(0)
    both_started = threading.Barrier(2, action=lambda: os.kill(os.getpid(), signal.SIGINT))

    class Endless(weald.GradientBoostingRegressor):
        def _fit(self, *arguments):
            try:
                both_started.wait()
                return super()._fit(*arguments)
            except KeyboardInterrupt:
                stopped.release()
                raise

    with pytest.raises(KeyboardInterrupt):
        weald.compare(X, y, methods=[Endless(n_estimators=10**6, learning_rate=1e-6)], n_jobs=2)
    assert stopped.acquire(timeout=60)
    assert stopped.acquire(timeout=60)


def test_an_error_in_the_progress_hook_comes_through_as_it_is():
    with pytest.raises(ZeroDivisionError):
        weald.compare(X, y, methods=["tree"], n_jobs=2, progress=lambda done, total: 1 / 0)
