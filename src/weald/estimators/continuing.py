"""Adding rounds to a fitted booster: another's under `init_model`, or its own under `warm_start`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from weald.data.schema import Schema
from weald.data.training import TrainingSet
from weald.methods.boosting.plan import Request, shapes_in
from weald.methods.fit import Fit
from weald.methods.members import model_of
from weald.model.anatomy import taking_new_levels_as_missing
from weald.model.linear import LinearSum
from weald.model.model import Model
from weald.model.scorers import Additive, TreeSum


def rounds_of(booster: Any) -> Additive:
    scorer = model_of(booster).scorer
    assert isinstance(scorer, Additive)
    return scorer


def for_more_levels(model: Model, extended: Schema) -> Model:
    """With the same rounds, to which the categories that they never knew are still missing."""
    rounds, n_known = model.scorer, model.schema.deriving().n_levels
    if not isinstance(rounds, TreeSum) or np.array_equal(n_known, n_levels := extended.deriving().n_levels):
        return model
    trees = tuple(taking_new_levels_as_missing(tree, n_known, n_levels) for tree in rounds.trees)
    return replace(model, scorer=replace(rounds, trees=trees))


def base_learner_of(booster: Any) -> str:
    return "linear" if isinstance(rounds_of(booster), LinearSum) else "tree"


def frozen_part(booster: Any) -> Additive | None:
    """The rounds that its `recipe_` was added to."""
    scorer = rounds_of(booster)
    n_frozen = scorer.n_rounds - max(shape.max_rounds for shape in shapes_in(booster.recipe_))
    return scorer.first_rounds(n_frozen) if n_frozen else None


def is_averaged(booster: Any) -> bool:
    """A converted model counts as one, since its rounds cannot be resumed either."""
    scorer, recipe = rounds_of(booster), getattr(booster, "recipe_", None)
    n_steps = sum(tree.width for tree in scorer.tree_sum.trees) if scorer.tree_sum else 0
    return bool(recipe is None or n_steps > scorer.n_rounds * scorer.n_scores or recipe.n_folds.max() > 1)


def check_can_continue(earlier: Any, data: TrainingSet, request: Request, called: str) -> None:
    """`called` is the parameter that asks for it."""
    if (learner := base_learner_of(earlier)) != request.base_learner:
        raise ValueError(f"{called} has base_learner={learner!r}, so it cannot go on with {request.base_learner!r}.")
    if learner == "linear" and (request.given.get("l1_regularization") or request.given.get("l2_regularization")):
        raise ValueError(f"{called} freezes the model so far, but a linear booster's penalties are on the whole model.")
    model = model_of(earlier)
    if hasattr(earlier, "recipe_"):  # a converted model does not know whether it had an offset
        check_same_offset(model, data, called)
    task = model.task.boosted(request.loss.link, request.loss._count_outputs(model.task.n_classes))
    if (task.link, task.n_outputs) != (model.task.link, model.task.n_outputs):
        raise ValueError(
            f"{called} has scores of another kind than loss={request.loss!r} works on. Use the loss that it was "
            "fitted with."
        )


def check_same_offset(model: Model, data: TrainingSet, called: str) -> None:
    if model.needs_offset != (data.offsets is not None):
        raise ValueError(
            f"{called} was fitted {'with an' if model.needs_offset else 'without an'} offset, so this fit must be too."
        )


def as_one_fit(earlier: Any, fit: Fit) -> Fit:
    """Of a warm start: its history follows the earlier one, and its recipe counts the rounds of both if they agree."""
    attributes = dict(fit.attributes)
    if (history := getattr(earlier, "history_", None)) is not None:
        kept = history[history["round"] <= earlier.n_estimators_]
        added = attributes["history_"].assign(seconds=lambda frame: frame.seconds + history.seconds.iloc[-1])
        attributes["history_"] = pd.concat([kept, added], ignore_index=True)
    (before,), (after,) = shapes_in(earlier.recipe_), shapes_in(recipe := attributes["recipe_"])
    if before.settings == after.settings:
        attributes["recipe_"] = recipe.assign(n_estimators=before.max_rounds + after.max_rounds)
    return replace(fit, attributes=attributes)
