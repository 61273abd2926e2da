import shlex
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from weald.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A table that is also shop.csv in the working directory. Both churn and spend follow income."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"city": rng.choice(["Bonn", "Rome", "Oslo"], 120), "income": rng.normal(size=120).round(3)})
    table["churn"] = np.where(table["income"] + rng.normal(0, 0.5, 120) < -0.5, "left", "stayed")
    table["spend"] = (10 * table["income"] + rng.normal(0, 4, 120)).round(2)
    table.to_csv("shop.csv", index=False)
    return table


@pytest.fixture
def run(capsys, shop):
    def run(command, status=0):
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            ran = Run(main(shlex.split(command)), *capsys.readouterr())
        assert ran.status == status, ran.err
        return ran

    return run


@pytest.fixture
def refusal(run):
    """The one line with which a command turns its input down."""

    def refusal(command):
        _, out, err = run(command, status=2)
        (line,) = err.splitlines()
        assert not out
        return line

    return refusal


@pytest.fixture
def forest(run):
    run("fit shop.csv --target churn --drop spend --method forest --set n_estimators=10 --save forest.weald")
    return Path("forest.weald")
