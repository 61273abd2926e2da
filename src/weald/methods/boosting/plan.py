"""Deciding what to fit. It reads no row, so one machine and a cluster decide alike."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

import pandas as pd

from weald.losses import Loss
from weald.methods.boosting import recipe
from weald.methods.boosting.settings import BoostingSettings

_RECORDED = [field.name for field in fields(BoostingSettings) if field.name != "monotonic_cst"]
_COUNTS = ("max_leaf_nodes", "max_depth", "min_samples_split", "min_samples_leaf", "max_features", "max_bins")


@dataclass(frozen=True)
class Request:
    """What the user asked for. None, and a setting that is not `given`, are left to the recipe."""

    loss: Loss
    base_learner: str
    given: dict[str, Any]
    n_rounds: int | None
    stops_early: bool
    patience: int | None
    validation_fraction: float | None
    has_own_folds: bool


@dataclass(frozen=True)
class Outline:
    """What a plan may know of the table."""

    n_rows: int
    n_features: int
    n_classes: int
    has_validation: bool = False
    has_times: bool = False
    is_spread: bool = False  # over a cluster, where every further booster costs its own traffic


@dataclass(frozen=True)
class Shape:
    settings: BoostingSettings
    max_rounds: int
    patience: int | None = None  # None keeps every round
    share: float | None = None  # of the model; None is chosen on the held-out rows


@dataclass(frozen=True)
class Plan:
    loss: Loss
    base_learner: str
    shapes: tuple[Shape, ...]
    split: Literal["none", "hold-out", "folds"] = "none"
    fraction: float = 0.0  # of the rows that are in a hold-out


def make_plan(request: Request, table: Outline) -> Plan:
    plain = recipe.plain_settings(table.n_rows, request.given)
    if not request.stops_early:
        return Plan(request.loss, request.base_learner, (Shape(plain, request.n_rounds or recipe.PLAIN_ROUNDS),))

    candidates = [plain]
    if request.n_rounds is None and request.base_learner == "tree":
        candidates = recipe.shapes(table.n_rows, table.n_features, table.n_classes, request.given)
        candidates = candidates[:1] if table.is_spread else candidates
    max_rounds = request.n_rounds or recipe.most_rounds(table.n_rows)
    shapes = tuple(Shape(each, max_rounds, request.patience or recipe.patience_for(each)) for each in candidates)
    if table.has_validation:
        return Plan(request.loss, request.base_learner, shapes)

    wants_folds = request.n_rounds is None and request.validation_fraction is None and not table.is_spread
    if wants_folds and (request.has_own_folds or table.has_times or not recipe.is_large(table.n_rows)):
        return Plan(request.loss, request.base_learner, shapes, "folds")
    return Plan(request.loss, request.base_learner, shapes, "hold-out", request.validation_fraction or recipe.HELD_OUT)


def describe(shapes: Sequence[Shape], n_folds: int, losses: Sequence[float], scores: Sequence[float]) -> pd.DataFrame:
    """The `recipe_` of shapes whose rounds and shares are settled."""
    return pd.DataFrame(
        {"share": shape.share, "n_estimators": shape.max_rounds, "n_folds": n_folds}
        | {"held_out_loss": loss, "held_out_score": score}
        | {name: value for name, value in asdict(shape.settings).items() if name in _RECORDED}
        for shape, loss, score in zip(shapes, losses, scores, strict=True)
    )


def shapes_in(described: pd.DataFrame, monotonic_cst: tuple[int, ...] = ()) -> tuple[Shape, ...]:
    """Those of a `recipe_` that had a share."""
    shapes = []
    for row in described[described.share > 0].to_dict("records"):
        counts = {name: None if pd.isna(row[name]) else int(row[name]) for name in _COUNTS}
        recorded: dict[str, Any] = {name: row[name] for name in _RECORDED if name in row} | counts
        settings = BoostingSettings(**recorded, monotonic_cst=monotonic_cst)
        shapes.append(Shape(settings, int(row["n_estimators"]), share=row["share"]))
    return tuple(shapes)
