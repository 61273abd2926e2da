import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import DataConversionWarning

from weald.data.target import MAX_CLASSES, check_labels, check_numbers, check_weights, find_classes, infer_task


@pytest.mark.parametrize(
    "y",
    [
        ["a", "b", None],
        [True, False],
        [0.0, 1.0, np.nan],
        [10, 20, 30] * 2,
        list(range(26)) * 20,
        pd.Series(range(50), dtype="category"),
        pl.Series(["a", "b"]),
        pa.array([1, 0, None]),
    ],
)
def test_text_booleans_and_few_whole_numbers_are_classes(y):
    assert infer_task(y) == "classification"


@pytest.mark.parametrize(
    "y", [[0.5, 1.5] * 9, [120, 340, 560], list(range(200)) * 9, np.random.default_rng(0).poisson(5, 5000)]
)
def test_fractions_prices_and_counts_are_quantities(y):
    assert infer_task(y) == "regression"


@pytest.mark.parametrize("check", [check_labels, check_numbers])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, np.nan, np.nan], "NaN.*row 1"),
        (["a", "b", np.nan], "missing.*row 2"),
        (pd.Series([1, None, 0], dtype="boolean", index=[9, 8, 7]), "missing.*row 1"),
        (pl.Series(["a", None, "b"]), "missing.*row 1"),
        ([1, 2, np.inf], "infinity.*row 2"),
        ([1, 2], "3 rows but y has 2"),
        (np.ones((3, 2)), "several targets"),
        (None, "target y is None"),
        ([1j, 2, 3], "Complex"),
    ],
)
def test_a_bad_target_is_refused_with_its_cause(check, y, message):
    with pytest.raises(ValueError, match=message):
        check(y, 3)


def test_a_target_of_the_other_task_is_refused():
    with pytest.raises(ValueError, match=r"Unknown label type: continuous.*row 1.*regressor"):
        check_labels([1, 1.5])
    with pytest.raises(ValueError, match=r"row 1.*'b'.*classifier"):
        check_numbers([1, "b"])
    with pytest.raises(ValueError, match=r"10,001 classes.*regressor"):
        find_classes(np.arange(MAX_CLASSES + 1))
    with pytest.raises(ValueError, match="mixes int and str"):
        find_classes(check_labels([1, "a"]))


def test_a_column_vector_is_accepted_with_a_warning():
    with pytest.warns(DataConversionWarning):
        assert check_numbers(pd.DataFrame({"y": [1, 2]})).tolist() == [1, 2]


@pytest.mark.parametrize("y", [["b", "a", "b"], [True, False, True], [2**62 + 1, 2**62, 2**62 + 1], [3.0, -1.0, 3.0]])
@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical, pd.array, pl.Series, pa.array])
def test_classes_keep_their_values_and_types(y, container):
    classes, positions = find_classes(check_labels(container(y)))
    assert repr(classes[positions].tolist()) == repr(y)
    assert positions.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "negative.*row 1"),
        ([np.inf, 1], "infinity.*row 0"),
        ([1, None], "missing.*row 1"),
        ([0, 0], "weights are zero"),
        ([1e308, 1e308], "Scale them down"),
        ([1], "sample_weight has 1"),
        (np.ones((2, 2)), "shape"),
    ],
)
def test_bad_weights_are_refused_with_their_cause(weights, message):
    with pytest.raises(ValueError, match=message):
        check_weights(weights, 2)
