"""Sending a comparison's fits to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    from weald.dask.connection import connect, reporting_lost_scheduler  # Dask is an extra

    with connect(address) as client, reporting_lost_scheduler(client), parallel_config(backend="dask"):
        yield
