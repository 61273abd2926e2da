"""A file of text, perhaps gzipped: its encoding and its separator."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet
import pyarrow as pa

from weald.io.reading.options import option
from weald.runtime.words import quoted

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE_BYTES = 2**23
_SEPARATOR_SAMPLE_CHARACTERS = 2**14


class TextFile:
    def __init__(self, path: Path, encoding: str | None, *, gzipped: bool) -> None:
        self.path, self.compression = path, "gzip" if gzipped else None
        self.notes: list[str] = []
        self.encoding = encoding or self._find_encoding()

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with io.TextIOWrapper(self._bytes(), self.encoding, newline="") as text:
            try:
                yield text
            except UnicodeError:
                raise ValueError(
                    f"The file is not xlsx, Parquet or {self.encoding} text throughout. "
                    f"If it is text, set {option('encoding')}, say to 'cp1252'."
                ) from None

    def find_separator(self) -> str:
        with self.open() as text:
            lines = (line.rstrip("\r\n") + "\n" for line in text if line.strip())
            start = "".join(islice(lines, 30))[:_SEPARATOR_SAMPLE_CHARACTERS]
        if SEPARATORS.keys() & set(start) <= {","}:
            return ","
        import clevercsv  # on use, since that takes a third of a second

        dialect = clevercsv.Detector().detect(start.replace("\0", "").lstrip("\ufeff"), delimiters=list(SEPARATORS))
        return (dialect and dialect.delimiter) or ","  # a single column has none

    def check_unpacked_size(self, limit: int) -> None:
        if self.compression is None or self.path.stat().st_size * 1032 < limit:  # deflate's best ratio
            return
        with self._bytes() as stream:
            size = 0
            while block := stream.read_buffer(_SAMPLE_BYTES):
                if (size := size + len(block)) > limit:
                    raise ValueError(
                        f"The file unpacks to more than the limit of {limit / 2**30:g} GiB. Unpack it first."
                    )

    def _bytes(self) -> pa.NativeFile:
        return pa.input_stream(self.path, self.compression)

    def _find_encoding(self) -> str:
        with self._bytes() as stream:
            start = stream.read(_SAMPLE_BYTES)
        # charset-normalizer misreads one ordinary table in twelve, and clevercsv needs chardet in any case.
        found = chardet.detect(start, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
        if found is None or found in ("ascii", "utf-8", "utf-8-sig"):
            return "UTF-8"
        if not found.lower().startswith("utf") and (cell := _first_cell_beyond_ascii(start)):
            sample = cell.decode(found, "replace")
            self.notes.append(
                f"The file is not Unicode, and is read as {found}, which gives {quoted(sample)}. "
                f"If that is garbled, set {option('encoding')}, or save the file as UTF-8."
            )
        return found


def _first_cell_beyond_ascii(data: bytes) -> bytes | None:
    if (byte := re.search(rb"[\x80-\xff]", data)) is None:
        return None
    around = re.split(rb'[,;\t|"\r\n]', data[max(0, byte.start() - 25) : byte.start() + 35])
    return next(cell for cell in around if not cell.isascii()).strip()
