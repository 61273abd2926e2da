"""Predicting lazily, partition by partition."""

from copy import copy
from typing import Any, Literal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import delayed
from numpy.typing import NDArray

from weald.dask.partitions import whole_rows
from weald.estimators.base import Estimator
from weald.estimators.boosting_base import GradientBoosting
from weald.methods.members import model_of
from weald.model.model import Model


class _AnswerFrame(dd.DataFrame):
    """Its columns are the labels, which need not be text."""

    def to_parquet(self, path: Any, **options: Any) -> Any:
        """With the labels as text, as pandas writes them. Dask refuses any others."""
        return self.rename(columns={label: str(label) for label in self.columns}).to_parquet(path, **options)


def predict(
    estimator: Any, X: Any, *, method: Literal["predict", "predict_proba"] = "predict", n_rounds: int | None = None
) -> Any:
    """A fitted estimator's predictions for a Dask array or frame. Nothing is computed until it is asked for.

    Parameters
    ----------
    estimator
        Any of weald's classifiers and regressors, wherever it was fitted.
    X : Dask array or frame
        The table.
    method : "predict" or "predict_proba"
        The estimator's method that each partition is given to.
    n_rounds : int, optional
        For gradient boosting, use only the first so many rounds.

    Returns
    -------
    Dask collection
        For an array, an array. For a frame, a series with its index, or a frame with a column for each class or
        quantile.
    """
    if not isinstance(estimator, Estimator):
        raise ValueError(f"weald.dask.predict takes one of weald's estimators, not a {type(estimator).__name__}.")
    if method not in ("predict", "predict_proba"):
        raise ValueError(f"method must be 'predict' or 'predict_proba', not {method!r}.")
    if not hasattr(estimator, method):
        raise ValueError(f"A {type(estimator).__name__} has no {method}.")
    model, X = model_of(estimator), whole_rows(X)
    if model.needs_offset or (method == "predict_proba" and not model.task.is_plain):
        raise ValueError(
            "weald.dask.predict gives neither predictions that need an offset, nor several labels' chances."
        )
    estimator = copy(estimator)  # so that a later fit does not change the answers
    if n_rounds is not None:
        if not isinstance(estimator, GradientBoosting):
            raise ValueError(f"n_rounds is for gradient boosting, not for a {type(estimator).__name__}.")
        estimator._model = estimator._first_rounds(n_rounds)
    blank = _no_answers(model, method)
    shared = delayed(estimator, traverse=False)  # one task, so that each worker is sent the model once
    if not isinstance(X, da.Array):
        columns = model.task.labels if method == "predict_proba" else None
        meta = _labelled(blank, X._meta.index, columns)
        answers = X.map_partitions(_answer_frame, shared, method, blank, columns, meta=meta, enforce_metadata=False)
        return _AnswerFrame(answers.expr) if blank.ndim == 2 else answers  # type: ignore[no-untyped-call]
    shape = {"drop_axis": 1} if blank.ndim == 1 else {"chunks": (X.chunks[0], blank.shape[1:])}
    return X.map_blocks(_answer, shared, method, blank, dtype=blank.dtype, meta=blank, **shape)


def _no_answers(model: Model, method: str) -> NDArray[Any]:
    """The answers for no rows, which have the type and the width of any others."""
    responses = np.empty((0, model.task.n_outputs))
    return model.task.predict(responses) if method == "predict" else responses


def _answer(X: Any, estimator: Estimator, method: str, blank: NDArray[Any]) -> NDArray[Any]:
    return getattr(estimator, method)(X) if X.shape[0] else blank


def _answer_frame(X: pd.DataFrame, estimator: Estimator, method: str, blank: NDArray[Any], columns: Any) -> Any:
    return _labelled(_answer(X, estimator, method, blank), X.index, columns)


def _labelled(answers: NDArray[Any], index: Any, columns: Any) -> Any:
    if answers.ndim == 2:
        return pd.DataFrame(answers, index, columns)
    return pd.Series(answers, index, object if answers.dtype.kind in "OU" else None, "prediction")
