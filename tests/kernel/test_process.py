"""The kernel as part of a process: forked, interrupted, and short of memory."""

import multiprocessing
import resource
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.kernel.fingerprints import table
from tests.learners import LEARNERS, default, each, quick, responses
from weald.data.training import prepare
from weald.methods.tree import TreeSettings, grow_trees
from weald.tasks import Regression

pytestmark = [pytest.mark.native, pytest.mark.filterwarnings("ignore:.*fork.*deadlocks:DeprecationWarning")]


def assert_passes_in_a_forked_child(check):
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(timeout=300)  # only so that a hang ends
    child.kill()
    assert child.exitcode == 0


def assert_is_stopped_by_ctrl_c(endless):
    def check():
        # The alarm counts the child's own processor time, so it rings well into the fit however busy the machine is.
        signal.signal(signal.SIGVTALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            endless()
        X, y, _ = table(500)
        assert quick("RandomForestRegressor", n_jobs=2).fit(X, y).score(X, y) > 0.5

    assert_passes_in_a_forked_child(check)


@each(LEARNERS)
def test_a_forked_child_fits_and_predicts_the_same_bits(name):
    X, y, _ = table(3_000)
    model = quick(name, n_jobs=2)
    expected = responses(model.fit(X, y > 1), X)

    def check():
        assert_array_equal(responses(model, X), expected)
        assert_array_equal(responses(model.fit(X, y > 1), X), expected)

    assert_passes_in_a_forked_child(check)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_ctrl_c_stops_one_long_call_of_the_kernel(n_threads):
    data = prepare(*table(50_000)[:2], Regression)
    stumps, seeds = TreeSettings("absolute_error", max_depth=1), np.arange(10**6, dtype=np.uint64)
    assert_is_stopped_by_ctrl_c(lambda: grow_trees(data, stumps, seeds, n_threads))


@each(["RandomForestRegressor", "GradientBoostingRegressor"])
def test_ctrl_c_stops_a_fit(name):
    X, y, _ = table(50_000)
    assert_is_stopped_by_ctrl_c(lambda: default(name, n_estimators=10**6, max_depth=3, n_jobs=2).fit(X, y))


@each(["DecisionTreeRegressor", "RandomForestRegressor", "GradientBoostingRegressor"])
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_running_out_of_memory_at_any_point_is_a_memory_error(name):
    X, y, _ = table(3_000)
    many, their_targets = np.tile(X, (1_000, 1)).astype(np.float32), np.tile(y, 1_000)

    def check():
        model = quick(name, n_jobs=2)
        expected = model.fit(X, y).predict(X)
        for spare_megabytes in (10, 40, 70):
            in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (in_use + spare_megabytes * 2**20, resource.RLIM_INFINITY))
            with pytest.raises(MemoryError, match="3,000,000 rows"):
                model.fit(many, their_targets)
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
            assert_array_equal(model.fit(X, y).predict(X), expected)

    assert_passes_in_a_forked_child(check)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        (
            "RandomForestRegressor",
            {"n_estimators": 10**5},
            r"100,000 trees of 1\.\d MB each .* 1\d\d\.\d GB",
        ),
        ("RandomForestClassifier", {}, "out-of-bag answers for 20,000 rows and 5,000 classes would take about 1.6 GB"),
        ("GradientBoostingClassifier", {"n_estimators": 5}, "5,000 outputs would take about 2.4 GB.* fewer classes"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_a_fit_that_is_sure_not_to_fit_is_refused_with_its_size(name, settings, message):
    X = np.random.default_rng(0).normal(size=(20_000, 2))

    def check():
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, resource.RLIM_INFINITY))
        with pytest.raises(MemoryError, match=message):
            default(name, n_jobs=2, **settings).fit(X, np.arange(20_000) % 5_000)

    assert_passes_in_a_forked_child(check)
