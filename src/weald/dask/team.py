"""Tasks, one a worker, that run side by side and combine arrays over Dask's own connections between the workers."""

import asyncio
from collections.abc import Callable, Container, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

import distributed
import numpy as np
from distributed.core import Status
from distributed.protocol.serialize import to_serialize
from numpy.typing import NDArray

from weald.dask.connection import SECONDS_OF_PAUSE, Client, worker_statuses
from weald.runtime.cancellation import watching

Result = TypeVar("Result")
Array: TypeAlias = NDArray[Any]

_SECONDS_BETWEEN_CHECKS = 0.2

# By team and the receiver's id (it may not know its own address), then by sender.
# A member whose mailbox is gone has been told to stop.
_mailboxes: dict[tuple[str, str], list[SimpleQueue[Array]]] = {}
_started: set[tuple[str, str]] = set()  # by team and worker's id
_notes: dict[str, list[Any]] = {}  # by team, until the client reads them


class Disbanded(Exception):
    """A member was lost, or the client wants the work no longer."""


@dataclass
class Traffic:
    round_trips: int = 0
    bytes: int = 0  # sent
    seconds: float = 0.0  # in round trips, which includes waiting for slower members


class Team:
    """One member's side. All the members must make the same calls in the same order."""

    def __init__(self, name: str, addresses: Sequence[str], rank: int) -> None:
        self._worker: Any = distributed.get_worker()
        self._name, self._addresses, self._task = name, addresses, self._worker.get_current_task()
        self._rank, self._mailbox = rank, (name, self._worker.id)
        if self._mailbox in _mailboxes:
            _started.add(self._mailbox)
        self.n_threads: int = self._worker.state.nthreads
        self.traffic = Traffic()

    def allreduce(self, array: Array, operation: np.ufunc = np.add) -> Array:
        """Reduce the members' arrays in place, to the same bits on each."""
        start = perf_counter()
        self._reduce(array, operation)
        self.traffic.round_trips += 1
        self.traffic.seconds += perf_counter() - start
        return array

    def in_turn(self, array: Array, update: Callable[[Array], object]) -> Array:
        """Hand an array down the line, for each member to update in place. All get what the last made of it."""
        if self._rank > 0:
            array[...] = self._receive(self._rank - 1)
        update(array)
        if self._rank + 1 < len(self._addresses):
            self._send(array, self._rank + 1)
            array.fill(0)
        return self.allreduce(array)

    def post(self, note: Any) -> None:
        """For the client to read. All the members have the same to say, so only the first does."""
        if self._rank == 0 and self._mailbox in _mailboxes:
            _notes.setdefault(self._name, []).append(note)

    def check(self) -> None:
        task = self._worker.state.tasks.get(self._task)
        is_wanted = task is not None and task.state != "cancelled" and self._mailbox in _mailboxes
        if not is_wanted or self._worker.status in (Status.closing, Status.closed):
            raise Disbanded

    def _reduce(self, array: Array, operation: np.ufunc) -> None:
        """Partners are ever further apart, so n members need log2(n) swaps. Those past a power of two are guests."""
        rank, size = self._rank, len(self._addresses)
        n_steps = size.bit_length() - 1
        if (host := rank - 2**n_steps) >= 0:
            array[...] = self._swap(array, host)
            return
        if (guest := rank + 2**n_steps) < size:
            operation(array, self._receive(guest), out=array)
        for step in range(n_steps):
            operation(array, self._swap(array, rank ^ 2**step), out=array)
        if guest < size:
            self._send(array, guest)

    def _swap(self, array: Array, partner: int) -> Array:
        self._send(array, partner)
        return self._receive(partner)

    def _send(self, array: Array, receiver: int) -> None:
        """Returns once it has arrived, so that the array may change and messages keep their order."""
        address = self._addresses[receiver]
        sent = array.copy() if address.startswith("inproc") else array  # between threads, Dask passes a reference
        message = to_serialize(sent)  # type: ignore[no-untyped-call]
        call = self._worker.rpc(address).weald_deliver(team=self._name, sender=self._rank, array=message)
        delivery = asyncio.run_coroutine_threadsafe(call, self._worker.loop.asyncio_loop)
        try:
            while wait([delivery], _SECONDS_BETWEEN_CHECKS).not_done:
                self.check()
            delivery.result()
        except OSError as error:
            raise Disbanded from error
        finally:
            delivery.cancel()
        self.traffic.bytes += array.nbytes

    def _receive(self, sender: int) -> Array:
        while True:
            self.check()
            with suppress(Empty, KeyError):
                return _mailboxes[self._mailbox][sender].get(timeout=_SECONDS_BETWEEN_CHECKS)


