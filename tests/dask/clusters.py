"""Real clusters on this machine, and tables for them."""

from contextlib import contextmanager

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

# Even without a dashboard a scheduler serves HTTP, by default on a fixed port.
PRIVATE = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "worker_dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@contextmanager
def local_cluster(n_workers, n_threads=1, **options):
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=n_threads, **PRIVATE, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def in_partitions(whole, cuts):
    """A frame or series, cut at these rows. A repeated cut makes an empty partition."""
    parts = [whole.iloc[begin:end] for begin, end in zip([0, *cuts], [*cuts, len(whole)], strict=True)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, parts)), meta=whole.iloc[:0], verify_meta=False)


def awkward_table(n_rows=900):
    """Its first 300 rows lack a class, some towns, all sizes and notes, and any change of month."""
    rng = np.random.default_rng(0)
    late = np.arange(n_rows) >= 300
    X = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "size": np.where(late & (rng.random(n_rows) < 0.8), rng.exponential(size=n_rows), np.nan),
            "town": [f"town {i}" if i else None for i in rng.integers(0, np.where(late, 12, 5))],
            "grade": pd.Categorical(rng.integers(0, 4, n_rows)),
            "note": pd.Series(np.where(late, rng.random(n_rows), None), dtype=object),
            "flag": rng.random(n_rows) < 0.3,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(late * 40 + rng.integers(0, 9, n_rows), "D"),
        }
    )
    signal = X.x + X["size"].fillna(-1) + 2 * X.town.isin(["town 2", "town 7"]) + X.flag + (X.grade == 2)
    numbers = signal + rng.normal(size=n_rows)
    labels = pd.Series(np.where(late & (numbers > 2), "high", np.where(numbers > 0, "middle", "low")))
    return X, numbers, labels


def assert_same_model(found, expected):
    assert found._model.schema == expected._model.schema
    np.testing.assert_array_equal(found._model.task.labels, expected._model.task.labels)
    np.testing.assert_array_equal(found._trees.offset, expected._trees.offset)
    np.testing.assert_array_equal(found._trees.weights, expected._trees.weights)
    for tree, expected_tree in zip(found._trees.trees, expected._trees.trees, strict=True):
        for name in ("nodes", "values", "categories"):
            np.testing.assert_array_equal(getattr(tree, name), getattr(expected_tree, name))
