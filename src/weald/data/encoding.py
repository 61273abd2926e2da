"""From any table to its schema, and by a schema to a matrix of floats."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.data import cells
from weald.data.containers import SparseTable, Table, as_native, float_type, open_table, select_columns
from weald.data.derived.base import Texts
from weald.data.encoders import learn_column
from weald.data.encoders.text import texts_of
from weald.data.row_encoding import encode_rows, in_column, warn_if_zones_differ
from weald.data.schema import Column, Level, Schema, Unseen, listing  # pickles of 0.1.0 look for Column here
from weald.runtime.arrays import Matrix


def learn_schema(X: Any, categorical_features: Any = "auto", text_features: Any = "auto") -> Schema:
    """Strings and categorical columns are categories or free text. Either can be given by name, position or a mask."""
    table = open_table(X)
    names = table.labels if table.labels and table.named else [f"x{j}" for j in range(table.n_columns)]
    declared = _declared_positions(categorical_features, names, "categorical_features")
    texts = _declared_positions(text_features, names, "text_features")
    if both := [names[position] for position in sorted(declared & texts)]:
        raise ValueError(f"Both categorical_features and text_features list {listing(both)}. Choose one.")
    if texts and table.is_sparse:
        raise ValueError("text_features lists a column, but a sparse X holds only numbers.")
    finds_text = isinstance(text_features, str)
    columns = []
    for position, (name, plain) in enumerate(zip(names, table.plain_numbers(), strict=True)):
        if plain and position not in declared and position not in texts:
            columns.append(Column(name, "number"))
            continue
        try:
            values = table.column(position)
            is_text = None if finds_text and position not in declared else position in texts
            zones_of = partial(table.zones, position, values)
            column = learn_column(name, values, zones_of, categorical=position in declared, text=is_text)
        except ValueError as error:
            raise in_column(name, error) from None
        columns.append(column)
    return Schema(tuple(columns), table.named)


def extend_schema(schema: Schema, X: Any) -> Schema:
    """With the categories that are new in X after the known ones, which keep their numbers.

    An ordered column gains none, since they would have no place in its order. The result derives no features.
    """
    schema = replace(schema, columns=tuple(replace(column, is_empty=False) for column in schema.columns), derived=())
    table, columns = open_table(X), list(schema.columns)
    for index, position in enumerate(schema.locate(table)):
        if (column := columns[index]).kind == "category" and not column.is_ordered:
            unseen: Unseen = {}
            _encode_column(schema, index, table, position, unseen)
            columns[index] = replace(column, levels=column.levels + cells.in_order(set(unseen.get(index, []))))
    return replace(schema, columns=tuple(columns))


def mark_empty_columns(schema: Schema, X: Matrix, earlier: Schema | None = None) -> Schema:
    """Those that have no value in the encoded rows X, and had none for an `earlier` model."""
    if not isinstance(X, np.ndarray):  # an absent entry is 0
        return schema
    columns, firsts = list(schema.columns), schema.first_features
    for index in np.flatnonzero(np.isnan(X[0, firsts]) & np.isnan(X[-1, firsts])).tolist():
        if np.isnan(X[:, firsts[index]]).all() and (earlier is None or earlier.columns[index].is_empty):
            columns[index] = replace(columns[index], is_empty=True)
    return replace(schema, columns=tuple(columns)) if any(column.is_empty for column in columns) else schema


def encode(schema: Schema, X: Any, strict: bool) -> tuple[Matrix, Texts]:
    """The columns' own features, and the texts that any derived ones need."""
    if type(X) is pd.DataFrame and len(X) == 1:  # pandas takes longer to hand out one column than a whole row
        row = X.to_numpy(dtype=object)[0].tolist()
        if X.columns.tolist() != schema.names:
            row = [row[position] for position in schema.locate(open_table(X))]
        return encode_rows(schema, [row], strict)
    unseen: Unseen = {}
    table = open_table(X)
    matrix, texts = _encode_table(schema, table, unseen), read_texts(schema, table) if schema.derived else {}
    if unseen:
        schema.report_unseen(unseen, strict)
    return matrix, texts


