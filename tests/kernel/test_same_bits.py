import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weald
from tests.kernel.fingerprints import fingerprints
from tests.kernel.tables import awkward_table, random_weights
from weald import _kernel

OTHER_PATHS = [path for path in _kernel.paths if path != _kernel.path and find_spec(f"weald._kernel_{path}")]


@pytest.fixture(scope="module")
def on_one_thread():
    return fingerprints(n_jobs=1)


def test_every_method_gives_the_recorded_bits(on_one_thread):
    assert on_one_thread == json.loads(Path(__file__).with_name("fingerprints.json").read_text())


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_any_number_of_threads_gives_the_same_bits(on_one_thread, n_jobs):
    assert fingerprints(n_jobs) == on_one_thread


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
def test_threads_that_share_a_wide_trees_features_settle_ties_as_one_does(criterion):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 30, 3_000), awkward_table(rng, 3_000, 15)])
    X = np.column_stack([X, X, -X[:, 1:]])  # so that every split is tied
    y, weights = rng.integers(0, 3, 3_000) + (X[:, 0] % 2 == 0), random_weights(rng, 3_000)
    kind = weald.DecisionTreeRegressor if criterion.endswith("error") else weald.DecisionTreeClassifier
    settings = {"criterion": criterion, "max_depth": 7, "categorical_features": [0, 16], "random_state": 0}
    one, five = (kind(n_jobs=n, **settings).fit(X, y, weights).tree_ for n in (1, 5))
    assert_array_equal(five.feature, one.feature)
    assert_array_equal(five.threshold, one.threshold)


@pytest.mark.parametrize("path", OTHER_PATHS)
def test_every_instruction_set_gives_the_same_bits(on_one_thread, path, pytestconfig):
    command = [sys.executable, "-m", "tests.kernel.fingerprints"]
    printed = subprocess.check_output(command, env=os.environ | {"WEALD_SIMD": path}, cwd=pytestconfig.rootpath)
    assert json.loads(printed) == on_one_thread


def test_the_kernels_own_maths_is_as_good_as_numpys():
    x = np.random.default_rng(0).uniform(-700, 700, 10_001)
    assert_allclose(_kernel.exp(x), np.exp(x), rtol=1e-14)
    assert_allclose(_kernel.log(np.exp(x)), x, rtol=1e-14, atol=1e-15)
