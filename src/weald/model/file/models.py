"""A model in a file's document. Reading checks all that prediction relies on."""

import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from weald.data.schema import Schema
from weald.model.committee import Committee, Member, Rule
from weald.model.file.container import require
from weald.model.file.derived import read_derived, write_derived
from weald.model.file.trees import read_trees, write_trees
from weald.model.file.values import NotDataError, ValueReader, ValueWriter
from weald.model.linear import LinearSum
from weald.model.model import Model
from weald.model.scorers import Scorer, TreeMedian, TreeSum
from weald.tasks import SAVED_TASKS, Classification, Intervals, Ranking, Regression, Survival, Task

_TASK_OF_ENDING: dict[str, type[Task]] = {
    "Classifier": Classification,
    "IntervalRegressor": Intervals,
    "Ranker": Ranking,
    "Survival": Survival,
    "SurvivalForest": Survival,
}


def write_model(model: Model, writer: ValueWriter, estimators: Sequence[Any]) -> dict[str, Any]:
    """A committee's members are written as the `estimators` that they came from."""
    scorer = _write_scorer(model.scorer, writer)
    if estimators:
        scorer["members"] = [writer.write(estimator) for estimator in estimators]
    later = {
        "derived": [write_derived(block, writer) for block in model.schema.derived],
        "task": {name: writer.write(value) for name, value in (model.task.saved or {}).items()},
        "needs_offset": model.needs_offset,
        "decision": (decision := getattr(model.task, "decision", None)) and decision._asdict(),
    }
    if any(later.values()) or not model.schema.fits_format_1:
        writer.format = max(writer.format, 2)
    return {
        "schema": model.schema.to_dict(),
        "classes": writer.write(model.task.labels),
        "link": model.task.link,
        "scorer": scorer,
    } | {name: value for name, value in later.items() if value}


def read_model(saved: Any, reader: ValueReader, kind_of_task: type[Task], members: Sequence[Member]) -> Model:
    """`members` are what the caller has made of `saved_members(saved)`."""
    schema = Schema.from_dict(saved["schema"])
    schema = schema.deriving(*(read_derived(block, schema, reader) for block in saved.get("derived", ())))
    classes = reader.read(saved["classes"])
    are_labels = isinstance(classes, np.ndarray) and classes.ndim == 1 and 0 < len(set(classes)) == len(classes)
    require(classes is None or are_labels, "the classes are not a list of distinct labels")
    own = {name: reader.read(value) for name, value in saved.get("task", {}).items()}

    def task_of(n_scores: int) -> Task:
        if not own:
            task = kind_of_task.of_scores(classes, saved["link"], n_scores)
            if (decision := saved.get("decision")) is None:
                return task
            require(classes is not None and decision["positive"] in (0, 1), "the positive class is not one of two")
            return task.deciding(classes.tolist()[decision["positive"]], decision["threshold"])
        kind = SAVED_TASKS[own["kind"]]
        require(kind.name == kind_of_task.name and classes is None, "the model is of another kind")
        return kind.restored(saved["link"], n_scores, **own)

    if saved["scorer"]["kind"] == "committee":
        task = task_of(len(own.get("names", "y")) if classes is None else len(classes))
        return Model(schema, task, _read_committee(saved["scorer"], schema, task, members, reader))
    scorer = _read_scorer(saved["scorer"], schema, reader)
    require(classes is None or not isinstance(scorer, TreeMedian), "a median needs trees of numbers")
    return Model(schema, task_of(scorer.n_scores), scorer, saved.get("needs_offset") is True)


def saved_members(saved: Any) -> list[Any]:
    return list(saved["scorer"]["members"]) if saved["scorer"]["kind"] == "committee" else []


def read_bare_model(estimator: Any, reader: ValueReader) -> Model:
    """The model of a saved estimator, without the estimator, and so without scikit-learn."""
    name, saved = estimator["class"], estimator["model"]
    task = next((task for ending, task in _TASK_OF_ENDING.items() if name.endswith(ending)), Regression)
    return read_model(
        saved, reader, task, [read_bare_model(each["estimator"], reader) for each in saved_members(saved)]
    )


