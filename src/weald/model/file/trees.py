"""Trees as columns of whole numbers, each cut into planes of like bytes, which compress well."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.model.file import sparse_values
from weald.model.file.container import Reader, Writer, require
from weald.model.tree import Tree
from weald.runtime.threads import count_threads

# In the order of kernel/pack/columns.hpp.
COLUMNS = (
    *("n_splits", "width", "has_impurities", "n_level_entries"),
    *("place", "flags", "feature", "threshold"),
    *("rows_correction", "weight_correction", "value_correction", "impurity_correction"),
    *("rows", "weight", "value", "impurity"),
    "levels",
)

_LISTS_MISSING_SIDE = 16  # the one flag that format 1 lacks
_MEMORY_PER_ENTRY = 16
_MEMORY_PER_TREE = 1024


def write_trees(trees: tuple[Tree, ...], n_features: int, writer: Writer) -> dict[str, Any]:
    writer.spend(len(trees) * _MEMORY_PER_TREE)
    shapes = [tree.with_values(np.zeros((len(tree.nodes), 1))) if tree.has_sparse_values else tree for tree in trees]
    columns = dict(zip(COLUMNS, _kernel.trees_to_columns(tuple(shapes), n_features), strict=True))
    if any(tree.has_sparse_values for tree in trees):
        writer.format = max(writer.format, 2)
        columns |= sparse_values.to_columns(trees)
    if (columns["flags"] & _LISTS_MISSING_SIDE).any():
        writer.format = max(writer.format, 2)
    return {name: _write_column(entries, writer) for name, entries in columns.items()}


def read_trees(saved: Any, n_levels: NDArray[np.int32] | None, reader: Reader) -> tuple[Tree, ...]:
    """With `n_levels`, as a schema has them, every split is checked against its feature."""
    columns = [_read_column(saved[name], reader) for name in COLUMNS]
    reader.spend(columns[0][0].shape[1] * _MEMORY_PER_TREE)
    trees = tuple(map(Tree.from_kernel, _kernel.trees_from_columns(columns, n_levels, reader.n_threads)))
    if sparse_values.COLUMNS[0] not in saved:
        return trees
    return sparse_values.from_columns(trees, *(_read_entries(saved[name], reader) for name in sparse_values.COLUMNS))


def trees_to_bytes(trees: tuple[Tree, ...], n_features: int) -> bytes:
    """What travels between processes."""
    writer = Writer()
    return writer.finish(write_trees(trees, n_features, writer))


def trees_from_bytes(data: bytes) -> tuple[Tree, ...]:
    reader = Reader(data, count_threads(None))
    return read_trees(reader.document, None, reader)


def _write_column(entries: NDArray[np.uint64], writer: Writer) -> dict[str, Any]:
    n_planes = _bytes_for(entries.max(initial=0))
    if n_planes > 1:
        ascending = np.sort(entries)
        distinct = ascending[np.append(True, ascending[1:] != ascending[:-1])]
        if len(entries) * _bytes_for(len(distinct) - 1) + len(distinct) * n_planes < len(entries) * n_planes:
            return _write_planes(distinct.searchsorted(entries), writer) | {
                "dictionary": _write_planes(distinct, writer)
            }
    return _write_planes(entries, writer)


def _read_column(saved: Any, reader: Reader) -> tuple[NDArray[np.uint8], NDArray[np.uint64]]:
    planes = _read_planes(saved, reader)
    if "dictionary" not in saved:
        return planes, np.zeros(0, np.uint64)
    dictionary = _read_planes(saved["dictionary"], reader)
    require(dictionary.shape[1], "a dictionary is empty")
    return planes, _join(dictionary)


def _read_entries(saved: Any, reader: Reader) -> NDArray[np.uint64]:
    planes, dictionary = _read_column(saved, reader)
    entries = _join(planes)
    require(not len(dictionary) or entries.max(initial=0) < len(dictionary), "an entry is not in its dictionary")
    return dictionary[entries] if len(dictionary) else entries


def _join(planes: NDArray[np.uint8]) -> NDArray[np.uint64]:
    entry_bytes = np.zeros((planes.shape[1], 8), np.uint8)
    for b, plane in enumerate(planes):
        entry_bytes[:, b] = plane
    return entry_bytes.view("<u8").ravel()


def _write_planes(entries: NDArray[Any], writer: Writer) -> dict[str, Any]:
    writer.spend(len(entries) * _MEMORY_PER_ENTRY)
    planes = entries.astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T[: _bytes_for(entries.max(initial=0))]
    return {"size": len(entries), "planes": len(planes), "part": writer.add(planes)}


def _read_planes(saved: Any, reader: Reader) -> NDArray[np.uint8]:
    match saved:
        case {"size": int(size), "planes": int(n_planes), "part": span} if 0 <= n_planes <= 8:
            reader.spend(size * _MEMORY_PER_ENTRY)
            return reader.part(span, n_planes * size).reshape(n_planes, size)
    raise ValueError("a column of the trees is not described")


def _bytes_for(largest: Any) -> int:
    return (int(largest).bit_length() + 7) // 8
