"""liblinear and libsvm keep one random generator for the whole process, so fits on two threads disturb each other."""

from contextlib import AbstractContextManager, nullcontext
from threading import Lock
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.svm import LinearSVC, LinearSVR

_TURN = Lock()


def turn_for(estimator: Any) -> AbstractContextManager[Any]:
    """Fit inside this, and the estimator's seed alone decides its result.

    Only what is wholly scikit-learn's waits. Other code may fit a weald ensemble, whose threads would wait for ever.
    """
    parameters = estimator.get_params() if isinstance(estimator, BaseEstimator) else {}
    parts = [estimator, *(value for value in parameters.values() if hasattr(value, "fit"))]
    is_known = all(type(part).__module__.startswith("sklearn.") for part in parts)
    return _TURN if is_known and any(map(_draws_from_it, parts)) else nullcontext()


def _draws_from_it(part: Any) -> bool:
    return (
        isinstance(part, LinearSVC | LinearSVR)
        or getattr(part, "solver", None) == "liblinear"
        or getattr(part, "probability", None) is True
    )
