"""Texts as hashed terms, and their scores. It follows kernel/derive/terms.hpp step by step."""

import numpy as np
from onnx import TensorProto

from weald.data.derived.text import TextScores
from weald.model.onnx.graph import Graph

_PRIME = 2**31 - 1
_NO_TERM = -1
_END = 2**62  # of any axis


def characters_of(graph: Graph, texts: str) -> str:
    """A row for each text, with a space before it and three after it, and then padded with empty strings."""
    padded = graph.apply(
        "StringConcat", graph.apply("StringConcat", np.array([" "], object), texts), np.array(["   "], object)
    )
    return graph.apply("Tokenizer", padded, mark=0, mincharnum=1, pad_value="", separators=("",))


def text_length(graph: Graph, characters: str) -> str:
    """As a column. An empty text is missing."""
    is_character = graph.look_up(characters, np.array([""], object), np.zeros(1), 1.0)
    length = graph.apply("Sub", graph.apply("ReduceSum", is_character, [1]), 4.0)
    return graph.apply("Where", graph.apply("Equal", length, 0.0), np.nan, length)


def text_scores(graph: Graph, block: TextScores, characters: str) -> str:
    alphabet = np.array(list(map(chr, block.characters.tolist())), object)
    codes = graph.look_up(characters, alphabet, block.codes.astype(np.int64), 0)
    terms = [*_words_and_pairs(graph, codes), *(_runs(graph, graph.apply("Abs", codes)) if block.has_runs else ())]
    n_known = len(block.vocabulary)
    rows = graph.look_up(
        graph.apply("Concat", *terms, axis=1), block.vocabulary.astype(np.int64), np.arange(n_known), n_known
    )
    # A term counts once: sorted, its repeats lie beside it.
    ascending = graph.apply_for(2, "TopK", rows, graph.apply("Shape", rows, start=1), largest=0)[0]
    is_repeat = graph.apply("Equal", ascending, _shifted(graph, ascending, _NO_TERM))
    table = np.pad(block.table, [(0, 1), (0, 0)])
    entries = graph.apply("Gather", table, graph.apply("Where", is_repeat, n_known, ascending))
    sums = graph.apply(
        "Gather", graph.apply("CumSum", graph.apply("Cast", entries, to=TensorProto.DOUBLE), 1), -1, axis=1
    )
    length = graph.apply("Sqrt", graph.apply("Max", _columns(graph, sums, 0, 1), 1.0))
    return graph.apply("Div", _columns(graph, sums, 1, _END), length)


def _words_and_pairs(graph: Graph, codes: str) -> list[str]:
    before = _shifted(graph, codes, 0)
    is_space = graph.apply("Equal", codes, 0)
    goes_on = graph.apply("And", graph.apply("Greater", codes, 0), graph.apply("Greater", before, 0))
    parts = _mix(graph, graph.apply("Where", goes_on, before, 0), graph.apply("Abs", codes))
    begins = graph.apply("Cast", graph.apply("Not", graph.apply("Or", goes_on, is_space)), to=TensorProto.INT64)
    places, zeros = graph.apply("CumSum", begins, 1), graph.apply("Sub", codes, codes)

    def by_word(values: str) -> str:
        return graph.apply("ScatterElements", zeros, places, values, axis=1, reduction="add")

    words = graph.apply("Mod", by_word(graph.apply("Where", is_space, 0, parts)), _PRIME)
    words = graph.apply("Where", graph.apply("Equal", by_word(begins), 0), _NO_TERM, words)
    earlier = _shifted(graph, words, _NO_TERM)
    is_pair = graph.apply("And", graph.apply("Greater", earlier, _NO_TERM), graph.apply("Greater", words, _NO_TERM))
    return [words, graph.apply("Where", is_pair, _mix(graph, earlier, words), _NO_TERM)]


def _runs(graph: Graph, codes: str) -> list[str]:
    first, second, third, fourth = (_columns(graph, codes, k, k - 3 or _END) for k in range(4))
    three, is_three = _mix(graph, _mix(graph, first, second), third), graph.apply("Greater", second, 0)
    is_four = graph.apply("And", is_three, graph.apply("Greater", third, 0))
    return [
        graph.apply("Where", is_three, three, _NO_TERM),
        graph.apply("Where", is_four, _mix(graph, three, fourth), _NO_TERM),
    ]


def _mix(graph: Graph, first: str, second: str) -> str:
    total = graph.apply("Add", graph.apply("Add", graph.apply("Mul", first, 1103515245), second), 12345)
    total = graph.apply("Mod", total, _PRIME)
    square = graph.apply("Mod", graph.apply("Mul", total, total), _PRIME)
    return graph.apply("Mod", graph.apply("Mul", square, total), _PRIME)


def _shifted(graph: Graph, matrix: str, filler: int) -> str:
    """Each entry's left neighbour."""
    return _columns(graph, graph.apply("Pad", matrix, [0, 1, 0, 0], filler), 0, -1)


def _columns(graph: Graph, matrix: str, begin: int, end: int) -> str:
    return graph.apply("Slice", matrix, [begin], [end], [1])
