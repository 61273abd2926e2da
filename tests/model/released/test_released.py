from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import weald
from tests.model import zoo
from tests.model.released import make

FILES = sorted(Path(__file__).parent.glob("*/*.weald"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_predicts_the_same_bits(path):
    model, X = weald.load(path), pd.read_parquet(path.with_name("table.parquet"))
    found = zoo.responses(model, X) | zoo.recollections(model, X)
    with np.load(path.with_suffix(".npz")) as expected:
        for method, responses in expected.items():
            np.testing.assert_array_equal(found[method], responses, strict=True)


def test_every_kind_of_model_and_every_estimator_has_a_released_file():
    assert {path.stem for path in FILES} >= set(zoo.KINDS)
    estimators = {name for name in weald.__all__ if name.endswith(("Classifier", "Regressor"))}
    assert {type(weald.load(path)).__name__ for path in FILES} == estimators


def test_released_files_are_never_replaced(monkeypatch):
    monkeypatch.setattr(weald, "__version__", FILES[0].parent.name)
    with pytest.raises(SystemExit, match="never replaced"):
        make.main()