def run_team(
    client: Client,
    job: Callable[..., Result],
    arguments: dict[str, Sequence[Any]],
    read: Callable[[Any], None] | None = None,
) -> Result | None:
    """Call `job(team, *arguments[address])` on each worker, and return the first answer, or None if none is left.

    When a worker is lost, or is paused before it starts, the others' teams raise Disbanded, and the job may answer with
    what it has so far. `read` is given what the team posts while it works.
    """
    name, addresses = uuid4().hex, list(arguments)

    def on_workers(function: Callable[..., Any], *more: Any, among: Container[str] = arguments) -> list[Any]:
        present = [address for address in client.nthreads() if address in among]
        return list(client.run(function, name, *more, workers=present, on_error="ignore").values()) if present else []

    tasks, last_able = {}, dict.fromkeys(addresses, perf_counter())
    try:
        on_workers(_open_mailbox, len(addresses))
        for rank, address in enumerate(addresses):
            tasks[address] = client.submit(
                _join, name, addresses, rank, job, *arguments[address], workers=[address], pure=False
            )
        while not (ended := [task for task in tasks.values() if task.done()]):
            statuses, now = worker_statuses(client), perf_counter()
            for address in tasks.keys() & statuses.keys():
                is_held_up = statuses[address] != "running" and not any(on_workers(_has_started, among=[address]))
                if not is_held_up or "running" not in statuses.values():  # then there is no other to turn to
                    last_able[address] = now
            if lost := {each for each in tasks if each not in statuses or now - last_able[each] > SECONDS_OF_PAUSE}:
                on_workers(_close_mailbox)
                tasks = {address: task for address, task in tasks.items() if address not in lost}
                if not tasks:
                    return None
            if read:
                for note in chain.from_iterable(on_workers(_take_notes)):
                    read(note)
            with suppress(TimeoutError, CancelledError):
                distributed.wait(list(tasks.values()), _SECONDS_BETWEEN_CHECKS, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
        lost_its_input = ended[0].cancelled() and client.status == "running"
        return None if lost_its_input else ended[0].result()
    finally:
        if client.status == "running":
            on_workers(_close_mailbox)


def _join(name: str, addresses: list[str], rank: int, job: Callable[..., Result], *arguments: Any) -> Result:
    # Were it to keep the worker's thread, two teams could each wait for a member that the other keeps from starting.
    distributed.secede()  # type: ignore[no-untyped-call]
    team = Team(name, addresses, rank)
    with watching(team.check):
        return job(team, *arguments)


def _open_mailbox(name: str, size: int, dask_worker: Any) -> None:
    def deliver(team: str, sender: int, array: Array) -> None:
        if (mailbox := _mailboxes.get((team, dask_worker.id))) is not None:
            mailbox[sender].put(array)

    dask_worker.handlers["weald_deliver"] = deliver
    _mailboxes[name, dask_worker.id] = [SimpleQueue() for _ in range(size)]


def _close_mailbox(name: str, dask_worker: Any) -> None:
    _mailboxes.pop((name, dask_worker.id), None)
    _started.discard((name, dask_worker.id))
    _notes.pop(name, None)


def _has_started(name: str, dask_worker: Any) -> bool:
    return (name, dask_worker.id) in _started


def _take_notes(name: str) -> list[Any]:
    notes = _notes.get(name, [])
    return [notes.pop(0) for _ in range(len(notes))]
