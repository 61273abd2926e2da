"""Which features to derive: those that a table suggests, and those that a screening keeps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from weald.data.derived.arithmetic import Arithmetic
from weald.data.derived.base import Derived
from weald.data.derived.linear import LinearScores
from weald.data.derived.statistics import Statistics
from weald.data.folds import Fold
from weald.data.training import TrainingSet
from weald.methods.features import linear, statistics
from weald.methods.features.cross_fits import CrossFits, Learned
from weald.runtime.arrays import Floats

_FEW_VALUES = 10  # trees do well enough with a number or a lone category of no more
_SAME_UNIT = 2  # two numbers whose spreads differ by less are added as they stand
_MOST_LEVELS = 2**24  # so that the keys of pairs fit 63 bits


@dataclass(frozen=True)
class Proposal:
    """All are by the positions of columns."""

    pairs: tuple[tuple[int, int], ...] = ()  # of categories. A lone one is a pair with itself.
    sums: tuple[tuple[int, int, float], ...] = ()  # of numbers, with a factor as in Arithmetic
    linear: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.pairs or self.sums or self.linear)

    @classmethod
    def of(cls, blocks: Sequence[Derived]) -> "Proposal":
        """That a model's derived features came from."""
        pairs, sums, columns = [], [], []
        for block in blocks:
            if isinstance(block, Statistics):
                pairs += [(first, second) for first, second in block.pairs.tolist()]
            elif isinstance(block, Arithmetic):
                sums += list(zip(block.left.tolist(), block.right.tolist(), block.factors.tolist(), strict=True))
            elif isinstance(block, LinearScores):
                columns += sorted(block.columns.tolist())
        return cls(tuple(pairs), tuple(sums), tuple(columns))

    def learn(self, data: TrainingSet, targets: Floats, folds: Sequence[Fold], n_threads: int) -> list[Learned]:
        firsts, learned = first_features(data), []
        if self.pairs:
            fits = CrossFits.of(data, targets, folds, statistics.N_PARTS)
            learned.append(statistics.learn_statistics(data, firsts, self.pairs, fits))
        if self.sums:
            left, right, factors = zip(*self.sums, strict=True)
            block = Arithmetic(np.array(left, np.int32), np.array(right, np.int32), np.array(factors))
            with np.errstate(all="ignore"):
                learned.append(Learned(block, block.compute(firsts, {})[None]))
        if self.linear:
            fits = CrossFits.of(data, targets, folds, linear.N_PARTS)
            learned.append(linear.learn_linear(data, firsts, self.linear, fits, n_threads))
        return learned

    def strongest(self, gains: Floats, n_targets: int, n_kept: int, least_gain: float) -> "Proposal":
        """`gains` has an entry for each feature that `learn` makes."""
        widths = [1 + n_targets] * len(self.pairs) + [1] * len(self.sums) + [n_targets] * bool(self.linear)
        totals = np.add.reduceat(gains, np.cumsum([0, *widths[:-1]]))
        is_kept = np.zeros(len(totals), bool)
        is_kept[np.argsort(-totals, kind="stable")[:n_kept]] = True
        flags = iter(is_kept & (totals > least_gain))
        pairs, sums = (
            tuple(each for each in self.pairs if next(flags)),
            tuple(each for each in self.sums if next(flags)),
        )
        return Proposal(pairs, sums, self.linear if next(flags, False) else ())


def propose(data: TrainingSet, ranked: Sequence[int], n_categories: int, n_numbers: int) -> Proposal:
    """From the columns that may be used, which are `ranked` with the strongest first."""
    columns, firsts = data.schema.columns, first_features(data)
    n_values = {j: len(np.unique(firsts[:, j])) for j in ranked}
    usable = [j for j in ranked if n_values[j] > 1 and columns[j].n_unordered_levels < _MOST_LEVELS]
    categories = [j for j in usable if columns[j].n_unordered_levels > 2]
    singles = [(j, j) for j in categories if n_values[j] > _FEW_VALUES][: 2 * n_categories]
    numbers = [j for j in usable if columns[j].kind in ("number", "date") and n_values[j] > _FEW_VALUES]
    spreads = {j: linear.spread_of(firsts[:, j]) for j in numbers[:n_numbers]}
    sums = [
        (*pair, factor) for pair in combinations(spreads, 2) for factor in _factors(*map(spreads.__getitem__, pair))
    ]
    pairs = (*singles, *combinations(categories[:n_categories], 2))
    return Proposal(pairs, tuple(sums), tuple(sorted(usable)) if len(usable) > 1 else ())


def first_features(data: TrainingSet) -> Floats:
    return np.asarray(data.X[:, data.schema.first_features], np.float64)


def _factors(left_spread: float, right_spread: float) -> Iterator[float]:
    yield 0.0
    if right_spread and 1e-300 < (ratio := left_spread / right_spread) < 1e300:
        factor = 1.0 if 1 / _SAME_UNIT < ratio < _SAME_UNIT else float(f"{ratio:.3g}")
        yield from (factor, -factor)
