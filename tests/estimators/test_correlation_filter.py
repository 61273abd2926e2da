import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

import weald
from weald.estimators.correlation_filter import _absolute_correlations


def test_it_is_a_scikit_learn_estimator():
    check_estimator(weald.CorrelationFilter(), on_skip=None)


@pytest.mark.parametrize(
    ("cutoff", "dropped"),
    [(0.9, "num857"), (0.7, "num857 num415"), (0.5, "num857 num415 technology labs telnet direct num650 hp")],
)
def test_it_drops_from_spam_what_caret_drops(cutoff, dropped):
    X, _ = weald.datasets.load_spam()
    assert set(weald.CorrelationFilter(cutoff).fit(X).dropped_) == set(dropped.split())


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_correlations_use_complete_pairs_at_any_scale(container):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (60, 6)) + rng.integers(0, 3, (60, 1)).astype(float)
    X[rng.random(X.shape) < 0.3] = np.nan
    X[0, 0] = np.inf
    moved = X * [1, 1e300, 1e-300, -1, 1, 1] + [0, 0, 0, 0, 1e14, 0]
    np.testing.assert_allclose(_absolute_correlations(container(moved)), pd.DataFrame(X).corr().abs(), atol=1e-9)


def test_a_frame_keeps_its_types_and_its_constant_and_text_columns():
    a = np.arange(7)
    X = pd.DataFrame({"d": pd.to_datetime(a * 40, unit="D"), "a": a, "b": -0.5 * a, "k": 0.1, "l": 0.1, "n": np.nan})
    X = X.assign(t=list("abcdefg"), u=pd.Categorical(a))
    fitted = weald.CorrelationFilter().fit(X)
    assert fitted.dropped_ == ["b"]
    pd.testing.assert_frame_equal(fitted.transform(X.iloc[:, ::-1].assign(extra=1)), X.drop(columns="b"))
    assert list(fitted.get_feature_names_out()) == list(X.columns.drop("b"))
    with pytest.raises(ValueError, match=r"lacks.*'a'"):
        fitted.transform(X.drop(columns="a"))


@pytest.mark.parametrize("container", [pl.DataFrame, pa.table, lambda c: sparse.csr_array(pd.DataFrame(c).to_numpy())])
def test_other_containers_come_back_as_they_came(container):
    X = container({"a": [0, 1, 2, 0], "b": [0, 2, 4, 0], "c": [1, 0, 1, 0]})
    kept = weald.CorrelationFilter().fit_transform(X)
    assert (type(kept), kept.shape) == (type(X), (4, 2))


def test_a_cutoff_of_one_and_a_table_of_text_lose_nothing():
    assert weald.CorrelationFilter(1).fit(np.arange(20.0).reshape(10, 2)).dropped_ == []
    assert weald.CorrelationFilter().fit([["a", "a"], ["b", "b"]]).dropped_ == []


@pytest.mark.parametrize("cutoff", [-0.1, 90, np.nan, "high"])
def test_a_bad_cutoff_is_named(cutoff):
    with pytest.raises(ValueError, match=r"'cutoff'.*from 0 to 1"):
        weald.CorrelationFilter(cutoff).fit([[1.0]])
