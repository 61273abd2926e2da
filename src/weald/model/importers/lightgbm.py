"""LightGBM's text format: lines of key=value, with a block for each tree."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald.model.file.container import require
from weald.model.importers import builder
from weald.model.importers.builder import Imported, Objective, SourceTree, cannot_match

_ZERO = float(np.float32(1e-35))  # LightGBM takes all that is no larger as 0
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of a decision_type. The next two say what is missing.
_NONE_IS_MISSING, _ZERO_IS_MISSING = 0, 1
_OBJECTIVES = {
    **dict.fromkeys(("regression", "fair", "custom"), builder.SQUARED),
    **dict.fromkeys(("regression_l1", "mape"), builder.ABSOLUTE),
    **dict.fromkeys(("binary", "cross_entropy"), builder.BINARY),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), builder.RANKING),
    "huber": builder.HUBER,
    "poisson": builder.POISSON,
    "gamma": builder.GAMMA,
    "multiclass": builder.SOFTMAX,
}

Block = dict[str, str]


def import_lightgbm(text: str, labels: Any = None, categories: Mapping[int, Sequence[Any]] | None = None) -> Imported:
    """`categories` has the levels of the columns that were categorical in pandas, if the caller knows those."""
    body, is_whole, rest = text.replace("\r\n", "\n").partition("\nend of trees")
    require(is_whole, "it was cut short")
    head, *blocks = (dict(line.partition("=")[::2] for line in part.split("\n")) for part in body.split("\nTree="))
    parameters = dict(re.findall(r"^\[(\w+): (.*)\]$", rest, re.MULTILINE))
    objective, scale = _objective(head.get("objective", "custom"), parameters)
    if any(block.get("is_linear") == "1" for block in blocks):
        raise cannot_match("LightGBM's linear trees")

    names, infos = head["feature_names"].split(" "), head["feature_infos"].split(" ")
    require(len(infos) == len(names), "the features and their ranges differ in number")
    stored = re.search(r"^pandas_categorical:(.*)$", rest, re.MULTILINE)
    lists = (json.loads(stored[1]) if stored else None) or []
    of_pandas = dict(zip(_places_of(lists, infos, names, parameters, categories), lists, strict=True))
    codes = {j: range(1 + max(map(int, info.split(":")))) for j, info in enumerate(infos) if _is_category(info)}
    zeros = _features_whose_zero_is_missing(blocks)
    is_named = names != [f"Column_{j}" for j in range(len(names))]
    ranges = dict.fromkeys(zeros - of_pandas.keys(), (-_ZERO, _ZERO))
    schema = builder.build_schema(len(names), names if is_named else None, codes | of_pandas, ranges)

    n_scores = builder.within_limit(int(head["num_tree_per_iteration"]), builder.MOST_OUTPUTS, "outputs")
    trees = [builder.build_tree(_tree(block, schema.n_levels), schema.n_levels) for block in blocks]
    ends = range(n_scores, len(trees) + 1, n_scores)
    scale /= len(ends) if "average_output" in head else 1
    outputs = [t % n_scores for t in range(len(trees))]
    return builder.build_booster(schema, trees, outputs, ends, np.zeros(n_scores), objective, labels, scale)


def _objective(line: str, parameters: Block) -> tuple[Objective, float]:
    """With the factor of the scores."""
    name, *options = line.split()
    if name == "quantile":
        found = builder.quantile(float(parameters.get("alpha", 0.9)))
    elif name == "tweedie":
        found = builder.tweedie(float(parameters.get("tweedie_variance_power", 1.5)))
    elif name in _OBJECTIVES:
        found = _OBJECTIVES[name]
    else:
        raise cannot_match(f"LightGBM's objective {name[:40]!r}")
    if "sqrt" in options:
        raise cannot_match("LightGBM's reg_sqrt")
    return found, float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))


def _is_category(info: str) -> bool:
    """A number has its range in brackets, and a feature that LightGBM did not use has "none"."""
    return info != "none" and not info.startswith("[")


def _places_of(
    lists: list[list[Any]], infos: list[str], names: list[str], parameters: Block, known: Mapping[int, Any] | None
) -> list[int]:
    """The file has the levels of each categorical column of pandas, in order, but not which columns those were."""
    if not lists:
        return []
    if known is not None and len(known) == len(lists):
        return sorted(known)
    given = parameters.get("categorical_feature", "").removeprefix("name:").split(",")
    declared = [j for j, info in enumerate(infos) if _is_category(info) or {str(j), names[j]} & set(given)]

    def first_fit(places: Sequence[int], wanted: Sequence[list[Any]]) -> list[int | None]:
        rest = iter(places)
        return [next((j for j in rest if _may_be_codes(infos[j], len(levels))), None) for levels in wanted]

    # An ordered column is given to LightGBM as a number, so the declared ones may be too few.
    for places in (declared, range(len(infos))):
        if None not in (earliest := first_fit(places, lists)):
            found = [j for j in earliest if j is not None]
            if earliest == first_fit(places[::-1], lists[::-1])[::-1] and not _has_rival(found, lists, infos):
                return found
            break
    raise cannot_match("its lists of categories to its columns", builder.NEEDS_ROWS)


def _has_rival(places: list[int], lists: list[list[Any]], infos: list[str]) -> bool:
    """Whether a list of numbers fits an undeclared column exactly. A wrong match of text fails at prediction."""
    bounds = [-1, *places, len(infos)]
    return any(
        infos[j] == f"[0:{len(levels) - 1}]" and j != places[k]
        for k, levels in enumerate(lists)
        if levels != list(range(len(levels))) and not any(isinstance(level, str) for level in levels)
        for j in range(bounds[k] + 1, bounds[k + 2])
    )


def _may_be_codes(info: str, n_levels: int) -> bool:
    return info == "none" or all(float(end) in range(-1, n_levels) for end in info.strip("[]").split(":")[:1000])


def _numbers(block: Block, key: str, dtype: type) -> NDArray[Any]:
    return np.array(block.get(key, "").split(), dtype)


def _features_whose_zero_is_missing(blocks: list[Block]) -> set[int]:
    zeros, others = set[int](), set[int]()
    for block in blocks:
        features, kinds = _numbers(block, "split_feature", np.int64), _numbers(block, "decision_type", np.int64)
        zeros.update(features[kinds >> 2 == _ZERO_IS_MISSING].tolist())
        others.update(features[(kinds >> 2 != _ZERO_IS_MISSING) & (kinds & _IS_CATEGORICAL == 0)].tolist())
    if zeros & others:
        raise cannot_match("a feature whose zero is missing in only some of LightGBM's trees")
    return zeros


def _tree(block: Block, n_levels: NDArray[np.int32]) -> SourceTree:
    """The splits come first, and then the leaves, which the file numbers from -1 down."""
    values, kinds = _numbers(block, "leaf_value", np.float64), _numbers(block, "decision_type", np.int64)
    features, thresholds = _numbers(block, "split_feature", np.int64), _numbers(block, "threshold", np.float64)
    n_splits, missing_type = len(kinds), kinds >> 2
    require(len(values) == n_splits + 1, "a tree has too many leaves or too few")
    left, right = (_numbers(block, key, np.int64) for key in ("left_child", "right_child"))
    left, right = (np.append(np.where(each < 0, n_splits + ~each, each), [-1] * len(values)) for each in (left, right))
    missing_left = np.where(missing_type == _NONE_IS_MISSING, thresholds >= 0, kinds & _DEFAULT_LEFT > 0)
    bounds, words = _numbers(block, "cat_boundaries", np.int64), _numbers(block, "cat_threshold", np.uint32)
    levels = {}
    for node in np.flatnonzero(n_levels[features] + (kinds & _IS_CATEGORICAL)).tolist():
        if kinds[node] & _IS_CATEGORICAL:
            bits = words[bounds[int(thresholds[node])] : bounds[int(thresholds[node]) + 1]].astype("<u4")
            goes_left, missing_left[node] = np.unpackbits(bits.view(np.uint8), bitorder="little"), False
        else:  # an ordered column of pandas
            goes_left = np.arange(n_levels[features[node]]) <= thresholds[node]
            goes_left[0] = missing_left[node] if missing_type[node] == _ZERO_IS_MISSING else goes_left[0]
        levels[node] = np.flatnonzero(goes_left).tolist(), True
    is_tiny = (thresholds >= -_ZERO) & (thresholds < _ZERO)
    thresholds[is_tiny] = np.where(thresholds < 0, np.nextafter(-_ZERO, -1), _ZERO)[is_tiny]
    counts = _numbers(block, "leaf_count", np.float64) if n_splits else np.ones(1)
    values, counts = (np.append(np.zeros(n_splits), each) for each in (values, counts))
    gains = np.append(_numbers(block, "split_gain", np.float64), np.zeros(n_splits + 1))
    return SourceTree(left, right, features, thresholds, missing_left, values, counts, gains=gains, levels=levels)
