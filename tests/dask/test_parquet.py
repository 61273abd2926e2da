import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.dataframe.io.parquet.arrow import ArrowDatasetEngine

import weald
from tests.dask.clusters import assert_same_model, local_cluster

TABLE = pd.DataFrame(np.random.default_rng(0).random((200, 8)), columns=list("abcdefgh"))


@pytest.fixture(scope="module", autouse=True)
def cluster_of_threads():
    with local_cluster(2, processes=False, protocol="tcp"):
        yield


@pytest.fixture
def table(tmp_path):
    dd.from_pandas(TABLE, npartitions=4).to_parquet(tmp_path / "table")
    return dd.read_parquet(tmp_path / "table")


@pytest.fixture
def columns_read(monkeypatch):
    found, read = set(), ArrowDatasetEngine.read_partition

    def spy(cls, fs, pieces, columns, *more, **options):
        found.update(columns)
        return read(fs, pieces, columns, *more, **options)

    monkeypatch.setattr(ArrowDatasetEngine, "read_partition", classmethod(spy))
    return found


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (lambda t: (t[["a", "b"]], t.c), "abc"),
        (lambda t: (t[["a", "b"]], t.c > 0.5, t.d), "abcd"),
        (lambda t: (t[t.e > 0.2][["a", "b"]], t[t.e > 0.2].c), "abce"),
        (lambda t: (t[["a", "b"]], t.c.values), "abc"),
    ],
)
def test_only_the_columns_of_a_fit_are_read(table, columns_read, arguments, expected):
    model = weald.dask.fit(weald.GradientBoostingRegressor(n_estimators=2, random_state=0), *arguments(table))
    assert columns_read == set(expected)
    assert_same_model(model, weald.GradientBoostingRegressor(n_estimators=2, random_state=0).fit(*arguments(TABLE)))


def test_shuffled_columns_stay_in_step_though_few_are_read(table, columns_read):
    shuffled = table.shuffle("d")
    model = weald.dask.fit(weald.GradientBoostingRegressor(n_estimators=50), shuffled[["a"]], shuffled.a * 2)
    assert model.score(TABLE, TABLE.a * 2) > 0.95
    assert columns_read == set("ad")


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes")])
def test_probabilities_are_written_whatever_the_labels(table, tmp_path, labels):
    model = weald.DecisionTreeClassifier(max_depth=2).fit(TABLE, np.where(TABLE.a > 0.5, *labels))
    chances = weald.dask.predict(model, table, method="predict_proba")
    assert chances.compute().columns.tolist() == list(labels)
    chances.to_parquet(tmp_path / "chances")
    expected = pd.DataFrame(model.predict_proba(TABLE), columns=list(map(str, labels)))
    pd.testing.assert_frame_equal(dd.read_parquet(tmp_path / "chances").compute(), expected, check_column_type=False)
