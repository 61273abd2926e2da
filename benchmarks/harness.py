"""Running each measurement in a process of its own, and printing the results as Markdown."""

import argparse
import json
import multiprocessing
import os
import platform
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.metadata import version

import cpuinfo
import pandas as pd

from benchmarks.speed_tables import CACHE

STORED = CACHE.with_name("results")
PACKAGES = {
    "weald": "weald",
    "sklearn": "scikit-learn",
    "intelex": "scikit-learn-intelex",
    "lightgbm": "lightgbm",
    "xgboost": "xgboost-cpu",
    "hessboost": "hessboost",
    "catboost": "catboost",
    "shap": "shap",
    "sksurv": "scikit-survival",
}


def parse_options(
    description: str, takes_turns: bool = False, folder_help: str = "", **choices: Iterable[str]
) -> argparse.Namespace:
    """Each of `choices` becomes a flag that selects some of its values."""
    parser = argparse.ArgumentParser(description=description)
    for flag, values in choices.items():
        parser.add_argument(f"--{flag}", nargs="+", choices=list(values), default=list(values), help="default: all")
    parser.add_argument("--threads", type=int, default=2)
    if folder_help:
        parser.add_argument("folder", nargs="?", help=folder_help)
    if takes_turns:
        parser.add_argument("--turns", type=int, default=1, help="time the contenders this often, and keep the best")
    parser.add_argument("--reuse-peers", action="store_true", help="take the peers' last results, where there are any")
    return parser.parse_args()


class Runner:
    """Remembers what it ran, for the notes under the tables. A contender's name starts with its library's."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.versions: set[str] = set()
        self.notes: set[str] = set()

    def run(self, measure: Callable[..., dict], contender: str, *job: object, threads: int | None = None) -> dict:
        """`measure(contender, *job, threads)` in a new process. Empty if the library is absent or not asked for."""
        if contender not in self.options.libraries:
            return {}
        library, threads = contender.partition("-")[0], threads or self.options.threads
        name = " ".join(map(str, (measure.__name__, contender, *job, threads)))
        stored = STORED / f"{name}.json"
        if self.options.reuse_peers and library != "weald" and stored.exists():
            self.notes.add("**For tuning only: some peers' figures are from an earlier run.**")
            figures = json.loads(stored.read_text())
        else:
            try:
                release = import_module("weald").__version__ if library == "weald" else version(PACKAGES[library])
            except ModuleNotFoundError:
                reason = " (it runs only on x86-64)" if library == "intelex" else ""
                self.notes.add(f"{PACKAGES[library]} is not installed{reason}, so it is left out.")
                return {}
            print(name, file=sys.stderr, flush=True)
            os.environ["OMP_NUM_THREADS"] = str(threads)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                figures = process.submit(measure, contender, *job, threads).result()
            figures["version"] = f"{PACKAGES[library]} {release}"
            STORED.mkdir(parents=True, exist_ok=True)
            stored.write_text(json.dumps(figures))
        self.versions.add(figures.pop("version"))
        return figures

    def in_turns(self, runs: dict[object, Callable[[], dict]]) -> dict[object, dict]:
        """The least of each run's figures. Taking turns stops a slow spell of the machine from falling on one alone."""
        turns = [{name: run() for name, run in runs.items()} for _ in range(self.options.turns)]
        return {name: pd.DataFrame([turn[name] for turn in turns]).min().to_dict() for name in runs}

    def print_notes(self) -> None:
        if sys.version_info < (3, 12):
            self.notes.add("The newest peers need Python 3.12 or later: name one, as in `PYTHON=python3.13`.")
        machine = f"{cpuinfo.get_cpu_info().get('brand_raw', platform.machine())}, {os.cpu_count()} cores"
        software = ", ".join([f"Python {platform.python_version()}", *sorted(self.versions)])
        print(f"{machine}, {self.options.threads} threads. {software}.", *sorted(self.notes), sep="\n\n")


def print_table(title: str, table: pd.DataFrame, digits: str = ".3g") -> None:
    if table.empty:
        return
    shown = table.astype(object).where(table.notna(), None)
    print(f"### {title}\n\n{shown.to_markdown(floatfmt=digits, missingval='')}\n", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
