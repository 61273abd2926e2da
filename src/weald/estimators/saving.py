"""An estimator as a `.weald` file: its class by name, its parameters, its fitted attributes and its model."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from sklearn.base import is_classifier
from sklearn.utils._param_validation import validate_parameter_constraints

import weald
from weald import losses
from weald.estimators.base import Estimator
from weald.estimators.parameters import Unsaved
from weald.io.writing import atomic_write
from weald.model.file.container import UnreadableError, require
from weald.model.file.models import read_model, write_model
from weald.model.file.values import NotDataError, ValueReader, ValueWriter
from weald.model.scorers import TreeSum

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
_SCORERS["IntervalRegressor"] = ("tree_sum",)
_FITTED_NAME = re.compile(r"[a-zA-Z]\w*_")


def save(estimator: Estimator, path: str | PathLike[str]) -> None:
    data = to_bytes(estimator)
    from_bytes(data, "The model as saved")  # a file that would not open must not replace one that does
    with atomic_write(path) as file:
        file.write(data)


def to_bytes(estimator: Estimator) -> bytes:
    estimator._fitted_model  # noqa: B018 - raises if there is none
    _check_parameters(estimator)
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
        reader = _Reader(data)
        require(isinstance(reader.document["weald"], str), "it does not say which release wrote it")
        estimator = reader.read_other("estimator", reader.document["estimator"])
        require(estimator.__sklearn_is_fitted__(), "it holds no fitted model")
        return estimator  # type: ignore[no-any-return]


@contextmanager
def refusals_about(source: str) -> Iterator[None]:
    """A document of the wrong form fails wherever it is first used, in any of these ways. All of them are damage."""
    try:
        yield
    except UnreadableError as error:
        raise ValueError(f"{source} {error}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError, Warning) as error:
        fault = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        printable = repr(fault[:300].rstrip("."))[1:-1]
        raise ValueError(f"{source} is damaged: {printable}.") from error


class _Writer(ValueWriter):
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
            "attributes": self._write_named(fitted),
            "model": write_model(estimator._model, self) if estimator.__sklearn_is_fitted__() else None,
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
        if saved["model"] is not None:
            _check_parameters(estimator)
            model = estimator._model = read_model(saved["model"], self)
            suits = saved["model"]["scorer"]["kind"] in _SCORERS[name]
            require(suits and is_classifier(estimator) == (model.classes is not None), "the model is of another kind")
            if name == "IntervalRegressor":
                has_bounds = isinstance(model.scorer, TreeSum) and len(model.scorer.offset) == 3
                require(has_bounds and isinstance(vars(estimator)["margin_"], float), "the intervals have no bounds")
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


def _check_parameters(estimator: Estimator) -> None:
    """Some, such as n_jobs and criterion, are still used after a fit."""
    given = {name: value for name, value in estimator.get_params(deep=False).items() if not isinstance(value, Unsaved)}
    validate_parameter_constraints(estimator._parameter_constraints, given, type(estimator).__name__)


def _loss_named(name: str) -> Any:
    found = getattr(losses, name) if name in losses.__all__ else None
    return found if dataclasses.is_dataclass(found) else None
