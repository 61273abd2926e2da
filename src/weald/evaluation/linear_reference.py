"""A ridge-penalised linear model, which shows whether a table needs trees at all."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.utils import Tags

from weald import losses
from weald.data import target
from weald.data.containers import open_table
from weald.data.derived.base import Texts
from weald.data.encoding import read_texts
from weald.data.folds import hold_out
from weald.data.schema import Schema
from weald.data.training import TrainingSet, prepare
from weald.losses.base import as_raw
from weald.runtime.arrays import Floats, Matrix
from weald.runtime.cancellation import check_for_interrupt
from weald.tasks import Classification, Regression

_PENALTIES = (1000, 100, 10, 1, 0.1)  # in rows of the mean weight
_ROWS_TO_CHOOSE_ON = 5_000
_MOST_DEVIATIONS = 8  # beyond which a number is cut off, so that one wild cell cannot sway all the slopes
_WORDS = HashingVectorizer(n_features=2**13, alternate_sign=False, binary=True)


class LinearReference(BaseEstimator):
    """Logistic regression, ridge regression or a model of a logarithm, by its `loss`. Pickles name this class here."""

    def __init__(self, loss: losses.Loss) -> None:
        self.loss = loss

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None, offset: Any = None
    ) -> Self:
        """The penalty is chosen on a quarter of the rows."""
        kind = Classification if isinstance(self.loss, losses.LogLoss) else Regression
        data = prepare(X, y, kind, sample_weight=sample_weight, groups=groups, time=time, offset=offset)
        self._design = _Design(data.schema, data.X)
        problem = _Objective(self.loss, data, self._design.of(data.X, data.texts()))
        self._task = data.task.boosted(self.loss.link, problem.n_scores)
        self.penalty_, start = problem.choose_penalty()
        self._coefficients = problem.in_units_of_y(problem.solve(np.arange(data.n_rows), self.penalty_, start))
        if data.task.n_classes:
            self.classes_ = data.task.labels
        return self

    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        return self._task.predict(self.predict_proba(X, offset))

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        schema = self._design.schema
        columns = self._design.of(schema.encode(X), read_texts(schema, open_table(X)))
        scores = columns @ self._coefficients[1:] + self._coefficients[0]
        return self._task.respond(scores if offset is None else scores + target.check_offsets(offset, len(scores)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if isinstance(self.loss, losses.LogLoss) else "regressor"
        return tags


class _Design:
    """Scaled numbers, and a column for each gap, level and word. Sparse, so that no thread reorders a sum.

    Numbers are standardised, unless most are zero. Those keep their zeros, and are about 1 where set, like a flag.
    """

    def __init__(self, schema: Schema, X: Matrix) -> None:
        self.schema, self.is_number = schema, schema.n_levels == 0
        cells = self._numbers(X).tocoo()
        self.is_full = 2 * np.bincount(cells.col, minlength=cells.shape[1]) > cells.shape[0]
        is_known = np.isfinite(cells.data) & ~self.is_full[cells.col]
        values, columns = cells.data[is_known], cells.col[is_known]
        reach = np.full(cells.shape[1], 1e-300)  # so that no square overflows
        np.maximum.at(reach, columns, np.abs(values))
        squares, counts = (np.bincount(columns, each, len(reach)) for each in ((values / reach[columns]) ** 2, None))
        self.scales = reach * np.sqrt(squares / np.maximum(counts, 1))
        full = np.ma.masked_invalid(cells.tocsc()[:, self.is_full].toarray())
        reach = np.abs(full).max(axis=0).filled(0) + 1e-300
        self.means, spreads = (each.filled(0) * reach for each in ((full / reach).mean(0), (full / reach).std(0)))
        self.scales = np.concatenate([spreads, self.scales[~self.is_full]])
        self.scales[self.scales == 0] = np.inf

    def _numbers(self, X: Matrix) -> Any:
        numbers = sparse.csc_array(X[:, self.is_number], dtype=np.float64)
        numbers.eliminate_zeros()
        return numbers

    def of(self, X: Matrix, texts: Texts) -> Any:
        numbers = self._numbers(X)
        centred = sparse.coo_array(numbers[:, self.is_full].toarray() - self.means)
        cells = sparse.hstack([centred, numbers[:, ~self.is_full]], format="coo")
        gaps = sparse.coo_array((np.isnan(cells.data) * 1.0, (cells.row, cells.col)), cells.shape)
        with np.errstate(invalid="ignore"):
            cells.data = np.nan_to_num(cells.data / self.scales[cells.col]).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        parts = [cells, gaps, *(3 * _WORDS.transform([text or "" for text in column]) for column in texts.values())]
        for feature in np.flatnonzero(~self.is_number):
            codes = X[:, feature] if isinstance(X, np.ndarray) else X[:, [feature]].toarray().ravel()
            places = np.arange(len(codes)), np.nan_to_num(codes + 1).astype(np.intp)
            parts.append(
                sparse.coo_array((np.ones(len(codes)), places), (len(codes), self.schema.n_levels[feature] + 1))
            )
        columns = sparse.hstack(parts, format="csr")
        columns.eliminate_zeros()
        return columns


class _Objective:
    """The first row of the coefficients is the intercept. Numbers are brought to a unit of their own."""

    def __init__(self, loss: losses.Loss, data: TrainingSet, columns: Any) -> None:
        self.loss, self.data, self.columns = loss, data, columns
        self.n_scores = loss._count_outputs(data.task.n_classes)
        self.weights = np.ones(data.n_rows) if data.weights is None else data.weights / data.weights.mean()
        self.y, self.offsets = data.y, np.zeros((data.n_rows, 1)) if data.offsets is None else data.offsets
        self.shift, self.unit = 0.0, 1.0
        if loss.link == "log":
            rate = data.y.sum() / np.exp(self.offsets).sum()
            self.y, self.offsets = data.y / data.y.mean(), self.offsets + np.log(rate / data.y.mean())
            self.shift = float(np.log(rate))
        elif not data.task.n_classes:
            left = data.y - self.offsets[:, 0]
            self.shift, self.unit = float(left.mean()), float(left.std()) or 1.0
            self.y, self.offsets = (left - self.shift) / self.unit, 0 * self.offsets

    def in_units_of_y(self, coefficients: Floats) -> Floats:
        scaled = coefficients * self.unit
        scaled[0] += self.shift
        return scaled

    def choose_penalty(self) -> tuple[float, Floats]:
        """From the heaviest down, for as long as held-out rows gain. Its coefficients are a start for the last fit."""
        best, least, start = 1.0, np.inf, np.zeros((self.columns.shape[1] + 1, self.n_scores))
        rows = np.sort(np.random.default_rng(0).permutation(self.data.n_rows)[:_ROWS_TO_CHOOSE_ON])
        if (split := hold_out(self.data.take(rows), "auto", fraction=0.25, seed=0)) is None:
            return best, start
        train, test = rows[split[0]], rows[split[1]]
        for penalty in _PENALTIES:
            found = self.solve(train, penalty, start)
            raw = as_raw((self.columns[test] @ found[1:] + found[0] + self.offsets[test]).T)
            if not (held_out := (self.weights[test] * self.loss.value(self.y[test], raw)).sum()) < least:
                break
            best, least, start = penalty, held_out, found
        return best, start

    def solve(self, rows: NDArray[np.intp], penalty: float, start: Floats) -> Floats:
        columns, y, shares = self.columns[rows], self.y[rows], self.weights[rows] / len(rows)
        across, offsets, ridge = columns.T, self.offsets[rows], penalty / len(rows)

        def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
            check_for_interrupt()
            intercept, slopes = np.split(flat.reshape(start.shape), [1])
            raw = as_raw((columns @ slopes + intercept + offsets).T)
            pulls = shares[:, None] * self.loss.gradient(y, raw).reshape(len(y), -1)
            total = (shares * self.loss.value(y, raw)).sum() + ridge * np.square(slopes).sum() / 2
            return total, np.vstack([pulls.sum(axis=0), across @ pulls + ridge * slopes]).ravel()

        options = {"maxiter": 100, "ftol": 1e-6}
        found = optimize.minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        return np.asarray(found.x.reshape(start.shape))
