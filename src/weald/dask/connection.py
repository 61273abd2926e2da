"""The client's link to its cluster."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any, TypeAlias

import distributed

# Dask leaves most of their methods untyped.
Client: TypeAlias = Any
Future: TypeAlias = Any

logger = logging.getLogger("weald.dask")

SECONDS_OF_PAUSE = 3.0  # that are borne in silence, since a worker pauses for a moment whenever it must spill


def connect(address: str) -> Client:
    try:
        return distributed.Client(address)  # type: ignore[no-untyped-call]
    except OSError as error:
        raise ValueError(f"No Dask scheduler answers at {address!r}: {error}.") from None


def current_client() -> Client:
    try:
        return distributed.get_client()
    except ValueError:
        raise ValueError("There is no Dask client. Start one first: client = distributed.Client(...)") from None


@contextmanager
def reporting_lost_scheduler(client: Client) -> Iterator[None]:
    """Dask's own error depends on what it was doing at that moment, and seldom names the cause."""
    address = client.scheduler.address
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError):
            time.sleep(1)  # one connection can break a moment before the client hears that its own has
        if client.status == "running" and not client.scheduler_comm.comm.closed():
            raise
        raise ConnectionError(
            f"The Dask scheduler at {address} was lost. Connect to a new one, and start again."
        ) from error


@contextmanager
def reporting_paused_workers(client: Client) -> Iterator[None]:
    """Such a worker starts no task, so any step may be waiting for it, and Dask tells only the worker's own log."""
    has_ended = Event()

    def watch() -> None:
        earlier: set[str] = set()
        reported: set[str] = set()
        with suppress(Exception):  # the fit itself reports a scheduler that does not answer
            while not has_ended.wait(SECONDS_OF_PAUSE / 2):
                paused = {address for address, status in worker_statuses(client).items() if status == "paused"}
                for address in sorted((paused & earlier) - reported):
                    logger.warning(
                        "The worker %s is paused for lack of memory. The fit waits for it only where no other worker "
                        "can do its part. Free some memory, or add a worker.",
                        address,
                    )
                earlier, reported = paused, paused & earlier

    Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


def worker_statuses(client: Client) -> dict[str, str]:
    return {address: worker["status"] for address, worker in _workers(client).items()}


def worker_threads(client: Client) -> dict[str, int]:
    """Of those that can start a task, by address. If there is none, it waits for one, as any work on Dask does."""
    while not (found := {at: each["nthreads"] for at, each in _workers(client).items() if each["status"] == "running"}):
        time.sleep(0.2)
    return dict(sorted(found.items()))


def _workers(client: Client) -> dict[str, Any]:
    """Asked afresh, since `scheduler_info` answers from its last poll when the scheduler is gone."""
    return dict(client.sync(client.scheduler.identity, n_workers=-1)["workers"])
