"""What a fit yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from weald.data.rows import Rows, is_by_name
from weald.data.schema import Schema
from weald.model.scorers import Scorer
from weald.runtime.arrays import Floats, is_sparse
from weald.runtime.threads import count_threads
from weald.tasks import Task

_FEW_ROWS = 16  # for which counting the cores takes longer than predicting
_DENSE_CELLS = 2**22  # of a sparse table at a time


@dataclass(frozen=True, eq=False)
class Model:
    """It reads a user's table by its schema, scores each row, and answers as its task says."""

    schema: Schema
    task: Task
    scorer: Scorer
    needs_offset: bool = False  # as it was fitted with one

    def raw_scores(self, X: Any, n_jobs: int | None, offset: Any = None) -> Floats:
        if self.schema.makes_gaps and is_sparse(X) and X.shape[0]:
            X, step = X.tocsr(), max(1, _DENSE_CELLS // X.shape[1])
            scores = np.concatenate([self._scores(X[i : i + step], n_jobs) for i in range(0, X.shape[0], step)])
        else:
            scores = self._scores(X, n_jobs)
        offsets = self._checked(offset, len(scores))
        return scores if offsets is None else scores + offsets

    def responses(self, X: Any, n_jobs: int | None, offset: Any = None) -> Floats:
        return self.task.respond(self.raw_scores(X, n_jobs, offset))

    def staged_raw_scores(self, X: Any, n_jobs: int | None, offset: Any = None) -> Iterator[Floats]:
        rows = self._read(X)
        offsets, stages = self._checked(offset, rows.shape[0]), self.scorer.staged_scores(rows, count_threads(n_jobs))
        return stages if offsets is None else (scores + offsets for scores in stages)

    def staged_responses(self, X: Any, n_jobs: int | None, offset: Any = None) -> Iterator[Floats]:
        return map(self.task.respond, self.staged_raw_scores(X, n_jobs, offset))

    def answer(self, X: Any, task: Task, n_jobs: int | None, *, vote: bool = False) -> Floats:
        """As a member of an ensemble that has this task."""
        return task.adopt(self.responses(X, n_jobs), self.task, vote)

    def _scores(self, X: Any, n_jobs: int | None) -> Floats:
        rows = self._read(X)
        return self.scorer.scores(rows, 1 if rows.shape[0] <= _FEW_ROWS else count_threads(n_jobs))

    def _read(self, X: Any) -> Any:
        if self.scorer.reads_features:
            return self.schema.encode(X)
        return self.schema.pick(X) if is_by_name(X) or isinstance(X, Rows) else self.schema.arrange(X)

    def _checked(self, offset: Any, n_rows: int) -> Floats | None:
        if offset is None and not self.needs_offset:
            return None
        if offset is None:
            raise ValueError(
                "This model was fitted with an offset, so it needs one for each row here too: pass offset."
            )
        if not self.needs_offset:
            raise ValueError(
                "This model was fitted without an offset, so it takes none. Add it to predict_raw instead."
            )
        given = np.asarray(offset) if type(offset) in (list, np.ndarray) else np.array(None)
        if given.dtype.kind in "if" and given.shape[:1] == (n_rows,) and given.ndim <= 2 and np.isfinite(given).all():
            return check_width(given.reshape(n_rows, -1), self.scorer.n_scores)
        from weald.data.target import check_offsets  # which needs pandas

        return check_width(check_offsets(offset, n_rows), self.scorer.n_scores)


def check_width(offsets: Floats, n_scores: int) -> Floats:
    if offsets.shape[1] != n_scores:
        raise ValueError(
            f"The offset needs a column for each of the {n_scores} raw scores, but has {offsets.shape[1]}."
        )
    return offsets
