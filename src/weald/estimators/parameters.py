"""What each parameter means and may be, said once for the checks and for every docstring."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class ParameterError(ValueError, TypeError):
    """Both, as scikit-learn's is."""


class Allowed(NamedTuple):
    kind: str  # in a docstring
    in_words: str  # in an error
    test: Callable[[Any], object]


class Parameter(NamedTuple):
    allowed: Sequence[Allowed]
    meaning: str

    def documented(self, name: str, default: Any) -> str:
        """Its entry in a docstring."""
        optional = "" if default is inspect.Parameter.empty else f", default={default!r}"
        return (
            f"{name} : {' or '.join(dict.fromkeys(each.kind for each in self.allowed))}{optional}\n    {self.meaning}"
        )


@dataclass(frozen=True)
class Unsaved:
    """Stands, in a loaded estimator, for a value that was code. Fitting again is refused until it is replaced."""

    kind: str


def check(name: str, value: Any, allowed: Sequence[Allowed], owner: str) -> None:
    if not any(each.test(value) for each in allowed):
        wanted = " or ".join(each.in_words for each in allowed)
        raise ParameterError(f"The {name!r} parameter of {owner} must be {wanted}, not {value!r}.")


def one_of(*names: str) -> Allowed:
    listed = " or ".join(map(repr, sorted(names)))
    return Allowed(listed, listed, lambda value: isinstance(value, str) and value in names)


def whole(least: int, most: int = 2**31 - 1) -> Allowed:
    in_words = f"a whole number from {least} to {most:,}"
    return Allowed("int", in_words, lambda value: isinstance(value, Integral) and least <= int(value) <= most)


def number(in_words: str, test: Callable[[Any], object]) -> Allowed:
    return Allowed("float", f"a number {in_words}", lambda value: isinstance(value, Real) and test(value))


def instance_of(kind: Any, name: str) -> Allowed:
    return Allowed(name, f"a {name}", lambda value: isinstance(value, kind))


def _is_array(value: Any) -> bool:
    return not np.isscalar(value) and any(hasattr(value, name) for name in ("__len__", "shape", "__array__"))


AUTO = one_of("auto")
NONE = Allowed("None", "None", lambda value: value is None)
BOOLEAN = instance_of(bool | np.bool_, "bool")
MAPPING = instance_of(Mapping, "dict")
ARRAY = Allowed("array", "an array", _is_array)
CALLABLE = Allowed("callable", "a function", callable)
SHARE = number("with a point, above 0 and at most 1.0", lambda x: not isinstance(x, Integral) and 0 < x <= 1)
PROPER_FRACTION = number("between 0 and 1", lambda x: 0 < x < 1)
POSITIVE = number("above 0", lambda x: 0 < x < math.inf)
SECONDS = number("of seconds above 0", lambda x: x > 0 and not isinstance(x, bool))
NOT_NEGATIVE = number("from 0 up", lambda x: 0 <= x < math.inf)
SEED = [whole(0, 2**32 - 1), instance_of(np.random.RandomState, "RandomState"), NONE]
CHECKED_ON_USE = [Allowed("object", "anything", lambda value: True)]

_N_JOBS = [whole(1, 4096), Allowed("int", "a negative one", lambda n: isinstance(n, Integral) and int(n) < 0), NONE]

SHARED = {
    "categorical_features": Parameter(
        CHECKED_ON_USE, "Names, positions or flags of columns to treat as categories, beside those that hold strings."
    ),
    "class_weight": Parameter(CHECKED_ON_USE, 'A weight for each label, or "balanced" for equal totals.'),
    "cv": Parameter(
        CHECKED_ON_USE, "How rows are split inside a fit: a number of folds, a splitter, or (train, test) pairs."
    ),
    "max_bins": Parameter([whole(2), AUTO, NONE], "The most bins of a numeric feature. None keeps every value apart."),
    "max_depth": Parameter([whole(1), NONE], "The most splits from the root to a leaf."),
    "max_features": Parameter(
        [whole(1), SHARE, one_of("auto", "sqrt", "log2"), NONE],
        "How many features are drawn for each split: a count, a share or a rule.",
    ),
    "max_leaf_nodes": Parameter([whole(2), NONE], "The most leaves of a tree, which then grows best split first."),
    "min_samples_leaf": Parameter([whole(1), SHARE], "The fewest rows in a leaf: a count or a share."),
    "monotonic_cst": Parameter(
        [ARRAY, MAPPING, NONE], "1 (never falls), -1 (never rises) or 0 for each column, or a dict by name."
    ),
    "n_jobs": Parameter(_N_JOBS, "The number of threads. None uses the cores that the process may use."),
    "random_state": Parameter(SEED, "The seed. With the same one, a fit gives the same bits."),
    "text_features": Parameter(
        CHECKED_ON_USE, 'Names, positions or flags of the columns that hold free text. "auto" finds them. None is none.'
    ),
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
