"""What a fit yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from weald.data.schema import Schema
from weald.losses.links import INVERSE_LINKS, Link
from weald.model.committee import Committee, as_fitted
from weald.runtime.arrays import Floats
from weald.runtime.threads import count_threads


class Scorer(Protocol):
    """A TreeSum, TreeMedian, LinearSum or Committee."""

    def scores(self, X: Any, n_threads: int, /) -> Floats: ...

    def staged_scores(self, X: Any, n_threads: int, /) -> Iterator[Floats]: ...


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    classes: NDArray[Any] | None
    scorer: Scorer
    link: Link = "identity"

    def raw_scores(self, X: Any, n_jobs: int | None) -> Floats:
        """Of a user's table."""
        rows = self._read(X)
        return self.scorer.scores(rows, 1 if rows.shape[0] == 1 else count_threads(n_jobs))

    def staged_raw_scores(self, X: Any, n_jobs: int | None) -> Iterator[Floats]:
        return self.scorer.staged_scores(self._read(X), count_threads(n_jobs))

    def respond(self, raw_scores: Floats) -> Floats:
        """A row of probabilities for each case, or its number, or a row of its quantiles."""
        responses = INVERSE_LINKS[self.link](raw_scores)
        return responses[:, 0] if self.classes is None and responses.shape[1] == 1 else responses

    def decide(self, responses: Floats) -> NDArray[Any]:
        return responses if self.classes is None else self.classes[responses.argmax(axis=1)]

    def _read(self, X: Any) -> Any:
        return as_fitted(X, self.schema) if type(self.scorer) is Committee else self.schema.encode(X)
