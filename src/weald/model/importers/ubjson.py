"""Universal Binary JSON (ubjson.org), in which XGBoost saves by default. A typed list of numbers becomes an array."""

from typing import Any

import numpy as np

from weald.model.file.container import require

_NUMBERS = {ord(mark): np.dtype(f">{kind}") for mark, kind in zip("iUIlLdD", "bBhiqfd", strict=True)}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_MOST_NESTING = 32


def read_ubjson(data: bytes) -> Any:
    reader = _Reader(data)
    return reader.value(reader.take(1)[0], 0)


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = memoryview(data), 0

    def take(self, size: int) -> memoryview:
        require(0 <= size <= len(self._data) - self._at, "it was cut short")
        self._at += size
        return self._data[self._at - size : self._at]

    def value(self, mark: int, depth: int) -> Any:
        if mark in _NUMBERS:
            return self._numbers(mark, 1).item()
        if mark in _CONSTANTS:
            return _CONSTANTS[mark]
        if mark in b"SC":
            return self._text() if mark == ord("S") else str(self.take(1), "ascii")
        require(mark in b"[{" and depth < _MOST_NESTING, "it is not UBJSON")
        return self._container(mark == ord("{"), depth + 1)

    def _container(self, has_keys: bool, depth: int) -> Any:
        kind = self.take(1)[0] if self._skip("$") else None
        count = self._size() if self._skip("#") else None
        require(kind is None or (count is not None and kind not in _CONSTANTS), "a typed list has no size")
        if kind in _NUMBERS and not has_keys:
            return self._numbers(kind, count or 0)
        keys, items = [], list[Any]()
        while not self._skip("}" if has_keys else "]") if count is None else len(items) < count:
            if has_keys:
                keys.append(self._text())
            items.append(self.value(self.take(1)[0] if kind is None else kind, depth))
        return dict(zip(keys, items, strict=True)) if has_keys else items

    def _numbers(self, mark: int, count: int) -> Any:
        return np.frombuffer(self.take(count * _NUMBERS[mark].itemsize), _NUMBERS[mark])

    def _size(self) -> int:
        require((mark := self.take(1)[0]) in b"iUIlL", "a size is not a whole number")
        return int.from_bytes(self.take(_NUMBERS[mark].itemsize), signed=mark != ord("U"))

    def _text(self) -> str:
        return str(self.take(self._size()), "utf-8")

    def _skip(self, mark: str) -> bool:
        is_next = self._data[self._at] == ord(mark)
        self._at += is_next
        return is_next
