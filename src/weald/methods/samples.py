"""An X that only other libraries' estimators can read: documents, dicts, images, or a frame with lists in its cells."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from weald.data.schema import Column, Schema
from weald.data.training import TrainingSet


@dataclass(frozen=True)
class _SampleSchema(Schema):
    def pick(self, X: Any) -> Any:
        return self.arrange(X)

    def arrange(self, X: Any) -> Any:
        return X if hasattr(X, "shape") else np.fromiter(X, object)


SAMPLE_SCHEMA = _SampleSchema((Column("sample", "number"),), named=False)  # no table has it: its column would be x0


class Samples(TrainingSet):
    """Rows that are handed on unread. Their own matrix is a column of zeros."""

    def table(self, columns: list[int] | None = None) -> Any:
        samples = self.schema.arrange(self.given)
        if self.kept is None:
            return samples
        if isinstance(samples, pd.DataFrame | pd.Series):
            return samples.iloc[self.kept]
        rows = nw.from_native(samples, allow_series=True, pass_through=True)[self.kept]
        return nw.to_native(rows, pass_through=True)


def table_or_samples(prepare: Callable[[Any], TrainingSet], X: Any, are_foreign: bool) -> TrainingSet:
    """`prepare(X)`, unless weald cannot read X and the estimators `are_foreign`. Then it is for them to refuse it."""
    try:
        return prepare(X)
    except ValueError:
        is_eager = isinstance(nw.from_native(X, allow_series=True, pass_through=True), nw.DataFrame | nw.Series)
        is_sequence = is_eager or isinstance(X, list | tuple | pd.DataFrame) or (isinstance(X, np.ndarray) and X.ndim)
        if not (are_foreign and is_sequence and len(X)):
            raise
    data = prepare(np.zeros((len(X), 1)))  # which fails again if the fault was not in X
    return replace(Samples(**vars(data)), schema=SAMPLE_SCHEMA, given=X)


def is_of_samples(schema: Schema) -> bool:
    return (schema.columns, schema.named) == (SAMPLE_SCHEMA.columns, SAMPLE_SCHEMA.named)
