"""The graph's inputs, and their encoding into a matrix of features, as `Schema.encode` does it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from weald.data.schema import Column, Schema
from weald.data.zones import offset_table
from weald.model.onnx.derived import derive
from weald.model.onnx.graph import Graph
from weald.model.onnx.text import characters_of, text_length

_MATRIX = "X"
_HOUR, _DAY = 3600.0, 86400.0
_DAYS_IN_400_YEARS = 146_097


def input_names(schema: Schema, outputs: Sequence[str]) -> list[str]:
    """The columns' own names, but that ONNX lets no input be nameless or share an output's name."""
    names = list(schema.names)
    for position, name in enumerate(names):
        if name in ("", *outputs):
            while name in (*names, *outputs):
                name += "_"
            names[position] = name
    return names


class Inputs:
    """The caller's table. Each member of a committee has a schema of its own for some of these columns."""

    def __init__(self, graph: Graph, schema: Schema, names: Sequence[str]) -> None:
        self._graph = graph
        self._columns = schema.columns
        self._is_text = [_takes_text(column) for column in schema.columns]
        self._is_matrix = not schema.named and not any(self._is_text)
        self._names = names
        self._encoded: dict[tuple[int, Column], list[str]] = {}
        self._split: dict[int, str] = {}
        if self._is_matrix:
            graph.input(_MATRIX, float, [len(names)])
        else:
            for name, is_text in zip(names, self._is_text, strict=True):
                graph.input(name, object if is_text else float)

    def features(self, schema: Schema, positions: Sequence[int]) -> str:
        """The matrix for a model whose columns are at these positions."""
        graph, own = self._graph, self._own_features(schema, positions)
        if schema.missing_ranges is not None:
            low, high = schema.missing_ranges
            is_gap = graph.apply("And", graph.apply("LessOrEqual", low, own), graph.apply("LessOrEqual", own, high))
            own = graph.apply("Where", is_gap, np.nan, own)
        if not schema.derived:
            return own
        firsts = graph.apply("Gather", own, schema.first_features, axis=1)
        blocks = [derive(graph, block, firsts, lambda j: self._characters(positions[j])) for block in schema.derived]
        return graph.apply("Concat", own, *blocks, axis=1)

    def _characters(self, position: int) -> str:
        if position not in self._split:
            self._split[position] = characters_of(self._graph, self._names[position])
        return self._split[position]

    def _own_features(self, schema: Schema, positions: Sequence[int]) -> str:
        if self._is_matrix and all(column.kind == "number" for column in schema.columns):
            is_whole = list(positions) == list(range(len(self._columns)))
            return _MATRIX if is_whole else self._graph.apply("Gather", _MATRIX, list(positions), axis=1)
        features = []
        for key in zip(positions, schema.columns, strict=True):
            if key not in self._encoded:
                self._encoded[key] = self._encode(*key)
            features += self._encoded[key]
        return self._graph.apply("Concat", *features, axis=1)

    def _encode(self, position: int, column: Column) -> list[str]:
        graph, is_text, given = self._graph, self._is_text[position], self._columns[position]
        if column.kind == "text" and is_text:
            return [text_length(graph, self._characters(position))]
        if self._is_matrix:
            cells = graph.apply("Gather", _MATRIX, [position], axis=1)
        else:
            cells = graph.apply("Unsqueeze", self._names[position], [1])
        if column.kind in ("number", "date") and not is_text:
            local = _local_seconds(graph, cells, column.zone) if column.parts and column.zone != "UTC" else cells
            return [cells, *(_PARTS[part](graph, local) for part in column.parts)]
        if column.kind in ("number", "date", "text") or (column.levels and _takes_text(column) and not is_text):
            raise ValueError(
                f"Cannot export column {given.name!r} to ONNX: the ensemble and a member of it read it as different "
                "kinds. Give the ensemble the member's categorical_features."
            )
        keys = [str(level) if is_text else float(level) for level in column.levels]
        if len(set(keys)) < len(keys):
            raise ValueError(f"Cannot export column {given.name!r} to ONNX: it has a number and a text spelled alike.")
        # The operator needs a key, even for a column that was empty in training.
        codes: Any = np.arange(len(keys), dtype=float) if keys else np.array([np.nan])
        keys_tensor = np.array(keys or ["" if is_text else 0.0], object if is_text else float)
        return [graph.look_up(cells, keys_tensor, codes, np.nan)]


def _takes_text(column: Column) -> bool:
    """Categories that are all numbers come as doubles, if doubles can hold them."""
    are_doubles = [
        isinstance(level, float) or (isinstance(level, int) and abs(level) <= 2**53) for level in column.levels
    ]
    return column.kind in ("category", "text") and not (are_doubles and all(are_doubles))


def _local_seconds(graph: Graph, seconds: str, zone: str) -> str:
    """A binary search of the zone's table."""
    starts, offsets = offset_table(zone)
    n_steps = (len(starts) - 1).bit_length()
    padded = graph.apply("Identity", np.pad(starts, (0, 2**n_steps - len(starts)), constant_values=np.inf))
    found: Any = np.zeros((1, 1), np.int64)
    for step in reversed(range(n_steps)):
        further = graph.apply("Add", found, np.int64(2**step))
        has_begun = graph.apply("LessOrEqual", graph.apply("Gather", padded, further), seconds)
        found = graph.apply("Where", has_begun, further, found)
    return graph.apply("Add", seconds, graph.apply("Gather", offsets, found, axis=0))


def _quotient(graph: Graph, dividend: str, divisor: float) -> str:
    return graph.apply("Floor", graph.apply("Div", dividend, float(divisor)))


def _remainder(graph: Graph, dividend: str, divisor: float) -> str:
    return graph.apply("Sub", dividend, graph.apply("Mul", _quotient(graph, dividend, divisor), float(divisor)))


def _hour(graph: Graph, seconds: str) -> str:
    return _remainder(graph, _quotient(graph, seconds, _HOUR), 24)


def _weekday(graph: Graph, seconds: str) -> str:
    return _remainder(graph, graph.apply("Add", _quotient(graph, seconds, _DAY), 3.0), 7)


def _month(graph: Graph, seconds: str) -> str:
    """Years are counted from the March of a 400th year, so that a leap day always comes last."""
    days_from_1_march_0000 = graph.apply("Add", _quotient(graph, seconds, _DAY), 719_468.0)
    day = _remainder(graph, days_from_1_march_0000, _DAYS_IN_400_YEARS)
    for days_in_four in (_DAYS_IN_400_YEARS, 1461):  # the day of the century, and then of the year
        quarters = graph.apply("Add", graph.apply("Mul", day, 4.0), 3.0)
        day = _quotient(graph, _remainder(graph, quarters, days_in_four), 4)
    # From March on, every five months have 153 days.
    months_from_january = _quotient(graph, graph.apply("Add", graph.apply("Mul", day, 5.0), 2.0 + 2 * 153), 153)
    return graph.apply("Add", _remainder(graph, months_from_january, 12), 1.0)


_PARTS = {"month": _month, "weekday": _weekday, "hour": _hour}
