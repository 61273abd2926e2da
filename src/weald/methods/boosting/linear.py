"""Gradient boosting with a linear base learner. Run long enough, it reaches the elastic net's solution."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from weald import _kernel
from weald.data.training import TrainingSet
from weald.losses.groups import line_search
from weald.losses.objective import Objective
from weald.methods.boosting.booster import Booster, Members, average_start
from weald.model.linear import LinearSum, refuse_infinity
from weald.model.scorers import Additive
from weald.runtime.arrays import Floats


class Design:
    """The features as sparse columns of unit variance: one for a number, and one for each level of a category."""

    def __init__(self, data: TrainingSet, shares: Floats, fills: Floats | None = None) -> None:
        """A missing number takes its feature's mean, or else its entry in `fills`."""
        self._fills = fills
        X = sparse.csc_array(data.X, dtype=np.float64)
        refuse_infinity(X.data)
        self.n_levels = data.schema.n_levels
        self.feature_means = np.zeros(X.shape[1])
        columns: list[tuple[Any, Floats]] = []  # each column's rows and values
        for feature, n_levels in enumerate(self.n_levels):
            cells = slice(*X.indptr[feature : feature + 2])
            rows, values = X.indices[cells], X.data[cells]
            if n_levels:
                codes = np.zeros(data.n_rows)
                codes[rows] = values
                columns += _level_columns(codes, n_levels, shares)
                continue
            values = values if fills is None else np.nan_to_num(values, nan=fills[feature])
            known, is_full = ~np.isnan(values), len(rows) == data.n_rows
            mean = self.feature_means[feature] = _mean_of_known(rows, values, shares)
            # A column without zeros is centred here, since its offset could swamp its spread.
            columns.append((rows, np.where(known, values, mean) - (mean if is_full else 0)))

        self.means, self.scales = np.zeros((2, len(columns)))
        for j, (rows, values) in enumerate(columns):
            mean = (shares[rows] * values).sum()
            counted, weights = _counted(rows, values, shares)
            if counted.min() < counted.max():
                reach = np.abs(counted - mean).max()  # so that no square overflows or vanishes
                self.scales[j] = 1 / (reach * np.sqrt((weights * np.square((counted - mean) / reach)).sum()))
            self.means[j] = mean * self.scales[j]
        starts = np.cumsum([0, *(len(rows) for rows, _ in columns)])
        all_rows, all_values = map(np.concatenate, zip(*columns, strict=True))
        scaled = all_values * np.repeat(self.scales, np.diff(starts))
        self.columns = sparse.csc_array((scaled, all_rows, starts), shape=(data.n_rows, len(columns)))

    def times(self, coefficients: Floats) -> Floats:
        return np.asarray(self.columns @ coefficients - (self.means * coefficients).sum())

    def model(self, offsets: Floats, coefficients: Floats) -> LinearSum:
        """From coefficients of the columns, by round, column and output."""
        widths = np.maximum(self.n_levels, 1)
        starts, is_level = np.cumsum(widths) - widths, np.repeat(self.n_levels > 0, widths)[:, None]
        # What centring takes from a category is taken from each of its levels; missing ones were given the mean.
        centres = np.add.reduceat(coefficients * self.means[:, None] * is_level, starts, axis=1)
        effects = coefficients * self.scales[:, None] - np.repeat(centres, widths, axis=1)
        model = LinearSum(self.n_levels, self.feature_means, offsets, effects)
        if self._fills is None:
            return model
        return replace(model, means=self._fills, offsets=offsets + model.shift_to(self._fills))


