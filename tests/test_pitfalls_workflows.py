"""Every learner, through all that a user's program does with an estimator."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weald
from tests.learners import CLASSIFIERS, LEARNERS, default, quick, responses

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "number": rng.normal(size=240),
        "gappy": np.where(rng.random(240) < 0.2, np.nan, rng.normal(size=240)),
        "text": rng.choice(["ash", "elm", "oak", None], 240),
        "flag": rng.random(240) < 0.5,
        "day": np.datetime64("2024-01-01") + rng.integers(0, 400, 240),
    }
)
NUMBERS = 2 * X["number"] + (X["text"] == "oak") + 0.3 * rng.normal(size=240)
LABELS = pd.qcut(NUMBERS, 3, ["low", "middle", "high"]).astype(str)


@pytest.fixture(scope="module", params=LEARNERS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def y(name):
    return LABELS if name in CLASSIFIERS else NUMBERS


@pytest.fixture(scope="module")
def fitted(name, y):
    return default(name).fit(X[:180], y[:180])


def test_it_learns_the_signal(fitted, y):
    assert fitted.score(X[180:], y[180:]) > 0.7


def test_a_saved_pickled_or_refitted_copy_gives_the_same_bits(fitted, y, tmp_path):
    fitted.save(tmp_path / "model.weald")
    loaded = weald.load(tmp_path / "model.weald")
    for copy in (loaded, pickle.loads(pickle.dumps(fitted)), clone(loaded).fit(X[:180], y[:180])):
        assert repr(copy) == repr(fitted)
        assert_array_equal(copy.predict(X), fitted.predict(X))
        assert_array_equal(responses(copy, X), responses(fitted, X))


def test_a_rows_answer_does_not_depend_on_its_batch(fitted):
    assert_array_equal(np.concatenate([responses(fitted, X[i : i + 1]) for i in range(20)]), responses(fitted, X)[:20])


def test_eight_threads_may_predict_at_once_from_the_first_call(fitted):
    fresh, many = pickle.loads(pickle.dumps(fitted)), pd.concat([X] * 2)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(responses, [fresh] * 8, [many] * 8))
    assert_array_equal(answers, [responses(fitted, many)] * 8)


def test_a_search_over_a_pipeline_refits_the_model_that_it_chose(name, y):
    pipeline = make_pipeline(FunctionTransformer(), quick(name))
    key = f"{name.lower()}__random_state"
    search = GridSearchCV(pipeline, {key: [1, 2]}, cv=2, error_score="raise").fit(X, y)
    chosen = quick(name).set_params(random_state=search.best_params_[key]).fit(X, y)
    assert_array_equal(responses(search, X), responses(chosen, X))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_classifier_can_be_calibrated(classifier):
    calibrated = CalibratedClassifierCV(quick(classifier), cv=2).fit(X[:180], LABELS[:180])
    assert_allclose(calibrated.predict_proba(X).sum(axis=1), 1)
    assert calibrated.score(X[180:], LABELS[180:]) > 0.6
