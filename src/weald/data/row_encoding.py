"""Encoding rows cell by cell, which is quickest for a few, and needs no pandas."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from weald.data import cells, zones
from weald.data.derived.base import Texts
from weald.data.encoders.text import as_text
from weald.data.schema import Column, Level, Schema, Unseen, listing
from weald.runtime.arrays import Floats
from weald.runtime.notices import warn


def encode_rows(schema: Schema, rows: Sequence[Sequence[Any]], strict: bool) -> tuple[Floats, Texts]:
    """Each row has a value for each of the schema's columns, in order."""
    unseen: Unseen = {}
    matrix = np.array([_features_of(schema, row, unseen) for row in rows], np.float64)
    if unseen:
        schema.report_unseen({index: list(dict.fromkeys(levels)) for index, levels in unseen.items()}, strict)
    return matrix, {index: [as_text(row[index]) for row in rows] for index in schema.text_columns}


def _features_of(schema: Schema, row: Sequence[Any], unseen: Unseen) -> list[Any]:
    features: list[Any] = []
    new: list[Level] = []
    for index, (column, value) in enumerate(zip(schema.columns, row, strict=True)):
        if type(value) is float and column.kind == "number":
            features.append(value)
            continue
        try:
            first = column.encoder.encode_cell(value, new)
        except ValueError as error:
            raise in_column(column.name, error) from None
        if column.kind == "date" and not math.isnan(first):
            warn_if_zones_differ(column, cells.zones_of([value]))
        features += column.encoder.features(first)
        if new:
            unseen.setdefault(index, []).append(new.pop())
    return features


def warn_if_zones_differ(column: Column, named: set[str]) -> None:
    if bool(named) != column.zoned:
        had, has = ("a", "none") if column.zoned else ("no", "one")
        warn(
            f"Column {column.name!r} had {had} time zone in training, but has {has} here. Times without a zone are "
            "taken as UTC. If they are local times, give the column as it was in training."
        )
    elif column.parts and zones.is_fixed_offset(column.zone) and (others := sorted(named - {column.zone, "UTC"})):
        warn(
            f"Column {column.name!r} had the offset {column.zone} in training, but has {listing(others)} here. Its "
            f"hours are still those of {column.zone}. To follow summer time, fit it in a zone such as 'Europe/Paris'."
        )


def in_column(name: str, error: ValueError) -> ValueError:
    kind = type(error) if isinstance(error, TypeError) else ValueError
    return kind(f"Column {name!r}: {error}.")
