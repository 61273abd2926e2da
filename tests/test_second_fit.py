"""A fit that fails or is interrupted, at whatever point, leaves the earlier model whole."""

import inspect
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge

import weald

rng = np.random.default_rng(0)
FIRST, SECOND = pd.DataFrame(rng.random((40, 2)), columns=["a", "b"]), rng.random((30, 3))


def small_estimators():
    for name in weald.__all__:
        if name.startswith("WeightedEnsemble"):
            tree = getattr(weald, name.replace("WeightedEnsemble", "DecisionTree"))
            yield getattr(weald, name)([("a", tree()), ("b", tree(max_depth=1))], cv=2, n_jobs=1)
        elif name.endswith(("Classifier", "Regressor", "Filter")):
            estimator = getattr(weald, name)()
            small = {"n_estimators": 3, "n_jobs": 1, "random_state": 0}
            yield estimator.set_params(**{key: small[key] for key in small.keys() & estimator.get_params()})
    yield weald.DecisionTreeRegressor(pruning="cost_complexity", n_jobs=1)
    yield weald.BaggingRegressor(Ridge(), n_estimators=2)


def target(estimator, X):
    first = np.asarray(X)[:, 0]
    return first > 0.5 if is_classifier(estimator) else first


def state(estimator, X):
    answers = getattr(estimator, "predict", None) or estimator.transform
    return np.asarray(answers(X)).tolist(), estimator.n_features_in_, sorted(vars(estimator))


def fit_until(estimator, n_calls):
    """It is interrupted at this call into weald. The result is how many there were."""
    calls = []

    def count(frame, event, _):
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR  # which Python closes, ignoring any exception
        if event == "call" and not is_generator and frame.f_globals.get("__name__", "").startswith("weald."):
            calls.append(None)
            if len(calls) == n_calls:
                raise KeyboardInterrupt

    earlier = sys.getprofile()
    sys.setprofile(count)
    try:
        estimator.fit(SECOND, target(estimator, SECOND))
    finally:
        sys.setprofile(earlier)
    return len(calls)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", list(small_estimators()), ids=lambda estimator: type(estimator).__name__)
def test_the_earlier_model_is_replaced_only_on_success(estimator):
    n_calls = min(fit_until(clone(estimator), 0) for _ in range(2))
    before = state(estimator.fit(FIRST, target(estimator, FIRST)), FIRST)
    with pytest.raises(ValueError, match="no rows"):
        estimator.fit(SECOND[:0], [])
    assert state(estimator, FIRST) == before
    for point in np.linspace(1, n_calls - 10, 8).astype(int):
        with pytest.raises(KeyboardInterrupt):
            fit_until(estimator, point)
        assert state(estimator, FIRST) == before
