"""Bringing another library's fitted model over."""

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
from weald.api.files import read_model_file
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
    categories = None if X is None else _categories_of(X)
    if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        data, name = read_model_file(source, format_of, MOST_BYTES)
        with refusals_about(name):
            return _as_estimator(import_file(data, categories))
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    importer = next((each for library, each in _IMPORTERS.items() if library in libraries), None)
    if importer is None or (importer is _of_scikit_learn and not family_of(source)):
        inner = "[-1]" if hasattr(source, "steps") else ".best_estimator_" * hasattr(source, "best_estimator_")
        raise ValueError(
            "weald.convert takes a tree model of LightGBM, XGBoost, CatBoost or scikit-learn, "
            f"not a {type(source).__name__}.{f' Pass the model within it, which is model{inner}.' * bool(inner)}"
        )
    _check_is_fitted(source)
    with refusals_about(f"This {type(source).__name__}"):
        found = importer(source, X, categories)
        is_classifier = any(kind.__name__.endswith("Classifier") for kind in type(source).__mro__)
        has_a_task = hasattr(source, "fit") and type(source).__name__ not in ("CatBoost", "LGBMModel", "XGBModel")
        if has_a_task and is_classifier != (found.model.task.name == "classification"):
            raise cannot_match(f"a {'classifier' if is_classifier else 'regressor'} with this objective")
        return _as_estimator(found)


def _check_is_fitted(source: Any) -> None:
    if hasattr(source, "is_fitted") and not source.is_fitted():
        raise ValueError(f"This {type(source).__name__} is not fitted yet.")
    if hasattr(source, "fit") and not hasattr(source, "is_fitted"):
        check_is_fitted(source)


def _categories_of(X: Any) -> dict[int, list[Any]]:
    columns = (column for _, column in pd.DataFrame(X).items())
    return {j: list(map(to_level, each.cat.categories)) for j, each in enumerate(columns) if each.dtype == "category"}


def _of_lightgbm(source: Any, X: Any, categories: Any) -> Imported:
    text = getattr(source, "booster_", source).model_to_string()
    return import_lightgbm(text, getattr(source, "classes_", None), categories)


def _of_xgboost(source: Any, X: Any, categories: Any) -> Imported:
    is_estimator, missing = hasattr(source, "get_booster"), getattr(source, "missing", None)
    document = read_ubjson(bytes((source.get_booster() if is_estimator else source).save_raw("ubj")))
    missing = math.nan if missing is None else float(missing)
    return import_xgboost(document, categories, stops_at_best=is_estimator, missing=missing)


def _of_catboost(source: Any, X: Any, categories: Any) -> Imported:
    """Only with the rows can CatBoost say which value has which hash."""
    options = {}
    if X is not None and (positions := source.get_cat_feature_indices()) and not source.get_text_feature_indices():
        options = {"format": "json", "pool": import_module("catboost").Pool(X, cat_features=positions)}
    with TemporaryDirectory() as folder:
        source.save_model(path := str(Path(folder) / "model"), **options)
        return import_file(Path(path).read_bytes())


def _of_scikit_learn(source: Any, X: Any, categories: Any) -> Imported:
    return import_scikit_learn(source)


_IMPORTERS = {"lightgbm": _of_lightgbm, "xgboost": _of_xgboost, "catboost": _of_catboost, "sklearn": _of_scikit_learn}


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
