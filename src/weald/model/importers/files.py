"""Which library wrote a file, by its first bytes."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from weald.model.file import container
from weald.model.file.container import UnreadableError, require
from weald.model.importers import catboost_binary
from weald.model.importers.builder import MOST_BYTES, Imported, within_limit
from weald.model.importers.catboost import import_catboost
from weald.model.importers.lightgbm import import_lightgbm
from weald.model.importers.ubjson import read_ubjson
from weald.model.importers.xgboost import import_xgboost

_FORMATS = {"lightgbm": rb"tree\r?\n", "cbm": catboost_binary.MAGIC, "ubjson": rb"\{[iUIlL#]", "json": rb'\s*\{\s*"'}
_HINTS = {
    b"\x80": "It looks like a pickle. If you trust it, load it in Python and pass the model to weald.convert",
    container.MAGIC: "It is one of weald's own, which needs no converting",
    b"binf": "It has XGBoost's old binary format. Save it again as .json or .ubj",
}


def format_of(start: bytes) -> str:
    if found := next((name for name, pattern in _FORMATS.items() if re.match(pattern, start)), None):
        return found
    hint = next((f". {hint}" for magic, hint in _HINTS.items() if start.startswith(magic)), "")
    raise UnreadableError(
        f"is not a model file of LightGBM (text), XGBoost (JSON, UBJSON) or CatBoost (cbm, JSON){hint}"
    )


@np.errstate(all="ignore")  # what is not a number is refused by the builder
def import_file(data: bytes, categories: Mapping[int, Sequence[Any]] | None = None) -> Imported:
    within_limit(len(data), MOST_BYTES, "bytes")
    if (kind := format_of(data[:64])) == "lightgbm":
        return import_lightgbm(data.decode(), None, categories)
    if kind == "cbm":
        return import_catboost(catboost_binary.read_cbm(data))
    document = read_ubjson(data) if kind == "ubjson" else json.loads(data)
    if "tree_info" in document:
        raise UnreadableError("is a dump of a LightGBM model. Give the text file that its save_model writes")
    require("learner" in document or "features_info" in document, "it is JSON, but neither XGBoost's nor CatBoost's")
    return import_xgboost(document, categories) if "learner" in document else import_catboost(document)
