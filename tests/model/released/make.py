"""Keep a file of each kind of model, with its predictions, in a directory named after this release.

Run it as `python -m tests.model.released.make` before a release that adds to the format. Later releases must open these
files and predict the same, so what a release has made is never made again.
"""

from pathlib import Path

import numpy as np

import weald
from tests.model import zoo


def main():
    directory = Path(__file__).with_name(weald.__version__)
    if directory.exists():
        raise SystemExit(f"{directory} exists, and the files of a release are never replaced.")
    models = {kind: zoo.fitted(kind) for kind in zoo.KINDS}
    X = zoo.table(40, seed=1)[0]
    directory.mkdir()
    X.to_parquet(directory / "table.parquet")
    for kind, model in models.items():
        model.save(directory / f"{kind}.weald")
        np.savez_compressed(directory / f"{kind}.npz", **zoo.responses(model, X), **zoo.recollections(model, X))


if __name__ == "__main__":
    main()
