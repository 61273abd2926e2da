"""The report's figures and a few more. Each takes `ax=None`, draws on those axes or new ones, and returns them."""

from weald.plot.features import effect, importance
from weald.plot.growth import bias_variance, error_against_trees, learning_curve
from weald.plot.held_out import (
    actual_against_predicted,
    calibration_curve,
    confusion_matrix,
    precision_recall_curve,
    residuals,
    roc_curve,
)
from weald.plot.outcomes import actual_against_expected, lift_curve, ndcg_by_rank, survival_by_risk
from weald.plot.ranking import differences, score_against_time, scores
from weald.plot.regions import partition
from weald.plot.trees import pruning_curve, tree

__all__ = [
    "actual_against_expected",
    "actual_against_predicted",
    "bias_variance",
    "calibration_curve",
    "confusion_matrix",
    "differences",
    "effect",
    "error_against_trees",
    "importance",
    "learning_curve",
    "lift_curve",
    "ndcg_by_rank",
    "partition",
    "precision_recall_curve",
    "pruning_curve",
    "residuals",
    "roc_curve",
    "score_against_time",
    "scores",
    "survival_by_risk",
    "tree",
]
