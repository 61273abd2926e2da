import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import weald
from tests.dask.clusters import PRIVATE, assert_same_model, awkward_table, in_partitions, local_cluster

X, NUMBERS, _ = awkward_table()
CUTS = [100, 300, 450, 600, 800]


def loss_that_acts(act, in_round):
    """It calls `act` when a worker's copy of it comes to that round."""

    class Acting(weald.losses.SquaredError):
        def gradient(self, y, raw):
            vars(self)["n_rounds"] = vars(self).get("n_rounds", 0) + 1
            if self.n_rounds == in_round:
                act()
            return raw - y

    return Acting()


def killing_one_process(mark):
    def kill():
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    return kill


def test_a_worker_killed_while_boosting_costs_neither_bits_nor_trees(client, tmp_path, caplog):
    settings = {"n_estimators": 12, "early_stopping": True, "subsample": 0.7, "max_features": 4, "random_state": 0}
    spread = in_partitions(X, CUTS), in_partitions(NUMBERS, CUTS)
    expected = weald.dask.fit(weald.GradientBoostingRegressor(**settings), *spread)
    loss = loss_that_acts(killing_one_process(tmp_path / "killed"), in_round=6)
    model = weald.dask.fit(weald.GradientBoostingRegressor(loss=loss, **settings), *spread)
    client.wait_for_workers(2, timeout=120)
    assert re.search("carries on from [34] trees", caplog.text)  # the last tree's last sums may die with the worker
    assert_same_model(model, expected)
    np.testing.assert_allclose(model.validation_loss_, expected.validation_loss_, rtol=1e-12)


def test_a_worker_killed_while_growing_a_forest_costs_no_bits(client, tmp_path):
    kill, own = killing_one_process(tmp_path / "killed"), os.getpid()

    class Doomed(weald.RandomForestRegressor):
        def _learner(self, data, bags):
            if os.getpid() != own:
                kill()
            return super()._learner(data, bags)

    model = weald.dask.fit(Doomed(6, random_state=0), in_partitions(X, CUTS), in_partitions(NUMBERS, CUTS))
    client.wait_for_workers(2, timeout=120)
    assert (tmp_path / "killed").exists()
    assert_same_model(model, weald.RandomForestRegressor(6, random_state=0).fit(X, NUMBERS))


def test_a_comparison_outlives_the_only_worker_that_held_its_table():
    def kill(done, total):
        if done == 2:
            os.kill(doomed.pop(), signal.SIGKILL)

    options = {"methods": ["tree"], "cv": 4, "n_repeats": 6}
    # Of two threads, since joblib would do the work of one on the client.
    with local_cluster(1, n_threads=2) as client, joblib.parallel_config(backend="dask", wait_for_workers_timeout=120):
        doomed = list(client.run(os.getpid).values())
        scores = weald.compare(X, NUMBERS, progress=kill, **options).scores
    assert not doomed
    pd.testing.assert_frame_equal(scores, weald.compare(X, NUMBERS, **options).scores, check_exact=True)


def test_two_fits_at_once_do_not_wait_for_each_other(client):
    spread = in_partitions(X, CUTS), in_partitions(NUMBERS, CUTS)

    def fit(seed):
        model = weald.GradientBoostingRegressor(n_estimators=5, subsample=0.5, random_state=seed)
        with client.as_current():
            return weald.dask.fit(model, *spread)

    with ThreadPoolExecutor(2) as pool:
        for model in pool.map(fit, range(2)):
            assert_same_model(model, weald.GradientBoostingRegressor(**model.get_params()).fit(X, NUMBERS))


@pytest.mark.parametrize("n_workers", [3, 6])
def test_any_number_of_workers_gives_the_same_bits(n_workers):
    settings = {"n_estimators": 2, "loss": "huber", "random_state": 0}
    with local_cluster(n_workers, processes=False, protocol="tcp"):
        spread = (in_partitions(whole, range(150, 900, 150)) for whole in (X, NUMBERS))
        model = weald.dask.fit(weald.GradientBoostingRegressor(**settings), *spread)
    assert_same_model(model, weald.GradientBoostingRegressor(**settings).fit(X, NUMBERS))


def test_a_lost_scheduler_is_named(tmp_path):
    script = f"""
import sys, distributed
with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **{PRIVATE}) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", script], **pipes) as process,
        Client(process.stdout.readline().strip(), timeout=5) as client,
    ):
        model = weald.GradientBoostingRegressor(loss=loss_that_acts(killing_one_process(tmp_path / "killed"), 3))
        with pytest.raises(ConnectionError, match=f"scheduler at {client.scheduler.address} was lost"):
            weald.dask.fit(model, da.ones((200, 2), chunks=100), da.arange(200, chunks=100))
        assert (tmp_path / "killed").exists()
