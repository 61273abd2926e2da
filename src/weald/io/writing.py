"""Writing files: whole or not at all, and with no formula for a spreadsheet to run."""

import gzip
import mimetypes
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_FORMULA = r"^(?:[\t\r]|\s*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}])"
# A signed number, or a label such as "-" or "++", computes nothing.
_HARMLESS = r"(?i)^(?:[-+]+|[-+](?:[\d.,]+(?:e[-+]?\d+|%)?|inf))$"
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".zip", ".bz2", ".xz", ".zst")


@contextmanager
def atomic_write(destination: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the destination's place only if the block ends well."""
    path = Path(destination).expanduser()
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with _create(path, "wb", destination) as file:
            yield file
        return
    path, draft = _real(path), _draft_of(path)
    try:
        with _create(draft, "xb", destination) as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()


def _create(path: Path, mode: Literal["wb", "xb"], destination: str | os.PathLike[str]) -> BinaryIO:
    try:
        return path.open(mode)
    except OSError as error:
        raise ValueError(f"Cannot write {os.fspath(destination)!r}: {error.strerror}.") from error


def check_destinations(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    """Refuse, before the work is done, an output that could not be written or that is another file of the same run."""
    for position, output in enumerate(outputs):
        path = Path(output).expanduser()
        if path.is_dir() or output.endswith(os.sep) or output == "-":
            raise ValueError(f"Cannot write {output!r}: it must name a file.")
        if path.exists() and not path.is_file():
            continue
        for other in [*inputs, *outputs[:position]]:
            if _is_same_file(path, other):
                raise ValueError(f"The output {output!r} would overwrite {other!r}. Choose another name.")
        if path.exists() and not os.access(path, os.W_OK):
            raise ValueError(f"Cannot write {output!r}: it is read-only.")
        trial = _draft_of(path)
        _create(trial, "xb", output).close()
        trial.unlink()


def check_page_name(path: str | os.PathLike[str]) -> None:
    """A page under the name of a PDF, say, would not open."""
    if mimetypes.MimeTypes().guess_type(Path(path).name)[0] not in (None, "text/html"):
        raise ValueError(f"The report is an HTML page, so it cannot be {os.fspath(path)!r}. End the name in .html.")


def _is_same_file(path: Path, other: str) -> bool:
    """By any link, and through standard input too."""
    twin = Path("/dev/stdin" if other == "-" else other).expanduser()
    return path.samefile(twin) if path.exists() and twin.exists() else _real(path) == _real(twin)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError at a loop of links


def _draft_of(path: Path) -> Path:
    return _real(path).with_name(f".{secrets.token_hex(8)}.part")


def write_table(frames: Iterable[pd.DataFrame], destination: str | os.PathLike[str]) -> None:
    """Write frames with the same columns one below the other. The name tells the format; "-" is standard output."""
    name = Path(destination).name.lower()
    if name.removesuffix(".gz").endswith(_OTHER_FORMATS):
        raise ValueError(f"Cannot write that format. End {os.fspath(destination)!r} in .csv, .tsv or .parquet.")
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    if os.fspath(destination) == "-":
        sys.stdout.flush()
        _write_text(tables, sys.stdout.buffer, separator)
        sys.stdout.buffer.flush()
        return
    with atomic_write(destination) as file:
        if name.endswith((".parquet", ".pq")):
            _write_parquet(tables, file)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                _write_text(tables, packed, separator)
        else:
            _write_text(tables, file, separator)


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    first = next(tables, pa.table({}))
    # A column of objects that starts with nothing but gaps has no type yet.
    schema = pa.schema(field.with_type(pa.string()) if field.type == pa.null() else field for field in first.schema)
    with pq.ParquetWriter(file, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def _write_text(tables: Iterator[pa.Table], file: BinaryIO | BufferedIOBase, separator: str) -> None:
    on_screen = not isinstance(file, gzip.GzipFile) and file.isatty()
    for number, table in enumerate(tables):
        if number == 0:
            file.write(_lines([pa.array([name]) for name in table.column_names], separator, on_screen))
        file.write(_lines(table.columns, separator, on_screen))


def _lines(columns: list[pa.Array], separator: str, on_screen: bool) -> bytes:
    gap = '""' if len(columns) == 1 else ""  # an empty line would not count as a row
    lines = pc.binary_join_element_wise(*(_cells(column).fill_null(gap) for column in columns), separator)
    if on_screen:  # where a control character is a command
        lines = pc.replace_substring_regex(lines, r"[^\PC\t]", "\N{REPLACEMENT CHARACTER}")
    return "\n".join([*lines.to_pylist(), ""]).encode()


def _cells(values: pa.Array) -> pa.Array:
    text = values.cast(pa.string())
    if pa.types.is_boolean(values.type):
        return pc.ascii_capitalize(text)
    if pa.types.is_floating(values.type):  # a label 1.0 is not to come back as 1
        is_bare = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.if_else(is_bare, pc.binary_join_element_wise(text, ".0", ""), text)
    if pa.types.is_primitive(values.type):
        return text
    alive = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS))
    text = pc.if_else(alive, pc.binary_join_element_wise("'", text, ""), text)
    # Any separator is quoted: a spreadsheet that splits at another one must not find a formula behind it.
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, '[",;\t\r\n]'), in_quotes, text)
