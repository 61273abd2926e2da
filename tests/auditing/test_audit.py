import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

from weald import audit

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 4)), columns=list("abcd"))
Y = (X.sum(axis=1) + 2 * RNG.normal(size=300) > 0).to_numpy()
IN_ORDER_OF_OUTCOME = Y.argsort().argsort()


def test_an_honest_table_has_no_findings():
    assert audit(X, Y).empty


@pytest.mark.parametrize("ids", [IN_ORDER_OF_OUTCOME + 1000, [f"C{n}" for n in IN_ORDER_OF_OUTCOME]])
def test_an_identifier_handed_out_in_order_of_outcome_is_named(ids):
    ((kind, column, message),) = audit(X.assign(customer=ids), Y).to_numpy()
    assert (kind, column) == ("identifier", "customer")
    assert "order of outcome" in message


@pytest.mark.parametrize("container", [pd.DataFrame, np.asarray, pl.from_pandas, pa.table, sparse.csr_matrix])
def test_leaks_and_idle_columns_are_found_in_any_container(container):
    findings = audit(container(X.assign(refund=Y * 9.5, blank=np.nan, one=1.0)), Y)
    assert findings["kind"].tolist() == ["leak", "empty", "constant"]


def test_a_transform_of_a_numeric_target_is_a_leak():
    assert audit(X, np.exp(X["b"]))["column"].tolist() == ["b"]


def test_duplicates_count_unless_groups_keep_them_together():
    rows = np.tile(np.arange(300), 2)
    assert audit(X.iloc[rows], Y[rows])["kind"].tolist() == ["duplicates"]
    assert audit(X.iloc[rows], Y[rows], groups=rows).empty


@pytest.mark.parametrize(("copies", "kinds"), [(25, []), (30, ["duplicates"])])
def test_duplicates_count_from_one_copy_in_ten_rows(copies, kinds):
    rows = np.arange(300 + copies) % 300
    assert audit(X.iloc[rows], Y[rows])["kind"].tolist() == kinds


def test_duplicates_by_chance_are_no_finding():
    assert audit(X.round(), Y).empty


def test_a_class_rarer_than_the_folds_is_named():
    (message,) = audit(X, ["odd"] * 3 + Y[3:].astype(str).tolist())["message"]
    assert "'odd' has 3" in message


@pytest.mark.parametrize(("cv", "n_findings"), [(3, 0), (4, 1), (StratifiedKFold(3), 0), (StratifiedKFold(4), 1)])
def test_a_class_is_rare_by_the_folds_that_are_asked_for(cv, n_findings):
    assert len(audit(X, ["odd"] * 3 + Y[3:].astype(str).tolist(), cv=cv)) == n_findings


def test_an_identifier_in_no_order_is_not_said_to_be_in_one():
    (message,) = audit(X.assign(customer_id=RNG.permutation(300)), Y)["message"]
    assert message == "Column 'customer_id' looks like an identifier. Drop it."


def test_it_says_what_it_cannot_see():
    assert "It cannot see when a value becomes known" in audit(X, Y).attrs["scope"]
    assert "too few to look for" in audit(X[:50], Y[:50]).attrs["scope"]


@pytest.mark.parametrize("seed", range(8))
def test_columns_of_every_kind_that_mean_nothing_raise_no_alarm(seed):
    rng, n = np.random.default_rng(seed), 600
    table = pd.DataFrame({"town": rng.integers(80, size=n).astype(str), "count": rng.poisson(2, n)})
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n), "D")
    table["gappy"] = np.where(rng.random(n) < 0.6, np.nan, rng.lognormal(size=n).round(2))
    assert audit(table, rng.normal(size=n) if seed % 2 else rng.random(n) < 0.2).empty
