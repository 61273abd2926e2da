"""Derived features in a file's document."""

from typing import Any

import numpy as np

from weald.data.derived.arithmetic import Arithmetic
from weald.data.derived.base import Derived
from weald.data.derived.linear import LinearScores
from weald.data.derived.statistics import Statistics
from weald.data.derived.text import TextScores
from weald.data.schema import Schema
from weald.model.file.container import require
from weald.model.file.values import ValueReader, ValueWriter

_KINDS: dict[str, type[Derived]] = {kind.kind: kind for kind in (TextScores, Statistics, Arithmetic, LinearScores)}


def write_derived(block: Derived, writer: ValueWriter) -> dict[str, Any]:
    return {"kind": block.kind} | {name: writer.write(array) for name, array in block.arrays.items()}


def read_derived(saved: Any, schema: Schema, reader: ValueReader) -> Derived:
    kind, arrays = _KINDS[saved["kind"]], {}
    lengths = {digit: int(digit) for digit in "23"}
    for name, (dtype, axes) in kind.layout.items():
        array = arrays[name] = reader.read(saved[name])
        require(isinstance(array, np.ndarray) and array.dtype == dtype, f"{name!r} has the wrong type")
        shape = tuple(lengths.setdefault(axis, length) for axis, length in zip(axes, array.shape, strict=False))
        require(array.ndim == len(axes) and array.shape == shape, f"{name!r} has the wrong shape")
        require(np.isfinite(array).all(), f"{name!r} is not finite")
    block = kind(**arrays)
    require(block.n_features and block.is_sound(schema.columns), "a derived feature does not fit the columns")
    return block
