import datetime as dt
import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from weald.data.encoding import learn_schema
from weald.data.schema import Schema, UnseenCategoryWarning

NAN = np.nan
MIXED = {
    "size": [1.5, None, -np.inf],
    "count": [3, None, 1],
    "tree": ["oak", None, "ash"],
    "flag": [True, None, False],
    "when": [dt.datetime(2024, 1, 31, 8, 0, 0, 250_000), None, dt.datetime(1969, 12, 28, 23)],
    "day": [dt.date(1970, 1, 2), None, dt.date(1970, 1, 9)],
    "wait": [dt.timedelta(minutes=2), None, dt.timedelta(milliseconds=-500)],
    "clock": [dt.time(1, 0, 1), None, dt.time(0)],
    "price": [Decimal("1.25"), None, Decimal("2.00")],
}
MIXED_ENCODED = [
    [1.5, 3, 1, 1, 1706688000.25, 1, 2, 8, 86400, 120, 3601, 1.25],
    [NAN] * 12,
    [-np.inf, 1, 0, 0, -262800, 12, 6, 23, 691200, -0.5, 0, 2],
]
FRAMES = {
    "pandas": pd.DataFrame,
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "nullable": lambda columns: pd.DataFrame(columns).astype(
        {"size": "Float64", "count": "Int8", "tree": "string[python]", "flag": "boolean"}
    ),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars categories": lambda columns: pl.DataFrame(columns).cast({"tree": pl.Categorical}),
    "arrow": pa.table,
    "arrow in chunks": lambda columns: pa.concat_tables([pa.table(columns)[:1], pa.table(columns)[1:]]),
    "record batch": pa.record_batch,
    "rows": lambda columns: [list(row) for row in zip(*columns.values(), strict=True)],
}


def column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def encoded(X, **options):
    return learn_schema(X, **options).encode(X)


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_every_container_gives_the_same_matrix_whole_and_row_by_row(make):
    X = make(MIXED)
    assert_array_equal(encoded(X), MIXED_ENCODED)
    schema = learn_schema(pd.DataFrame(MIXED))
    assert schema.encode(X).flags.f_contiguous
    for row in range(3):
        assert_array_equal(schema.encode(X[row : row + 1]), MIXED_ENCODED[row : row + 1])


