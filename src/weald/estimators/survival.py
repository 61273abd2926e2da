"""Estimators of the time until an event, where some rows were not watched until theirs."""

import math
from dataclasses import field, replace
from typing import Any, ClassVar

import numpy as np

from weald.data import target
from weald.data.survival_target import check_curve_times
from weald.data.training import TrainingSet
from weald.estimators.base import Estimator, with_parameters
from weald.estimators.boosting_base import GradientBoosting
from weald.estimators.forest import Forest
from weald.estimators.parameters import Parameter, one_of
from weald.losses.joint import Cox
from weald.methods import survival
from weald.methods.features.text import with_text_scores
from weald.methods.fit import Context, Fit
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats
from weald.tasks import Survival, Task
from weald.tasks.metrics import Answers
from weald.tasks.survival import concordance


class _OfSurvival(Estimator):
    _task: ClassVar[type[Task]] = Survival
    _takes_several_targets = False

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The concordance index: the share of the pairs of rows whose order in time the risks get right."""
        risks = self.predict(X)
        weights = None if sample_weight is None else target.check_weights(sample_weight, len(risks))
        return concordance(Answers(Survival().encode(y, len(risks)), weights, risks))


@with_parameters
class GradientBoostingSurvival(_OfSurvival, GradientBoosting):
    """Gradient boosting of Cox's proportional hazards.

    `y` has two columns, the time and whether it ended in the event, or is scikit-survival's record array. `predict`
    gives a risk, which is the logarithm of a hazard ratio: higher means sooner.

    Attributes
    ----------
    baseline_hazard_ : dict
        The `times` of the training events, and the `cumulative_hazard` up to each of a row whose risk is 0. The other
        attributes are those of `GradientBoostingClassifier`.
    """

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """The chance that each row (down) has had no event by each of `times` (across)."""
        return survival.proportional_survival(self.baseline_hazard_, self.predict(X), check_curve_times(times))

    def _loss(self) -> Cox:
        return Cox()

    def _finish(self, fit: Fit, data: TrainingSet, context: Context) -> Fit:
        """Held-out risks are like those of new rows. The model's own are too high on the rows that had events."""
        risks = fit.held_out
        if risks is None or np.isnan(risks).any():
            risks = fit.model.scorer.scores(data.as_read_by(fit.model.schema).X, context.n_threads)
        baseline = survival.find_baseline_hazard(data, risks[:, 0])
        return replace(fit, attributes=fit.attributes | {"baseline_hazard_": baseline})


@with_parameters
class RandomSurvivalForest(_OfSurvival, Forest):
    """A random forest whose trees part the rows by how soon their events come.

    `y` is as for `GradientBoostingSurvival`. `predict` gives a risk: the events among like training rows, over the
    number that would be expected of average ones. Higher means sooner.

    Attributes
    ----------
    oob_score_, oob_prediction_
        With `oob_score`: the out-of-bag concordance index, and each row's risk.
    """

    n_estimators: Any = field(default=200, kw_only=False)
    criterion: str = "log_rank"
    min_samples_leaf: float = 15

    _glossary: ClassVar[dict[str, Parameter]] = {
        "criterion": Parameter([one_of("log_rank", "poisson")], "Split by the log-rank statistic, or by the deviance.")
    }

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """The chance that each row (down) has had no event by each of `times` (across)."""
        return survival.forest_survival(self._trees, self.leaf_histories_, self.apply(X), check_curve_times(times))

    def _auto_max_features(self, n_features: int) -> int:
        return math.ceil(math.sqrt(n_features))

    def _rows_to_grow_on(self, data: TrainingSet) -> TrainingSet:
        return survival.as_event_rates(data)

    def _fit(self, data: TrainingSet, context: Context) -> Fit:
        data = with_text_scores(data, context.n_threads)
        fit = super()._fit(data, context)
        assert isinstance(fit.model.scorer, TreeSum)
        histories = survival.find_leaf_histories(fit.model.scorer, data, context.n_threads)
        return replace(fit, attributes=fit.attributes | {"leaf_histories_": histories})
