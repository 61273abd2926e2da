"""Workers that are paused for memory, or that others know by a name."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import futures_of, wait
from distributed.core import Status

import weald
from tests.dask.clusters import assert_same_model, awkward_table, in_partitions, local_cluster
from weald.dask import boosting, connection, team

X, NUMBERS, _ = awkward_table()
BOOSTER = {"n_estimators": 3, "random_state": 0}
IN_THREADS = {"processes": False, "protocol": "tcp", "memory_limit": 0}  # with no limit, nothing undoes a pause


def fit(model):
    return weald.dask.fit(model, *(in_partitions(whole, [200, 450, 700]) for whole in (X, NUMBERS)))


def set_status(client, address, status):
    client.run(lambda dask_worker: setattr(dask_worker, "status", status), workers=[address])
    while connection.worker_statuses(client)[address] != status.name:
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    for module in (connection, team):
        monkeypatch.setattr(module, "SECONDS_OF_PAUSE", 0.3)


@pytest.mark.parametrize("kind", [weald.GradientBoostingRegressor, weald.RandomForestRegressor])
def test_a_fit_goes_on_without_a_paused_worker(kind):
    with local_cluster(2, **IN_THREADS) as client:
        set_status(client, min(client.nthreads()), Status.paused)
        assert_same_model(fit(kind(**BOOSTER)), kind(**BOOSTER).fit(X, NUMBERS))


def test_so_it_does_when_the_worker_pauses_after_it_is_given_its_rows(monkeypatch, caplog):
    def run_after_a_pause(client, job, arguments, read):
        if len(arguments) == 2:
            wait(futures_of(arguments))  # or its share of the encoding would wait with it, as the log then says
            set_status(client, min(arguments), Status.paused)
        return team.run_team(client, job, arguments, read)

    monkeypatch.setattr(boosting, "run_team", run_after_a_pause)
    with local_cluster(2, **IN_THREADS):
        model = fit(weald.GradientBoostingRegressor(**BOOSTER))
    assert "Boosting carries on" in caplog.text
    assert_same_model(model, weald.GradientBoostingRegressor(**BOOSTER).fit(X, NUMBERS))


def test_a_fit_that_must_wait_for_a_paused_worker_says_so(caplog):
    with local_cluster(1, **IN_THREADS) as client, ThreadPoolExecutor(1) as pool:
        (address,) = client.nthreads()
        set_status(client, address, Status.paused)
        fitting = pool.submit(fit, weald.GradientBoostingRegressor(**BOOSTER))
        while f"{address} is paused for lack of memory" not in caplog.text and not fitting.done():
            time.sleep(0.01)
        assert not fitting.done()
        set_status(client, address, Status.running)
        assert fitting.result().n_estimators_ == 3


def test_workers_whose_contact_address_is_a_host_name():
    with local_cluster(0, **IN_THREADS) as client:
        for name in range(2):
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", 0))
                port = probe.getsockname()[1]
            spec = client.cluster.new_spec
            options = spec["options"] | {"port": port, "contact_address": f"tcp://localhost:{port}"}
            client.cluster.worker_spec[name] = spec | {"options": options}
        client.cluster.scale(2)
        client.wait_for_workers(2, timeout=60)
        model = fit(weald.GradientBoostingRegressor(**BOOSTER))
    assert_same_model(model, weald.GradientBoostingRegressor(**BOOSTER).fit(X, NUMBERS))
