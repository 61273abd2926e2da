"""Bringing another library's fitted model over."""

import io
import math
import os
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

import weald
from weald.api.files import File, read_model_file
from weald.data.cells import to_level
from weald.methods.fit import Fit
from weald.model.file.container import refusals_about
from weald.model.importers.builder import MOST_BYTES, Imported, cannot_match
from weald.model.importers.files import format_of, import_file
from weald.model.importers.lightgbm import import_lightgbm
from weald.model.importers.scikit_learn import family_of, import_scikit_learn
from weald.model.importers.ubjson import read_ubjson
from weald.model.importers.xgboost import import_xgboost
from weald.model.scorers import TreeSum
from weald.runtime.words import listed

_ENDINGS = {"classification": "Classifier", "regression": "Regressor", "ranking": "Ranker"}


def convert(source: Any, X: Any = None) -> Any:
    """A fitted weald estimator that predicts as another library's tree model does.

    Parameters
    ----------
    source : fitted model, path or open binary file
        A model of LightGBM, XGBoost or CatBoost, or the file that its `save_model` wrote. Reading a file needs none of
        those libraries, and runs no code. It may also be one of scikit-learn's trees, forests or boosters.
    X : DataFrame, optional
        Training rows, with the types that they had. They are needed only if the source does not say what its categories
        are, and an error then asks for them.

    Raises
    ------
    ValueError
        If the file is damaged, or if the model has a part that weald cannot match. The message names that part.
    """
    X = None if X is None else X.to_pandas() if hasattr(type(X), "to_pandas") else pd.DataFrame(X)
    if isinstance(source, str) and "\n" in source:  # as from LightGBM's model_to_string
        source = io.BytesIO(source.encode())
    is_file = isinstance(source, str | os.PathLike) or hasattr(type(source), "read")
    found = _of_file(source, X) if is_file else _of_object(source, X)
    if X is not None:
        _check_columns(X, found.model.schema.names if found.model.schema.named else None, found.model.schema.n_features)
    return _as_estimator(found)


def _of_file(source: File, X: Any) -> Imported:
    data, name = read_model_file(source, format_of, MOST_BYTES)
    with refusals_about(name):
        return import_file(data, _categories_of(X))


def _of_object(source: Any, X: Any) -> Imported:
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(source).__mro__}
    importer = _of_scikit_learn if family_of(source) else next((_IMPORTERS[k] for k in kinds & _IMPORTERS.keys()), None)
    if importer is None:
        inner = "[-1]" if "steps" in getattr(source, "__dict__", ()) else ""
        inner = ".best_estimator_" if "best_estimator_" in getattr(source, "__dict__", ()) else inner
        raise ValueError(
            "weald.convert takes a tree model of LightGBM, XGBoost, CatBoost or scikit-learn, "
            f"not a {type(source).__name__}.{f' Pass the model within it, which is model{inner}.' * bool(inner)}"
        )
    _check_is_fitted(source)
    with refusals_about(f"This {type(source).__name__}", "cannot be converted"):
        found = importer(source, X)
        is_classifier = any(name.endswith("Classifier") for _, name in kinds)
        has_a_task = is_classifier or any(name.endswith("Regressor") for _, name in kinds)
        if has_a_task and is_classifier != (found.model.task.name == "classification"):
            objective = getattr(source, "objective", None) or source.get_params().get("loss_function")
            raise cannot_match(f"a {'classifier' if is_classifier else 'regressor'} with this objective, {objective!r}")
    return found


def _check_columns(X: pd.DataFrame, names: list[str] | None, count: int) -> None:
    """The sources know their columns by position, so X must have them all, in order."""
    given, wanted = ([str(name).replace(" ", "_") for name in each] for each in (X.columns, names or ()))
    if len(given) != count or (names and given != wanted and given != list(map(str, range(count)))):
        raise ValueError(
            f"X must have just the training columns, in their order: {listed(names or [])} ({count:,} in all)."
        )


def _check_is_fitted(source: Any) -> None:
    if hasattr(source, "is_fitted"):
        if not source.is_fitted():
            raise ValueError(f"This {type(source).__name__} is not fitted yet.")
    elif hasattr(source, "fit"):
        check_is_fitted(source)


def _categories_of(X: Any) -> dict[int, list[Any]] | None:
    if X is None:
        return None
    columns = (column for _, column in X.items())
    return {j: list(map(to_level, each.cat.categories)) for j, each in enumerate(columns) if each.dtype == "category"}


def _of_lightgbm(source: Any, X: Any) -> Imported:
    text = getattr(source, "booster_", source).model_to_string()
    return import_lightgbm(text, getattr(source, "classes_", None), _categories_of(X))


def _of_xgboost(source: Any, X: Any) -> Imported:
    is_estimator, missing = hasattr(source, "get_booster"), getattr(source, "missing", None)
    document = read_ubjson(bytes((source.get_booster() if is_estimator else source).save_raw("ubj")))
    missing = math.nan if missing is None else float(missing)
    return import_xgboost(document, _categories_of(X), stops_at_best=is_estimator, missing=missing)


def _of_catboost(source: Any, X: Any) -> Imported:
    """Only with the rows can CatBoost say which value has which hash."""
    options = {}
    if X is not None and (positions := source.get_cat_feature_indices()) and not source.get_text_feature_indices():
        names = source.feature_names_
        _check_columns(X, None if names[0] == "0" else names, len(names))
        options = {"format": "json", "pool": import_module("catboost").Pool(X, cat_features=positions)}
    with TemporaryDirectory() as folder:
        source.save_model(path := str(Path(folder) / "model"), **options)
        return import_file(Path(path).read_bytes())


def _of_scikit_learn(source: Any, X: Any) -> Imported:
    return import_scikit_learn(source, to_level)


_IMPORTERS = {
    ("lightgbm", "Booster"): _of_lightgbm,
    ("lightgbm", "LGBMModel"): _of_lightgbm,
    ("xgboost", "Booster"): _of_xgboost,
    ("xgboost", "XGBModel"): _of_xgboost,
    ("catboost", "CatBoost"): _of_catboost,
}


def _as_estimator(found: Imported) -> Any:
    model, attributes = found.model, dict[str, Any]()
    trees = model.scorer.tree_sum
    assert isinstance(trees, TreeSum)
    if found.family in ("GradientBoosting", "AdaBoost"):
        attributes["n_estimators_"] = trees.n_rounds
    if found.family == "AdaBoost":
        attributes["estimator_weights_"] = np.array(trees.weights)
    estimator = getattr(weald, found.family + _ENDINGS[model.task.name])(**found.parameters)
    if hasattr(estimator, "keep_targets"):
        attributes["leaf_targets_"] = None
    return estimator._keep(Fit(model, None, attributes))
