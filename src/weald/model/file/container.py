"""The bytes of a file: a JSON document, the compressed parts that it points to, and a checksum."""

import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

MAGIC = b"\x89weald\r\n"
FORMAT = 2  # the newest. A file carries the lowest that it needs.

# A file may take this much memory to open, so that a small one cannot exhaust the machine.
FREE_MEMORY = 2**28
MEMORY_PER_BYTE = 256

_HEADER = struct.Struct("<8sIQQ")  # magic, format, the document's packed and unpacked sizes
_CHECKSUM = struct.Struct("<I")
_MEMORY_PER_JSON_BYTE = 32


class UnreadableError(ValueError):
    """A refusal whose cause is not damage. Its text goes on from the file's name."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


@contextmanager
def refusals_about(source: str, verdict: str = "is damaged") -> Iterator[None]:
    """A document of the wrong form fails wherever it is first used, in any of these ways. All of them are damage."""
    try:
        yield
    except UnreadableError as error:
        raise ValueError(f"{source} {error}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError, Warning) as error:
        fault = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        printable = repr(fault[:300].rstrip("."))[1:-1]
        raise ValueError(f"{source} {verdict}: {printable}.") from error


class Writer:
    def __init__(self) -> None:
        self.format = 1
        self._parts: list[bytes] = []
        self._size = 0
        self._memory = 0

    def add(self, array: NDArray[Any]) -> list[int]:
        """Store an array's bytes, and say where they start and end."""
        start = self._size
        self._parts.append(_compress(np.ascontiguousarray(array).reshape(-1).view(np.uint8)))
        self._size += len(self._parts[-1])
        self.spend(array.nbytes + self._size - start)
        return [start, self._size]

    def spend(self, n_bytes: int) -> None:
        """Called wherever the reader calls its own `spend`."""
        self._memory += n_bytes

    def finish(self, document: Any) -> bytes:
        text = json.dumps(document, allow_nan=False, separators=(",", ":")).encode()
        self.spend(len(text) * _MEMORY_PER_JSON_BYTE)
        packed = _compress(text)
        body = b"".join([_HEADER.pack(MAGIC, self.format, len(packed), len(text)), packed, *self._parts])
        # A model that packs better than the limit allows is padded, so the limit never refuses a real one.
        body = body.ljust((self._memory - FREE_MEMORY) // MEMORY_PER_BYTE + 1, b"\0")
        return body + _CHECKSUM.pack(zlib.crc32(body))


class Reader:
    def __init__(self, data: bytes, n_threads: int = 1) -> None:
        check_magic(data)
        self.n_threads = n_threads
        body = memoryview(data)[: -_CHECKSUM.size]
        is_whole = len(body) >= _HEADER.size and data.endswith(_CHECKSUM.pack(zlib.crc32(body)))
        require(is_whole, "it was cut short or changed, since its checksum does not match")
        _, version, packed_size, size = _HEADER.unpack_from(body)
        if version > FORMAT:
            raise UnreadableError(f"has format {version}, but this weald reads up to format {FORMAT}. Upgrade weald")
        require(version > 0, "it has no format number")
        self._allowance = FREE_MEMORY + MEMORY_PER_BYTE * len(data)
        self._memory = 0
        self.spend(size * _MEMORY_PER_JSON_BYTE)
        self.document = json.loads(str(_decompress(body[_HEADER.size :][:packed_size], size), "utf-8"))
        self._parts = body[_HEADER.size + packed_size :]

    def part(self, span: Any, size: int) -> NDArray[np.uint8]:
        """The `size` bytes that `Writer.add` stored."""
        match span:
            case [int(start), int(end)] if 0 <= start <= end <= len(self._parts):
                self.spend(size + end - start)
                return np.frombuffer(_decompress(self._parts[start:end], size), np.uint8)
        raise ValueError("an array lies outside the file")

    def spend(self, n_bytes: int) -> None:
        """Call before memory is taken."""
        require(n_bytes >= 0, "a size is negative")
        self._memory += n_bytes
        if self._memory > self._allowance:
            raise UnreadableError(
                f"would unpack to more than {self._allowance // 2**20:,} MiB, the limit for a file of its size. "
                "weald writes no such file"
            )


def check_magic(start: bytes) -> None:
    if not start.startswith(MAGIC):
        hint = ". It looks like a pickle, which joblib.load opens if you trust it" if start[:1] == b"\x80" else ""
        hint = hint or ". If another library saved it, use weald.convert" * start.startswith((b"tree", b"{", b"CBM"))
        hint = hint or ". It is empty, or is an open file that needs seek(0)" * (not start)
        raise UnreadableError(f"is not a weald model file{hint}")


def _compress(data: Any) -> bytes:
    return zstandard.compress(data, level=1)


def _decompress(packed: memoryview, size: int) -> bytes:
    """It reads one byte more than is due, and no more, whatever size the frame itself claims."""
    try:
        data = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read(size + 1)
    except zstandard.ZstdError:
        data = None
    if data is None or len(data) != size:
        raise ValueError("a part does not unpack to its stated size")
    return data
