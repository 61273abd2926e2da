"""Derived features, by the same operations in the same order as their `compute`, and so with the same bits."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from weald.data.derived.arithmetic import Arithmetic
from weald.data.derived.base import Derived
from weald.data.derived.linear import LinearScores
from weald.data.derived.statistics import Statistics
from weald.data.derived.text import TextScores
from weald.model.onnx.graph import Graph
from weald.model.onnx.text import text_scores


def derive(graph: Graph, block: Derived, firsts: str, characters_of: Callable[[int], str]) -> str:
    match block:
        case TextScores():
            return text_scores(graph, block, characters_of(int(block.column)))
        case Arithmetic():
            return _arithmetic(graph, block, firsts)
        case Statistics():
            return _statistics(graph, block, firsts)
        case LinearScores():
            return _linear_scores(graph, block, firsts)
    raise ValueError(f"Cannot export derived features of the kind {block.kind!r} to ONNX.")


def _arithmetic(graph: Graph, block: Arithmetic, firsts: str) -> str:
    left, right = (graph.apply("Gather", firsts, side, axis=1) for side in (block.left, block.right))
    sums = graph.apply("Add", left, _times(graph, right, block.factors))
    return graph.apply("Where", block.factors != 0, sums, graph.apply("Div", left, graph.apply("Sum", right, 0.0)))


def _statistics(graph: Graph, block: Statistics, firsts: str) -> str:
    first, second = (_level_numbers(graph, firsts, block.pairs[:, k], block.n_levels[:, k]) for k in range(2))
    radix = int(block.n_levels.max()) + 1
    keys = graph.apply("Mul", graph.apply("Add", first, np.arange(len(block.pairs)) * radix), radix)
    places = graph.look_up(graph.apply("Add", keys, second), block.keys, np.arange(len(block.keys)), -1)
    return graph.apply("Flatten", graph.apply("Gather", block.padded_table, places))


def _linear_scores(graph: Graph, block: LinearScores, firsts: str) -> str:
    terms = []
    if len(block.numbers):
        numbers, (low, centre, high) = graph.apply("Gather", firsts, block.numbers, axis=1), block.ranges
        centred = graph.apply("Sum", graph.apply("Min", graph.apply("Max", numbers, low), high), -centre)
        centred = graph.apply("Where", graph.apply("IsNaN", numbers), 0.0, centred)
        terms.append(_times(graph, graph.apply("Unsqueeze", centred, [2]), block.slopes))
    if len(block.categories):
        levels = _level_numbers(graph, firsts, block.categories, block.n_levels)
        terms.append(graph.apply("Gather", block.effects, graph.apply("Add", levels, block.starts)))
    return graph.apply("Gather", graph.apply("CumSum", graph.apply("Concat", *terms, axis=1), 1), -1, axis=1)


def _level_numbers(graph: Graph, firsts: str, columns: NDArray[np.int32], n_levels: NDArray[np.int32]) -> str:
    codes, ends = graph.apply("Gather", firsts, columns, axis=1), n_levels.astype(np.float64)
    return graph.apply(
        "Cast", graph.apply("Where", graph.apply("Less", codes, ends), codes, ends), to=TensorProto.INT64
    )


def _times(graph: Graph, tensor: str, factors: NDArray[np.float64]) -> str:
    return graph.multiply(tensor, factors.item()) if factors.size == 1 else graph.apply("Mul", tensor, factors)
