"""scikit-learn's fitted trees and ensembles of trees. They are told by their class names, so none is imported."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from weald.data.schema import Schema
from weald.model.importers import builder
from weald.model.importers.builder import Imported, Objective, SourceTree, below_float32, cannot_match
from weald.model.model import Model
from weald.model.scorers import Scorer, TreeMedian, TreeSum
from weald.model.tree import Tree
from weald.tasks import Classification, Regression, SeveralNumbers, Task

FAMILIES = (
    "DecisionTree",
    "RandomForest",
    "ExtraTrees",
    "Bagging",
    "AdaBoost",
    "GradientBoosting",
    "HistGradientBoosting",
)
_LOSSES = {
    "squared_error": builder.SQUARED,
    "absolute_error": builder.ABSOLUTE,
    "huber": builder.HUBER,
    "poisson": builder.POISSON,
    "gamma": builder.GAMMA,
}


def family_of(estimator: Any) -> str | None:
    names = [kind.__name__ for kind in type(estimator).__mro__ if kind.__module__.startswith("sklearn.")]
    stems = (name.removesuffix("Classifier").removesuffix("Regressor") for name in names)
    return next((stem for stem in stems if stem in FAMILIES), None)


def import_scikit_learn(estimator: Any, to_level: Callable[[Any], Any]) -> Imported:
    """`to_level` turns a category into a level, or into None if it is missing."""
    if (family := str(family_of(estimator))) == "HistGradientBoosting":
        return _of_histograms(estimator, to_level)
    schema = _schema(estimator, {})
    if family == "GradientBoosting":
        return _of_boosting(estimator, schema)
    members = [estimator] if family == "DecisionTree" else estimator.estimators_
    if strangers := [type(each).__name__ for each in members if family_of(each) != "DecisionTree"]:
        raise cannot_match(f"an ensemble of {strangers[0]}, which is no tree")
    task, n_members = _task(estimator), len(members)
    columns = getattr(estimator, "estimators_features_", [None] * n_members)
    trees = tuple(_tree(each, schema, task, some) for each, some in zip(members, columns, strict=True))
    mean = TreeSum(
        trees, np.ones(n_members), np.zeros(n_members, np.int32), np.zeros(task.n_outputs), schema.n_features
    )
    scorer: Scorer = replace(mean, divisor=float(n_members))
    if family == "AdaBoost":
        scorer = TreeMedian(mean := replace(mean, weights=np.array(estimator.estimator_weights_[:n_members])))
        if n := task.n_classes:  # a vote for a class is also 1 / (n - 1) against each other one
            scorer = replace(mean, votes=True, divisor=float(mean.weights.sum() * max(1, n - 1) ** 2 / n))
            task = replace(task, link="softmax")
    return Imported(
        Model(schema, task, scorer), family, {} if family == "DecisionTree" else {"n_estimators": n_members}
    )


def _schema(estimator: Any, levels: dict[int, Sequence[Any]]) -> Schema:
    names = getattr(estimator, "feature_names_in_", None)
    return builder.build_schema(estimator.n_features_in_, None if names is None else list(map(str, names)), levels)


def _task(estimator: Any) -> Task:
    n_targets = getattr(estimator, "n_outputs_", 1)
    if not hasattr(estimator, "classes_"):
        return Regression() if n_targets == 1 else SeveralNumbers(names=tuple(map(str, range(n_targets))))
    if n_targets > 1:
        raise cannot_match("scikit-learn's trees for several targets of classes")
    return Classification(classes=estimator.classes_)


def _tree(member: Any, schema: Schema, task: Task, columns: Any = None) -> Tree:
    nodes, values = member.tree_, member.tree_.value.reshape(member.tree_.node_count, -1)
    if task.n_classes > values.shape[1]:  # a member that was fitted on a sample knows the classes by their positions
        values = values @ np.eye(task.n_classes)[member.classes_.astype(np.intp)]
    source = SourceTree(
        nodes.children_left,
        nodes.children_right,
        nodes.feature if columns is None else columns[nodes.feature.clip(0)],
        below_float32(nodes.threshold, inclusive=True),
        nodes.missing_go_to_left,
        values,
        nodes.weighted_n_node_samples,
        nodes.n_node_samples,
        impurities=nodes.impurity,
    )
    return builder.build_tree(source, schema.n_levels, of_shares=task.n_classes > 0)


def _objective(estimator: Any, level: float) -> Objective:
    if estimator.loss in ("log_loss", "exponential"):
        return builder.BINARY if len(estimator.classes_) == 2 else builder.SOFTMAX
    if estimator.loss == "quantile":
        return builder.quantile(level)
    if not isinstance(estimator.loss, str) or estimator.loss not in _LOSSES:
        raise cannot_match(f"scikit-learn's loss {estimator.loss!r:.60}")
    return _LOSSES[estimator.loss]


def _booster(estimator: Any, schema: Schema, rounds: list[list[Tree]], start: Any, level: Any, rate: float) -> Imported:
    trees, n_scores = [tree for each in rounds for tree in each], len(rounds[0])
    outputs, ends = list(range(n_scores)) * len(rounds), range(n_scores, len(trees) + 1, n_scores)
    objective, labels = _objective(estimator, level), getattr(estimator, "classes_", None)
    scale = 2 if estimator.loss == "exponential" else 1  # whose score is half of the log odds
    return builder.build_booster(schema, trees, outputs, ends, scale * np.ravel(start), objective, labels, scale * rate)


def _of_boosting(estimator: Any, schema: Schema) -> Imported:
    if estimator.init not in (None, "zero"):
        raise cannot_match("a booster that starts from another estimator")
    start = estimator._raw_predict_init(np.zeros((1, schema.n_features), np.float32))
    rounds = [[_tree(member, schema, Regression()) for member in each] for each in estimator.estimators_]
    return _booster(estimator, schema, rounds, start, getattr(estimator, "alpha", None), estimator.learning_rate)


def _of_histograms(estimator: Any, to_level: Callable[[Any], Any]) -> Imported:
    """With categories, it moves their columns to the front, and numbers the levels of each."""
    positions, levels = np.arange(estimator.n_features_in_), {}
    if estimator.is_categorical_ is not None:
        positions = np.argsort(~estimator.is_categorical_, kind="stable")
        found = estimator._preprocessor.named_transformers_["encoder"].categories_
        for position, values in zip(positions.tolist(), found, strict=False):
            levels[position] = [level for level in map(to_level, values) if level is not None]
            if any(value is None for value in values):
                raise cannot_match("None as a category of its own", "Give missing values to scikit-learn as NaN")
    schema = _schema(estimator, dict(levels))
    rounds = [
        [builder.build_tree(_histogram_tree(predictor, positions), schema.n_levels) for predictor in each]
        for each in estimator._predictors
    ]
    return _booster(estimator, schema, rounds, estimator._baseline_prediction, getattr(estimator, "quantile", None), 1)


def _histogram_tree(predictor: Any, positions: Any) -> SourceTree:
    nodes = predictor.nodes
    bits = np.unpackbits(predictor.raw_left_cat_bitsets.astype("<u4").view(np.uint8), axis=1, bitorder="little")
    levels = {
        node: (np.flatnonzero(bits[nodes["bitset_idx"][node]]).tolist(), True)
        for node in np.flatnonzero(nodes["is_categorical"]).tolist()
    }
    left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64))
    splits = positions[nodes["feature_idx"]], nodes["num_threshold"], nodes["missing_go_to_left"]
    return SourceTree(left, nodes["right"], *splits, nodes["value"], nodes["count"], gains=nodes["gain"], levels=levels)
