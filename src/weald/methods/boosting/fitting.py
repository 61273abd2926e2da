"""Boosting on one machine, from a request to a fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from weald.data.folds import Fold, hold_out, inner_folds, is_auto_or_count
from weald.data.training import TrainingSet
from weald.losses import Loss
from weald.methods.boosting.entities import warn_of_entities
from weald.methods.boosting.plan import Outline, Plan, Request, make_plan, plan_without_held_out, shapes_in
from weald.methods.boosting.rarity import can_choose_rounds, count_rare, warn_too_rare
from weald.methods.boosting.screening import screen
from weald.methods.boosting.trainer import Trainer
from weald.methods.boosting.views import Deriver
from weald.methods.features.proposal import Proposal
from weald.methods.fit import Context, Fit
from weald.methods.scoring import Scoring, choose_scoring
from weald.model.model import Model
from weald.model.scorers import Additive
from weald.runtime.notices import warn
from weald.tasks import Ranking

_TIME_FOR_FOLDS = 0.6  # of a time limit, where the model is then fitted again on all the rows
_TIME_FOR_SCREENING = 0.15


def fit_boosting(
    data: TrainingSet,
    request: Request,
    cv: Any,
    context: Context,
    *,
    validation: TrainingSet | None,
    scoring: Any,
    frozen: Model | None,
) -> Fit:
    """`frozen` is a model of rounds to build on."""
    data, scoring = _with_scoring(data.as_read_by(data.schema.deriving()), request.loss, scoring)
    has_validation, has_times = validation is not None, data.times is not None
    n_rare = count_rare(data, request.loss)
    outline = Outline(data.n_rows, data.schema.n_features, data.task.n_classes, has_validation, has_times, n_rare)
    outline = replace(outline, n_targets=data.y.shape[1] if data.y.ndim == 2 else 1)
    if isinstance(data.task, Ranking):
        outline = replace(outline, n_queries=len(np.unique(data.y["query"])))
    planner, folds = _split_if_possible(data, request, outline, cv, context.seed)

    deriver = _deriver(data, request.loss, context, folds, validation)
    views, proposal = [deriver.plain_view(frozen)], Proposal()
    if request.may_derive and (folds or validation) and not frozen:
        proposal = screen(deriver, planner(outline), request.effort, context.part(_TIME_FOR_SCREENING))
        views += [deriver.derived_view(views[0], proposal)] if proposal else []
    if request.n_rounds is None and folds and is_auto_or_count(cv):
        warn_of_entities(deriver.stand_in, context.part(_TIME_FOR_SCREENING))
    n_plain = views[0].schema.n_features
    plan = planner(replace(outline, n_features=n_plain, n_derived=views[-1].schema.n_features - n_plain))

    fits_again = _leaves_latest_rows_unused(folds, data)
    first = context.part(_TIME_FOR_FOLDS) if fits_again else context
    trainer = Trainer(views, plan, first, folds=folds, scoring=scoring, frozen=_rounds(frozen))
    trainer.run()
    if scoring and all(np.isnan(progress.score) for progress in trainer.history):
        warn(f"scoring={scoring.name!r} is undefined on the rows that were scored, so the loss took its place.")
    fit = trainer.fit()
    if not fits_again:
        return fit

    described = fit.attributes["recipe_"]
    settled = request.plan(*shapes_in(described, **plan.shapes[0].settings.constraints))
    unwatched = Context(
        context.seed + len(folds) * len(plan.shapes), context.n_threads, context.deadline, context.verbose
    )
    again = fit_settled(data, settled, proposal, unwatched, frozen)
    described.loc[described.share > 0, "n_estimators"] = again.attributes["recipe_"].n_estimators.to_numpy()
    return Fit(again.model, fit.held_out, fit.attributes | {"n_estimators_": again.attributes["n_estimators_"]})


def fit_settled(data: TrainingSet, plan: Plan, proposal: Proposal, context: Context, frozen: Model | None) -> Fit:
    """Of a plan whose rounds, shares and features are chosen, with nothing held out."""
    deriver = _deriver(data, plan.loss, context)
    views = [deriver.plain_view(frozen)]
    views += [deriver.derived_view(views[0], proposal)] if any(shape.derives for shape in plan.shapes) else []
    trainer = Trainer(views, plan, context, frozen=_rounds(frozen))
    trainer.run()
    return trainer.fit()


def _split_if_possible(
    data: TrainingSet, request: Request, outline: Outline, cv: Any, seed: int
) -> tuple[Callable[[Outline], Plan], list[Fold]]:
    """The inner folds, and how to plan for them once the features are known."""
    plan = make_plan(request, outline)
    folds = _split(data, plan, cv, request.effort.n_folds, seed)
    n_learned = max((len(train) for train, _ in folds), default=0)
    if plan.split != "none" and data.times is not None and data.groups is not None and n_learned < data.n_rows / 10:
        warn(
            f"With both time and groups, no inner fold learns from over {n_learned:,} of the {data.n_rows:,} rows, "
            "which is too few to choose the rounds by. Leave out groups if the same ones recur, or give X_val."
        )
    if plan.split != "none" and not folds:
        return partial(make_plan, replace(request, stops_early=False)), []
    if folds and not can_choose_rounds(folds, data, request.loss):
        warn_too_rare(data, request.loss, plan_without_held_out(request, outline).shapes[0].max_rounds)
        return partial(plan_without_held_out, request), []
    return partial(make_plan, request), folds


def _deriver(
    data: TrainingSet, loss: Loss, context: Context, folds: Sequence[Fold] = (), validation: TrainingSet | None = None
) -> Deriver:
    return Deriver(data, folds, validation, loss, context.n_threads)


def _rounds(frozen: Model | None) -> Additive | None:
    return frozen.scorer if frozen and isinstance(frozen.scorer, Additive) else None


def _with_scoring(data: TrainingSet, loss: Loss, scoring: Any) -> tuple[TrainingSet, Scoring | None]:
    """Of two classes, a score speaks of the label 1, as scikit-learn's do, or else of the rarer."""
    if scoring is None or (isinstance(scoring, str) and scoring == "loss"):
        return data, None
    task = data.task
    if task.n_classes == 2 and task.positive_label is None:
        label = 1 if 1 in task.decode(np.arange(2)).tolist() else None
        task = task.with_positive(label, data.y, data.without_class_weights().weights)
    chosen = choose_scoring(scoring, task, called="scoring")
    if chosen.metric and task.is_plain and not task.n_classes and loss._count_outputs(0) > 1:
        raise ValueError(f"scoring={scoring!r} needs one prediction a row, but the loss has several. Use 'loss'.")
    if chosen.name == "integrated_brier":
        raise ValueError("scoring='integrated_brier' needs whole curves, which a round does not have. Use 'loss'.")
    return replace(data, task=task), chosen


def _split(data: TrainingSet, plan: Plan, cv: Any, n_folds: int, seed: int) -> list[Fold]:
    if plan.split == "folds":
        return inner_folds(data, cv, n_folds=n_folds, seed=seed)
    fold = hold_out(data, cv, fraction=plan.fraction, seed=seed) if plan.split == "hold-out" else None
    return [fold] if fold else []


def _leaves_latest_rows_unused(folds: list[Fold], data: TrainingSet) -> bool:
    """As folds in time order do, though those rows matter most. The folds then only choose the rounds."""
    if data.times is not None:
        return bool(folds)
    return len(folds) > 1 and len(np.unique(np.concatenate([train for train, _ in folds]))) < data.n_rows
