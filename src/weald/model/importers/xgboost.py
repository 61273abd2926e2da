"""XGBoost's document, which its JSON and UBJSON files share. It compares in float32, and x < threshold goes left."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from weald.model.file.container import require
from weald.model.importers import builder
from weald.model.importers.builder import Imported, Objective, SourceTree, below_float32, cannot_match

_FEWEST_CODES = 256  # of a category that was given as numbers, since the file does not say how many there were
_OBJECTIVES = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:squaredlogerror"), builder.SQUARED),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), builder.SOFTMAX),
    **dict.fromkeys(("rank:ndcg", "rank:map", "rank:pairwise"), builder.RANKING),
    "reg:absoluteerror": builder.ABSOLUTE,
    "reg:pseudohubererror": builder.HUBER,
    "count:poisson": builder.POISSON,
    "reg:gamma": builder.GAMMA,
    "binary:logistic": builder.BINARY,
}


def import_xgboost(
    document: Any,
    categories: Mapping[int, Sequence[Any]] | None = None,
    *,
    stops_at_best: bool | None = None,
    missing: float = math.nan,
) -> Imported:
    """XGBoost's estimators predict with the rounds up to the best, and its plain Booster with all of them."""
    learner = document["learner"]
    booster, sizes, notes = learner["gradient_booster"], learner["learner_model_param"], learner.get("attributes", {})
    if booster["name"] not in ("gbtree", "dart"):
        raise cannot_match(f"XGBoost's booster {booster['name']!r:.40}")
    saved, objective = booster.get("gbtree", booster)["model"], _objective(learner["objective"])
    n_scores = max(1, int(sizes["num_class"]), int(sizes.get("num_target", 1)))
    builder.within_limit(n_scores, builder.MOST_OUTPUTS, "outputs")
    n_features = builder.within_limit(int(sizes["num_feature"]), builder.MOST_FEATURES, "features")

    step = n_scores * int(saved["gbtree_model_param"].get("num_parallel_tree", 1))
    ends = list(
        saved["iteration_indptr"][1:] if "iteration_indptr" in saved else range(step, len(saved["trees"]) + 1, step)
    )
    if "best_iteration" in notes and ("scikit_learn" in notes if stops_at_best is None else stops_at_best):
        ends = ends[: int(notes["best_iteration"]) + 1]
    require(ends, "it has no trees")
    sources = [_tree(tree) for tree in saved["trees"][: ends[-1]]]

    names, ranges = learner.get("feature_names") or None, {}
    if not math.isnan(missing):
        low, high = (float(below_float32(np.float32(missing), inclusive=each)) for each in (False, True))
        ranges = dict.fromkeys(range(n_features), (math.nextafter(low, math.inf), high))
    levels = _levels(learner, saved, sources, categories)
    schema = builder.build_schema(n_features, names, levels, ranges, absent_is_missing=True)
    trees = [builder.build_tree(source, schema.n_levels) for source in sources]
    weights = _floats(booster.get("weight_drop", saved.get("weight_drop", np.ones(len(trees)))))[: len(trees)]
    start = np.broadcast_to(_start(sizes["base_score"], objective), n_scores)
    return builder.build_booster(schema, trees, saved["tree_info"][: len(trees)], ends, start, objective, None, weights)


def _objective(saved: Any) -> Objective:
    if (name := saved["name"]) == "reg:tweedie":
        return builder.tweedie(round(float(saved["tweedie_regression_param"]["tweedie_variance_power"]), 6))
    if name == "reg:quantileerror":
        return builder.quantile(round(_listed(saved["quantile_loss_param"]["quantile_alpha"])[0], 6))
    if name not in _OBJECTIVES:
        raise cannot_match(f"XGBoost's objective {name!r:.40}")
    return _OBJECTIVES[name]


def _listed(text: str) -> list[float]:
    return list(map(float, text.strip("[]()").split(",")))


def _floats(values: Any) -> Any:
    """JSON has the shortest decimal of each float32, which as a double is another number."""
    return np.asarray(values, np.float32).astype(np.float64)


def _start(base_score: str, objective: Objective) -> Any:
    """It is saved as a prediction, but for several classes."""
    base = _floats(_listed(base_score))
    return np.log(base / (1 - base)) if objective.link == "logit" else np.log(base) if objective.link == "log" else base


def _tree(saved: Any) -> SourceTree:
    left, right = np.asarray(saved["left_children"], np.int64), np.asarray(saved["right_children"], np.int64)
    values = conditions = _floats(saved["split_conditions"])
    if (width := int(saved["tree_param"].get("size_leaf_vector", 1))) > 1:
        if "leaf_weights" in saved:  # a leaf then has its place in those as its right child
            values = _floats(saved["leaf_weights"]).reshape(-1, width)[np.where(left < 0, right, 0)]
        else:
            values = _floats(saved["base_weights"]).reshape(-1, width)
    listed = (saved.get(f"categories_{key}", []) for key in ("nodes", "segments", "sizes"))
    levels = {
        int(node): (list(map(int, saved["categories"][start : start + size])), False)
        for node, start, size in zip(*listed, strict=True)
    }
    thresholds = below_float32(np.nan_to_num(conditions, posinf=np.inf, neginf=-np.inf), inclusive=False)
    covers, gains = saved.get("sum_hessian", np.ones(len(left))), saved.get("loss_changes")
    features, missing_left = saved["split_indices"], saved["default_left"]
    return SourceTree(left, right, features, thresholds, missing_left, values, covers, gains=gains, levels=levels)


def _levels(
    learner: Any, saved: Any, trees: list[SourceTree], known: Mapping[int, Sequence[Any]] | None
) -> dict[int, Sequence[Any]]:
    """XGBoost has kept the categories of a data frame since 3.1. Those of an array are their own numbers."""
    highest = {j: 0 for j, kind in enumerate(learner.get("feature_types", [])) if kind == "c"}
    for tree in trees:
        for node, (codes, _) in tree.levels.items():
            feature = int(np.asarray(tree.feature)[node])
            highest[feature] = max([highest.get(feature, 0), *codes])
    if stored := saved.get("cats", {}).get("enc"):
        return {j: _stored_levels(stored[j], (known or {}).get(j)) for j in highest}
    if not learner.get("feature_names"):
        return {j: range(max(_FEWEST_CODES, 2 * code + 2)) for j, code in highest.items()}
    if any(len((known or {}).get(j, ())) <= code for j, code in highest.items()):
        raise cannot_match("its categories to their values, which the file lacks", builder.NEEDS_ROWS)
    return {j: (known or {})[j] for j in highest}


def _stored_levels(stored: Any, known: Sequence[Any] | None) -> Sequence[Any]:
    values = np.asarray(stored["values"])
    if "offsets" not in stored:
        return list(values.tolist())
    data = values.astype(np.uint8).tobytes()
    if data.isascii():
        return [data[start:end].decode() for start, end in pairwise(stored["offsets"])]
    # XGBoost counts characters but stores bytes, so other text comes out cut. That is still enough to check by.
    texts = list(map(str, known or ()))
    if len(texts) == len(stored["offsets"]) - 1 and "".join(texts).encode().startswith(data):
        return texts
    raise cannot_match("XGBoost's record of categories that are not ASCII", builder.NEEDS_ROWS)
