"""Finding weald's estimator inside scikit-learn's pipelines, searches and calibrators."""

from typing import Any, NamedTuple

from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from weald.estimators.base import Estimator
from weald.methods.members import model_of
from weald.model.importers.scikit_learn import family_of
from weald.runtime.notices import warn

_CONVERTIBLE = ("lightgbm", "xgboost", "catboost")
_KEEP_THE_SCORES = ("FrozenEstimator", "FixedThresholdClassifier", "TunedThresholdClassifierCV")


class Inner(NamedTuple):
    estimator: Any
    path: str = "model"  # how a user reaches it
    steps: tuple[Any, ...] = ()  # that transform the rows first
    is_calibrated: bool = False  # so that its probabilities are not the wrapper's
    has_threshold: bool = False  # so that its labels are not

    def transform(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(X)
        return X

    @property
    def column_names(self) -> list[str]:
        """A model that was handed an array takes the names that the steps before it give."""
        schema = model_of(self.estimator).schema
        try:
            names = None
            for step in () if schema.named else self.steps:
                names = step.get_feature_names_out(names)
        except (AttributeError, ValueError):
            names = None
        return schema.names if names is None or len(names) != len(schema.names) else list(map(str, names))


def unwrap(model: Any) -> Inner:
    """As far in as there is one estimator that makes the predictions."""
    found = Inner(model)
    while not isinstance(inner := found.estimator, Estimator):
        if isinstance(inner, Pipeline):
            steps = [step for _, step in inner.steps[:-1] if hasattr(step, "transform")]
            found = found._replace(estimator=inner[-1], path=f"{found.path}[-1]", steps=(*found.steps, *steps))
        elif hasattr(inner, "best_estimator_"):
            found = found._replace(estimator=inner.best_estimator_, path=f"{found.path}.best_estimator_")
        elif isinstance(inner, CalibratedClassifierCV):
            check_is_fitted(inner)
            members, path = inner.calibrated_classifiers_, f"{found.path}.calibrated_classifiers_[0].estimator"
            if len(members) > 1:
                raise ValueError(
                    f"This CalibratedClassifierCV averages {len(members)} models. Pass one of them, such as {path}, or "
                    "fit it with ensemble=False."
                )
            found = found._replace(estimator=members[0].estimator, path=path, is_calibrated=True)
        elif type(inner).__name__ in _KEEP_THE_SCORES:
            name = "estimator_" if "estimator_" in vars(inner) else "estimator"
            decides = found.has_threshold or "Threshold" in type(inner).__name__
            found = found._replace(estimator=getattr(inner, name), path=f"{found.path}.{name}", has_threshold=decides)
        else:
            break
    return found


def unwrap_to_explain(model: Any) -> Inner:
    if (inner := unwrap(model)).is_calibrated:
        warn(f"This explains the model before its calibration, which is {inner.path}.")
    return inner


def advice_on(inner: Inner) -> str:
    """A sentence for one that is not weald's, or none."""
    found = inner.estimator
    if type(found).__module__.partition(".")[0] in _CONVERTIBLE or family_of(found):
        return f" Convert it first, with weald.convert({inner.path})."
    if isinstance(getattr(found, "refit", None), bool | str):
        return " A search has a best estimator only once it is fitted, with refit=True."
    held = [
        name
        for name, value in getattr(found, "__dict__", {}).items()
        if name[-1] == "_" and isinstance(value, Estimator)
    ]
    return f" Pass the estimator within it, which is {inner.path}.{held[0]}." if held else ""
