"""An estimator as a `.weald` file: its class by name, its parameters, its fitted attributes and its model."""

import dataclasses
import inspect
import io
import re
from contextlib import nullcontext
from os import PathLike
from typing import Any, BinaryIO

import weald
from weald import losses
from weald.estimators.base import Estimator
from weald.estimators.pandas_forms import PANDAS_FORMS
from weald.estimators.parameters import Unsaved
from weald.io.writing import atomic_write
from weald.methods.members import as_member, model_of
from weald.model.file.container import UnreadableError, refusals_about, require
from weald.model.file.models import read_model, saved_members, write_model
from weald.model.file.values import FORMS, NotDataError, ValueReader, ValueWriter
from weald.runtime.threads import count_threads

_FAMILIES = {
    "DecisionTree": ("tree_sum",),
    "Bagging": ("tree_sum", "committee"),
    "RandomForest": ("tree_sum",),
    "ExtraTrees": ("tree_sum",),
    "AdaBoost": ("tree_sum", "tree_median", "committee"),
    "GradientBoosting": ("tree_sum", "linear_sum"),
    "WeightedEnsemble": ("committee",),
}
# The only classes that a file can name, and the scorers that each may hold.
_SCORERS = {family + task: kinds for family, kinds in _FAMILIES.items() for task in ("Classifier", "Regressor")}
_SCORERS |= dict.fromkeys(
    ("IntervalRegressor", "GradientBoostingRanker", "GradientBoostingSurvival", "RandomSurvivalForest"), ("tree_sum",)
)
_FORMS = PANDAS_FORMS | FORMS  # some of pandas' types derive from the plain ones
_FITTED_NAME = re.compile(r"[a-zA-Z]\w*_")


def save(estimator: Estimator, path: str | PathLike[str] | BinaryIO) -> None:
    data = to_bytes(estimator)
    from_bytes(data, "The model as saved")  # a file that would not open must not replace one that does
    if isinstance(path, io.TextIOBase):
        raise ValueError("A model is not text. Open the file with the mode 'wb'.")
    with atomic_write(path) if isinstance(path, str | PathLike) else nullcontext(path) as file:
        file.write(data)


def to_bytes(estimator: Estimator) -> bytes:
    model_of(estimator)  # raises if there is none
    estimator._check_parameters(for_a_fit=False)
    writer = _Writer()
    try:
        return writer.finish({"weald": weald.__version__} | writer.write_other(estimator))
    except NotDataError as error:
        raise ValueError(
            f"A .weald file holds no code, so it cannot hold this model's {error.kind}. "
            "Save the model with joblib.dump instead."
        ) from None


def from_bytes(data: bytes, source: str) -> Estimator:
    """`source` names the file in messages."""
    with refusals_about(source):
        reader = _Reader(data, count_threads(None))
        require(isinstance(reader.document["weald"], str), "it does not say which release wrote it")
        estimator = reader.read_other("estimator", reader.document["estimator"])
        require(estimator.__sklearn_is_fitted__(), "it holds no fitted model")
        return estimator  # type: ignore[no-any-return]


class _Writer(ValueWriter):
    forms = _FORMS

    def write_other(self, value: Any) -> Any:
        name = type(value).__name__
        if name in _SCORERS and type(value) is getattr(weald, name):
            return {"estimator": self._write_estimator(value)}
        if type(value) is _loss_named(name):
            return {"loss": {"class": name, "parameters": self._write_named(dataclasses.asdict(value))}}
        raise NotDataError(value)

    def _write_estimator(self, estimator: Estimator) -> dict[str, Any]:
        fitted = {name: value for name, value in vars(estimator).items() if _FITTED_NAME.fullmatch(name)}
        return {
            "class": type(estimator).__name__,
            "parameters": self._write_named(estimator.get_params(deep=False)),
            "changed": estimator._changed_parameters(),
            "attributes": self._write_named(fitted),
            "model": write_model(estimator._model, self, estimator._fitted_estimators)
            if estimator.__sklearn_is_fitted__()
            else None,
        }

    def _write_named(self, values: dict[str, Any]) -> dict[str, Any]:
        saved = {}
        for name, value in values.items():
            try:
                saved[name] = {"unsaved": value.kind} if isinstance(value, Unsaved) else self.write(value)
            except NotDataError as error:
                saved[name] = {"unsaved": error.kind}
        return saved


class _Reader(ValueReader):
    forms = _FORMS

    def read_other(self, tag: str, contents: Any) -> Any:
        if tag == "estimator":
            return self._read_estimator(contents)
        if tag == "loss":
            return self._construct(_loss_named(contents["class"]), contents)
        if tag == "unsaved" and isinstance(contents, str):
            return Unsaved(contents)
        return super().read_other(tag, contents)

    def _read_estimator(self, saved: Any) -> Estimator:
        name = saved["class"]
        estimator: Estimator = self._construct(getattr(weald, name) if name in _SCORERS else None, saved)
        for attribute, value in saved["attributes"].items():
            is_free = _FITTED_NAME.fullmatch(attribute) and not hasattr(type(estimator), attribute)
            require(is_free, "an attribute has a name that is reserved")
            setattr(estimator, attribute, self.read(value))
        if (model := saved["model"]) is not None:
            estimator._check_parameters(for_a_fit=False)
            require(model["scorer"]["kind"] in _SCORERS[name], "the model is of another kind")
            members = tuple(map(self.read, saved_members(model)))
            are_fitted = all(isinstance(each, Estimator) and each.__sklearn_is_fitted__() for each in members)
            require(are_fitted, "a member is not a fitted estimator for the same task")
            fitted = read_model(model, self, estimator._task, list(map(as_member, members)))
            estimator.__dict__.update(_model=fitted, _estimators=members)
            require(name != "IntervalRegressor" or isinstance(estimator.margin_, float), "the intervals have no bounds")
        return estimator

    def _construct(self, cls: Any, saved: Any) -> Any:
        """Parameters that are younger than the file take their defaults."""
        strangers = saved["parameters"].keys() - inspect.signature(cls).parameters if cls else {saved["class"]}
        if strangers:
            raise UnreadableError(
                f"was written by weald {self.document['weald']!r:.20} and uses {min(strangers)!r:.60}, "
                f"which weald {weald.__version__} lacks. Upgrade weald"
            )
        return cls(**{name: self.read(value) for name, value in saved["parameters"].items()})


def _loss_named(name: str) -> Any:
    found = getattr(losses, name) if name in losses.__all__ else None
    return found if dataclasses.is_dataclass(found) else None
