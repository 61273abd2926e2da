"""Many fits on the same folds, spread over threads or over whatever backend joblib has been given."""

import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from itertools import takewhile
from typing import Any, TypeAlias, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import LokyBackend, get_active_backend

from weald.data.schema import UnseenCategoryWarning, expecting_unseen
from weald.evaluation.fitting import filtered
from weald.evaluation.problem import Problem
from weald.evaluation.splits import OuterFold
from weald.runtime.cancellation import Deadline, watching
from weald.runtime.threads import allotting, configured_as_here, configured_jobs, count_threads

Key = TypeVar("Key")
Result = TypeVar("Result")
Job: TypeAlias = Callable[[Problem, Problem, int], Result]  # takes training rows, test rows and a number of threads

OnProgress: TypeAlias = Callable[[int, int], object]  # takes the fits that are done, and all

_SECONDS_TO_STOP = 0.5
_MOST_LOSSES = 4  # in a row, with no job finished between them


class Workers:
    """They keep the latest folds' rows and bins from one call to the next."""

    def __init__(self, problem: Problem, folds: Sequence[OuterFold], cutoff: float | None, n_jobs: int | None) -> None:
        self.n_folds, self.n_threads = len(folds), count_threads(n_jobs)
        self._n_jobs, self._bench = n_jobs, _Bench(problem, folds, cutoff, n_open=max(2, self.n_threads))

    def do(
        self, jobs: Mapping[tuple[Key, int], Job[Result]], deadline: Deadline
    ) -> Generator[tuple[Key, int, Result], None, None]:
        """Start the jobs in order, each on the fold that its key ends in. Yield those that finish in time."""
        backend = get_active_backend(prefer="threads")[0]
        is_local = getattr(backend, "uses_threads", False) or isinstance(backend, LokyBackend)
        n_workers = max(1, min(self.n_threads, len(jobs))) if is_local else self._n_jobs or configured_jobs() or -1
        share, do = self.n_threads // n_workers if is_local else None, configured_as_here(_do)
        bench, waiting, n_losses = self._bench, dict(jobs), 0
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UnseenCategoryWarning)  # a rare one is bound to be absent from some fold
            warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's, on stopping early
            while waiting and not deadline.has_passed:
                parallel = Parallel(n_workers, prefer="threads", batch_size=1, return_as="generator_unordered")
                turns = takewhile(lambda _: not deadline.has_passed, list(waiting.items()))
                try:
                    for key, f, result in parallel(delayed(do)(bench, *at, job, share, deadline) for at, job in turns):
                        del waiting[key, f]
                        n_losses = 0
                        if result is not None:
                            yield key, f, result
                except CancelledError as error:
                    # Dask cannot make the table again once the workers that held it are gone.
                    if (n_losses := n_losses + 1) == _MOST_LOSSES:
                        raise ConnectionError(
                            "The cluster keeps losing its workers. They may be out of memory."
                        ) from error
                    bench = self._bench = copy(bench)  # which is sent afresh
                except BaseException:
                    bench.close()
                    raise


def _do(
    bench: "_Bench", key: Key, f: int, job: Job[Result], n_jobs: int | None, deadline: Deadline
) -> tuple[Key, int, Result | None]:
    n_threads = count_threads(n_jobs)
    with bench.at_work(), deadline.cutting_short(), allotting(n_threads), expecting_unseen():
        if not deadline.has_passed:
            train, test = bench.fold(f)
            return key, f, job(train, test, n_threads)
    return key, f, None


class _Bench:
    """All that is big. A cluster's worker is sent it once, and prepares the folds that it needs."""

    def __init__(self, problem: Problem, folds: Sequence[OuterFold], cutoff: float | None, n_open: int) -> None:
        self._arguments = (problem, folds, cutoff, n_open)
        self.fold = lru_cache(n_open)(lambda f: filtered(cutoff, *problem.split(folds[f].train, folds[f].test)))
        self._is_closed = False
        self._n_working = 0
        self._job_ended = threading.Condition()

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Only the main thread hears Ctrl-C, so the kernel asks on behalf of this one."""
        with self._job_ended:
            self._stop_if_closed()
            self._n_working += 1
        try:
            with watching(self._stop_if_closed):
                yield
        finally:
            with self._job_ended:
                self._n_working -= 1
                self._job_ended.notify()

    def close(self) -> None:
        """Stop the jobs that are under way. Another library's fit cannot be stopped, so it is not waited for."""
        with self._job_ended:
            self._is_closed = True
            self._job_ended.wait_for(lambda: not self._n_working, _SECONDS_TO_STOP)

    def _stop_if_closed(self) -> None:
        if self._is_closed:
            raise KeyboardInterrupt

    def __reduce__(self) -> tuple[Any, ...]:
        return _Bench, self._arguments

    def __sizeof__(self) -> int:
        """Joblib scatters an argument, rather than packing it with each task, only if Dask takes it to be big."""
        return max(2**12, 16 * int(self._arguments[0].data.X.size))
