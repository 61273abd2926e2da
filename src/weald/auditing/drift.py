"""Whether the rows that a model is given are like those that it was fitted on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from weald.data.column_summary import SAMPLE_ROWS, count_in_bins
from weald.data.schema import Column, expecting_unseen
from weald.model.summary import Summary
from weald.runtime.words import counted, percent, quoted

_EMPTIER = 0.3  # more of the rows than in training, or a third of that if it never was
_CHANCE = 0.001
_STRONG_SHIFT = 0.35  # of the rows would have to move
_MOST_SPANS = 10
_MOST_SHOWN = 8


class Drift:
    """It is shown the rows a batch at a time. A model without a summary sees nothing."""

    def __init__(self, estimator: Any) -> None:
        self._schema, self._before = estimator._model.schema.deriving(), Summary.of_model(estimator).columns
        self._n_rows = 0
        if (before := self._before) is None:
            return
        self._counts, self._n_far = np.zeros_like(before.counts), np.zeros(len(before.low), np.intp)
        self._farthest = np.full(len(before.low), np.nan)
        with np.errstate(all="ignore"):
            # A long tail is bound to throw up new records, so it gets more room than the one span that others get.
            first, last = before.deciles[:, 0], before.deciles[:, -1]
            tails = np.maximum(before.high - last, first - before.low) / (last - first)
            room = (before.high - before.low) * np.nan_to_num(tails, nan=np.inf).clip(1, _MOST_SPANS)
            self._least, self._most = before.low - room, before.high + room
            clearly_negative = (before.low - before.high) / 4
            self._least = np.where(before.low >= 0, np.fmax(self._least, clearly_negative), self._least)

    @expecting_unseen()
    def watch(self, X: Any) -> None:
        if self._before is None:
            return
        matrix = self._schema.encode(X)
        self._n_rows += matrix.shape[0]
        for j, first in enumerate(self._schema.first_features):
            values = matrix[:, first].astype(np.float64)
            self._counts[j] += count_in_bins(values, self._before.deciles[j])
            if len(far := values[(values < self._least[j]) | (values > self._most[j])]):
                self._n_far[j] += len(far)
                self._farthest[j] = max([*far[[np.abs(far).argmax()]], np.nan_to_num(self._farthest[j])], key=abs)

    def changes(self) -> list[str]:
        """A clause for each column that has changed, with the empty ones first."""
        found = (each for j, column in enumerate(self._schema.columns) for each in self._change_of(j, column))
        return [clause for _, clause in sorted(found, key=lambda each: each[0])]

    def warning(self) -> str | None:
        if not (changes := self.changes()):
            return None
        more = f"; and {counted(len(changes) - _MOST_SHOWN, 'more column')}" if len(changes) > _MOST_SHOWN else ""
        listed = "; ".join(changes[:_MOST_SHOWN]) + more
        return f"These rows are unlike the training rows, so the predictions may be poor: {listed}."

    def _change_of(self, j: int, column: Column) -> Iterator[tuple[int, str]]:
        if (before := self._before) is None or column.is_empty or not self._n_rows:
            return
        name, n_known, n_before = quoted(column.name), self._counts[j].sum(), before.counts[j].sum()
        empty, was_empty = 1 - n_known / self._n_rows, before.missing[j]
        is_always_known = was_empty == 0 and column.kind != "category"  # which may meet new levels
        is_emptier = empty - was_empty >= min(_EMPTIER / (3 if is_always_known else 1), (1 - was_empty) * 0.9)
        if is_emptier and _chance_of(self._n_rows - n_known, self._n_rows, was_empty) < _CHANCE:
            state = "empty or unknown" if column.kind == "category" else "empty"
            yield 0, f"{name} is {state} in {percent(empty)} of the rows, against {percent(was_empty)} in training"
        elif column.kind in ("date", "text") or not n_known or not n_before or before.low[j] == before.high[j]:
            return  # later rows are bound to have later dates
        elif column.kind == "number" and self._n_far[j]:
            ranged = f"training range of {before.low[j]:,g} to {before.high[j]:,g}"
            rows = counted(int(self._n_far[j]), "row")
            yield 1, f"{name} is far outside its {ranged} in {rows}, as at {self._farthest[j]:,g}"
        else:
            moves = self._counts[j] / n_known - before.counts[j] / n_before
            shift = np.abs(moves).sum() / 2 if column.n_unordered_levels else np.abs(moves.cumsum()).max()
            if shift >= _STRONG_SHIFT + 1.5 * np.sqrt(1 / n_known + 1 / n_before):
                lower, higher = moves.cumsum().max(), -moves.cumsum().min()
                is_one_way = column.kind == "number" and min(lower, higher) < shift / 3
                way = f"much {'higher' if higher > lower else 'lower'}" if is_one_way else "a very different mix of"
                yield 2, f"{name} has {way} values"


def _chance_of(n_empty: float, n_rows: int, share: float) -> float:
    """Of so many gaps or more."""
    from scipy import special  # on use, so that `weald predict` starts fast

    return float(special.bdtrc(n_empty - 1, n_rows, max(share, 0.5 / SAMPLE_ROWS)))
