"""A saved model for prediction alone. It needs NumPy, and none of scikit-learn, pandas and pyarrow."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.api.files import File, read_model_file
from weald.data.rows import Rows
from weald.model.file.container import check_magic, refusals_about
from weald.model.file.models import read_bare_model
from weald.model.file.values import ValueReader
from weald.runtime.arrays import Floats
from weald.tasks import Intervals, SeveralLabels


class Predictor:
    """What `load_predictor` returns. It predicts the same bits as the estimator that was saved.

    X may be a dict for one row, a list of dicts, a list of rows, or any table that an estimator takes.
    """

    def __init__(self, data: bytes, name: str, n_jobs: int | None) -> None:
        self.n_jobs, self._file = n_jobs, (data, name)
        with refusals_about(name):
            self._reader = _Reader(data)
            self._saved = self._reader.document["estimator"]
            self._model = read_bare_model(self._saved, self._reader)

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The class of each row, or its number."""
        return self._model.task.predict(self._responses(X, offset))

    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """The probability of each class, in the order of `classes_`. With several targets, a list of such arrays."""
        if isinstance(self._model.task, SeveralLabels):
            return self._model.task.probabilities(self._responses(X, offset))
        if not self._model.task.n_classes:
            raise ValueError("This model has no classes, and so no probabilities. Use predict.")
        return self._responses(X, offset)

    def predict_interval(self, X: Any) -> Floats:
        """The low and the high end for each row, if the model is an `IntervalRegressor`."""
        if not isinstance(task := self._model.task, Intervals):
            raise ValueError("This model has no intervals. Fit an IntervalRegressor for those.")
        if self._attribute("margin_") == math.inf:
            return np.asarray(self._estimator().predict_interval(X))  # which warns of it
        return self._responses(X, None)[:, task.outputs["interval"]]

    @property
    def classes_(self) -> Any:
        """The sorted labels. With several targets, a list of each one's two."""
        if isinstance(task := self._model.task, SeveralLabels):
            return list(task.pairs)
        if task.labels is None:
            raise AttributeError("This model has no classes.")
        return task.labels

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The columns that it needs."""
        if not self._model.schema.named:
            raise AttributeError("This model was fitted without column names.")
        return np.array(self._model.schema.names, object)

    def __repr__(self) -> str:
        return f"<Predictor of a {self._saved['class']}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (*self._file, self.n_jobs)

    def _attribute(self, name: str) -> Any:
        with refusals_about(self._file[1]):
            return self._reader.read(self._saved["attributes"].get(name))

    def _estimator(self) -> Any:
        from weald.estimators.saving import from_bytes

        return from_bytes(*self._file)

    def _responses(self, X: Any, offset: Any) -> Floats:
        if isinstance(X, list | tuple):
            X = Rows.of(X)
        elif type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biufO":
            if not self._model.schema.is_all_numbers:
                X = Rows.of(X.tolist())
            elif X.dtype.kind in "biu":
                X = X.astype(np.float64)
        return self._model.responses(X, self.n_jobs, offset)


def load_predictor(path: File, *, n_jobs: int | None = None) -> Predictor:
    """Open a `.weald` file for prediction only. This starts several times as fast as `load`, since it imports less.

    `path` may be an open binary file. `n_jobs` is the number of threads for a large batch, and None uses every core.
    """
    return Predictor(*read_model_file(path, check_magic), n_jobs)


class _Reader(ValueReader):
    def read_other(self, tag: str, contents: Any) -> Any:
        """Only labels that are pandas' own objects need pandas."""
        from weald.estimators.pandas_forms import PANDAS_FORMS

        if tag not in PANDAS_FORMS:
            return super().read_other(tag, contents)
        return PANDAS_FORMS[tag].from_parts(*self.read(contents))