def test_features_point_back_to_their_columns():
    schema = learn_schema(pd.DataFrame(MIXED)[["when", "tree", "flag"]])
    assert schema.feature_names == ("when", "when (month)", "when (weekday)", "when (hour)", "tree", "flag")
    assert schema.feature_columns.tolist() == [0, 0, 0, 0, 1, 2]
    assert schema.n_levels.tolist() == [0, 0, 0, 0, 2, 0]
    assert [c.kind for c in schema.columns] == ["date", "category", "boolean"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_are_not_copied(dtype):
    X = np.ones((6, 4), dtype)[::-2, ::2]
    X.flags.writeable = False
    assert encoded(X) is X


@pytest.mark.parametrize("dtype", [">f8", ">i4", "f2", "u1", "i8", "?", "O", "U5", "S5", np.longdouble])
def test_other_arrays_become_native_floats(dtype):
    matrix = encoded(np.eye(2, dtype=int).astype(dtype))
    assert matrix.dtype in (np.float32, np.float64)
    assert_array_equal(matrix, np.eye(2))


def test_unaligned_masked_and_structured_arrays_are_understood():
    assert encoded(np.zeros(33, np.uint8)[1:].view(np.float64).reshape(2, 2)).flags.aligned
    assert_array_equal(encoded(np.ma.masked_equal([[1], [-9]], -9)), [[1], [NAN]])
    assert_array_equal(encoded(np.array([(1.5, "b"), (2, "a")], [("n", "f8"), ("t", "U1")])), [[1.5, 1], [2, 0]])
    assert_array_equal(encoded(np.array([[1.5, "b"], [20, "a"]])), [[1.5, 1], [20, 0]])


@pytest.mark.parametrize(("dtype", "result"), [("f4", "f4"), ("i2", "f4"), ("str", "f4"), ("i4", "f8"), ("f8", "f8")])
def test_a_frame_is_float32_only_where_that_loses_nothing(dtype, result):
    assert encoded(column([1, 2], dtype).assign(other=np.float32(1))).dtype == result


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
def test_sparse_stays_sparse_even_with_categories(kind):
    X = kind(np.array([[0, 7, 2], [-1, 0, 0], [5, 7, 0]]))
    assert_array_equal(encoded(X).toarray(), X.toarray())
    assert_array_equal(encoded(X, categorical_features=[0, 1]).toarray(), [[1, 1, 2], [0, 0, 0], [2, 1, 0]])
    assert_array_equal(encoded(X, categorical_features=[0, 1, 2]).toarray(), [[1, 1, 1], [0, 0, 0], [2, 1, 0]])


def test_sparse_duplicates_are_summed_in_a_copy():
    X = sparse.csr_matrix(([1.0, 2.0, 3.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert encoded(X).data.tolist() == [2, 4]
    assert X.data.tolist() == [1, 2, 3]


def test_sparse_frames_keep_their_fill_value_and_names():
    X = pd.DataFrame({"a": [0, 1.0], "b": [2.0, 0]}).astype(pd.SparseDtype(float, 0))
    assert_array_equal(learn_schema(X).encode(X[["b", "a"]]).toarray(), [[0, 2], [1, 0]])
    assert_array_equal(encoded(column([NAN, 1], pd.SparseDtype(float))), [[NAN], [1]])


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", object])
def test_huge_integers_that_merge_are_named_but_stay_apart_as_categories(dtype):
    X = column([2**53, 2**53 + 1] + [None] * (dtype == "Int64"), dtype)
    with pytest.warns(UserWarning, match=r"'x'.*2\^53"):
        learn_schema(X)
    schema = learn_schema(X, ["x"])
    assert_array_equal(schema.encode(X)[:2], [[0], [1]])
    assert schema.encode(X[1:2]) == 1


def test_a_category_is_known_by_its_value_not_its_code():
    schema = learn_schema(column(["oak", "elm", "ash"], pd.CategoricalDtype(["yew", "oak", "elm", "ash"])))
    assert schema.columns[0].levels == ("ash", "elm", "oak")
    for dtype in ("category", pd.CategoricalDtype(["fir", "oak", "ash"]), object):
        assert_array_equal(schema.encode(column(["oak", "oak"], dtype)), [[2], [2]])


@pytest.mark.parametrize(
    ("levels", "value", "code"),
    [
        ([5, 10], 10.0, 1),
        ([5, 10], "10", 1),
        ([5.5, 10.0], "10", 1),
        (["10", "a"], 10.0, 0),
        (["10.0", "a"], "10", 0),
        ([10, "10"], "10", 1),
        (["False", "True"], True, 1),
        ([False, True], "true", 1),
        (["00536", "a"], 536, NAN),
        ([536, 537], "00536", NAN),
        (["1.1", "a"], "1.10", NAN),
        (["1.1", "1.10"], 1.1, NAN),
    ],
)
@pytest.mark.parametrize("n_rows", [1, 2])
@pytest.mark.filterwarnings("ignore::weald.data.schema.UnseenCategoryWarning")
def test_a_level_survives_a_change_of_type(levels, value, code, n_rows):
    assert_array_equal(learn_schema(column(levels), ["x"]).encode(column([value] * n_rows)), [[code]] * n_rows)


def test_unseen_categories_are_missing_with_one_warning():
    schema = learn_schema(pd.DataFrame({"city": ["Berlin", "London"], "tree": ["ash", "oak"]}))
    X = pd.DataFrame({"city": ["Dublin", "london"], "tree": ["elm", "oak"]})
    with pytest.warns(UnseenCategoryWarning, match="'city' has 'Dublin', 'london'.*only in case.*'elm'") as caught:
        assert_array_equal(schema.encode(X), [[NAN, NAN], [NAN, 1]])
    assert len(caught) == 1
    with pytest.raises(ValueError, match=r"'city' has 'Dublin'.*'tree' has 'elm'"):
        schema.encode(X[:1], strict=True)


def test_an_instant_is_the_same_in_any_unit_and_zone():
    times = pd.Series(pd.to_datetime(["2024-03-31 00:30:00.123", "2001-07-01 12:00:00.000"]))
    utc = times.dt.tz_localize("UTC")
    schema, tokyo = learn_schema(column(utc)), utc.dt.tz_convert("Asia/Tokyo")
    for same in (utc.dt.as_unit("ms"), utc.dt.as_unit("ns"), tokyo, tokyo.astype(object), tokyo.astype(str)):
        assert_array_equal(schema.encode(column(same)), encoded(column(times)))
        assert_array_equal(schema.encode(column(same)[:1]), encoded(column(times))[:1])


@pytest.mark.parametrize("n_rows", [1, 2])
@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.from_pandas,
        pa.table,
        lambda X: X.astype(object),
        lambda X: X.astype(str),
        lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_a_zone_that_is_given_only_in_training_or_only_afterwards_gets_a_warning(convert, n_rows):
    plain, zoned = (column(pd.date_range("2024", periods=2, freq="h", tz=zone)) for zone in (None, "Asia/Tokyo"))
    for fitted, other, told in ((plain, zoned, "no time zone in training"), (zoned, plain, "a time zone in training")):
        schema = Schema.from_dict(learn_schema(fitted).to_dict())
        assert_array_equal(schema.encode(convert(fitted[:n_rows])), encoded(fitted)[:n_rows])
        with pytest.warns(UserWarning, match=told):
            schema.encode(convert(other[:n_rows]))


@pytest.mark.parametrize("dtype", [object, float, "string", "category", "Int64", "boolean", "M8[ns]", "m8[ns]"])
def test_a_column_of_nulls_is_missing_in_any_type(dtype):
    nulls = column([None, None], dtype)
    for fitted_on in (nulls, *(column(values) for values in MIXED.values())):
        assert np.isnan(learn_schema(fitted_on).encode(nulls)).all()
        assert np.isnan(learn_schema(fitted_on).encode(nulls[:1])).all()


def test_odd_types_have_a_sensible_meaning():
    assert np.isnan(encoded(pl.DataFrame({"x": [None, None]}))).all()
    assert np.isnan(encoded(pa.table({"x": [None, None]}))).all()
    assert_array_equal(encoded(column(pd.cut([1, 9], 2))), [[0], [1]])
    assert_array_equal(encoded(column(pd.period_range("1970-01", periods=2, freq="M")))[:, 0], [0, 31 * 86400])
    assert_array_equal(encoded(pl.DataFrame({"x": pl.Series(["b", "a"], dtype=pl.Categorical)})), [[1], [0]])
    chunks = [pa.array(["b", None]).dictionary_encode(), pa.array(["a", "b"]).dictionary_encode()]
    assert_array_equal(encoded(pa.table({"x": pa.chunked_array(chunks)})), [[1], [NAN], [0], [1]])


@pytest.mark.parametrize("n_rows", [1, 2])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(frame, n_rows):
    schema = learn_schema(frame({"a [é]": [1.0], '"b"': [2.0]}))
    X = frame({"extra": [[1]] * n_rows, '"b"': [4.0] * n_rows, "a [é]": [3.0] * n_rows})
    assert_array_equal(schema.encode(X), [[3, 4]] * n_rows)
    with pytest.raises(ValueError, match=r"lacks.*'a \[é\]'"):
        schema.encode(X[["extra", '"b"']])


@pytest.mark.parametrize("declared", [["b"], [1], [-1], [False, True], np.array([1]), pd.Index(["b"])])
def test_categories_are_declared_by_name_position_or_mask(declared):
    assert learn_schema(pd.DataFrame({"a": [1, 2], "b": [7.0, 3.0]}), declared).n_levels.tolist() == [0, 2]


@pytest.mark.parametrize("declared", [["c"], [2], [True], "a", [0.5]])
def test_a_bad_declaration_is_refused(declared):
    with pytest.raises(ValueError, match="categorical_features"):
        learn_schema(pd.DataFrame({"a": [1], "b": [2]}), declared)


def test_text_among_numbers_is_never_passed_over():
    with pytest.warns(UserWarning, match=r"'x' mixes.*'\?'"):
        learn_schema(column([1.5, "?"]))
    for values in (["about 3"], [1, "about 3"]):
        with pytest.raises(ValueError, match=r"'x'.*numbers.*'about 3'"):
            learn_schema(column([1.5])).encode(column(values))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones(3), "Reshape your data"),
        (np.ones((2, 2, 2)), "dim 3"),
        (np.ones((0, 2)), "no rows"),
        (pd.DataFrame(index=[0]), "no columns"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        (np.ones((2, 3)), "X has 3 features, but weald is expecting 2"),
        ([[1, 2], [3]], "differ in length"),
        ([[1, {}], [3, 4]], "'x1'.*must be a string"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "named 'a'"),
        (pl.LazyFrame({"a": [1]}), "Collect"),
    ],
)
def test_what_is_not_a_table_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        learn_schema(np.ones((2, 2))).encode(X)


def test_a_schema_survives_json_and_pickle_with_its_types():
    X = pd.DataFrame(MIXED).assign(a=[True, 2**70, "2"], b=[2.0, np.inf, 0.1])
    schema = learn_schema(X, ["a", "b", "day"])
    for copy in (
        Schema.from_dict(json.loads(json.dumps(schema.to_dict(), allow_nan=False))),
        pickle.loads(pickle.dumps(schema)),
    ):
        assert repr(copy) == repr(schema)
        assert_array_equal(copy.encode(X), schema.encode(X))


@pytest.mark.parametrize("key", ["name", "kind", "levels", "parts", "zoned"])
@pytest.mark.parametrize("junk", [None, 3, [[]], [NAN], ["hour", "hour"], {"a": 1}])
def test_a_damaged_schema_is_refused(key, junk):
    saved = learn_schema(column(["a"])).to_dict()
    saved["columns"][0][key] = junk
    for damaged in (saved, junk, {"named": True, "columns": junk}):
        with pytest.raises(ValueError, match="damaged"):
            Schema.from_dict(damaged)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%Y-%m-%d %H:%M"])
def test_dates_held_as_text_get_a_warning(form):
    with pytest.warns(UserWarning, match="'day' holds dates as text"):
        learn_schema(pd.DataFrame({"day": pd.date_range("2024-01-01", periods=9).strftime(form)}))
