import json
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.kernel.fingerprints import fingerprints
from weald import _kernel

OTHER_PATHS = [path for path in _kernel.paths if path != _kernel.path and find_spec(f"weald._kernel_{path}")]


@pytest.fixture(scope="module")
def on_one_thread():
    return fingerprints(n_jobs=1)


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_any_number_of_threads_gives_the_same_bits(on_one_thread, n_jobs):
    assert fingerprints(n_jobs) == on_one_thread


@pytest.mark.parametrize("path", OTHER_PATHS)
def test_every_instruction_set_gives_the_same_bits(on_one_thread, path, pytestconfig):
    command = [sys.executable, "-m", "tests.kernel.fingerprints"]
    printed = subprocess.check_output(command, env=os.environ | {"WEALD_SIMD": path}, cwd=pytestconfig.rootpath)
    assert json.loads(printed) == on_one_thread


def test_the_kernels_own_maths_is_as_good_as_numpys():
    x = np.random.default_rng(0).uniform(-700, 700, 10_001)
    assert_allclose(_kernel.exp(x), np.exp(x), rtol=1e-14)
    assert_allclose(_kernel.log(np.exp(x)), x, rtol=1e-14, atol=1e-15)
