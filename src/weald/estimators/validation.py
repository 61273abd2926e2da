"""Validation rows that the caller hands to `fit`."""

from typing import Any, Self

import numpy as np

from weald.data import target
from weald.data.training import TrainingSet
from weald.estimators.base import Estimator


class TakesValidation(Estimator):
    """A mixin, with no parameters. `_fit` is given `validation`: a TrainingSet, or None."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit, judging by the validation rows if given. Any rows that are split off instead go by whole `groups`."""
        data = self._prepare(X, y, sample_weight, groups)
        validation = prepare_validation(data, X_val, y_val, sample_weight_val, getattr(self, "class_weight", None))
        return self._fit_prepared(data, validation=validation)


def prepare_validation(
    data: TrainingSet, X_val: Any, y_val: Any, sample_weight_val: Any, class_weight: Any = None
) -> TrainingSet | None:
    """The rows in the schema and classes of `data`, less those of weight 0. None if none were given."""
    if X_val is None and y_val is None and sample_weight_val is None:
        return None
    if X_val is None or y_val is None:
        raise ValueError("A validation set needs both X_val and y_val.")
    try:
        X, y = data.schema.encode(X_val), data.encode_target(y_val)
        if len(y) != X.shape[0]:
            raise ValueError(f"X_val has {X.shape[0]} rows, but y_val has {len(y)}.")
        weights = None if sample_weight_val is None else target.check_weights(sample_weight_val, len(y))
        if class_weight is not None and data.classes is not None:
            factors = target.weigh_classes(class_weight, data.classes, y, weights)[y]
            weights = factors if weights is None else weights * factors
            target.check_total_weight(weights)
    except ValueError as error:
        raise ValueError(f"In the validation set: {error}") from None
    rows = TrainingSet(data.schema, X, y, data.classes, weights, None, None, len(y), X_val)
    return rows if weights is None or weights.all() else rows.take(np.flatnonzero(weights))