def _counted(rows: Any, values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """A sparse column's values in the rows that have a share, and those shares. One entry stands for all its zeros."""
    has_share = shares[rows] > 0
    values, weights = values[has_share], shares[rows[has_share]]
    if len(values) == np.count_nonzero(shares):
        return values, weights
    return np.append(values, 0), np.append(weights, max(1 - weights.sum(), 1e-300))


def _mean_of_known(rows: Any, values: Floats, shares: Floats) -> float:
    values, weights = _counted(rows, values, shares)
    values, weights = values[~np.isnan(values)], weights[~np.isnan(values)]
    # Clipped, since a gap in a constant column must not differ from the rest by rounding, and be scaled up.
    return float(np.clip(np.average(values, weights=weights), values.min(), values.max())) if len(values) else 0.0


def _level_columns(codes: Floats, n_levels: int, shares: Floats) -> list[tuple[Any, Floats]]:
    """An indicator of each level. Like a missing number, a missing category is given each column's mean."""
    order = np.argsort(codes, kind="stable")
    *of_levels, missing = np.split(order, np.searchsorted(codes[order], np.arange(1, n_levels + 1)))
    totals = np.array([shares[rows].sum() for rows in of_levels])
    filled = [np.sort(np.append(rows, missing)) for rows in of_levels]
    means = totals / (totals.sum() or 1)
    return [(rows, np.where(np.isnan(codes[rows]), mean, 1.0)) for rows, mean in zip(filled, means, strict=True)]


class LinearBooster(Booster):
    """The penalties are on the whole model's coefficients, not on one round's."""

    def _set_up(self) -> None:
        objective = self.objective
        weights = np.ones(self.data.n_rows) if objective.weights is None else objective.weights
        weights = weights if objective.is_held_out is None else weights * ~objective.is_held_out
        self._shares = weights / weights.sum()
        self._l1 = self.settings.l1_regularization / weights.sum()
        self._l2 = self.settings.l2_regularization / weights.sum()
        self.design = Design(self.data, self._shares)
        # After each round, for each column and output. The last row is the intercept.
        self.history = [np.zeros((len(self.design.means) + 1, objective.n_outputs))]

    def build_on(self, earlier: Additive, scores: Floats, validation_scores: Floats | None = None) -> None:
        assert isinstance(earlier, LinearSum)
        super().build_on(earlier, scores, validation_scores)
        self.design = Design(self.data, self._shares, earlier.means)  # a model has one value for a missing number

    def add_round(self) -> None:
        objective = self.objective.for_round(self.scores, self.n_threads)
        coefficients = self.history[-1].copy()
        for output in range(objective.n_outputs):
            direction = self._fit_gradient(objective, output, coefficients[:-1, output])
            moves = self.design.times(direction[:-1]) + direction[-1]
            step = self.settings.learning_rate * self._search(
                objective, output, moves, coefficients[:, output], direction
            )
            coefficients[:, output] += step * direction
            self.scores[output] += step * moves
        self.history.append(coefficients)
        if self.X_val is not None:
            change = (coefficients - self.history[-2])[None]
            self.validation_scores += self.design.model(change[:, -1], change[:, :-1]).scores(self.X_val, 1).T

    def _fit_gradient(self, objective: Objective, output: int, slopes: Floats) -> Floats:
        derivatives = np.zeros((*self.scores.shape, 2))
        objective.derivatives(self.scores, derivatives, self.n_threads)
        gradient, hessian = derivatives[output].T
        if objective.loss._has_hessian:
            curvature = max((self._shares * hessian).sum(), 1e-12 * self.settings.hessian_unit)
        else:  # so that the direction is of the scores' size, and is not lost to rounding beside the slopes
            reach = (self._shares * np.abs(objective.y - self.scores[output])).sum() if self.link == "identity" else 1
            curvature = (self._shares * np.abs(gradient)).sum() / (reach or 1) or 1
        intercept = -(self._shares * gradient).sum() / curvature
        fitted, residuals = slopes.copy(), -gradient / curvature - intercept
        design, l1, l2 = self.design, self._l1 / curvature, self._l2 / curvature
        _kernel.descend(design.columns, design.means, self._shares, l1, l2, residuals, fitted)
        return np.append(fitted - slopes, intercept)

    def _search(
        self, objective: Objective, output: int, moves: Floats, coefficients: Floats, direction: Floats
    ) -> float:
        typical_move = (self._shares * np.abs(moves)).sum()
        if typical_move == 0:
            return 0.0
        # Slopes are over the typical move, so that they stay in range whatever the scale of y.
        moved, weighed_moves = self.scores.copy(), self._shares * moves / typical_move

        def slope_at(step: Floats) -> Floats:
            moved[output] = self.scores[output] + step * moves
            slopes = (coefficients + step * direction)[:-1]
            penalty = (self._l2 * slopes + self._l1 * np.sign(slopes)) * (direction[:-1] / typical_move)
            loss_slope = (objective.gradients(moved)[output] * weighed_moves).sum()
            return np.array([loss_slope + penalty.sum()])

        return float(line_search(slope_at, 1, self.settings.longest_step(self.link) / typical_move)[0])

    @classmethod
    def average(cls, members: Members[Self]) -> LinearSum:
        stages = np.arange(1, max(n_rounds for _, n_rounds, _ in members) + 1)
        parts = []
        for booster, n_rounds, share in members:
            history = share * np.array(booster.history)[np.minimum(stages, n_rounds)]
            parts.append(booster.design.model(history[:, -1], history[:, :-1]))
        first = parts[0]
        offsets = average_start(members) + sum(part.offsets for part in parts)
        for part in parts:  # each fold has means of its own
            offsets += part.shift_to(first.means)
        return LinearSum(first.n_levels, first.means, offsets, np.sum([part.coefficients for part in parts], axis=0))