def _write_scorer(scorer: Scorer, writer: ValueWriter) -> dict[str, Any]:
    match scorer:
        case TreeSum():
            return {
                "kind": "tree_sum",
                "trees": write_trees(scorer.trees, scorer.n_features, writer),
                "weights": writer.write(np.asarray(scorer.weights, np.float64)),
                "outputs": writer.write(np.asarray(scorer.outputs, np.int32)),
                "offset": writer.write(np.asarray(scorer.offset, np.float64)),
                "divisor": float(scorer.divisor),
                "votes": bool(scorer.votes),
                "stage_ends": None if scorer.stage_ends is None else writer.write(scorer.stage_ends.astype(np.int32)),
            }
        case TreeMedian():
            return _write_scorer(scorer.members, writer) | {"kind": "tree_median"}
        case LinearSum():
            arrays = {"means": scorer.means, "offsets": scorer.offsets, "coefficients": scorer.coefficients}
            return {"kind": "linear_sum"} | {key: writer.write(array) for key, array in arrays.items()}
        case Committee():
            return {
                "kind": "committee",
                "weights": writer.write(np.asarray(scorer.weights, np.float64)),
                "rule": scorer.rule,
                "columns": None if scorer.columns is None else [list(map(int, some)) for some in scorer.columns],
                "divisor": None if scorer.divisor is None else float(scorer.divisor),
            }
    raise NotDataError(scorer)


def _read_scorer(saved: Any, schema: Schema, reader: ValueReader) -> Scorer:
    match saved["kind"]:
        case "tree_sum":
            return _read_tree_sum(saved, schema, reader)
        case "tree_median":
            trees = _read_tree_sum(saved, schema, reader)
            require(trees.trees and trees.n_scores == 1, "a median needs trees of numbers")
            return TreeMedian(trees)
        case "linear_sum":
            return _read_linear_sum(saved, schema, reader)
    raise ValueError("the kind of scorer is unknown")


def _read_tree_sum(saved: Any, schema: Schema, reader: ValueReader) -> TreeSum:
    trees = read_trees(saved["trees"], schema.n_levels, reader)
    weights = _read_array(saved, "weights", np.float64, (len(trees),), reader)
    outputs = _read_array(saved, "outputs", np.int32, (len(trees),), reader)
    offset = _read_array(saved, "offset", np.float64, (None,), reader)
    ends = outputs + np.array([tree.width for tree in trees], np.int64)
    require(len(offset) and (outputs >= 0).all() and (ends <= len(offset)).all(), "a tree adds to no score")
    stage_ends = None
    if saved["stage_ends"] is not None:
        stage_ends = _read_array(saved, "stage_ends", np.int32, (None,), reader)
        bounds = np.concatenate([[0], stage_ends])
        require((np.diff(bounds) >= 0).all() and bounds[-1] == len(trees), "the rounds do not cover the trees")
    require(_is_positive(saved["divisor"]) and type(saved["votes"]) is bool, "the divisor or the voting is wrong")
    return TreeSum(trees, weights, outputs, offset, schema.n_features, saved["divisor"], saved["votes"], stage_ends)


def _read_linear_sum(saved: Any, schema: Schema, reader: ValueReader) -> LinearSum:
    means = _read_array(saved, "means", np.float64, (schema.n_features,), reader)
    offsets = _read_array(saved, "offsets", np.float64, (None, None), reader)
    require(offsets.size, "a linear model has no rounds or no scores")
    shape = len(offsets), int(np.maximum(schema.n_levels, 1).sum()), offsets.shape[1]
    return LinearSum(schema.n_levels, means, offsets, _read_array(saved, "coefficients", np.float64, shape, reader))


def _read_committee(
    saved: Any, schema: Schema, task: Task, members: Sequence[Member], reader: ValueReader
) -> Committee:
    own = [member for member in members if isinstance(member, Model)]
    require(
        all(member.task.name == task.name for member in own), "a member is not a fitted estimator for the same task"
    )
    weights = _read_array(saved, "weights", np.float64, (len(members),), reader)
    require((weights >= 0).all() and 0 < weights.max(initial=0) < np.inf, "the members' weights are not usable")
    require(
        saved["rule"] in get_args(Rule) and (saved["rule"] != "median" or not task.n_classes), "the rule is unknown"
    )
    require(saved["divisor"] is None or _is_positive(saved["divisor"]), "the divisor is not positive")
    columns = None if saved["columns"] is None else tuple(map(list, saved["columns"]))
    if columns is not None:
        in_range = all(type(j) is int and 0 <= j < len(schema.columns) for some in columns for j in some)
        require(in_range and len(columns) == len(members), "a member reads a column that the model lacks")
    return Committee(tuple(members), weights, saved["rule"], task, columns, saved["divisor"])


def _read_array(saved: Any, key: str, dtype: type, shape: tuple[int | None, ...], reader: ValueReader) -> NDArray[Any]:
    """An array without NaN. A length of None may be any."""
    array = reader.read(saved[key])
    require(isinstance(array, np.ndarray) and array.dtype == dtype, f"{key!r} has the wrong type")
    fits = array.ndim == len(shape) and all(shape[axis] in (None, array.shape[axis]) for axis in range(len(shape)))
    require(fits and not np.isnan(array).any(), f"{key!r} has the wrong shape, or holds NaN")
    return np.asarray(array)


def _is_positive(number: Any) -> bool:
    return type(number) in (int, float) and 0 < float(number) < math.inf
