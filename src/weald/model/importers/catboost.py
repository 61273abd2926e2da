"""CatBoost's document. It compares in float32, and a row that passes a test goes right."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from weald.model.file.container import require
from weald.model.importers import builder
from weald.model.importers.builder import Imported, Objective, SourceTree, below_float32, cannot_match

_UNMATCHED = {
    "ctrs": "CatBoost's target statistics (CTRs) of categorical features",
    "text_features": "CatBoost's text features",
    "embedding_features": "CatBoost's embedding features",
    "estimated_features": "CatBoost's text and embedding features",
}
_RANKING = "YetiRank YetiRankPairwise PairLogit PairLogitPairwise QueryRMSE QuerySoftMax LambdaMart StochasticRank"
_OBJECTIVES = {
    **dict.fromkeys(("RMSE", "MultiRMSE", "MultiRMSEWithMissingValues", "Lq", "Expectile"), builder.SQUARED),
    **dict.fromkeys(("MAE", "MAPE"), builder.ABSOLUTE),
    **dict.fromkeys(("Huber", "LogCosh"), builder.HUBER),
    **dict.fromkeys(("Logloss", "CrossEntropy"), builder.BINARY),
    **dict.fromkeys(("MultiLogloss", "MultiCrossEntropy"), builder.LABELS),
    **dict.fromkeys(_RANKING.split(), builder.RANKING),
    "Poisson": builder.POISSON,
    "MultiClass": builder.SOFTMAX,
}


class _Test(NamedTuple):
    feature: int = 0
    border: float = 0.0
    missing_left: bool = True
    levels: list[int] | None = None  # that go right


def import_catboost(document: Any) -> Imported:
    info, notes = document["features_info"], document["model_info"]
    for key, what in _UNMATCHED.items():
        if info.get(key):
            raise cannot_match(what, "Fit a weald booster on the table, which takes such columns as they are")
    if "params" not in notes:
        raise cannot_match("a CatBoost model that does not say what its loss was, such as a sum of models")
    objective, features = _objective(_parsed(notes["params"])["loss_function"]), _Features(info)
    scale, bias = document.get("scale_and_bias", [1, 0])
    sources = [_symmetric(tree, features) for tree in document.get("oblivious_trees", [])]
    sources += [_nested(tree, features) for tree in document.get("trees", [])]
    trees = [builder.build_tree(source, features.schema.n_levels) for source in sources]
    require(trees, "it has no trees")
    start, ends = np.broadcast_to(bias if np.size(bias) else 0, trees[0].width), range(1, len(trees) + 1)
    labels = _labels(_parsed(notes.get("class_params", {}))) if objective.kind == "classes" else None
    found = builder.build_booster(features.schema, trees, [0] * len(trees), ends, start, objective, labels, scale)
    if objective is builder.BINARY and (threshold := float(notes.get("binclass_probability_threshold", 0.5))) != 0.5:
        task = found.model.task.deciding(1 if labels is None else labels[1], threshold)
        return found._replace(model=replace(found.model, task=task))
    return found


def _parsed(note: Any) -> Any:
    return json.loads(note) if isinstance(note, str) else note


def _objective(loss: Any) -> Objective:
    if (name := loss["type"]) == "Quantile":
        return builder.quantile(float(loss["params"].get("alpha", 0.5)))
    if name == "Tweedie":
        return builder.tweedie(float(loss["params"]["variance_power"]))
    if name not in _OBJECTIVES:
        raise cannot_match(f"CatBoost's loss {name!r:.40}")
    return _OBJECTIVES[name]


def _labels(saved: Any) -> list[Any] | None:
    names, numbers = saved.get("class_names"), saved.get("class_to_label")
    return [names[int(number)] if names else int(number) for number in numbers] if numbers else names or None


class _Features:
    """CatBoost numbers its numbers and its categories apart, and knows a category only by a hash."""

    def __init__(self, info: Any) -> None:
        numbers, categories = info.get("float_features", []), info.get("categorical_features", [])
        self._numbers, self._categories = (
            {each["feature_index"]: each for each in some} for some in (numbers, categories)
        )
        self._codes, levels = defaultdict[int, list[int]](list), []
        for code, each in enumerate(sorted(info.get("cat_features_hash", []), key=lambda each: each["value"])):
            self._codes[each["hash"] % 2**32].append(code)
            levels.append(each["value"])
        if categories and not levels:
            remedy = "Pass the fitted model to weald.convert with training rows as X, or save it as JSON with pool="
            raise cannot_match("CatBoost's hashes of categorical features to their values", remedy)
        in_order = sorted([*numbers, *categories], key=lambda each: each["flat_feature_index"])
        require([each["flat_feature_index"] for each in in_order] == list(range(len(in_order))), "a feature is absent")
        names = [each.get("feature_id", "") for each in in_order]
        is_named = all(names) and names != list(map(str, range(len(names))))
        of_columns = {each["flat_feature_index"]: levels for each in categories}
        self.schema = builder.build_schema(len(names), names if is_named else None, of_columns)

    def test(self, split: Any) -> _Test:
        if split["split_type"] == "FloatFeature":
            feature = self._numbers[split["float_feature_index"]]
            return _Test(feature["flat_feature_index"], split["border"], feature.get("nan_value_treatment") != "AsTrue")
        require(split["split_type"] == "OneHotFeature", "a split is of an unknown kind")
        feature = self._categories[split["cat_feature_index"]]
        if not (codes := self._codes.get(split["value"] % 2**32)):
            raise cannot_match(
                f"a category of the column {feature.get('feature_id')!r:.60}", "Give rows that have them all"
            )
        return _Test(feature["flat_feature_index"], levels=codes)


def _source(left: Any, tests: list[_Test], chosen: Any, values: Any, weights: Any) -> SourceTree:
    """Node i makes the test `chosen[i]`, and its right child follows its left one."""
    features, borders, missing_left = (np.array([test[k] for test in tests])[chosen] for k in range(3))
    by_level = np.flatnonzero(np.array([test.levels is not None for test in tests])[chosen]).tolist()
    levels = {node: (tests[chosen[node]].levels or [], False) for node in by_level}
    thresholds = below_float32(borders.astype(np.float32), inclusive=True)
    return SourceTree(left, np.add(left, 1), features, thresholds, missing_left, values, weights, levels=levels)


def _symmetric(tree: Any, features: _Features) -> SourceTree:
    """Split k gives bit k of a leaf's number, so the last one is the root."""
    tests, weights = [features.test(split) for split in reversed(tree["splits"] or [])], tree["leaf_weights"]
    require(len(tests) <= 30 and len(weights) == 2 ** len(tests), "a tree has too many leaves or too few")
    nodes, values = np.arange(2 * len(weights) - 1), np.reshape(tree["leaf_values"], (len(weights), -1))
    left = np.where(nodes < len(weights) - 1, 2 * nodes + 1, -1)
    depths = np.repeat(np.arange(len(tests) + 1), 2 ** np.arange(len(tests) + 1))
    return _source(
        left, [*tests, _Test()], depths, np.concatenate([values[1:], values]), np.append(weights[1:], weights)
    )


def _nested(root: Any, features: _Features) -> SourceTree:
    nodes, left = [root], []
    for node in nodes:  # which grows meanwhile
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    tests = [features.test(node["split"]) if "split" in node else _Test() for node in nodes]
    values = [node.get("value", nodes[-1]["value"]) for node in nodes]
    return _source(left, tests, np.arange(len(nodes)), values, [node.get("weight", 0) for node in nodes])
