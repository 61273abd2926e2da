"""Gradient boosting that puts the rows of each query in order."""

from typing import Any

from weald.data import target
from weald.data.training import TrainingSet
from weald.estimators.base import with_parameters
from weald.estimators.boosting_base import GradientBoosting
from weald.losses.joint import LambdaRank
from weald.tasks import Ranking
from weald.tasks.metrics import Answers
from weald.tasks.ranking import ndcg


@with_parameters
class GradientBoostingRanker(GradientBoosting):
    """LambdaMART. `y` is each row's relevance, from 0 up, and `groups` is its query. The rows may be in any order.

    A higher prediction means more relevant, and can be compared only with others of the same query. It has the
    attributes of `GradientBoostingClassifier`, and its loss is 1 - NDCG@30.
    """

    _task = Ranking

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, offset: Any = None) -> float:
        """The mean NDCG@10 of the queries that have a relevant row."""
        task, scores = Ranking(), self.predict(X, offset=offset)
        queries = None if groups is None else target.check_groups(groups, len(scores))
        weights = None if sample_weight is None else target.check_weights(sample_weight, len(scores))
        return ndcg(Answers(task.with_groups(task.encode(y, len(scores)), queries), weights, scores), depth=10)

    def _loss(self) -> LambdaRank:
        return LambdaRank()

    def _loss_for(self, data: TrainingSet) -> LambdaRank:
        if not data.task.signals(data.y, None).any():
            raise ValueError(
                "No query has rows of different relevance, so there is no order to learn. groups must give each row's "
                "query, and not the sizes of the queries."
            )
        return self._loss()
