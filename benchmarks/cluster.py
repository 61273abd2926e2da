"""Boosting on a Dask cluster of two workers with one thread each, beside LightGBM's and XGBoost's Dask trainers."""

import argparse
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path

import dask.array as da
import pandas as pd
from distributed import Client, LocalCluster, wait

from benchmarks.harness import Runner, print_table, verdict
from benchmarks.matched import Case, make_model
from benchmarks.timing import megabytes

PEERS = {"lightgbm": "DaskLGBMClassifier", "xgboost": "DaskXGBClassifier"}
N_WORKERS, PARTITIONS_EACH = 2, 4


def fit_on_cluster(contender: str, case: Case, threads: int) -> dict:
    """From partitions that are already on the workers to a model on the client."""
    split = case.load(contender)
    log = logging.getLogger("weald.dask")
    log.setLevel(logging.INFO)
    log.addHandler(heard := BufferingHandler(100))
    options = {"threads_per_worker": threads, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=N_WORKERS, **options) as cluster, Client(cluster) as client:
        # A tiny fit first, so that loading the library counts as neither time nor memory.
        _fitter(contender, replace(case, n_trees=2), threads)(*_spread(client, split.X[:2000], split.y[:2000]))
        X, y = _spread(client, split.X, split.y)
        before = client.run(_forget_peak)
        start = time.perf_counter()
        model = _fitter(contender, case, threads)(X, y)
        seconds = time.perf_counter() - start
        peaks = client.run(megabytes, "VmHWM")
        (X_test,) = _spread(client, split.X_test)
        predict = partial(import_module("weald.dask").predict, model) if contender == "weald" else model.predict
        accuracy = float((predict(X_test).compute() == split.y_test).mean())
    figures = {"fit, s": seconds, "accuracy": accuracy, "share, MB": split.X.nbytes / N_WORKERS / 2**20}
    figures["peak added, MB"] = max(peaks[worker] - before[worker] for worker in peaks)
    return figures | (heard.buffer[-1].args if heard.buffer else {})


def fit_on_one_machine(contender: str, case: Case, threads: int) -> dict:
    split, model = case.load(contender), make_model(contender, case, True, threads)
    start = time.perf_counter()
    model.fit(split.X, split.y)
    return {"fit, s": time.perf_counter() - start, "accuracy": model.score(split.X_test, split.y_test)}


def _fitter(contender: str, case: Case, threads: int) -> Callable:
    model = make_model(contender, case, True, threads)
    if contender == "weald":
        return partial(import_module("weald.dask").fit, model)
    return getattr(import_module(f"{contender}.dask"), PEERS[contender])(**model.get_params()).fit


def _spread(client: Client, *arrays) -> list[da.Array]:
    """Each worker gets an equal run of the rows."""
    n_parts, workers = N_WORKERS * PARTITIONS_EACH, sorted(client.nthreads())
    spread = []
    for array in arrays:
        parts = [array[len(array) * i // n_parts : len(array) * (i + 1) // n_parts] for i in range(n_parts)]
        sent = [client.scatter(part, workers[i // PARTITIONS_EACH], hash=False) for i, part in enumerate(parts)]
        blocks = [da.from_delayed(future, part.shape, part.dtype) for future, part in zip(sent, parts, strict=True)]
        spread.append(da.concatenate(blocks).persist())
    wait(spread)
    return spread


def _forget_peak() -> float:
    Path("/proc/self/clear_refs").write_text("5")
    return megabytes("VmRSS")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the dense table, up to 10,000,000")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--libraries", nargs="+", choices=["weald", *PEERS], default=["weald", *PEERS])
    parser.add_argument("--reuse-peers", action="store_true", help="take the peers' last results, where there are any")
    parser.set_defaults(threads=1)
    options = parser.parse_args()
    runner = Runner(options)
    case = Case("boosting", "dense" if options.rows <= 1_000_000 else "dense-10m", options.rounds, n_rows=options.rows)

    results = {name: figures for name in ["weald", *PEERS] if (figures := runner.run(fit_on_cluster, name, case))}
    peers = [figures["fit, s"] for name, figures in results.items() if name in PEERS]
    if ours := results.get("weald"):
        results["weald, one process of two threads"] = runner.run(fit_on_one_machine, "weald", case, threads=N_WORKERS)
    print_table(str(case), pd.DataFrame(results).T[["fit, s", "accuracy", "peak added, MB"]], ".4g")
    if ours:
        if peers:
            print(f"No slower than the faster peer: {verdict(ours['fit, s'] <= min(peers))}.\n")
        a_tree = {"round trips": ours["round_trips"], "MB sent": ours["bytes"] / 1e6, "ms": 1000 * ours["seconds"]}
        print_table("A worker's round trips", pd.DataFrame([a_tree], ["a tree"]) / ours["trees"])
        smaller = [replace(case, n_rows=options.rows // part, n_trees=10) for part in (4, 2)]
        by_rows = {f"{some.n_rows:,} rows": runner.run(fit_on_cluster, "weald", some) for some in smaller}
        by_rows[f"{options.rows:,} rows"] = ours
        print_table("A worker's memory", pd.DataFrame(by_rows).T[["share, MB", "peak added, MB"]])
    runner.print_notes()


if __name__ == "__main__":
    main()
