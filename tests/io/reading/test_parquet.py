import uuid
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io.reading.helpers import CLEAN, TABLE, values
from weald import read_table
from weald.io.reading import ReadOptions, read_batches
from weald.io.reading.parquet import as_feature


def test_parquet_keeps_its_types(tmp_path):
    pd.DataFrame(TABLE, index=[7, 3, 5]).to_parquet(path := tmp_path / "table.parquet")
    assert values(read_table(path)) == TABLE
    (batch,) = read_batches(path, {"size": "number"}, ReadOptions(), keep=["city"])
    assert values(batch.kept) | values(batch.frame) == TABLE


@pytest.mark.parametrize("partition_on", [None, ["year"]])
def test_what_dask_writes_is_read_as_pandas_reads_it(tmp_path, partition_on):
    dd = pytest.importorskip("dask.dataframe")
    table = pd.DataFrame({"x": np.arange(24) / 2, "city": ["Bonn", "Rome"] * 12, "year": [2023, 2024, 2024] * 8})
    dd.from_pandas(table, npartitions=12).to_parquet(
        tmp_path, partition_on=partition_on, compute_kwargs={"scheduler": "sync"}
    )
    for path in (tmp_path, min(tmp_path.rglob("*.parquet"))):
        assert values(read_table(path)) == values(pd.read_parquet(path))
    batches = read_batches(tmp_path, {"year": "number"}, ReadOptions())
    assert pd.concat(batch.frame for batch in batches)["year"].tolist() == pd.read_parquet(tmp_path)["year"].tolist()


def test_parts_may_differ_in_type_where_a_column_is_empty_or_whole(tmp_path):
    pq.write_table(pa.table({"a": [None], "b": [1]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"a": ["x"], "b": [2.5]}), tmp_path / "1.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert values(read_table(tmp_path)) == {"a": [None, "x"], "b": [1, 2.5]}


def test_a_folder_of_anything_else_is_refused(tmp_path):
    with pytest.raises(ValueError, match="holds no Parquet"):
        read_table(tmp_path)
    (tmp_path / "table.csv").write_text(CLEAN)
    with pytest.raises(ValueError, match=r"nothing but the parts.*table.csv"):
        read_table(tmp_path)


def test_ids_stay_distinct_as_features(tmp_path):
    ids = {
        "short": pa.array([Decimal(10**18 + n) for n in range(3)], pa.decimal128(38, 0)),
        "long": pa.array([Decimal(10**30 + n) for n in range(3)], pa.decimal128(38, 0)),
        "uuid": pa.array([uuid.UUID(int=2**127 + n).bytes for n in range(3)], pa.binary(16)),
    }
    pq.write_table(pa.table(ids), path := tmp_path / "ids.parquet")
    assert values(read_table(path)) == {
        "short": [10**18 + n for n in range(3)],
        "long": [str(10**30 + n) for n in range(3)],
        "uuid": [hex(2**127 + n) for n in range(3)],
    }


def test_zones_and_ordered_categories_are_kept(tmp_path):
    sizes = pd.Categorical(["L", "S", "?"], ["XS", "S", "?", "M", "L"], ordered=True)
    table = pd.DataFrame({"size": sizes, "at": pd.date_range("2024", periods=3, freq="100D", tz="Europe/Paris")})
    table.to_parquet(path := tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(read_table(path), table)
    size = read_table(path, missing="?", categories="size")["size"]
    assert (size.cat.ordered, size.cat.categories.tolist(), size.cat.codes.tolist()) == (
        True,
        ["XS", "S", "M", "L"],
        [3, 1, -1],
    )
    assert read_table(path, time_zone="UTC")["at"].dt.hour.tolist() == table["at"].dt.tz_convert("UTC").dt.hour.tolist()


@pytest.mark.parametrize("kind", [pa.large_string(), pa.dictionary(pa.int32(), pa.string())])
def test_text_is_never_narrowed_to_the_strings_that_hold_only_2_gb(kind):
    assert as_feature(pa.chunked_array([["a"]], kind)).type == pa.large_string()


def test_lists_are_skipped_and_periods_are_dates(tmp_path):
    pd.DataFrame({"tags": [[1]], "month": pd.period_range("2024-03", periods=1, freq="M")}).to_parquet(
        path := tmp_path / "t"
    )
    with pytest.warns(UserWarning, match="lists or records: column 'tags'"):
        assert values(read_table(path)) == {"month": [datetime(2024, 3, 1)]}
