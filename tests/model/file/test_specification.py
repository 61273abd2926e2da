"""A second reader of trees, written from docs/model-file.md alone."""

import struct
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import weald
from tests.model import zoo
from tests.model.file import forging
from tests.tables_to_derive_from import reviews
from weald.estimators.saving import to_bytes


def entries(column):
    numbers = [int.from_bytes(column["part"][i :: column["size"]], "little") for i in range(column["size"])]
    dictionary = entries(column["dictionary"]) if "dictionary" in column else None
    return [dictionary[number] for number in numbers] if dictionary else numbers


def as_float(bits):
    return struct.unpack("<d", struct.pack("<Q", bits))[0]


def corrected(guess, correction):
    bits = guess if isinstance(guess, int) else struct.unpack("<Q", struct.pack("<d", guess))[0]
    bits = (bits + (-(correction + 1) // 2 if correction % 2 else correction // 2)) % 2**64
    return bits if isinstance(guess, int) else as_float(bits)


def read_tree(take):
    n_splits, width, has_impurities = take("n_splits"), take("width"), take("has_impurities")
    nodes, splits, waiting = defaultdict(dict), [], [0]
    for s in range(n_splits):
        place, flags = -1 - take("place"), take("flags")
        node, waiting[place] = nodes[waiting[place]], waiting[-1]
        waiting.pop()
        waiting += [child for child, flag in [(2 * s + 2, 2), (2 * s + 1, 1)] if flags & flag]
        node |= {"left": 2 * s + 1, "feature": take("feature"), "missing_left": bool(flags & 4)}
        node["test"] = as_float(take("threshold"))
        if flags & 8:
            node["test"] = (np.cumsum([take("levels") + 1 for _ in range(take("levels"))]) - 1).tolist()
            node["listed_go_left"] = bool(flags & 4) == bool(flags & 16)
        corrections = (
            take("rows_correction"),
            take("weight_correction"),
            [take("value_correction") for _ in range(width)],
        )
        splits.append((node, *corrections, has_impurities and take("impurity_correction")))
    for leaf in (nodes[at] for at in range(2 * n_splits + 1) if "left" not in nodes[at]):
        leaf |= {"rows": take("rows"), "weight": as_float(take("weight"))}
        leaf |= {"value": [as_float(take("value")) for _ in range(width)]}
        leaf["impurity"] = has_impurities and as_float(take("impurity"))
    for node, rows, weight, values, impurity in reversed(splits):
        left, right = nodes[node["left"]], nodes[node["left"] + 1]
        w = left["weight"] + right["weight"]
        a, b, gap = left["weight"] / w, right["weight"] / w, left["value"][0] - right["value"][0]
        node |= {"rows": corrected(left["rows"] + right["rows"], rows), "weight": corrected(w, weight)}
        node["value"] = [corrected(a * left["value"][k] + b * right["value"][k], values[k]) for k in range(width)]
        guess = (a * left["impurity"] + b * right["impurity"]) + (a * gap) * (b * gap)
        node["impurity"] = has_impurities and corrected(guess, impurity)
    return [nodes[at] for at in range(len(nodes))]


def described(tree, at):
    node = tree.nodes[at]
    statistics = {"rows": node["n_rows"], "weight": node["weight"], "value": tree.values[at].tolist()}
    statistics["impurity"] = tree.impurities[at] if tree.impurities.size else 0
    if not node["left"]:
        return statistics
    split = {name: node[name] for name in ("left", "feature", "missing_left")} | {"test": node["threshold"]}
    if node["is_categorical"]:
        split |= {"test": tree.listed_levels(at).tolist(), "listed_go_left": tree.listed_go_left(at)}
    return statistics | split


@pytest.mark.parametrize("kind", ["tree", "tree_pruned", "tree_best_first", "forest_numbers", "boosting_classes"])
def test_the_written_specification_gives_the_same_nodes(kind):
    saved = forging.opened(to_bytes(zoo.fitted(kind)))["estimator"]["model"]["scorer"]["trees"]
    columns = {name: iter(entries(column)) for name, column in saved.items()}
    for tree in zoo.fitted(kind)._model.scorer.trees:
        assert read_tree(lambda name: next(columns[name])) == [described(tree, at) for at in range(len(tree.nodes))]


def test_the_written_specification_gives_the_same_sparse_shares():
    model = zoo.fitted("forest_many_classes")
    saved = forging.opened(to_bytes(model))["estimator"]["model"]["scorer"]["trees"]
    columns = {name: iter(entries(column)) for name, column in saved.items()}
    for tree in model._model.scorer.trees:
        nodes = read_tree(lambda name: next(columns[name]))
        shares = np.zeros((sum("left" not in node for node in nodes), next(columns["n_classes"])))
        for leaf in shares:
            for _ in range(next(columns["n_shares"])):
                leaf[next(columns["class"])] = as_float(next(columns["share"]))
        np.testing.assert_array_equal(shares, tree.values[tree.is_leaf])


@pytest.mark.parametrize(
    ("column", "n_classes", "needed"),
    [
        (np.arange(80), 2, 1),
        (np.arange(80), 40, 2),
        (["ash", "oak"] * 40, 2, 1),
        (["ash", None] * 40, 2, 2),
        (pd.Categorical(["ash", "oak"] * 40, ordered=True), 2, 2),
        (pd.date_range("2020", periods=80, tz="UTC"), 2, 1),
        (pd.date_range("2020", periods=80, tz="Asia/Tokyo"), 2, 2),
    ],
)
def test_a_file_has_the_lowest_format_that_it_needs(column, n_classes, needed):
    forest = weald.RandomForestClassifier(2, random_state=0).fit(pd.DataFrame({"x": column}), np.arange(80) % n_classes)
    assert forging.HEADER.unpack_from(to_bytes(forest))[1] == needed


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_no_name_enters_the_format_without_entering_the_specification(kind):
    specification = (Path(__file__).parents[3] / "docs" / "model-file.md").read_text(encoding="utf-8")
    document = forging.opened(to_bytes(zoo.fitted(kind)))
    for node, key in forging.places(document):
        if key == "parameters":  # the public signatures specify these
            node[key] = {}
    keys = {key for _, key in forging.places(document) if isinstance(key, str)}
    keys |= {pair[0] for node, key in forging.places(document) if key == "dict" for pair in node[key]}
    assert [key for key in keys if f"`{key}`" not in specification and f'"{key}"' not in specification] == []


def terms_of(text, block):
    def mix(a, b):
        return (1103515245 * abs(a) + abs(b) + 12345) ** 3 % (2**31 - 1)

    code_of = dict(zip(block.characters.tolist(), block.codes.tolist(), strict=True))
    codes, words = [0, *(code_of.get(ord(character), 0) for character in text), 0], []
    for previous, code in pairwise(codes):
        if previous > 0 and code > 0:
            words[-1] = (words[-1] + mix(previous, code)) % (2**31 - 1)
        elif code:
            words.append(mix(0, code))
    terms = {*words, *(mix(u, v) for u, v in pairwise(words))}
    for a, b, c, d in zip(codes, codes[1:], codes[2:], [*codes[3:], 0], strict=False):
        terms |= {mix(mix(a, b), c)} if b and block.has_runs else set()
        terms |= {mix(mix(mix(a, b), c), d)} if b and c and block.has_runs else set()
    return terms


def test_the_written_specification_gives_the_same_text_scores():
    model, texts = weald.DecisionTreeClassifier().fit(*reviews(200)), reviews(30, seed=1)[0]
    (block,), features = model._model.schema.derived, model._model.schema.encode(texts)
    for text, found in zip(texts.review, features, strict=True):
        sums = block.table[np.isin(block.vocabulary, list(terms_of(text, block)))].sum(axis=0, dtype=float)
        assert [found[0], found[2]] == pytest.approx([len(text), sums[1] / sums[0] ** 0.5])
