"""Opening a saved model."""

from typing import Any

from weald.api.files import File, read_model_file
from weald.estimators.saving import from_bytes
from weald.model.file.container import check_magic


def load(path: File) -> Any:
    """Open a `.weald` file, and give back the fitted estimator that was saved in it. `path` may be an open binary file.

    The file holds data only, so opening it runs no code. One that is damaged, or that needs a newer weald, raises
    a ValueError that says so.
    """
    return from_bytes(*read_model_file(path, check_magic))
