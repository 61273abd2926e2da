"""How many threads to use, and running Python on them."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import cache
from threading import Event
from typing import TypeVar

from weald import _kernel
from weald.runtime.cancellation import watching

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """None is every core that is ours to use. As in joblib, -1 is all of them and -2 all but one."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)
    # This is how joblib and Dask tell a worker process its share.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share) > 0:
        return min(int(share), _usable_cores())
    return 1 if _in_worker_thread() else _usable_cores()


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item], n_threads: int) -> list[Result]:
    """For tasks that release the interpreter's lock. When one fails or the caller is stopped, all stop."""
    if n_threads == 1:
        return list(map(function, items))
    stop = Event()
    with ThreadPoolExecutor(n_threads) as pool:
        try:
            futures = [pool.submit(_until_set, stop, function, item) for item in items]
            while (state := wait(futures, timeout=0.05, return_when=FIRST_EXCEPTION)).not_done:
                _kernel.checkpoint()
                for future in state.done:
                    future.result()
            return [future.result() for future in futures]
        finally:
            stop.set()


def _until_set(stop: Event, function: Callable[[Item], Result], item: Item) -> Result:
    """Run a task that the kernel abandons once `stop` is set. Only the main thread hears Ctrl-C itself."""

    def check() -> None:
        if stop.is_set():
            raise CancelledError

    check()
    with watching(check):
        return function(item)


@cache
def _usable_cores() -> int:
    from joblib import cpu_count  # on use, so that a model which is given its threads needs no joblib

    return int(cpu_count())


def _in_worker_thread() -> bool:
    joblib, dask = sys.modules.get("joblib.parallel"), sys.modules.get("distributed.worker")
    is_joblibs = joblib is not None and joblib.get_active_backend()[0].nesting_level
    return bool(is_joblibs) or hasattr(getattr(dask, "thread_state", None), "execution_state")
