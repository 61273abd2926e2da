"""What each parameter means and may be, said once for the checks and for every docstring."""

import inspect
import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions


class Parameter(NamedTuple):
    allowed: list[Any] | str  # in the form of scikit-learn's parameter constraints
    meaning: str

    def documented(self, name: str, default: Any) -> str:
        """Its entry in a docstring."""
        kinds = ["object"] if isinstance(self.allowed, str) else dict.fromkeys(map(_kind, self.allowed))
        optional = "" if default is inspect.Parameter.empty else f", default={default!r}"
        return f"{name} : {' or '.join(kinds)}{optional}\n    {self.meaning}"


def _kind(constraint: Any) -> str:
    if isinstance(constraint, StrOptions):
        return " or ".join(map(repr, sorted(constraint.options)))
    if isinstance(constraint, Interval):
        return "int" if constraint.type is Integral else "float"
    names = {"boolean": "bool", "array-like": "array", "random_state": "int or RandomState or None"}
    return str(names.get(constraint) or getattr(constraint, "__name__", constraint))


@dataclass(frozen=True)
class Unsaved:
    """Stands, in a loaded estimator, for a value that was code. Fitting again is refused until it is replaced."""

    kind: str


def one_of(*names: str) -> Any:
    return StrOptions(set(names))


def whole(least: int) -> Any:
    return Interval(Integral, least, 2**31 - 1, closed="both")


AUTO = one_of("auto")
SHARE = Interval(RealNotInt, 0, 1, closed="right")
PROPER_FRACTION = Interval(Real, 0, 1, closed="neither")
POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
CHECKED_ON_USE = "no_validation"

_N_JOBS = [Interval(Integral, None, -1, closed="right"), Interval(Integral, 1, 4096, closed="both"), None]

SHARED = {
    "categorical_features": Parameter(
        CHECKED_ON_USE, "Names, positions or flags of columns to treat as categories, beside those that hold text."
    ),
    "class_weight": Parameter(CHECKED_ON_USE, 'A weight for each label, or "balanced" for equal totals.'),
    "cv": Parameter(
        CHECKED_ON_USE, "How rows are split inside a fit: a number of folds, a splitter, or (train, test) pairs."
    ),
    "max_bins": Parameter([whole(2), AUTO, None], "The most bins of a numeric feature. None keeps every value apart."),
    "max_depth": Parameter([whole(1), None], "The most splits from the root to a leaf."),
    "max_features": Parameter(
        [whole(1), SHARE, one_of("auto", "sqrt", "log2"), None],
        "How many features are drawn for each split: a count, a share or a rule.",
    ),
    "max_leaf_nodes": Parameter([whole(2), None], "The most leaves of a tree, which then grows best split first."),
    "min_samples_leaf": Parameter([whole(1), SHARE], "The fewest rows in a leaf: a count or a share."),
    "n_jobs": Parameter(_N_JOBS, "The number of threads. None uses the cores that the process may use."),
    "random_state": Parameter(["random_state"], "The seed. With the same one, a fit gives the same bits."),
    "validation_fraction": Parameter([PROPER_FRACTION], "The share of the rows that is held out inside a fit."),
}


def count_features(max_features: Any, n_features: int) -> int:
    """`max_features` as a count. The estimator has settled "auto"."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(1, math.isqrt(n_features) if max_features == "sqrt" else int(math.log2(n_features)))
    if isinstance(max_features, Integral):
        return min(int(max_features), n_features)
    return max(1, int(max_features * n_features))


def count_rows(count_or_share: float, n_rows: int) -> int:
    return int(count_or_share) if isinstance(count_or_share, Integral) else math.ceil(count_or_share * n_rows)
