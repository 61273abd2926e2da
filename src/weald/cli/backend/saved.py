"""A model file as the commands open it: without scikit-learn, which takes longer to import than they take to run."""

import io
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from weald.api.files import read_model_file
from weald.api.predictor import Predictor
from weald.data.cells import LevelIndex
from weald.model.file.container import check_magic, refusals_about
from weald.runtime.words import listed


class SavedModel(Predictor):
    def __init__(self, data: bytes, name: str, n_jobs: int | None) -> None:
        super().__init__(data, name, n_jobs)
        self.kind = str(self._saved["class"])
        self.training_table_, self.training_summary_ = map(self._attribute, ("training_table_", "training_summary_"))

    @classmethod
    def open(cls, path: str, n_jobs: int | None = None) -> Self:
        return cls(*read_model_file(path, check_magic), n_jobs)

    @classmethod
    def of(cls, estimator: Any) -> Self:
        estimator.save(file := io.BytesIO())
        return cls(file.getvalue(), "The model", None)

    def parameter(self, name: str) -> Any:
        """One that is an object, such as a loss, needs the whole estimator."""
        with refusals_about(self._file[1]):
            saved = self._saved["parameters"].get(name)
        try:
            return self._reader.read(saved)
        except ValueError:
            return getattr(self.estimator, name)

    @property
    def changed_parameters(self) -> list[str]:
        """An older file does not list them."""
        listed = self._saved.get("changed")
        return list(map(str, listed if isinstance(listed, list) else self.estimator._changed_parameters()))

    @property
    def member_names(self) -> list[str]:
        """Of a blend."""
        with refusals_about(self._file[1]):
            saved = self._saved["parameters"].get("estimators", [])
            pairs = next(iter(saved.values())) if isinstance(saved, dict) else saved
            return [str((pair["tuple"] if isinstance(pair, dict) else pair)[0]) for pair in pairs]

    @cached_property
    def estimator(self) -> Any:
        """For what only the whole estimator can do."""
        return self._estimator().set_params(n_jobs=self.n_jobs)


def training_table(model: Any) -> dict[str, Any]:
    """What `Dataset.save_model` kept. A model that was saved from Python has none of it."""
    kept: Any = getattr(model, "training_table_", None)
    match kept:
        case {"target": str(), "rows": int(), "positive": _, "missing": None | list(), "correlated": list()}:
            return dict(kept)
    return {}


def find_class(classes: Sequence[Any], typed: str) -> int:
    """The position of the positive class, whose label may be a number or a truth value."""
    if len(classes) != 2:
        raise ValueError("--positive needs a target with two classes.")
    position = LevelIndex(tuple(classes)).find(typed)
    if position is None:
        raise ValueError(f"--positive must be one of the classes {listed(list(map(str, classes)))}, not {typed!r}.")
    return position
