"""Levels that a node lacks, levels with an order, and columns with no value at all."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weald
from tests.learners import LEARNERS, REGRESSORS, default, each, plain, quick, responses

SIZES = ["XS", "S", "M", "L", "XL"]
ORDERED = {
    "pandas": lambda cells: pd.DataFrame({"size": pd.Categorical(cells, SIZES, ordered=True)}),
    "polars": lambda cells: pl.DataFrame({"size": pl.Series(cells, dtype=pl.Enum(SIZES))}),
    "arrow": lambda cells: pa.Table.from_pandas(ORDERED["pandas"](cells)),
}


@each(REGRESSORS)
def test_a_level_that_training_saw_is_not_a_missing_value(name):
    X = pd.DataFrame({"shop": [f"shop {number // 2}" for number in range(200)] + [None] * 20})
    model = default(name).fit(X, np.repeat([0, 100], [200, 20]))
    assert model.predict(X[:200]).mean() < 2
    assert model.predict(X[200:]).min() > 90


def test_a_level_that_a_node_lacks_does_not_follow_its_missing_values():
    X = pd.DataFrame({"shop": ["ash", "elm", None, "fir", "ash"] * 10, "is_large": [0, 0, 0, 1, 1] * 10})
    model = weald.DecisionTreeRegressor().fit(X, [0, 0, 10, 1_000, 1_000] * 10)
    assert model.predict(pd.DataFrame({"shop": ["fir", None], "is_large": 0})).tolist() == [0, 10]


def test_frozen_rounds_take_a_level_that_they_never_knew_as_missing():
    X = pd.DataFrame({"shop": ["ash", "elm", "oak", None] * 20})
    first = weald.GradientBoostingRegressor(n_estimators=5).fit(X, [0, 0, 0, 10] * 20)
    later = weald.GradientBoostingRegressor(n_estimators=1).fit(X.fillna("fir"), [0, 0, 0, 5] * 20, init_model=first)
    assert_array_equal(later.predict(X.fillna("fir"), n_rounds=5), first.predict(X))


@each(REGRESSORS, but="ExtraTrees")
@pytest.mark.parametrize("container", ORDERED)
def test_an_ordered_level_that_no_row_had_goes_with_its_neighbour(name, container):
    model = plain(name).fit(ORDERED[container](["XS", "S", "L"]), [1, 2, 9])
    assert_allclose(model.predict(ORDERED[container](["XS", "XL"])), [1, 9])
    assert_allclose(model.predict(pd.DataFrame({"size": ["XL"]})), [9])


def test_an_ordered_category_takes_a_monotone_constraint_and_an_unordered_one_does_not():
    X, y = ORDERED["pandas"](SIZES * 20), [1, 5, 3, 9, 8] * 20
    model = weald.GradientBoostingRegressor(n_estimators=100, monotonic_cst={"size": 1})
    assert_allclose(model.fit(X, y).predict(X[:5]), [1, 4, 4, 8.5, 8.5], atol=0.2)
    assert (np.diff(model.predict(X[:5])) >= 0).all()
    with pytest.raises(ValueError, match="ordered category"):
        model.fit(X.astype(str), y)


@each(LEARNERS)
@pytest.mark.parametrize("empty", [np.nan, None, pd.NaT])
def test_a_column_that_was_empty_in_training_is_ignored(name, empty, tmp_path):
    X = pd.DataFrame({"x": np.arange(40.0), "note": empty})
    quick(name).fit(X, X["x"] // 20).save(tmp_path / "model.weald")
    model = weald.load(tmp_path / "model.weald")
    for later in "text", 5.0, pd.Timestamp("2020", tz="UTC"):
        for rows in X, X[:1]:
            assert_array_equal(responses(model, rows.assign(note=later)), responses(model, rows))
