"""`data.training.prepare` for a table in partitions: each is surveyed, and then all are encoded alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from weald.dask import partitions
from weald.dask.connection import Client, Future
from weald.dask.table import Rows, SpreadTable
from weald.data import cells, dates, target, zones
from weald.data.containers import Table, open_table
from weald.data.encoding import learn_schema, mark_empty_columns
from weald.data.schema import Column, Schema, listing
from weald.estimators.base import Estimator
from weald.runtime.arrays import Floats, IndexArray
from weald.runtime.notices import warn
from weald.tasks import Classification, Regression, Task


@dataclass(frozen=True)
class _Target:
    task: Task
    factors: Floats | None  # the weight of each class


@dataclass(frozen=True)
class _Findings:
    schema: Schema
    n_rows: int
    some_dates: dict[int, Floats]  # by column: a part of a date may vary only from one partition to the next
    parts_in_utc: dict[int, tuple[str, ...]]  # in case the partitions differ in their zones
    texts: list[str]  # the columns that one machine would take as free text


def prepare(client: Client, estimator: Estimator, X: Any, y: Any, sample_weight: Any) -> SpreadTable:
    given = partitions.load(client, X, {"y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight}))

    def on_each(function: Callable[..., Any], *first: Any) -> list[Future]:
        task = partial(_naming_partition, partial(function, *first))
        return list(client.map(task, list(given), list(given.values()), key=function.__name__.strip("_"), pure=False))

    wanted = _Target(Regression(), None)
    if is_classifier(estimator):
        wanted = _merge_classes(client.gather(on_each(_weigh_labels)), estimator.class_weight)
    findings = client.gather(on_each(_survey, wanted, estimator.categorical_features, estimator.text_features))
    counts = client.gather(on_each(_count_rows))
    given_starts = [start for start, found in zip(accumulate([0, *counts]), findings, strict=False) if found]
    given = {number: parts for (number, parts), found in zip(given.items(), findings, strict=True) if found}
    findings = [found for found in findings if found]
    if not findings:
        raise ValueError("All weights are zero. At least one row needs a positive weight.")
    schema = _merge_schemas(findings)
    if texts := list(dict.fromkeys(name for found in findings for name in found.texts)):
        warn(
            f"weald.dask.fit derives no features, so it takes each text in {listing(texts)} as one category. To learn "
            "from the words, fit on one machine. Otherwise drop such columns, or set text_features=None."
        )
    starts = np.cumsum([0, *(found.n_rows for found in findings)]).tolist()
    return SpreadTable(schema, wanted.task, on_each(_encode, wanted, schema), starts, given_starts, wanted.factors)


def _naming_partition(function: Callable[..., Any], number: int, parts: list[Any]) -> Any:
    try:
        return function(*parts)
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from None


def _count_rows(_: Any, y: NDArray[Any], *__: Any) -> int:
    return len(y)


def _checked_weights(weights: NDArray[Any] | None) -> Floats | None:
    if weights is None:
        return None
    # One partition's weights may all be zero.
    return target.check_weights(weights, len(weights)) if (weights != 0).any() else np.zeros(len(weights))


def _weigh_labels(_: Any, y: NDArray[Any], weights: NDArray[Any] | None = None) -> tuple[NDArray[Any], Floats]:
    classes, codes = target.find_classes(target.check_labels(y))
    return classes, np.bincount(codes, _checked_weights(weights)).astype(np.float64)


def _merge_classes(found: Sequence[tuple[NDArray[Any], Floats]], class_weight: Any) -> _Target:
    labels, totals = map(np.concatenate, zip(*found, strict=True))
    classes, codes = target.find_classes(labels)
    target.check_total_weight(totals)
    return _Target(
        Classification(classes=classes),
        None if class_weight is None else target.weigh_classes(class_weight, classes, codes, totals),
    )


def _weighty_rows(
    wanted: _Target, X: Any, y: NDArray[Any], weights: NDArray[Any] | None = None
) -> tuple[Table, NDArray[Any], Floats | None, IndexArray | None] | None:
    table, weights = open_table(X), _checked_weights(weights)
    y = wanted.task.encode(y)
    if wanted.factors is not None:
        weights = wanted.factors[y.astype(np.intp)] * (1 if weights is None else weights)
    if weights is None or weights.all():
        return table, y, weights, None
    kept = np.flatnonzero(weights)
    return (table.take(kept), y[kept], weights[kept], kept) if len(kept) else None


def _survey(wanted: _Target, categorical_features: Any, text_features: Any, *parts: Any) -> _Findings | None:
    if (rows := _weighty_rows(wanted, *parts)) is None:
        return None
    table = rows[0]
    schema, some_dates, parts_in_utc = learn_schema(table, categorical_features, text_features), {}, {}
    if texts := [schema.names[position] for position in schema.text_columns]:
        schema = learn_schema(table, categorical_features, None)
    if not table.is_sparse:
        schema = mark_empty_columns(schema, schema.encode(table))
    for position, column in enumerate(schema.columns):
        if column.kind == "date":
            seconds = column.encoder.encode(table.column(position), [])
            some_dates[position] = seconds[~np.isnan(seconds)][:1]
            parts_in_utc[position] = dates.varying_parts(seconds)
    return _Findings(schema, table.n_rows, some_dates, parts_in_utc, texts)


def _merge_schemas(findings: Sequence[_Findings]) -> Schema:
    first = findings[0].schema
    if len({tuple(column.name for column in found.schema.columns) for found in findings}) > 1:
        raise ValueError("The partitions of X differ in their columns. Give them all the same, in the same order.")
    return replace(first, columns=tuple(_merge_column(findings, position) for position in range(len(first.columns))))


def _merge_column(findings: Sequence[_Findings], position: int) -> Column:
    columns = [found.schema.columns[position] for found in findings]
    first, *_ = columns = [column for column in columns if not column.is_empty] or columns[:1]
    if other := next((column for column in columns if column.kind != first.kind), None):
        raise ValueError(
            f"Column {first.name!r} is a {first.kind} in one partition and a {other.kind} in another. "
            "Give it one type, or list it in categorical_features."
        )
    if first.kind == "category" and any(column != first for column in columns):
        levels = cells.in_order({level for column in columns for level in column.levels})
        return replace(first, levels=levels, is_ordered=False)
    return _merge_dates(findings, position, columns) if first.kind == "date" else first


def _merge_dates(findings: Sequence[_Findings], position: int, columns: list[Column]) -> Column:
    named = sorted({column.zone for column in columns if column.zoned})
    zone, within = named[0] if len(named) == 1 else "UTC", [column.parts for column in columns]
    if len(named) > 1:
        within = [found.parts_in_utc.get(position, ()) for found in findings]
        warn(
            f"Column {columns[0].name!r} mixes the time zones {listing(named)}, so its hours and days are those of "
            "UTC. For local ones, convert it to one zone, such as 'America/New_York'."
        )
    some = np.concatenate([found.some_dates.get(position, []) for found in findings])
    varying = set(dates.varying_parts(zones.local_seconds(some, zone))).union(*within)
    return replace(
        columns[0], parts=tuple(part for part in dates.PARTS if part in varying), zoned=bool(named), zone=zone
    )


def _encode(wanted: _Target, schema: Schema, *parts: Any) -> Rows:
    rows = _weighty_rows(wanted, *parts)
    assert rows is not None
    return Rows(schema.encode(rows[0]), *rows[1:])
