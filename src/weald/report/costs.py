"""The threshold that follows from what a miss and a false alarm cost."""

from collections.abc import Iterator
from typing import NamedTuple

from weald.tasks.metrics import Answers

_COSTS = ((1, 10), (1, 3), (1, 1), (3, 1), (10, 1), (30, 1), (100, 1), (1000, 1))  # of a miss, and of a false alarm


class Choice(NamedTuple):
    """Mistakes and costs are for 1,000 rows."""

    miss: int
    false_alarm: int
    threshold: float
    misses: float
    false_alarms: float
    cost: float
    cost_at_half: float
    cost_without_model: float  # of flagging every row or none, whichever is less


def choices(answers: Answers) -> Iterator[Choice]:
    """A flag pays where p * miss >= (1 - p) * false alarm. Nothing is fitted to these rows, or flattered."""
    is_positive, chances = answers.y == answers.positive, answers.responses[:, answers.positive]
    share = answers.mean(is_positive)

    def mistakes(threshold: float) -> tuple[float, float]:
        is_flagged = chances >= threshold
        return 1000 * answers.mean(is_positive & ~is_flagged), 1000 * answers.mean(~is_positive & is_flagged)

    for miss, false_alarm in _COSTS:
        threshold = float(f"{false_alarm / (miss + false_alarm):.2g}")
        if threshold >= share / 15:  # under which nearly every row is flagged
            cost, at_half = (miss * misses + false_alarm * alarms for misses, alarms in map(mistakes, (threshold, 0.5)))
            blind = 1000 * min(miss * share, false_alarm * (1 - share))
            yield Choice(miss, false_alarm, threshold, *mistakes(threshold), cost, at_half, blind)
