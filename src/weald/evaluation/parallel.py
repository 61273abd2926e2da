"""Many fits on the same folds, spread over threads or over whatever backend joblib has been given."""

import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from weald.data.schema import UnseenCategoryWarning
from weald.evaluation.fitting import filtered
from weald.evaluation.problem import Problem
from weald.evaluation.splits import OuterFold
from weald.runtime.cancellation import watching
from weald.runtime.threads import count_threads

Result = TypeVar("Result")
Job: TypeAlias = Callable[[Problem, Problem, int], Result]  # takes training rows, test rows and a number of threads

_SECONDS_TO_STOP = 0.5
_MOST_LOSSES = 4  # in a row, with no job finished between them


def spread(
    jobs: Sequence[Sequence[Job[Result]]],
    problem: Problem,
    folds: Sequence[OuterFold],
    cutoff: float | None,
    n_jobs: int | None,
) -> Generator[tuple[int, int, Result], None, None]:
    """Do each fold's jobs, and yield the positions of the fold and the job with each result, as it is finished."""
    is_local = getattr(get_active_backend(prefer="threads")[0], "uses_threads", False)
    n_threads = count_threads(n_jobs)
    # Workers start on different folds, so that none bins what another is binning, and few folds are open at a time.
    turns = sorted((f // n_threads, j, f) for f in range(len(folds)) for j in range(len(jobs[f])))
    n_workers = min(n_threads, len(turns)) if is_local else n_jobs or -1
    share = n_threads // n_workers if is_local else None
    waiting, n_losses = {(f, j): jobs[f][j] for _, j, f in turns}, 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnseenCategoryWarning)  # a rare one is bound to be absent from some fold
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's advice on stopping early
        while waiting:
            bench = _Bench(problem, folds, cutoff, n_open=n_threads)
            parallel = Parallel(n_workers, prefer="threads", batch_size=1, return_as="generator_unordered")
            try:
                for f, j, result in parallel([delayed(_do)(bench, *turn, job, share) for turn, job in waiting.items()]):
                    del waiting[f, j]
                    n_losses = 0
                    yield f, j, result
            except CancelledError as error:  # Dask cannot make the table again once the workers that held it are gone
                if (n_losses := n_losses + 1) == _MOST_LOSSES:
                    raise ConnectionError("The cluster keeps losing its workers. They may be out of memory.") from error
            finally:
                bench.close()


def _do(bench: "_Bench", f: int, j: int, job: Job[Result], n_jobs: int | None) -> tuple[int, int, Result]:
    with bench.at_work():
        train, test = bench.fold(f)
        return f, j, job(train, test, count_threads(n_jobs))


class _Bench:
    """All that is big. A cluster's worker is sent it once, and prepares the folds that it needs."""

    def __init__(self, problem: Problem, folds: Sequence[OuterFold], cutoff: float | None, n_open: int) -> None:
        self._arguments = (problem, folds, cutoff, n_open)
        self.fold = lru_cache(n_open)(
            lambda f: filtered(cutoff, problem.take(folds[f].train), problem.take(folds[f].test))
        )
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