def read_texts(schema: Schema, table: Table) -> Texts:
    positions = schema.locate(table)
    return {index: texts_of(table.column(positions[index])) for index in schema.text_columns}


def arrange(schema: Schema, X: Any) -> Any:
    table = open_table(X)
    positions = list(schema.locate(table))
    if positions != list(range(table.n_columns)):
        X = select_columns(X, positions)
    elif not isinstance(X, pd.DataFrame):
        X = as_native(table.source)
    if table.named == schema.named or table.is_sparse:
        return X
    import narwhals.stable.v2 as nw

    frame = pd.DataFrame(X).infer_objects() if table.labels is None else nw.from_native(X, eager_only=True).to_pandas()
    return frame.set_axis(schema.names if schema.named else range(len(positions)), axis=1)


def _encode_table(schema: Schema, table: Table, unseen: Unseen) -> Matrix:
    positions = schema.locate(table)
    if schema.is_all_numbers and (matrix := table.numbers(positions)) is not None:
        return matrix
    if isinstance(table, SparseTable):
        return _encode_sparse(schema, table, positions, unseen)
    firsts = [_encode_column(schema, index, table, position, unseen) for index, position in enumerate(positions)]
    matrix = np.empty((table.n_rows, schema.n_own_features), float_type({first.dtype for first in firsts}), order="F")
    features = (
        each for column, first in zip(schema.columns, firsts, strict=True) for each in column.encoder.features(first)
    )
    for place, feature in zip(matrix.T, features, strict=True):
        place[:] = feature
    return matrix


def _encode_sparse(schema: Schema, table: SparseTable, positions: Sequence[int], unseen: Unseen) -> Matrix:
    """Only columns that are not numbers are expanded, one at a time."""
    from scipy import sparse

    is_number = np.array([column.kind == "number" for column in schema.columns])
    blocks = [sparse.csc_matrix(table.numbers(np.asarray(positions)[is_number].tolist()))]
    for index in np.flatnonzero(~is_number).tolist():
        first = _encode_column(schema, index, table, positions[index], unseen)
        blocks.append(sparse.csc_matrix(np.column_stack(schema.columns[index].encoder.features(first))))
    stacked_order = np.argsort(~is_number[schema.feature_columns], kind="stable")
    return SparseTable(sparse.hstack(blocks, format="csc")).numbers(np.argsort(stacked_order).tolist())


def _encode_column(schema: Schema, index: int, table: Table, position: int, unseen: Unseen) -> NDArray[Any]:
    column = schema.columns[index]
    new: list[Level] = []
    try:
        values = table.column(position)
        first = column.encoder.encode(values, new)
    except ValueError as error:
        raise in_column(column.name, error) from None
    if column.kind == "date" and not np.isnan(first).all():
        warn_if_zones_differ(column, table.zones(position, values))
    if new:
        unseen[index] = new
    return first


def _declared_positions(declared: Any, names: list[str], called: str) -> set[int]:
    if declared is None or (isinstance(declared, str) and declared in ("auto", "from_dtype")):
        return set()
    if not pd.api.types.is_list_like(declared):
        raise ValueError(f"{called} must be 'auto', None, or a list of names, positions or flags: {declared!r}.")
    items = list(declared)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(f"{called} has {len(items)} flags, but X has {len(names)} columns.")
        return {position for position, flag in enumerate(items) if flag}
    positions = set()
    for item in items:
        if isinstance(item, str) and item in names:
            positions.add(names.index(item))
        elif isinstance(item, int | np.integer) and -len(names) <= item < len(names):
            positions.add(int(item) % len(names))
        else:
            raise ValueError(f"{called} lists {item!r}, but the columns of X are {listing(names)}.")
    return positions
