"""Keep each kind of model with its predictions, and the public surface, in a directory named after this release.

Run it as `python -m tests.released.make` before a release that adds to the format. Later releases must open these
files and predict the same, so what a release has made is never made again. Between releases, name a new kind
of the zoo after the command. It is then kept alone, in a directory named after the newest format.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

import weald
from tests.model import zoo
from tests.public_surface import surface
from weald.model.file.container import FORMAT


def with_code():
    """Models that only a pickle can hold."""
    X, targets = zoo.table()
    forest = weald.RandomForestClassifier(n_estimators=3)
    members = [("prior", DummyClassifier()), ("filtered", make_pipeline(weald.CorrelationFilter(0.1), forest))]
    inner = weald.WeightedEnsembleClassifier(members, weights=[1, 3])
    nested = weald.WeightedEnsembleClassifier([("inner", inner), ("forest", forest)], weights="equal", random_state=0)
    return {"blend_of_others": nested.fit(X, targets["grade"])}


def main(new_kinds=()):
    directory = Path(__file__).with_name(f"format-{FORMAT}" if new_kinds else weald.__version__)
    models = {kind: zoo.fitted(kind) for kind in new_kinds or zoo.KINDS}
    if any((directory / f"{kind}.weald").exists() for kind in models):
        raise SystemExit(f"{directory} has these already, and the files of a release are never replaced.")
    X = zoo.table(40, seed=1)[0]
    directory.mkdir(exist_ok=True)
    X.to_parquet(directory / "table.parquet")
    for kind, model in models.items():
        model.save(directory / f"{kind}.weald")
    for kind, model in (models if new_kinds else models | with_code()).items():
        (directory / f"{kind}.pickle").write_bytes(pickle.dumps(model))
        np.savez_compressed(directory / f"{kind}.npz", **zoo.responses(model, X), **zoo.recollections(model, X))
    if not new_kinds:
        (directory / "surface.txt").write_text(surface())


if __name__ == "__main__":
    main(sys.argv[1:])
