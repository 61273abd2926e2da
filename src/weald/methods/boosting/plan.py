"""Deciding what to fit. It reads no row, so one machine and a cluster decide alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import pandas as pd

from weald.losses import Loss
from weald.methods.boosting import recipe
from weald.methods.boosting.settings import CONSTRAINTS, PARAMETERS, BoostingSettings

_RECORDED = [name for name in PARAMETERS if name not in CONSTRAINTS]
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
    effort: recipe.Effort
    count_features: Callable[[int], int] | None  # `max_features` for a table of so many, if it is given

    @property
    def may_derive(self) -> bool:
        """Other features than those of text."""
        is_automatic = self.n_rounds is None and self.stops_early and self.base_learner == "tree"
        return is_automatic and self.effort.n_derived > 0

    def given_for(self, n_features: int) -> dict[str, Any]:
        return self.given | ({"max_features": self.count_features(n_features)} if self.count_features else {})

    def plan(self, *shapes: "Shape") -> "Plan":
        """With nothing held out."""
        return Plan(self.loss, self.base_learner, shapes, self.n_rounds is None, "l2_regularization" in self.given)


@dataclass(frozen=True)
class Outline:
    """What a plan may know of the table."""

    n_rows: int
    n_features: int
    n_classes: int
    has_validation: bool = False
    has_times: bool = False
    n_rare: float = math.inf  # the rows outside the commonest class, or with a count above 0
    is_spread: bool = False  # over a cluster, where every further booster costs its own traffic
    n_derived: int = 0  # features beyond `n_features`, which only some shapes see
    n_targets: int = 1
    n_queries: float = math.inf


@dataclass(frozen=True)
class Shape:
    settings: BoostingSettings
    max_rounds: int
    patience: int | None = None  # None keeps every round
    share: float | None = None  # of the model; None is chosen on the held-out rows
    derives: bool = False  # whether it sees the derived features


@dataclass(frozen=True)
class Plan:
    loss: Loss
    base_learner: str
    shapes: tuple[Shape, ...]
    is_automatic: bool  # then the unit of the weights does not matter
    has_own_l2: bool
    split: Literal["none", "hold-out", "folds"] = "none"
    fraction: float = 0.0  # of the rows that are in a hold-out


def make_plan(request: Request, table: Outline) -> Plan:
    plain = recipe.plain_settings(table.n_rows, request.given_for(table.n_features))
    if not request.stops_early:
        return request.plan(Shape(plain, request.n_rounds or recipe.PLAIN_ROUNDS))

    is_open = request.n_rounds is None and request.base_learner == "tree"
    max_rounds = request.n_rounds or recipe.most_rounds(table.n_rows, request.effort)
    shapes = tuple(
        Shape(settings, max_rounds, request.patience or recipe.patience_for(settings), derives=derives)
        for settings, derives in (_candidates(request, table) if is_open else [(plain, False)])
    )
    if table.has_validation:
        return request.plan(*shapes)

    wants_folds = request.n_rounds is None and request.validation_fraction is None and not table.is_spread
    one_will_do = recipe.is_large(table.n_rows) and table.n_rare >= recipe.FEWEST_RARE_FOR_HOLD_OUT
    one_will_do &= table.n_queries >= recipe.FEWEST_QUERIES_FOR_HOLD_OUT
    if wants_folds and (request.has_own_folds or table.has_times or not one_will_do):
        return replace(request.plan(*shapes), split="folds")
    return replace(request.plan(*shapes), split="hold-out", fraction=request.validation_fraction or recipe.HELD_OUT)


def _candidates(request: Request, table: Outline) -> list[tuple[BoostingSettings, bool]]:
    """Each with whether it sees the derived features."""
    effort = request.effort
    plain, derived = (
        recipe.shapes(table.n_rows, n_features, table.n_classes, request.given_for(n_features), effort, table.n_targets)
        for n_features in (table.n_features, table.n_features + table.n_derived)
    )
    if not table.n_derived:
        return [(each, False) for each in (plain[:1] if table.is_spread else plain)]
    plain = [] if effort.takes_one_view(table.n_rows) else plain
    return [(each, False) for each in plain] + [(each, True) for each in derived[: 2 + effort.is_thorough]]


def plan_without_held_out(request: Request, table: Outline) -> Plan:
    """Where no split can tell when to stop. A rare class bears about a round for each of its rows."""
    plan = make_plan(replace(request, stops_early=False), table)
    n_rounds = request.n_rounds or int(min(recipe.PLAIN_ROUNDS, table.n_rare))
    return replace(plan, shapes=(replace(plan.shapes[0], max_rounds=n_rounds),))


def describe(
    shapes: Sequence[Shape], n_folds: int, losses: Sequence[float], scores: Sequence[float], derived: Sequence[str]
) -> pd.DataFrame:
    """The `recipe_` of shapes whose rounds and shares are settled. Each has the names of its `derived` features."""
    return pd.DataFrame(
        {"share": shape.share, "n_estimators": shape.max_rounds, "n_folds": n_folds}
        | {"held_out_loss": loss, "held_out_score": score}
        | {name: value for name, value in asdict(shape.settings).items() if name in _RECORDED}
        | {"features": "derived" if shape.derives else "plain", "derived": names}
        for shape, loss, score, names in zip(shapes, losses, scores, derived, strict=True)
    )


def shapes_in(described: pd.DataFrame, **constraints: Any) -> tuple[Shape, ...]:
    """Those of a `recipe_` that had a share."""
    shapes = []
    for row in described[described.share > 0].to_dict("records"):
        counts = {name: None if pd.isna(row[name]) else int(row[name]) for name in _COUNTS}
        recorded: dict[str, Any] = {name: row[name] for name in _RECORDED if name in row} | counts
        settings = BoostingSettings(**recorded, **constraints)
        shapes.append(
            Shape(settings, int(row["n_estimators"]), share=row["share"], derives=row.get("features") == "derived")
        )
    return tuple(shapes)
