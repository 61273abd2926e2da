"""Drop features that nearly repeat others."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from weald.data.containers import open_table, select_columns
from weald.data.encoding import learn_schema
from weald.data.schema import Schema
from weald.runtime.arrays import Matrix

_DECIMALS = 12  # what differs by less than this is a tie, not a matter for rounding errors to settle


class CorrelationFilter(SelectorMixin, BaseEstimator):
    """Drop columns until no two of those left are correlated above a cutoff.

    Of the most correlated pair, the member with the higher mean absolute correlation goes, or the later one in a tie.
    The means are computed once, over all numeric columns. Each correlation is Pearson's, on the rows where both columns
    are finite. Constant columns and those that are not numbers are kept.

    Parameters
    ----------
    cutoff : float from 0 to 1, default=0.9
        The highest absolute correlation that may remain.

    Attributes
    ----------
    dropped_ : list of str
        The columns that go, in the table's order. Columns without names are called x0, x1, ...
    support_ : ndarray of bool
        Whether each column is kept.
    """

    __module__ = "weald"  # where a pickle looks for it

    support_: NDArray[np.bool_]
    dropped_: list[str]
    n_features_in_: int
    _schema: Schema

    def __init__(self, cutoff: float = 0.9) -> None:
        self.cutoff = cutoff

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns to drop. `y` is ignored."""
        if not isinstance(self.cutoff, Real) or not 0 <= self.cutoff <= 1:
            raise ValueError(f"The 'cutoff' parameter must be a number from 0 to 1, not {self.cutoff!r}.")
        table = open_table(X)
        schema = learn_schema(table)
        is_number = np.array([column.kind == "number" for column in schema.columns])
        numbers = schema.encode(table)[:, np.flatnonzero(is_number[schema.feature_columns])]
        support = np.ones(len(is_number), bool)
        if is_number.any():
            support[is_number] = _survivors(_absolute_correlations(numbers), self.cutoff)

        names = np.array(schema.names, object)
        fitted = {"support_": support, "dropped_": names[~support].tolist(), "n_features_in_": len(names)}
        fitted |= {"_schema": schema} | ({"feature_names_in_": names} if schema.named else {})
        kept = {name: value for name, value in vars(self).items() if name != "feature_names_in_"}
        self.__dict__ = kept | fitted  # in one step, which Ctrl-C cannot split
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns, in the fitted order, in the same kind of container and with the same types."""
        check_is_fitted(self)
        positions = np.asarray(self._schema.locate(open_table(X)))
        return select_columns(X, positions[self.support_].tolist())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value.to_dict() if name == "_schema" else value for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if isinstance(state.get("_schema"), dict):  # release 0.1.0 pickled the schema itself
            self._schema = Schema.from_dict(state["_schema"])

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _survivors(correlations: NDArray[np.float64], cutoff: float) -> NDArray[np.bool_]:
    means = correlations.mean(axis=0).round(_DECIMALS)
    first, second = np.nonzero(np.triu(correlations > cutoff, 1))
    order = np.argsort(-correlations[first, second], kind="stable")
    keep = np.ones(len(means), bool)
    for i, j in zip(first[order].tolist(), second[order].tolist(), strict=True):
        if keep[i] and keep[j]:
            keep[i if means[i] > means[j] else j] = False
    return keep


def _absolute_correlations(X: Matrix) -> NDArray[np.float64]:
    """Over each pair's complete rows, and 0 where those are constant or fewer than three."""
    values, gaps = _conditioned_sparse(X) if sparse.issparse(X) else _conditioned_dense(X)
    squares = values * values
    n_gaps = gaps.sum(axis=0)
    # Entry (i, j) is a sum over column i, less its share in the rows where column j has a gap.
    counts = X.shape[0] - n_gaps[:, None] - n_gaps + _products(gaps, gaps)
    sums = values.sum(axis=0)[:, None] - _products(values, gaps)
    all_squares = squares.sum(axis=0)[:, None]
    means = sums / np.maximum(counts, 1)
    spreads = all_squares - _products(squares, gaps) - sums * means
    varies = spreads > all_squares * 10.0**-_DECIMALS
    defined = varies & varies.T & (counts >= 3)
    covariances = _products(values, values) - sums * means.T
    correlations = np.where(defined, np.abs(covariances), 0) / np.sqrt(np.where(defined, spreads * spreads.T, 1))
    return np.asarray(np.minimum(correlations.round(_DECIMALS), 1))


def _conditioned_dense(X: Matrix) -> tuple[Matrix, Any]:
    """Columns scaled and centred so that sums of squares neither overflow nor cancel, 0 in the gaps; and the gaps."""
    values = np.array(X, np.float64, order="F")
    gaps = ~np.isfinite(values)
    for column in values.T:
        _condition(column, centre=True)
    return values, sparse.csc_array(gaps).astype(np.float64)


def _conditioned_sparse(X: Matrix) -> tuple[Matrix, Any]:
    values = sparse.csc_array(X, dtype=np.float64, copy=True)
    gaps = values.copy()
    gaps.data = (~np.isfinite(values.data)).astype(np.float64)
    gaps.eliminate_zeros()
    for column in np.split(values.data, values.indptr[1:-1]):
        _condition(column, centre=len(column) == X.shape[0])  # a column with zeros is near enough to its centre
    return values, gaps


def _condition(column: NDArray[np.float64], *, centre: bool) -> None:
    known = np.isfinite(column)
    column[~known] = 0
    if column.any():
        column[:] = np.ldexp(column, -np.frexp(np.abs(column).max())[1])  # by a power of two, which is exact
        if centre:
            column[known] -= column[known].mean()


def _products(left: Matrix, right: Matrix) -> NDArray[np.float64]:
    products: Any = left.T @ right
    return np.asarray(products.toarray() if sparse.issparse(products) else products)
