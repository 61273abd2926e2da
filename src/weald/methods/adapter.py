"""What scikit-learn's ensembles and cross-validation do for an estimator, and that some estimators rely on."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from weald.data.containers import select_columns
from weald.methods.shared_generator import turn_for


def _inner_has(name: str) -> Callable[[Any], Any]:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), name))  # type: ignore[no-any-return]


class Adapter(BaseEstimator):
    """An estimator, fitted as `estimator_`, that needs its input in another form.

    With `numbers_classes` it is given the classes as 0, 1, and so on, which is all that XGBoost takes. Of a precomputed
    kernel or distance it is given the `columns` of the rows that it was fitted on. Pickles name this class here.
    """

    def __init__(self, estimator: Any, numbers_classes: bool = False, columns: Any = None) -> None:
        self.estimator, self.numbers_classes, self.columns = estimator, numbers_classes, columns

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        return self.fit_by(lambda estimator, X, y: estimator.fit(X, y, **params), clone(self.estimator), X, y)

    def fit_by(self, fit: Callable[[Any, Any, Any], object], fresh: Any, X: Any, y: Any) -> Self:
        """`fresh` is a clone of its estimator."""
        classes, codes = np.unique(y, return_inverse=True) if self.numbers_classes else (None, y)
        with turn_for(fresh):
            fit(fresh, self._read(X), codes)
        self.estimator_, self._classes = fresh, classes
        return self

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_ if self._classes is None else self._classes

    def __getattr__(self, name: str) -> Any:
        """What the estimator has learned, such as `feature_importances_`, unless that is of other columns."""
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self) and self.columns is None:
            return getattr(self.estimator_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def predict(self, X: Any) -> Any:
        predicted = self.estimator_.predict(self._read(X))
        return predicted if self._classes is None else self._classes[np.ravel(predicted).astype(np.intp)]

    @_inner_has("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(self._read(X))

    @_inner_has("decision_function")
    def decision_function(self, X: Any) -> Any:
        return self.estimator_.decision_function(self._read(X))

    def score(self, X: Any, y: Any, **params: Any) -> Any:
        if self.numbers_classes:
            return accuracy_score(y, self.predict(X), **params)
        return self.estimator_.score(self._read(X), y, **params)

    def _read(self, X: Any) -> Any:
        return X if self.columns is None else select_columns(X, list(self.columns))

    def __sklearn_tags__(self) -> Tags:
        tags = get_tags(self.estimator)
        tags.input_tags.pairwise &= self.columns is None
        return tags
