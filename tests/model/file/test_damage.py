import pickle
import random
import re

import numpy as np
import pytest

import weald
from tests.model import zoo
from tests.model.file import forging
from weald.estimators.saving import from_bytes, to_bytes
from weald.model.file import sparse_values


def document_of(kind):
    return forging.opened(to_bytes(zoo.fitted(kind)))


def assert_refused(document, message):
    with pytest.raises(ValueError, match=message):
        from_bytes(forging.closed(document), "The file")


def test_a_file_cut_anywhere_or_with_any_bit_flipped_is_refused():
    data = to_bytes(weald.DecisionTreeClassifier().fit([[0], [1]], [0, 1]))
    flipped = (int.from_bytes(data) ^ 1 << bit for bit in range(8 * len(data)))
    for damaged in [*(data[:end] for end in range(len(data))), *(n.to_bytes(len(data)) for n in flipped), data + b"\n"]:
        with pytest.raises(ValueError, match=r"checksum does not match|is not a weald model file"):
            from_bytes(damaged, "The file")


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_damage_behind_a_valid_checksum_gives_a_refusal_or_a_usable_model(kind):
    data, X, chance = to_bytes(zoo.fitted(kind)), zoo.table(5)[0], random.Random(kind)
    for _ in range(12):
        document = forging.opened(data)
        forging.damage(document, chance.randrange)
        forging.assert_refused_or_usable(forging.closed(document), X)


@pytest.mark.parametrize(
    ("column", "position", "byte", "message"),
    [
        ("feature", 0, 200, "a feature that the model lacks"),
        ("feature", 0, 2, "does not suit its feature"),
        ("place", 0, 1, "do not form a tree"),
        ("flags", 0, 0, "do not form a tree"),
        ("flags", 0, 255, "do not form a tree"),
        ("n_splits", 0, 200, "too short"),
        ("n_splits", 0, 1, "too long"),
        ("width", 0, 0, "impossible size"),
        ("levels", 0, 200, "cut short"),
        ("levels", 1, 5, "a level that its feature lacks"),
        ("weight", 0, 255, "not in its dictionary"),
    ],
)
def test_every_index_of_a_tree_is_checked(column, position, byte, message):
    document = document_of("tree_best_first")
    document["estimator"]["model"]["scorer"]["trees"][column]["part"][position] = byte
    assert_refused(document, message)


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("n_classes", lambda entries: entries[1:], "impossible size"),
        ("n_classes", lambda entries: entries + 2**31, "impossible size"),
        ("n_classes", lambda entries: entries + 1, "adds to no score"),
        ("n_shares", lambda entries: entries + 1, "do not match the leaves"),
        ("share", lambda entries: entries[1:], "do not match the leaves"),
        ("class", lambda entries: entries + 40, "a class that its tree lacks"),
        ("class", lambda entries: entries * 0, "not in order"),
    ],
)
def test_every_index_of_sparse_shares_is_checked(column, change, message):
    entries = change(sparse_values.to_columns(zoo.fitted("forest_many_classes")._trees.trees)[column])
    planes = bytearray(entries.view(np.uint8).reshape(-1, 8).T.tobytes())
    document = document_of("forest_many_classes")
    document["estimator"]["model"]["scorer"]["trees"][column] = {"size": len(entries), "planes": 8, "part": planes}
    assert_refused(document, message)


@pytest.mark.parametrize(
    ("kind", "path", "value", "message"),
    [
        ("forest", "model.link", "logit", "link does not suit"),
        ("forest", "model.classes", None, "another kind"),
        ("forest", "model.scorer.outputs.array.part", bytearray(b"\1\0\0\0" * 4), "adds to no score"),
        ("forest", "model.scorer.weights.array.shape", [2, 2], "wrong shape"),
        ("forest", "model.scorer.weights.array.shape", [3], "its stated size"),
        ("forest", "model.scorer.weights.array.shape", [5], "its stated size"),
        ("forest", "model.scorer.weights.array.part", [0, 10**6], "outside the file"),
        ("forest", "model.scorer.divisor", 0, "divisor"),
        ("forest", "model", None, "no fitted model"),
        ("forest", "parameters.n_jobs", 10**6, "n_jobs"),
        ("forest", "attributes.__class__", 0, "reserved"),
        ("forest", "attributes.classes_", 0, "reserved"),
        ("forest", "class", "WeightedEnsembleClassifier", "Upgrade weald"),
        ("forest", "class", "load", "uses 'load'"),
        ("intervals", "attributes.margin_", "wide", "no bounds"),
        ("bagging_members", "model.scorer.columns", [[0], [0], [8]], "a column that the model lacks"),
        ("bagging_members", "model.scorer.members", [1, 2, 3], "not a fitted estimator"),
    ],
)
def test_every_piece_of_a_model_is_checked(kind, path, value, message):
    document = document_of(kind)
    node, (*steps, last) = document["estimator"], path.split(".")
    for step in steps:
        node = node[step]
    node[last] = value
    assert_refused(document, message)


def test_a_small_file_cannot_ask_for_much_memory():
    document = document_of("tree")
    document["estimator"]["model"]["scorer"]["trees"]["place"]["size"] = 10**9
    assert_refused(document, "would unpack to more than 25[67] MiB")
    document = document_of("tree")
    document["estimator"]["model"]["classes"]["array"] |= {"dtype": "<U99999999"}
    assert_refused(document, "would unpack to more than")
    with pytest.raises(ValueError, match="would unpack to more than"):
        from_bytes(forging.sealed(forging.HEADER.pack(b"\x89weald\r\n", 1, 0, 2**40)), "The file")


def test_a_real_model_that_packs_better_than_the_limit_is_padded_and_opens(monkeypatch):
    model = weald.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    model.notes_ = np.zeros(10**6)
    size = len(to_bytes(model))
    monkeypatch.setattr("weald.model.file.container.FREE_MEMORY", 0)
    assert len(to_bytes(model)) > 8 * 10**6 / 256 > size
    assert from_bytes(to_bytes(model), "The file").notes_.shape == (10**6,)


def test_members_nested_without_end_are_refused():
    text = b"[" * 10**5
    packed = forging.pa.compress(text, "zstd", asbytes=True)
    with pytest.raises(ValueError, match="is damaged"):
        from_bytes(forging.sealed(forging.HEADER.pack(b"\x89weald\r\n", 1, len(packed), len(text)) + packed), "It")


def test_a_newer_format_or_parameter_asks_for_an_upgrade():
    with pytest.raises(ValueError, match=r"has format 3, but this weald reads up to format 2\. Upgrade weald"):
        from_bytes(forging.closed({}, version=3), "The file")
    document = document_of("tree") | {"weald": "9.0"}
    document["estimator"]["parameters"]["novelty"] = 1
    assert_refused(document, r"written by weald '9\.0' and uses 'novelty'")


def test_a_parameter_that_is_younger_than_the_file_takes_its_default():
    document = document_of("forest")
    del document["estimator"]["parameters"]["min_samples_leaf"]
    assert from_bytes(forging.closed(document), "The file").min_samples_leaf == 1


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is not a weald"),
        (b"a,b\n1,2\n", "is not a weald"),
        (pickle.dumps(1), "joblib.load"),
        (None, "Cannot read"),
    ],
)
def test_another_kind_of_file_is_refused_by_name(tmp_path, contents, message):
    path = tmp_path / "other.weald"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(ValueError, match=re.escape(message)) as refusal:
        weald.load(path)
    assert "other.weald" in str(refusal.value)
