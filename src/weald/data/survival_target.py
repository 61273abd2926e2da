"""The checks of a survival target, and of the times at which its curves are asked for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.data import target
from weald.data.several_targets import count_columns, split_columns
from weald.runtime.arrays import Floats

_EVENTS = {1: 1, 0: 0, "1": 1, "0": 0, "yes": 1, "no": 0, "true": 1, "false": 0}


def check_survival(y: Any, n_rows: int | None) -> tuple[Floats, NDArray[np.bool_]]:
    """The times and the events, from two columns in that order, or from records of which one field is boolean."""
    if len(fields := getattr(getattr(y, "dtype", None), "names", None) or ()) == 2:
        times, events = (y[name] for name in sorted(fields, key=lambda name: y.dtype[name].kind == "b"))
    elif count_columns(y := np.array(y, object) if isinstance(y, list | tuple) else y) == 2:
        times, events = split_columns(y).values()
    else:
        raise ValueError("For survival, y needs two columns: the time, and then whether it ended in the event.")
    if n_rows is not None and len(times) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(times)}: inconsistent numbers of samples.")
    times, events = target.finite_floats(np.asarray(times), "The time"), np.asarray(events)
    target.refuse_rows(times < 0, times, "The time is negative", "Drop or correct such rows.")
    flags = np.array([_EVENTS.get(each.lower() if isinstance(each, str) else each, -1) for each in events.tolist()])
    remedy = "Give 1 or True for an event, and 0 or False for a censored row. The time is the first column."
    target.refuse_rows(flags < 0, events, "The event is not yes or no", remedy)
    return times, flags > 0


def check_curve_times(times: Any) -> Floats:
    given = np.atleast_1d(times)
    if given.ndim != 1 or given.dtype.kind not in "iuf" or not (given >= 0).all():
        raise ValueError(
            f"times must be a list of numbers from 0 up, in the unit of the training times, not {times!r}."
        )
    return given.astype(np.float64)
