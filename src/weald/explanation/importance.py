"""Which columns a model relies on."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from weald import _kernel
from weald.data import target
from weald.data.containers import open_table
from weald.estimators.base import Estimator
from weald.explanation.out_of_bag import out_of_bag_shuffler
from weald.explanation.shapley import explain
from weald.explanation.shuffling import Shuffler, make_shuffler
from weald.explanation.wrappers import Inner, advice_on, unwrap_to_explain
from weald.methods.members import as_member, model_of, task_of
from weald.runtime.arrays import Floats
from weald.runtime.threads import count_threads
from weald.tasks import SeveralNumbers

RowLoss: TypeAlias = Callable[[NDArray[Any], Floats], Floats]  # of the truth and the responses


def _brier(y: NDArray[Any], shares: Floats) -> Floats:
    n_classes = shares.shape[1]
    return np.asarray(
        np.square(shares - (y[:, None] == np.arange(n_classes))).sum(axis=1) / (2 if n_classes == 2 else 1)
    )


# The first of each is the default. Log loss is not, since one row that a forest gives no chance would swamp it.
_ROW_LOSSES: dict[str, dict[str, RowLoss]] = {
    "classification": {
        "brier": _brier,
        "log_loss": lambda y, shares: -_kernel.log(np.maximum(shares[np.arange(len(y)), y], np.finfo(np.float64).eps)),
        "accuracy": lambda y, shares: (shares.argmax(axis=1) != y).astype(np.float64),
    },
    "regression": {
        "rmse": lambda y, numbers: np.square(y - numbers[:, 0]),
        "mae": lambda y, numbers: np.abs(y - numbers[:, 0]),
    },
}


def importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    method: str = "permutation",
    out_of_bag: bool = False,
    metric: str | None = None,
    sample_weight: Any = None,
    n_repeats: int = 5,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """How much a fitted model relies on each column.

    Parameters
    ----------
    model : fitted estimator
        Permutation takes any that follows scikit-learn's interface. The other methods look for weald's estimator inside
        a pipeline, search or calibrator, and speak of the columns that it is given.
    X, y : table, target
        Rows that the model was not fitted on. "shap" needs no y, and "impurity" needs neither.
    method : "permutation", "impurity" or "shap"
        How much worse the metric gets when the column is shuffled; the column's share of the impurity that splits
        removed; or its mean absolute Shapley value.
    out_of_bag : bool
        X and y are a forest's training rows, and each is predicted by the trees that did not see it.
    metric : str, optional
        "brier" (the default), "log_loss" or "accuracy" for classes; "rmse" (the default) or "mae" for numbers.
    sample_weight : array, optional
        How much each row counts in the mean.
    n_repeats : int
        How often each column is shuffled.
    random_state : int, RandomState or None
        The seed of the shuffles.
    n_jobs : int, optional
        The number of threads. None takes the model's.

    Returns
    -------
    DataFrame
        `feature` and `importance`, largest first. Permutation adds `low` and `high`, a 95% interval that allows for the
        luck of both rows and shuffles, and `useful`, which is false where the column cannot be told from a useless one.
    """
    if method not in ("permutation", "impurity", "shap"):
        raise ValueError(f"method must be 'permutation', 'impurity' or 'shap', not {method!r}.")
    if method != "permutation" and (out_of_bag or metric is not None):
        raise ValueError(f"out_of_bag and metric belong to method='permutation', not to {method!r}.")
    check_is_fitted(model)
    if method == "impurity":
        inner = unwrap_to_explain(model)
        return _ranked({"importance": _impurity_shares(inner)}, inner.column_names)
    if X is None:
        raise ValueError(f"method={method!r} needs rows: pass X.")
    if method == "shap" or out_of_bag:
        inner = unwrap_to_explain(model)
        model, X = inner.estimator, inner.transform(X)
    n_rows = open_table(X).n_rows
    weights = np.ones(n_rows) if sample_weight is None else target.check_weights(sample_weight, n_rows)
    if method == "shap":
        return _ranked({"importance": _mean_absolute_shap(model, X, weights, n_jobs)}, inner.column_names)

    if not isinstance(n_repeats, Integral) or n_repeats < 1:
        raise ValueError(f"n_repeats must be a whole number, 1 or more, not {n_repeats!r}.")
    task = task_of(model)
    if not task.is_plain or (isinstance(model, Estimator) and model_of(model).needs_offset):
        raise ValueError(
            "Permutation needs one target of classes or numbers, and no offset. Use method='shap' or 'impurity'."
        )
    losses = _ROW_LOSSES[task.name]
    metric = next(iter(losses)) if metric is None else metric
    if metric not in list(losses):
        raise ValueError(f"metric must be one of {', '.join(map(repr, losses))} for this model, not {metric!r}.")
    truth = task.encode(y, n_rows)
    if out_of_bag:
        shuffler = out_of_bag_shuffler(model, X, y, sample_weight, n_jobs)
    else:
        is_native = isinstance(model, Estimator)
        n_threads = count_threads(model.n_jobs if is_native and n_jobs is None else n_jobs)
        shuffler = make_shuffler(
            as_member(model), model_of(model).schema.arrange(X) if is_native else X, task, n_threads
        )
    harm = _Harm(shuffler, losses[metric], truth, weights, n_repeats, check_random_state(random_state))
    rises = np.array([harm.of_shuffling(column) for column in range(len(_column_names(model, X)))])
    if metric == "rmse":
        rises = np.sqrt(np.maximum(harm.mean_loss + rises, 0)) - np.sqrt(harm.mean_loss)
    mean, low, high = rises.T
    return _ranked({"importance": mean, "low": low, "high": high, "useful": low > 0}, _column_names(model, X))


class _Harm:
    """The rise in the mean loss when a column is shuffled. Every column gets the same shuffles."""

    def __init__(
        self, shuffler: Shuffler, loss: RowLoss, y: NDArray[Any], weights: Floats, n_repeats: int, rng: Any
    ) -> None:
        # A row that was in every bag has no response.
        self.rows = np.flatnonzero((weights > 0) & ~np.isnan(shuffler.unshuffled[:, 0]))
        if len(self.rows) < 2:
            raise ValueError(f"Shuffling needs at least 2 rows that can be scored, but there are {len(self.rows)}.")
        self.shuffler, self.loss, self.y = shuffler, loss, y[self.rows]
        self.shares = weights[self.rows] / weights[self.rows].sum()
        self.losses = loss(self.y, shuffler.unshuffled[self.rows])
        self.mean_loss = float(np.sum(self.shares * self.losses))
        # Each row takes from the next in a random ring, so that none keeps its own value.
        self.donors = np.tile(np.arange(len(y)), (n_repeats, 1))
        for donors in self.donors:
            ring = rng.permutation(self.rows)
            donors[ring] = np.roll(ring, 1)

    def of_shuffling(self, column: int) -> tuple[float, float, float]:
        """The mean, and the ends of its 95% interval."""
        shuffled = (self.shuffler.shuffled(column, donors)[self.rows] for donors in self.donors)
        rises = np.array([self.loss(self.y, responses) for responses in shuffled]) - self.losses
        mean = float(np.sum(self.shares * rises.mean(axis=0)))
        # A row sways the mean twice: by its own loss, and by that of the row which takes its value.
        sways = self.shares * (rises - mean) / len(rises)
        as_donor = np.bincount(self.donors[:, self.rows].ravel(), sways.ravel(), self.donors.shape[1])[self.rows]
        n = len(self.rows)
        half = float(stdtrit(n - 1, 0.975) * np.sqrt(np.square(sways.sum(axis=0) + as_donor).sum() * n / (n - 1)))
        return mean, mean - half, mean + half


def _impurity_shares(inner: Inner) -> Floats:
    if not (isinstance(model := inner.estimator, Estimator) and hasattr(model, "feature_importances_")):
        advice = advice_on(inner) or " Use method='permutation'."
        raise ValueError(f"This {type(model).__name__} is not made of weald's trees.{advice}")
    return np.asarray(model.feature_importances_)


def _mean_absolute_shap(model: Any, X: Any, weights: Floats, n_jobs: int | None) -> Floats:
    explanation = explain(model, X, n_jobs=n_jobs)
    if isinstance(explanation, dict):
        raise ValueError(
            "A blend's members are explained on scales of their own. Pass one, or use method='permutation'."
        )
    sizes = np.average(np.atleast_3d(np.abs(explanation.values)), axis=0, weights=weights)
    if type(model_of(model).task) is SeveralNumbers:  # each has a unit of its own, so it gives shares
        totals = sizes.sum(axis=0)
        sizes = sizes / np.where(totals, totals, 1)
    return np.asarray(sizes.mean(axis=1))


def _column_names(model: Any, X: Any) -> list[str]:
    if isinstance(model, Estimator):
        return model_of(model).schema.names
    table = open_table(X)
    return table.labels if table.labels and table.named else [f"x{j}" for j in range(table.n_columns)]


def _ranked(columns: dict[str, Any], names: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame({"feature": names} | columns)
    return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
