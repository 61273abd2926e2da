"""An estimate of how a boosting fit would scale to more cores than this machine has.

The fit is told that it has that many threads, but one thread does all the tasks and times each. The tasks are then
dealt to imaginary cores. This shows serial time, uneven tasks, and the extra work of sharing. It cannot show a shortage
of memory bandwidth, or the cost of moving data between the cores' caches.
"""

import heapq
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import patch

from benchmarks.matched import Case, make_model

CORES = (16, 64)
SECONDS_A_STEP = 2e-6  # assumed, for the threads to start and to meet again
SECONDS_A_THREAD = 5e-5  # assumed, for Python to start one


def estimate_speed_up(contender: str, case: Case, _threads: int) -> dict:
    split = case.load(contender)

    def fit(n_threads: int):
        return make_model(contender, case, split.classify, n_threads).fit(split.X, split.y)

    # The machine's speed drifts, so one thread is timed on both sides.
    ones, estimates = [_replay(partial(fit, 1))[1]], []
    for n_cores in CORES:
        estimates.append(_replay_boosters(partial(fit, n_cores)))
        ones.append(_replay(partial(fit, 1))[1])
    return {f"{n} cores": min(ones[i : i + 2]) / estimates[i] for i, n in enumerate(CORES)}


def makespan(seconds: Iterable[float], n_cores: int) -> float:
    """Each task goes to the core that is free first."""
    free_at = [0.0] * n_cores
    for each in seconds:
        heapq.heapreplace(free_at, free_at[0] + each)
    return max(free_at)


def _replay(work: Callable) -> tuple[object, float]:
    """The work's result, and its seconds if each of the kernel's steps had the threads that it asks for."""
    from weald import _kernel

    def timed():
        start = time.perf_counter()
        return work(), time.perf_counter() - start

    (result, seconds), steps = _kernel.trace(timed)
    for n_threads, tasks in steps:
        seconds += (
            SECONDS_A_STEP + (tasks.max() if len(tasks) <= n_threads else makespan(tasks, n_threads)) - tasks.sum()
        )
    return result, seconds


def _replay_boosters(fit: Callable) -> float:
    """Boosters that run side by side are tasks too. Outside three of their methods, their time is under the GIL."""
    from weald.losses.objective import Objective
    from weald.methods.boosting.trees import TreeBooster

    saved, in_kernel = [], []

    def timing(owner: type, name: str):
        method = getattr(owner, name)

        def timed(*arguments):
            start = time.perf_counter()
            result = method(*arguments)
            in_kernel.append(time.perf_counter() - start)
            return result

        return patch.object(owner, name, timed)

    def timed_task(function: Callable, item: object):
        start, n_calls = time.perf_counter(), len(in_kernel)
        return function(item), time.perf_counter() - start - sum(in_kernel[n_calls:])

    def map_in_threads(function: Callable, items: list, n_threads: int) -> list:
        if n_threads == 1:
            return list(map(function, items))
        start = time.perf_counter()
        # On another thread, which has a trace of its own.
        outcomes = [other.submit(_replay, partial(timed_task, function, item)).result() for item in items]
        under_gil = sum(outside for (_, outside), _ in outcomes)
        estimate = max(makespan((seconds for _, seconds in outcomes), n_threads), under_gil)
        saved.append(time.perf_counter() - start - estimate - n_threads * SECONDS_A_THREAD)
        return [result for (result, _), _ in outcomes]

    with (
        ThreadPoolExecutor(1) as other,
        patch("weald.methods.boosting.loop.map_in_threads", map_in_threads),
        timing(TreeBooster, "_grow_for"),
        timing(TreeBooster, "_add"),
        timing(Objective, "derivatives"),
    ):
        return _replay(fit)[1] - sum(saved)
