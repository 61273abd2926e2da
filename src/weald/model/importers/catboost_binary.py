"""CatBoost's `.cbm` file, which is a FlatBuffer, as the document that its JSON file holds.

The numbers of the fields are those of CatBoost's model.fbs and features.fbs.
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.model.file.container import require
from weald.model.importers.builder import within_limit

MAGIC = b"CBM1"
_MOST_DEPTH = 200
_NAN_TREATMENTS = ("AsIs", "AsFalse", "AsTrue")
_OTHER_FEATURES = {7: "ctrs", 12: "text_features", 13: "estimated_features", 18: "embedding_features"}


class _Buffer:
    """Fields may point to the same bytes, so all that is read counts against a few times the size of the whole."""

    def __init__(self, data: bytes) -> None:
        self.data, self._allowance = data, 4 * len(data)

    def spend(self, n_bytes: int) -> None:
        self._allowance -= n_bytes
        require(self._allowance >= 0, "its parts overlap")

    def number(self, code: str, at: int) -> Any:
        require(0 <= at <= len(self.data) - struct.calcsize(code), "a field lies outside the file")
        return struct.unpack_from(f"<{code}", self.data, at)[0]


class _Table:
    def __init__(self, buffer: _Buffer, pointer: int) -> None:
        self._buffer, self._at = buffer, pointer + buffer.number("I", pointer)
        self._fields = self._at - buffer.number("i", self._at)

    def number(self, field: int, code: str, default: Any = 0) -> Any:
        return self._buffer.number(code, at) if (at := self._find(field)) else default

    def table(self, field: int) -> "_Table":
        require(at := self._find(field), "it holds no trees")
        return _Table(self._buffer, at)

    def array(self, field: int, dtype: str, width: int = 1) -> NDArray[Any]:
        start, count = self._vector(field)
        array = np.frombuffer(self._buffer.data, dtype, count * width, start)
        self._buffer.spend(array.nbytes)
        return array

    def text(self, field: int) -> str:
        return self.array(field, "u1").tobytes().decode(errors="replace")

    def tables(self, field: int) -> list["_Table"]:
        start = self._vector(field)[0]
        return [_Table(self._buffer, start + 4 * i) for i in range(len(self.array(field, "<u4")))]

    def _find(self, field: int) -> int:
        """Where the field is, or 0 if it is absent."""
        place = 4 + 2 * field
        offset = self._buffer.number("H", self._fields + place) if place < self._buffer.number("H", self._fields) else 0
        return int(offset and self._at + offset)

    def _vector(self, field: int) -> tuple[int, int]:
        if not (at := self._find(field)):
            return 0, 0
        at += self._buffer.number("I", at)
        return at + 4, self._buffer.number("I", at)


def read_cbm(data: bytes) -> dict[str, Any]:
    core = _Table(buffer := _Buffer(data), len(MAGIC) + 4)
    model = core.table(1)
    floats = [
        _feature(each, 1, 2, 4)
        | {"borders": each.array(3, "<f4").tolist(), "nan_value_treatment": _NAN_TREATMENTS[each.number(5, "b")]}
        for each in model.tables(5)
    ]
    splits: list[dict[str, Any]] = [
        {"split_type": "FloatFeature", "float_feature_index": each["feature_index"], "border": border}
        for each in floats
        for border in each["borders"]
    ]
    splits += [
        {"split_type": "OneHotFeature", "cat_feature_index": each.number(0, "i", -1), "value": value}
        for each in model.tables(6)
        for value in each.array(1, "<i4").tolist()
    ]
    features = {"float_features": floats, "categorical_features": [_feature(each, 0, 1, 2) for each in model.tables(4)]}
    others = {name: True for field, name in _OTHER_FEATURES.items() if model.tables(field)}
    document = {
        "features_info": features | others,
        "model_info": {each.text(0): each.text(1) for each in core.tables(2)},
        "scale_and_bias": [model.number(14, "d", 1.0), model.array(16, "<f8").tolist() or [model.number(15, "d")]],
    }
    return document if others else document | _trees(model, splits, buffer)


def _feature(table: _Table, index: int, position: int, name: int) -> dict[str, Any]:
    places = {"feature_index": table.number(index, "i", -1), "flat_feature_index": table.number(position, "i", -1)}
    return places | {"feature_id": table.text(name)}


def _trees(model: _Table, splits: list[dict[str, Any]], buffer: _Buffer) -> dict[str, Any]:
    width, chosen = model.number(0, "i"), model.array(1, "<i4").tolist()
    starts, sizes = model.array(3, "<i4").tolist(), model.array(2, "<i4").tolist()
    values, weights = model.array(8, "<f8").reshape(-1, width), model.array(9, "<f8")
    weights = weights if len(weights) else np.ones(len(values))
    steps, leaves = model.array(10, "<u2", 2).reshape(-1, 2).tolist(), model.array(11, "<u4").tolist()
    if not steps:
        trees, first = [], 0
        for start, depth in zip(starts, sizes, strict=True):
            require(0 <= depth <= 30 and first + 2**depth <= len(values), "a tree has too few leaves")
            own, first = slice(first, first + 2**depth), first + 2**depth
            own_splits = [splits[k] for k in chosen[start : start + depth]]
            trees.append({"splits": own_splits, "leaf_values": values[own], "leaf_weights": weights[own]})
        return {"oblivious_trees": trees}

    def leaf(node: int) -> dict[str, Any]:
        return {"value": values[leaves[node] // width], "weight": weights[leaves[node] // width]}

    def subtree(node: int, depth: int) -> dict[str, Any]:
        """A step of 0 ends in the node's own leaf."""
        buffer.spend(16)
        within_limit(depth, _MOST_DEPTH, "levels in a tree")
        if not any(steps[node]):
            return leaf(node)
        left, right = (subtree(node + step, depth + 1) if step else leaf(node) for step in steps[node])
        return {"split": splits[chosen[node]], "left": left, "right": right}

    return {"trees": [subtree(start, 0) for start in starts]}
