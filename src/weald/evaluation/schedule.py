"""The order of the fits, so that those which are finished when time runs out still make a fair comparison."""

from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import count

from weald.evaluation.parallel import Job, Key, Result, Workers
from weald.runtime.cancellation import Deadline

OPENING_FOLDS = 2  # the fewest that show how a score varies
_OPENING_SHARE = 0.6  # of the time that is left, so that one slow entrant does not shut out all the others


def all_at_once(
    workers: Workers, jobs: Mapping[Key, Sequence[Job[Result]]]
) -> Generator[tuple[Key, int, Result], None, None]:
    """Each entrant has a job for each fold. List the slowest first, so that the workers finish together."""
    # Workers start on different folds, so that none bins what another is binning, and few folds are open at a time.
    turns = sorted(
        ((key, f) for key in jobs for f in range(workers.n_folds)), key=lambda at: at[1] // workers.n_threads
    )
    return workers.do({(key, f): jobs[key][f] for key, f in turns}, Deadline())


def within(
    deadline: Deadline,
    workers: Workers,
    jobs: Mapping[Key, Sequence[Job[Result]]],
    order_of_folds: Sequence[int],
    *,
    n_needed: int = 1,
    last_fit: float = 0.0,
) -> Generator[tuple[Key, int, Result], None, None]:
    """The entrants take turns at the opening folds. Those that get through them then do the rest, fold by fold.

    List the most wanted first. The first `n_needed` may take all the time. `last_fit` is the time to keep in hand, as a
    multiple of the slowest opening.
    """
    opening, rest = order_of_folds[:OPENING_FOLDS], order_of_folds[OPENING_FOLDS:]
    admitted, slowest = [], 0.0
    for position, key in enumerate(jobs):
        share = 1.0 if position < n_needed else max(_OPENING_SHARE, len(opening) / len(order_of_folds))
        turn, start = deadline.part(share / (1 + share * last_fit)), deadline.elapsed
        turn.seconds = min(turn.seconds, deadline.seconds - last_fit * slowest)
        n_finished = 0
        with closing(workers.do({(key, f): jobs[key][f] for f in opening}, turn)) as results:
            for result in results:
                n_finished += 1
                yield result
        if n_finished == len(opening):
            admitted.append(key)
            slowest = max(slowest, deadline.elapsed - start)
        elif position < n_needed:
            return
    end = deadline.part(1)
    end.seconds -= last_fit * slowest
    yield from workers.do({(key, f): jobs[key][f] for f in rest for key in admitted}, end)


def common_folds(
    finished: Collection[tuple[Key, int]], entrants: Iterable[Key], n_folds: int, least: int
) -> tuple[list[Key], int]:
    """The entrants that finished their first `least` folds, or as many as any did, and how many they all did."""
    depths = {key: next(f for f in count() if f == n_folds or (key, f) not in finished) for key in entrants}
    least = max(1, min(least, max(depths.values())))
    kept = [key for key, depth in depths.items() if depth >= least]
    return kept, min((depths[key] for key in kept), default=0)
