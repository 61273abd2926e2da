"""How many threads to use, and running Python on them."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from importlib import import_module
from threading import Event, current_thread, main_thread
from typing import Any, TypeVar

from weald import _kernel
from weald.runtime.cancellation import watching

Item = TypeVar("Item")
Result = TypeVar("Result")

_ALLOTTED: ContextVar[int | None] = ContextVar("allotted_threads", default=None)


def count_threads(n_jobs: int | None) -> int:
    """None is every core that is ours, within any limit. As in joblib, -1 is all of them and -2 all but one."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)
    if allotted := _ALLOTTED.get():
        return allotted
    limits = (_usable_cores(), _share_of_worker(), _threadpoolctl_limit(), count_threads(configured_jobs() or -1))
    return min(limit for limit in limits if limit)


def configured_jobs() -> int | None:
    """The `n_jobs` of joblib's `parallel_config`."""
    joblib = sys.modules.get("joblib.parallel")
    # Under a preference for threads, joblib would answer 1 whatever was set.
    return None if joblib is None else joblib.get_active_backend(prefer=None, require=None)[1]


@contextmanager
def allotting(n_threads: int) -> Iterator[None]:
    """Within it `n_jobs=None` means this many, however deep in another library's estimator it is met."""
    token = _ALLOTTED.set(n_threads)
    try:
        yield
    finally:
        _ALLOTTED.reset(token)


def configured_as_here(function: Callable[..., Result]) -> Callable[..., Result]:
    """To be called on another thread or machine, which would not have this thread's configuration of scikit-learn."""
    sklearn = sys.modules.get("sklearn")
    return function if sklearn is None else partial(_call_configured, sklearn.get_config(), function)


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item], n_threads: int) -> list[Result]:
    """For tasks that release the interpreter's lock. When one fails or the caller is stopped, all stop."""
    if n_threads == 1:
        return list(map(function, items))
    stop, function = Event(), configured_as_here(function)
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


def _call_configured(config: dict[str, Any], function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    with import_module("sklearn").config_context(**config):
        return function(*args, **kwargs)


def _usable_cores() -> int:
    return _count_cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None)


@cache
def _count_cores(n_allowed: int | None) -> int:
    """Joblib reads files for it, so it is asked again only when the process is allowed another number of cores."""
    from joblib import cpu_count  # on use, so that a model which is given its threads needs no joblib

    return int(cpu_count())


def _share_of_worker() -> int | None:
    """Joblib and Dask tell a worker process its share in OMP_NUM_THREADS. A worker that is a thread has only itself."""
    joblib, dask = sys.modules.get("joblib.parallel"), sys.modules.get("distributed.worker")
    is_joblibs = joblib is not None and bool(joblib.get_active_backend()[0].nesting_level)
    is_dasks = hasattr(getattr(dask, "thread_state", None), "execution_state")
    if is_joblibs and not is_dasks and current_thread() is not main_thread():
        return 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share) > 0:
        return int(share)
    return 1 if is_joblibs or is_dasks else None


def _threadpoolctl_limit() -> int | None:
    """It is kept by the OpenMP library that scikit-learn loads, whose own trees obey it."""
    if not (sys.modules.get("sklearn") and sys.modules.get("threadpoolctl")):
        return None
    return min((library.num_threads for library in _openmp_libraries()), default=None)


@cache
def _openmp_libraries() -> list[Any]:
    """Another package's copy may hold a number that was meant for that package alone."""
    found = sys.modules["threadpoolctl"].ThreadpoolController().select(user_api="openmp").lib_controllers
    return [each for each in found if "scikit_learn" in each.filepath or "sklearn" in each.filepath] or list(found)
