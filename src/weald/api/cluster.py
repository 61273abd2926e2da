"""Sending a comparison's fits to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("--scheduler needs Dask. Install it with: pip install 'weald[dask]'") from None
    try:
        client = Client(address)  # type: ignore[no-untyped-call]
    except OSError as error:
        raise ValueError(f"No Dask scheduler answers at {address!r}: {error}.") from None
    with client, parallel_config(backend="dask"):
        yield
