"""Carrying out a plan: its boosters, the loop over them, and the model that they make together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import numpy as np
import pandas as pd

from weald import _kernel
from weald.data.folds import Fold
from weald.data.training import TrainingSet
from weald.losses import Gamma, Poisson, Tweedie
from weald.losses.communicator import ALONE, Communicator
from weald.losses.objective import Objective
from weald.methods.boosting.booster import Booster
from weald.methods.boosting.evaluation import Evaluation, Evaluator
from weald.methods.boosting.linear import LinearBooster
from weald.methods.boosting.loop import Run, boost
from weald.methods.boosting.plan import Plan, Shape, describe
from weald.methods.boosting.trees import TreeBooster
from weald.methods.boosting.views import View
from weald.methods.fit import Context, Fit
from weald.methods.scoring import Scoring
from weald.model.model import Model, check_width
from weald.model.scorers import Additive, TreeSum
from weald.runtime import memory
from weald.runtime.arrays import Floats, Matrix
from weald.runtime.progress import Meter, Progress

_LEARNERS: dict[str, type[Booster]] = {"tree": TreeBooster, "linear": LinearBooster}
_BLEND_PARTS = 10
_SECONDS_TO_BLEND = 0.3  # past a time limit


@dataclass(frozen=True)
class Checkpoint:
    """All that a plan of one booster needs to carry on from its last whole round, on any machines."""

    scorer: Additive
    history: list[Progress]
    n_trees: int


def meter_for(plan: Plan, context: Context, n_frozen: int, is_held_out: bool, scoring: Scoring | None = None) -> Meter:
    total = n_frozen + max(shape.max_rounds for shape in plan.shapes)
    loss = "held-out loss" if is_held_out else "training loss"
    return context.meter("round", total, loss, scoring.name if scoring else "")


def _check_memory(n_boosters: int, n_rows: int, n_outputs: int) -> None:
    """Each booster keeps a score, a gradient and a hessian for every row and output."""
    classes = f" and {n_outputs:,} outputs" if n_outputs > 1 else ""
    one_booster = "Give n_estimators, which fits one booster, or use" if n_boosters > 1 else "Use"
    memory.require(
        3 * 8 * n_boosters * n_rows * n_outputs,
        f"The scores and gradients of {n_rows:,} rows{classes}",
        f"{one_booster} a sample of the rows{', or fewer classes' if classes else ''}.",
    )


def _by_column(X: Matrix) -> Matrix:
    """As the kernel reads it, or it would be converted for every tree."""
    return X if isinstance(X, np.ndarray) else X.tocsc()


def _balanced(scorer: Additive, held_out: Floats, data: TrainingSet) -> tuple[Additive, Floats]:
    """So that the held-out predictions add up to the actual total. Early stopping leaves them short of it."""
    factor = np.average(data.y, weights=data.weights) / np.average(held_out[:, 0], weights=data.weights)
    if not (isinstance(scorer, TreeSum) and 0.5 < factor < 2):  # some rows were never held out, or a few are wild
        return scorer, held_out
    return replace(scorer, offset=scorer.offset + _kernel.log(np.array([factor]))), factor * held_out


class Trainer:
    """It evaluates on the validation rows, or else on the tested rows of `folds`, or else on the training rows.

    `views` are the plain one, and then the derived one if a shape needs it. New rounds are added to `frozen`, which
    does not change.
    """

    def __init__(
        self,
        views: Sequence[View],
        plan: Plan,
        context: Context,
        *,
        folds: Sequence[Fold] = (),
        scoring: Scoring | None = None,
        frozen: Additive | None = None,
        communicator: Communicator = ALONE,
    ) -> None:
        data, validation = views[0].table(0), views[0].validation
        frozen = replace(frozen, n_features=data.schema.n_features) if isinstance(frozen, TreeSum) else frozen
        self._data, self._views, self._context, self._folds, self._scoring = data, views, context, folds, scoring
        self._plan, self._earlier, self._communicator = plan, frozen, communicator
        self._n_frozen = frozen.n_rounds if frozen else 0
        self._n_folds = len(folds) or int(validation is not None)
        self._learner = _LEARNERS[plan.base_learner]
        self.history: list[Progress] = []

        objective = Objective.of(plan.loss, data.with_relative_weights() if plan.is_automatic else data, communicator)
        self._task, self._n_outputs = data.task.boosted(plan.loss.link, objective.n_outputs), objective.n_outputs
        for rows in filter(None, (data, validation)):
            if rows.offsets is not None:
                check_width(rows.offsets, self._n_outputs)
        parts = [replace(objective, rows=train) for train, _ in folds] or [objective]
        tests, decides = [test for _, test in folds], plan.shapes[0].patience is not None
        self._evaluate = Evaluator(data, tests, validation, objective, self._task, scoring, decides)

        seeds, X_vals = count(context.seed), [view.validation and _by_column(view.validation.X) for view in views]
        _check_memory(len(plan.shapes) * len(parts), data.n_rows, self._n_outputs)
        link = self._task.link
        hessian_unit = parts[0].hessian_unit(link, context.n_threads)

        def booster(shape: Shape, fold: int) -> Booster:
            view, X_val, part, n_threads = views[shape.derives], X_vals[shape.derives], parts[fold], context.n_threads
            table, settings = view.table(fold), shape.settings.in_units(part.weight_unit, hessian_unit, plan.has_own_l2)
            made = self._learner(table, X_val, part, link, settings, next(seeds), n_threads)
            if frozen:
                made.build_on(frozen, *frozen_scores(table if view.unblanked is None else view.table(0)))
            return made

        @cache
        def frozen_scores(table: TrainingSet) -> list[Floats]:
            assert frozen is not None
            rows = table.X if views[0].unblanked is None else views[0].unblanked
            return [frozen.scores(X, context.n_threads) for X in (rows, X_vals[0]) if X is not None]

        self.runs = [Run(shape, [booster(shape, fold) for fold in range(len(parts))]) for shape in plan.shapes]

    def run(self) -> None:
        context = self._context
        with meter_for(self._plan, context, self._n_frozen, self._n_folds > 0, self._scoring) as meter:
            for _, loss, score in boost(
                self.runs, self._evaluate, context.deadline, self._communicator, context.n_threads
            ):
                progress = Progress(self._n_frozen + len(self.history) + 1, context.deadline.elapsed, loss, score)
                self.history.append(progress)
                meter.update(progress)
                if context.after_round(progress, self.fit):
                    break

    def fit(self) -> Fit:
        """As if it had ended now."""
        shares = self._shares()
        chosen = [(run, share) for run, share in zip(self.runs, shares, strict=True) if share]
        scorer = self._scorer([(run, run.n_rounds, share) for run, share in chosen])
        schema = self._views[any(run.shape.derives for run, _ in chosen)].schema
        settled = [
            replace(run.shape, max_rounds=run.n_rounds, share=s) for run, s in zip(self.runs, shares, strict=True)
        ]
        best = [run.best if self._n_folds else Evaluation(*[math.nan] * 3) for run in self.runs]
        leading = self.runs[int(np.argmax(shares))].evaluations if self._n_folds else []
        schemas = [self._views[run.shape.derives].schema for run in self.runs]
        derived = [", ".join(each.feature_names[each.n_own_features :]) if each.derived else "" for each in schemas]
        attributes = {
            "recipe_": describe(
                settled, self._n_folds, [each.loss for each in best], [each.score for each in best], derived
            ),
            "validation_loss_": np.array([each.loss for each in leading]),
            "n_estimators_": scorer.n_rounds,
            "history_": pd.DataFrame(map(vars, self.history)),
        }
        # An earlier model may have seen the rows that the folds hold out.
        held_out = self._held_out(chosen) if self._folds and not self._earlier and self._communicator.is_alone else None
        if held_out is not None and self._plan.is_automatic and isinstance(self._plan.loss, Poisson | Tweedie | Gamma):
            scorer, held_out = _balanced(scorer, held_out, self._data)
        return Fit(Model(schema, self._task, scorer, self._data.offsets is not None), held_out, attributes)

    @property
    def n_trees(self) -> int:
        """That the first booster has grown, in whole rounds."""
        return len(self.history) * (1 if self._plan.shapes[0].settings.vector_leaves else self._n_outputs)

    def checkpoint(self) -> Checkpoint | None:
        (run,) = self.runs
        if not self.history:
            return None
        return Checkpoint(self._scorer([(run, len(self.history), 1.0)]), self.history, self.n_trees)

    def restore(self, checkpoint: Checkpoint, pieces: Sequence[Matrix]) -> None:
        """`pieces` are the features of its rows."""
        (run,), scorer = self.runs, checkpoint.scorer
        self._earlier, self.history = scorer, list(checkpoint.history)
        scores = np.concatenate([scorer.scores(X, self._context.n_threads) for X in pieces])
        run.boosters[0].build_on(scorer, scores)
        for progress in self.history:
            run.record(Evaluation(progress.loss, progress.loss, progress.score), np.empty(0))

    def _scorer(self, chosen: Sequence[tuple[Run, int, float]]) -> Additive:
        """Of runs, each with its number of rounds and its share."""
        n_restored = (self._earlier.n_rounds if self._earlier else 0) - self._n_frozen
        members = [
            (booster, n_rounds - n_restored, share / len(run.boosters))
            for run, n_rounds, share in chosen
            for booster in run.boosters
        ]
        if self._earlier is None:
            return self._learner.average(members)
        if (n_new := max(n_rounds for _, n_rounds, _ in members)) <= 0:
            return self._earlier.first_rounds(self._earlier.n_rounds + n_new)
        return self._earlier.followed_by(self._learner.average(members))

    def _shares(self) -> list[float]:
        """Hands out the parts one by one, each to the run that then scores best (Caruana et al. 2004)."""
        runs = self.runs
        if len(runs) == 1 or runs[0].shape.share is not None:
            return [run.shape.share or 1.0 for run in runs]
        parts, total = [0] * len(runs), np.zeros_like(runs[0].scores)
        for n_parts in range(1, _BLEND_PARTS + 1):
            if self._context.deadline.remaining < -_SECONDS_TO_BLEND:  # a scorer may be slow
                break
            blends = [self._evaluate((total + run.scores) / n_parts) for run in runs]
            best = blends.index(min(blends))
            parts[best] += 1
            total += runs[best].scores
        if not any(parts):
            parts[runs.index(min(runs, key=lambda run: run.best))] = 1
        return [n / sum(parts) for n in parts]

    def _held_out(self, chosen: Sequence[tuple[Run, float]]) -> Floats:
        responses = np.full((self._data.n_rows, self._task.n_outputs), np.nan)
        scores = np.ascontiguousarray(sum(share * run.scores.T for run, share in chosen))
        responses[np.concatenate([test for _, test in self._folds])] = self._task.respond(scores)
        return responses
