"""The kernel's whole contract. A matrix is float32 or float64, dense with any strides or sparse."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Matrix: TypeAlias = Any
_Tree: TypeAlias = tuple[NDArray[Any], Any, _Floats, NDArray[np.int32]]  # as weald.model.tree.Tree

paths: list[str]  # the instruction sets that this processor can run
path: str  # the one in use

def watch(callback: Callable[[], None] | None) -> None:
    """Long loops on this thread call `callback` now and then. It stops them by raising, as Ctrl-C does."""

def trace(work: Callable[[], Any]) -> tuple[Any, list[tuple[int, _Floats]]]:
    """Call `work` on this thread alone. Its result comes with the threads and task times of each parallel step."""

def checkpoint() -> None:
    """Do what those loops do."""

# Maths that gives the same bits on every machine.

def exp(x: _Floats, /) -> _Floats:
    """Flat, and saturating at exp(-708) and exp(708)."""

def log(x: _Floats, /) -> _Floats:
    """Flat, of positive numbers. Zero gives about -709."""

def logistic(scores: _Floats, /) -> _Floats:
    """A row of two probabilities for each score."""

def softmax(scores: _Floats, /) -> _Floats: ...

# Bins.

class FeatureBins:
    """The extreme training values in each bin of a number, or the count of a category's levels."""

    lowest: _Floats
    highest: _Floats
    n_levels: int
    has_missing: bool
    def __init__(self, lowest: _Floats, highest: _Floats, n_levels: int, has_missing: bool) -> None: ...

def choose_bins(
    X: _Matrix, n_levels: NDArray[np.int32], weights: _Floats | None, max_bins: int, n_threads: int
) -> list[FeatureBins]: ...

class BinnedTable:
    n_rows: int
    n_features: int
    n_bins: int
    is_sparse: bool
    def __init__(self, X: _Matrix, bins: Sequence[FeatureBins], n_threads: int, in_panels: bool = True) -> None: ...

# Growing. The headers in kernel/grow explain each argument.

class Limits:
    def __init__(
        self,
        *,
        max_depth: int = 0,
        max_leaves: int = 0,
        min_rows_split: int = 2,
        min_rows_leaf: int = 1,
        min_weight_leaf: float = 0,
        min_gain: float = 0,
        max_features: int = 0,
        share_of_features: float = 1,
        random_thresholds: bool = False,
        category_guard: float = 0,
    ) -> None: ...

class Bag:
    """Which rows a tree sees. No draws means every row once. Without `chances`, all rows have the same."""

    n_draws: int
    with_replacement: bool
    def __init__(self, n_draws: int = 0, with_replacement: bool = False, chances: _Floats | None = None) -> None: ...
    def draw(self, seed: int, n_rows: int) -> NDArray[np.uint32]:
        """How often each row is in the bag of the tree with this seed."""

def grow_cart_trees(
    table: BinnedTable,
    *,
    targets: _Floats,
    weights: _Floats | None,
    repeats: _Floats | None,
    n_classes: int,
    criterion: str,
    exact: bool,
    fit_every_row: bool,
    sparse_values: bool = False,
    features_per_tree: int,
    limits: Limits,
    bag: Bag,
    seeds: NDArray[np.uint64],
    leaves: NDArray[np.int32] | None,
    n_threads: int,
    monotone: Sequence[int] = (),
) -> list[_Tree]:
    """`targets` may have several columns, of a like size. `monotone` rules out splits, but bounds no leaf."""

# Explanation.

def shapley_values(
    trees: tuple[_Tree, ...],
    weights: _Floats,
    outputs: NDArray[np.int32],
    n_outputs: int,
    X: _Matrix,
    n_threads: int,
    fixed: int = -1,
    is_known: bool = False,
) -> tuple[_Floats, _Floats]:
    """Of the sum that `Predictor` makes: rows x features x outputs, and each output's expected value.

    Whatever falls on an output below 0 is skipped. The feature `fixed` is taken as always known, or as never.
    """

class Penalties:
    def __init__(
        self,
        *,
        l1: float = 0,
        l2: float = 0,
        max_step: float = ...,
        monotone: Sequence[int] = (),
        interactions: Sequence[Sequence[int]] = (),
    ) -> None:
        """`interactions` has each feature's ascending groups. The features on a path must have one in common."""

class Cluster:
    """Where this machine's rows stand in a table that is spread over several. `table_weight` is 0 without weights.

    `allreduce(array, ufunc)` reduces an array over all the machines, in place. What it raises passes through `grow`.
    """

    def __init__(
        self,
        *,
        first_row: int,
        n_table_rows: int,
        table_weight: float,
        allreduce: Callable[[NDArray[Any], np.ufunc], object],
    ) -> None: ...

class GradientGrower:
    """Grows Newton trees. It remembers which leaf of the latest each row is in, the held-out rows too."""

    def __init__(
        self,
        table: BinnedTable,
        *,
        weights: _Floats | None,
        are_repeats: bool,
        observations: float = 0.0,
        held_out: NDArray[np.bool_] | None,
        limits: Limits,
        penalties: Penalties,
        n_threads: int,
        cluster: Cluster | None = None,
    ) -> None: ...
    def set_limits(self, limits: Limits) -> None: ...
    def grow(self, derivatives: _Floats, share_of_rows: float, seed: int) -> _Tree:
        """`derivatives` is a gradient and a hessian for each row, and may be overwritten."""

    def add_values(self, values: _Floats, rate: float, scores: _Floats) -> None: ...
    def write_leaves(self, out: NDArray[np.int32]) -> None:
        """A row that the tree did not learn from gets the number of nodes."""

