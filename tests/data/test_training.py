import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.class_weight import compute_sample_weight

from weald.data.training import prepare
from weald.tasks import Classification, Regression

X = np.arange(8.0).reshape(4, 2)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_weight_zero_deletes_a_row_but_not_its_class(frame):
    table = frame({"t": ["b", "a", "c"]})
    data = prepare(table, ["u", "v", "w"], Classification, sample_weight=[1, 0, 2], groups=["g", "h", "i"])
    assert data.schema == prepare(frame({"t": ["b", "c"]}), [0, 1], Classification).schema
    assert (data.X.tolist(), data.y.tolist(), data.weights.tolist()) == ([[0], [1]], [0, 2], [1, 2])
    assert (data.kept.tolist(), data.groups.tolist()) == ([0, 2], [0, 2])
    assert (data.n_rows, data.n_given_rows, data.task.n_classes) == (2, 3, 3)


def test_row_labels_are_ignored():
    backwards = pd.Series([1, 2, 3, 4], index=[3, 2, 1, 0])
    data = prepare(pd.DataFrame(X), backwards, Regression, sample_weight=backwards, groups=backwards)
    assert data.y.tolist() == data.weights.tolist() == (data.groups + 1).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 3}, {"a": 3, "b": 1, "absent": 2}])
def test_class_weights_are_scikit_learns(class_weight):
    y = ["a", "b", "b", "b"]
    assert_allclose(
        prepare(X, y, Classification, class_weight=class_weight).weights, compute_sample_weight(class_weight, y)
    )


def test_balanced_classes_weigh_the_same_after_sample_weights():
    weights = np.array([1.0, 2, 7, 0])
    data = prepare(X, [0, 1, 1, 2], Classification, class_weight="balanced", sample_weight=weights)
    assert_allclose(np.bincount(data.y, data.weights), [5, 5])
    assert weights.tolist() == [1, 2, 7, 0]


@pytest.mark.parametrize("class_weight", ["even", {"A": 2}, {"a": -1}, {"a": 0, "b": 0}])
def test_bad_class_weights_are_refused(class_weight):
    with pytest.raises(ValueError, match=r"class_weight|weights are zero"):
        prepare(X, list("abab"), Classification, class_weight=class_weight)


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csc_matrix, sparse.csr_array])
def test_taken_rows_remember_where_they_came_from(container):
    data = prepare(container(X), [0, 1, 2, 3], Regression, sample_weight=[0, 1, 2, 3])
    data.cache["bins"] = 1
    part = data.take([2, 0])
    assert_array_equal(sparse.csr_array(part.X).toarray(), X[[3, 1]])
    assert part.y.tolist() == part.weights.tolist() == part.kept.tolist() == [3, 1]
    assert part.cache == {}


def test_validation_labels_follow_the_classes():
    data = prepare(X, list("cabc"), Classification)
    assert data.task.encode(pd.Series(["c", "b"])).tolist() == [2, 1]
    with pytest.raises(ValueError, match=r"not seen.*row 1.*'z'"):
        data.task.encode(["a", "z"])
