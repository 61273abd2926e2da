"""The bytes of a model, from a path or from an open file."""

import io
import os
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast

from weald.model.file.container import refusals_about

File: TypeAlias = str | os.PathLike[str] | BinaryIO

_START = 64  # bytes


def read_model_file(source: File, check_start: Callable[[bytes], object], limit: int = -1) -> tuple[bytes, str]:
    """With its name for messages. The start is checked first, since a table given by mistake may be huge."""
    if isinstance(source, io.TextIOBase):
        raise ValueError("A model is read as bytes. Open the file with the mode 'rb'.")
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    if path is None and not hasattr(source, "read"):
        raise TypeError(f"Give a path or an open binary file, not a {type(source).__name__}. Wrap bytes in io.BytesIO.")
    name = "The file" if path is None else repr(path)
    try:
        with nullcontext(cast(BinaryIO, source)) if path is None else Path(path).expanduser().open("rb") as file:
            start = file.read(_START)
            with refusals_about(name):
                check_start(start)
            return start + file.read(limit), name
    except OSError as error:
        raise ValueError(f"Cannot read {name}: {error.strerror or error}.") from error
