"""A fold's own schema. A category that only the other rows have must be as new to its model as to a user's."""

from dataclasses import replace

import numpy as np

from weald.data.encoding import learn_schema, mark_empty_columns
from weald.data.schema import Schema, expecting_unseen
from weald.data.training import TrainingSet


def as_if_alone(data: TrainingSet) -> TrainingSet:
    """With the levels and the parts of dates that these rows have. A category stays one, whatever is left of it."""
    columns = list(mark_empty_columns(data.schema, data.X).columns)
    learned = [j for j, column in enumerate(columns) if column.kind not in ("number", "text")]
    if learned:
        own = learn_schema(data.table(learned), [columns[j].kind == "category" for j in learned], None)
        for j, column in zip(learned, own.columns, strict=True):
            columns[j] = replace(column, name=columns[j].name, is_empty=columns[j].is_empty)
    return recoded(data, replace(data.schema, columns=tuple(columns)))


def recoded(data: TrainingSet, schema: Schema) -> TrainingSet:
    """In a schema of the same columns. Only those that differ are read again: a filter may have blanked others."""
    before = data.schema
    differs = np.array([old != new for old, new in zip(before.columns, schema.columns, strict=True)])
    if not differs.any():
        return data
    changed = np.flatnonzero(differs).tolist()
    with expecting_unseen():
        features = replace(schema, columns=tuple(schema.columns[j] for j in changed)).encode(data.table(changed))
    X = np.empty((data.n_rows, schema.n_features), np.result_type(data.X, features), order="F")
    X[:, ~differs[schema.feature_columns]] = data.X[:, ~differs[before.feature_columns]]
    X[:, differs[schema.feature_columns]] = features
    return replace(data, schema=schema, X=X, cache={})
