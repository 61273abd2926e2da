"""Plain data as JSON. What JSON lacks becomes an object with one key, which names the type."""

import datetime as dt
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from weald.model.file.container import Reader, Writer, require


class NotDataError(ValueError):
    """An object that only code could bring back."""

    def __init__(self, value: Any) -> None:
        self.kind = getattr(value, "__qualname__", type(value).__qualname__)
        super().__init__(self.kind)


class Form(NamedTuple):
    """How a type is taken apart into simpler values, and put together again."""

    types: Any
    to_parts: Callable[[Any], Any]
    from_parts: Callable[..., Any]


def as_iso(value: Any) -> list[str]:
    return [value.isoformat()]


# A subclass comes before its base.
FORMS = {
    "float": Form(float, lambda x: [repr(x)], float),
    "bytes": Form(bytes, lambda x: [x.hex()], bytes.fromhex),
    "tuple": Form(tuple, list, lambda *items: items),
    "set": Form(set | frozenset, lambda x: sorted(x, key=repr), lambda *items: set(items)),
    "dict": Form(Mapping, lambda x: map(list, x.items()), lambda *pairs: dict(pairs)),
    "datetime": Form(dt.datetime, as_iso, dt.datetime.fromisoformat),
    "date": Form(dt.date, as_iso, dt.date.fromisoformat),
    "time": Form(dt.time, as_iso, dt.time.fromisoformat),
    "timedelta": Form(dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
    "uuid": Form(UUID, lambda x: [str(x)], lambda text: UUID(str(text))),
}

_BYTES_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|<[Mm]8(\[([1-9][0-9]{0,5})?([YMWDhms]|[munpfa]s)\])?")
_ITEMS_DTYPE = re.compile(r"\|O|T|(<U|\|S)[1-9][0-9]{0,7}")


class ValueWriter(Writer):
    forms: ClassVar[dict[str, Form]] = FORMS

    def write(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value
        if isinstance(value, list | range):
            return [self.write(item) for item in value]
        if isinstance(value, np.ndarray):
            return {"array": self._write_array(value)}
        if isinstance(value, np.generic):
            return {"scalar": self._write_array(np.asarray(value))}
        for tag, form in self.forms.items():
            if isinstance(value, form.types):
                return {tag: [self.write(part) for part in form.to_parts(value)]}
        return self.write_other(value)

    def write_other(self, value: Any) -> Any:
        raise NotDataError(value)

    def _write_array(self, array: NDArray[Any]) -> dict[str, Any]:
        dtype = "T" if array.dtype.kind == "T" else array.dtype.newbyteorder("<").str
        saved = {"dtype": dtype, "shape": list(array.shape)}
        if _BYTES_DTYPE.fullmatch(dtype):
            return saved | {"part": self.add(array.astype(dtype, copy=False))}
        if not _ITEMS_DTYPE.fullmatch(dtype):
            raise NotDataError(array.dtype)
        self.spend(array.nbytes)
        return saved | {"items": self.write(array.ravel().tolist())}


class ValueReader(Reader):
    forms: ClassVar[dict[str, Form]] = FORMS

    def read(self, saved: Any) -> Any:
        if isinstance(saved, list):
            return [self.read(item) for item in saved]
        if not isinstance(saved, dict):
            return saved
        [(tag, contents)] = saved.items()
        if tag == "array":
            return self._read_array(contents)
        if tag == "scalar":
            return self._read_array(contents).reshape(())[()]
        if tag in self.forms:
            return self.forms[tag].from_parts(*self.read(contents))
        return self.read_other(tag, contents)

    def read_other(self, tag: str, contents: Any) -> Any:
        raise ValueError(f"it holds a value of the unknown type {tag!r:.40}")

    def _read_array(self, saved: Any) -> NDArray[Any]:
        dtype, shape = saved["dtype"], saved["shape"]
        require(all(type(length) is int and 0 <= length < 2**48 for length in shape), "an array has no shape")
        require(len(shape) <= 32, "an array has too many dimensions")
        require(_BYTES_DTYPE.fullmatch(dtype) or _ITEMS_DTYPE.fullmatch(dtype), "an array has an unknown type")
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        if _BYTES_DTYPE.fullmatch(dtype):
            return np.array(self.part(saved["part"], n_bytes).view(dtype).reshape(shape))
        self.spend(n_bytes)
        return np.fromiter(self.read(saved["items"]), object).reshape(shape).astype(dtype)
