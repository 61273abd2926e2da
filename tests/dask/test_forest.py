import dask.array as da
import numpy as np
import pytest

import weald
from tests.dask.clusters import assert_same_model, awkward_table, in_partitions
from weald.dask import forest

X, NUMBERS, LABELS = awkward_table()
CUTS = [0, 300, 300, 700]


@pytest.mark.parametrize(
    ("kind", "y", "settings"),
    [
        (weald.RandomForestClassifier, LABELS, {"class_weight": {"low": 0, "high": 3}, "voting": "hard"}),
        (weald.ExtraTreesRegressor, NUMBERS, {"min_samples_leaf": 0.01}),
        (weald.BaggingClassifier, LABELS, {"max_samples": 0.5, "max_features": 4}),
    ],
)
def test_a_table_that_fits_a_worker_gives_the_forest_of_one_machine(client, tmp_path, kind, y, settings):
    def count_tasks():
        return np.array([*client.run(lambda dask_worker: str(dask_worker.state.log).count("_grow-")).values()])

    client.run(lambda dask_worker: dask_worker.state.log.clear())
    model = weald.dask.fit(kind(n_estimators=7, random_state=0, **settings), *(in_partitions(a, CUTS) for a in (X, y)))
    assert count_tasks().all()
    local = kind(n_estimators=7, random_state=0, **settings).fit(X, y)
    assert_same_model(model, local)
    model.save(tmp_path / "forest.weald")
    method = "predict_proba" if y is LABELS else "predict"
    loaded = weald.load(tmp_path / "forest.weald")
    np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(local, method)(X))


def test_a_larger_table_is_dealt_into_random_shares(client, monkeypatch):
    table = np.sort(np.random.default_rng(0).random((3000, 4)), axis=0)
    y = (3 * table[:, 0]).astype(int)  # sorted, so that most partitions hold one class
    memory = min(client.run(forest._memory_limit).values())
    monkeypatch.setattr(forest, "_PART_OF_MEMORY", 0.45 * table.nbytes / memory)
    model = weald.ExtraTreesClassifier(n_estimators=6, random_state=0)
    weald.dask.fit(model, da.from_array(table, (500, -1)), da.from_array(y, 500))
    roots = [(tree.nodes["n_rows"][0], tree.values[0]) for tree in model._trees.trees]
    assert sum(n_rows for n_rows, _ in roots) == 2 * 3000  # three shares, two trees each
    assert all(900 < n_rows < 1100 and np.allclose(shares, 1 / 3, atol=0.06) for n_rows, shares in roots)
    assert model.score(table, y) > 0.99
    np.testing.assert_allclose(model.predict_proba(table).sum(axis=1), 1)
