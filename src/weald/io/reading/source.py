"""Opening a file, a folder or standard input as a grid of cells. The content tells the format, not the name."""

import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa

from weald.io.reading.cells import Grid
from weald.io.reading.delimited import open_delimited
from weald.io.reading.options import ReadOptions
from weald.io.reading.parquet import MAGIC, open_parquet
from weald.io.reading.workbook import open_workbook

Source = str | os.PathLike[str]


@contextmanager
def open_grid(source: Source, options: ReadOptions, expected: Sequence[str], *, whole: bool) -> Iterator[Grid]:
    """Open a table that should have the `expected` columns, to be read in one batch if `whole`, or else in many."""
    try:
        with _rereadable(source) as path:
            start = MAGIC if path.is_dir() else _first_bytes(path)
            if start.startswith(MAGIC):
                yield open_parquet(path, options, expected, whole=whole)
            elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                yield open_workbook(path, options, expected, zipped=start.startswith(b"PK"), whole=whole)
            else:
                yield open_delimited(path, options, expected, gzipped=start.startswith(b"\x1f\x8b"), whole=whole)
    except (OSError, zlib.error, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({str(error)[:200]!r})"
        raise ValueError(f"Cannot read {os.fspath(source)!r}: {reason}.") from error


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(MAGIC))


@contextmanager
def _rereadable(source: Source) -> Iterator[Path]:
    """The file itself, or a copy on disk of what comes through a pipe."""
    path = Path(source).expanduser()
    is_stdin = os.fspath(source) == "-"
    if not is_stdin and (path.is_file() or path.is_dir()):
        yield path
        return
    with ExitStack() as stack:
        pipe = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "table")
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield copy
