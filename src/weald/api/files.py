"""The bytes of a model, from a path or from an open file."""

import io
import os
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, TypeAlias

from weald.model.file.container import refusals_about

File: TypeAlias = str | os.PathLike[str] | BinaryIO

_START = 64  # bytes


def read_model_file(source: File, check_start: Callable[[bytes], object], limit: int = -1) -> tuple[bytes, str]:
    """With its name for messages. The start is checked first, since a table given by mistake may be huge."""
    if isinstance(source, io.TextIOBase):
        raise ValueError("A model is read as bytes. Open the file with the mode 'rb'.")
    if not (isinstance(source, str | os.PathLike) or hasattr(source, "read")):
        raise TypeError(f"Give a path or an open binary file, not a {type(source).__name__}. Wrap bytes in io.BytesIO.")
    name = repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else "The file"
    try:
        with (
            Path(source).expanduser().open("rb")
            if isinstance(source, str | os.PathLike)
            else nullcontext(source) as file
        ):
            start = file.read(_START)
            with refusals_about(name):
                check_start(start)
            return start + file.read(limit), name
    except OSError as error:
        raise ValueError(f"Cannot read {name}: {error.strerror or error}.") from error