class SketchGrower(GradientGrower):
    """It takes a sketch as its `derivatives`. The values of its trees are to be replaced by `vector_steps`."""

def empty_sketch(n_rows: int) -> _Floats: ...
def write_sketch(derivatives: _Floats, seed: int, out: _Floats, n_threads: int) -> None: ...
def add_to_leaves(
    derivatives: _Floats, leaves: NDArray[np.int32], weights: _Floats | None, sums: _Floats, n_threads: int
) -> None: ...
def vector_steps(tree: _Tree, sums: _Floats, penalties: Penalties) -> _Floats: ...
def settle_steps(tree: _Tree, penalties: Penalties, steps: _Floats) -> None:
    """From new steps of the leaves: fills in the other nodes', and clips all to the constraints."""

def descend(
    design: _Matrix, means: _Floats, weights: _Floats, l1: float, l2: float, residuals: _Floats, coefficients: _Floats
) -> None:
    """Coordinate descent on an elastic net, in place."""

# Losses. Scores have a row for each output, and `out` a gradient and a hessian for each score.

def squared_error(
    y: _Floats, scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int
) -> float: ...
def absolute_error(
    y: _Floats, scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int
) -> float: ...
def huber(
    y: _Floats, scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int, delta: float
) -> float: ...
def poisson(y: _Floats, scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int) -> float: ...
def tweedie(
    y: _Floats, scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int, power: float
) -> float: ...
def several_losses(
    y: _Floats, scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int, units: _Floats | None
) -> float:
    """`y` has a row for each output. With `units` it is the squared error in those, and otherwise the log loss."""

class CoxLoss:
    """Bound to `rows` of the times and events. One thread at a time may call it."""

    def __init__(self, first: _Floats, second: _Floats, weights: _Floats | None, rows: NDArray[np.intp]) -> None: ...
    def __call__(self, scores: _Floats, out: _Floats | None, n_threads: int) -> float: ...

class LambdaRank:
    """Likewise, of the gains and queries."""

    def __init__(
        self, first: _Floats, second: _Floats, weights: _Floats | None, rows: NDArray[np.intp], depth: int
    ) -> None: ...
    def __call__(self, scores: _Floats, out: _Floats | None, n_threads: int) -> float: ...

def count_concordant(
    stages: NDArray[np.intp], ranks: NDArray[np.intp], events: _Floats, weights: _Floats
) -> list[float]:
    """The weight of the concordant pairs, and of all that can be compared. See kernel/losses/concordance.hpp."""

def pinball(
    y: _Floats, scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int, levels: Sequence[float]
) -> float: ...
def log_loss(
    y: NDArray[np.int32], scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int
) -> float: ...
def exponential(
    y: NDArray[np.int32], scores: _Floats, weights: _Floats | None, out: _Floats | None, n_threads: int
) -> float: ...
def log_losses(y: NDArray[np.int32], scores: _Floats) -> _Floats: ...
def group_quantiles(
    targets: _Floats,
    scores: _Floats | None,
    as_sizes: bool,
    weights: _Floats | None,
    groups: NDArray[np.int32],
    n_groups: int,
    level: float,
    n_threads: int,
) -> _Floats: ...
def clipped_sums(
    targets: _Floats,
    scores: _Floats,
    weights: _Floats | None,
    groups: NDArray[np.int32],
    centres: _Floats,
    reach: float,
    scale: float,
    n_threads: int,
) -> NDArray[np.int64]: ...

# Derived features. `fits` has the arrays of a CrossFits, and `priors` has each fit's mean target.

def cross_fit_means(
    fits: object, targets: _Floats, priors: _Floats, keys: NDArray[np.int32], n_keys: int, smoothing: float
) -> tuple[_Floats, _Floats]:
    """Means above the prior and total weights: 2 x folds x rows, and by the last fit 2 x keys."""

def cross_fit_ridge(
    fits: object,
    targets: _Floats,
    priors: _Floats,
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: _Floats,
    n_columns: int,
    penalty: float,
    n_steps: int,
    n_threads: int,
) -> tuple[_Floats, _Floats]:
    """Of a design in compressed rows: scores above the prior, folds x rows, and the last fit's coefficients."""

def text_terms(
    points: NDArray[np.int32],
    lengths: NDArray[np.int64],
    characters: NDArray[np.int32],
    codes: NDArray[np.int32],
    has_runs: bool,
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Where each text's terms start, and the terms."""

def text_scores(
    points: NDArray[np.int32],
    lengths: NDArray[np.int64],
    characters: NDArray[np.int32],
    codes: NDArray[np.int32],
    has_runs: bool,
    vocabulary: NDArray[np.int32],
    table: NDArray[np.float32],
) -> _Floats: ...

# Prediction.

class Predictor:
    """Tree t adds `weights[t]` times its leaf's values to the outputs from `outputs[t]` on."""

    def __init__(
        self, trees: tuple[_Tree, ...], weights: _Floats, outputs: NDArray[np.int32], offset: _Floats, n_features: int
    ) -> None: ...
    def sums(self, X: _Matrix, n_threads: int) -> _Floats: ...
    def leaves(self, X: _Matrix, n_threads: int) -> NDArray[np.int32]:
        """The node that each row reaches in each tree."""

# Model files. The columns are those of kernel/pack/columns.hpp, in its order.

def trees_to_columns(trees: tuple[_Tree, ...], n_features: int) -> list[NDArray[np.uint64]]: ...
def trees_from_columns(
    columns: Sequence[tuple[NDArray[np.uint8], NDArray[np.uint64]]], n_levels: NDArray[np.int32] | None, n_threads: int
) -> list[_Tree]:
    """A column is its byte planes and its dictionary, which may be empty. Whatever is unsound is a ValueError."""
