"""Opening a saved model."""

import os
from pathlib import Path
from typing import Any

from weald.estimators.saving import from_bytes, refusals_about
from weald.model.file.container import MAGIC, check_magic


def load(path: str | os.PathLike[str]) -> Any:
    """Open a `.weald` file, and give back the fitted estimator that was saved in it.

    The file holds data only, so opening it runs no code. One that is damaged, or that needs a newer weald, raises
    a ValueError that says so.
    """
    name = repr(os.fspath(path))
    try:
        with Path(path).expanduser().open("rb") as file:
            # A table given by mistake may be too large to read whole.
            start = file.read(len(MAGIC))
            with refusals_about(name):
                check_magic(start)
            data = start + file.read()
    except OSError as error:
        raise ValueError(f"Cannot read {name}: {error.strerror}.") from error
    return from_bytes(data, name)
