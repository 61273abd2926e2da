"""What a fit yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from weald.data.schema import Schema
from weald.model.scorers import Scorer
from weald.runtime.arrays import Floats
from weald.runtime.threads import count_threads
from weald.tasks import Task


@dataclass(frozen=True, eq=False)
class Model:
    """It reads a user's table by its schema, scores each row, and answers as its task says."""

    schema: Schema
    task: Task
    scorer: Scorer

    def raw_scores(self, X: Any, n_jobs: int | None) -> Floats:
        rows = self._read(X)
        return self.scorer.scores(rows, 1 if rows.shape[0] == 1 else count_threads(n_jobs))

    def responses(self, X: Any, n_jobs: int | None) -> Floats:
        return self.task.respond(self.raw_scores(X, n_jobs))

    def staged_raw_scores(self, X: Any, n_jobs: int | None) -> Iterator[Floats]:
        return self.scorer.staged_scores(self._read(X), count_threads(n_jobs))

    def staged_responses(self, X: Any, n_jobs: int | None) -> Iterator[Floats]:
        return map(self.task.respond, self.staged_raw_scores(X, n_jobs))

    def answer(self, X: Any, task: Task, n_jobs: int | None, *, vote: bool = False) -> Floats:
        """As a member of an ensemble that has this task."""
        return task.adopt(self.responses(X, n_jobs), self.task, vote)

    def _read(self, X: Any) -> Any:
        return self.schema.encode(X) if self.scorer.reads_features else self.schema.arrange(X)
