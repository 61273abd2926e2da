"""What a release has saved must open, and predict the same bits, in every later one."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import InconsistentVersionWarning

import weald
from tests.model import zoo
from tests.released import make
from weald.cli import main

HERE = Path(__file__).parent
FILES, PICKLES = (sorted(HERE.glob(f"*[0-9]/*.{suffix}")) for suffix in ("weald", "pickle"))
SURVEY = HERE / "survey"


def opened(path):
    if path.suffix == ".weald":
        return weald.load(path)
    if b"pandas" in path.read_bytes() and pd.__version__ < "3":
        pytest.skip("It holds a frame of pandas 3.")
    # Members that are scikit-learn's own warn of any other version than the one that pickled them.
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return pickle.loads(path.read_bytes())


def and_again(model):
    """The model, and what this release makes of it when it is stored once more."""
    return model, pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("path", FILES + PICKLES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_model_predicts_the_same_bits(path):
    X = pd.read_parquet(path.with_name("table.parquet"))
    for model in and_again(opened(path)):
        found = zoo.responses(model, X) | zoo.recollections(model, X)
        with np.load(path.with_suffix(".npz")) as expected:
            for method, responses in expected.items():
                np.testing.assert_array_equal(np.asarray(found[method]), responses, strict=True)


@pytest.mark.parametrize("path", [path for path in PICKLES if path.stem in zoo.KINDS], ids=lambda path: path.stem)
def test_a_released_pickle_is_as_whole_as_its_file(path, tmp_path):
    saved = []
    for model in opened(path), opened(path.with_suffix(".weald")):
        model.save(tmp_path / "again.weald")
        saved.append((repr(model), sorted(dir(model)), (tmp_path / "again.weald").read_bytes()))
    assert saved[0] == saved[1]


@pytest.mark.parametrize("suffix", ["weald", "pickle"])
@pytest.mark.parametrize("name", ["blend", "boosting_array", "boosting_default", "forest", "intervals", "tuned"])
def test_a_released_model_of_the_survey_predicts_the_same_bits(name, suffix):
    X = pd.read_parquet(SURVEY / "X.parquet")
    X = X[["age", "income", "population"]].to_numpy() if name == "boosting_array" else X
    for model in and_again(opened(SURVEY / f"{name}.{suffix}")):
        *_, responses = zoo.responses(model, X).values()
        with np.load(SURVEY / "expected.npz") as expected:
            np.testing.assert_array_equal(responses, expected[name], strict=True)


def test_a_model_that_the_released_command_saved_gives_the_same_file(tmp_path):
    paths = SURVEY / "command.weald", SURVEY / "survey.csv"
    assert main(["predict", *map(str, paths), "--reasons", "2", "-o", str(tmp_path / "found.csv")]) == 0
    assert (tmp_path / "found.csv").read_text() == (SURVEY / "command.csv").read_text()


def test_every_kind_of_model_and_every_estimator_has_a_released_file():
    assert {path.stem for path in FILES} >= set(zoo.KINDS)
    estimators = {name for name in weald.__all__ if hasattr(getattr(weald, name), "save")}
    assert {type(weald.load(path)).__name__ for path in FILES} == estimators


def test_released_files_are_never_replaced(monkeypatch):
    monkeypatch.setattr(weald, "__version__", FILES[0].parent.name)
    with pytest.raises(SystemExit, match="never replaced"):
        make.main()
