"""What shapes one booster's steps."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from weald import _kernel
from weald.data.schema import Schema
from weald.tasks.links import Link

# On a logarithmic scale, the most that one round may move a score. Newton's step has no bound as hessians vanish.
_LONGEST_MOVE = 1.5
_CATEGORY_GUARD = 0.8  # the best split of noise in two gains 2 / pi of what a leaf for each level would
_LEAST_CLASS_HESSIAN = 1e-3  # in a leaf, so that splits are not spent on rows that are already certain
_SHARP_LEAVES = 16


@dataclass(frozen=True)
class BoostingSettings:
    """The defaults are those of one plain model."""

    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 20
    min_hessian_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: int | None = None
    max_features_per_tree: float = 1.0  # as a share
    subsample: float = 1.0
    splitter: str = "best"
    l1_regularization: float = 0.0
    l2_regularization: float = 0.0
    max_bins: int | None = 255
    vector_leaves: bool = False
    monotonic_cst: tuple[int, ...] = ()  # by feature; empty if there is none
    interaction_cst: tuple[tuple[int, ...], ...] | None = None  # groups of columns; the others make one more
    hessian_unit: float = 1.0  # of the loss. It is set just before boosting.

    def in_units(self, weight_unit: float, hessian_unit: float, has_own_l2: bool) -> "BoostingSettings":
        """A user's penalties are in the units of the given weights and loss. The recipe's counts typical rows."""
        l2 = self.l2_regularization / weight_unit if has_own_l2 else self.l2_regularization * hessian_unit
        own = {name: getattr(self, name) / weight_unit for name in ("l1_regularization", "min_hessian_leaf")}
        return replace(self, **own, l2_regularization=l2, hessian_unit=hessian_unit)

    def mixed_tree(self, seed: int) -> "BoostingSettings":
        """Of one tree under `splitter="mixed"`. Small trees with the best thresholds find steps that others miss."""
        if seed % 3:
            return replace(self, splitter="random")
        return replace(self, splitter="best", max_leaf_nodes=min(_SHARP_LEAVES, self.max_leaf_nodes or _SHARP_LEAVES))

    def limits(self, total_weight: float, link: Link) -> _kernel.Limits:
        least_hessian = _LEAST_CLASS_HESSIAN * min(1, 1e6 / total_weight)  # a rare class starts with its tiny share
        least_hessian *= self.hessian_unit if link in ("logit", "softmax", "sigmoid", "score") else 0
        return _kernel.Limits(
            max_depth=self.max_depth or 0,
            max_leaves=self.max_leaf_nodes or 0,
            min_rows_split=self.min_samples_split,
            min_rows_leaf=self.min_samples_leaf,
            min_weight_leaf=max(least_hessian, self.min_hessian_leaf),
            min_gain=self.min_impurity_decrease * total_weight,
            max_features=self.max_features or 0,
            share_of_features=self.max_features_per_tree,
            random_thresholds=self.splitter == "random",
            category_guard=_CATEGORY_GUARD,
        )

    def longest_step(self, link: Link) -> float:
        return np.inf if link in ("identity", "sorted") else _LONGEST_MOVE / self.learning_rate

    def penalties(self, link: Link, schema: Schema) -> _kernel.Penalties:
        return _kernel.Penalties(
            l1=self.l1_regularization,
            l2=self.l2_regularization,
            max_step=self.longest_step(link),
            monotone=self.monotonic_cst and self.monotonic_cst + (0,) * (schema.n_features - len(self.monotonic_cst)),
            interactions=self._groups_of_features(schema),
        )

    def constrains(self, schema: Schema) -> set[int]:
        """The columns under a constraint."""
        signed = {int(schema.feature_columns[feature]) for feature, sign in enumerate(self.monotonic_cst) if sign}
        return signed.union(*self.interaction_cst or ())

    @property
    def constraints(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CONSTRAINTS}

    def _groups_of_features(self, schema: Schema) -> list[list[int]]:
        """A derived feature is in the groups that hold all the columns which it is made of."""
        if self.interaction_cst is None:
            return []
        of_columns: list[set[int]] = [set() for _ in schema.columns]
        for number, group in enumerate(self.interaction_cst):
            for column in group:
                of_columns[column].add(number)
        of_columns = [groups or {len(self.interaction_cst)} for groups in of_columns]
        sources = [[j] for j in schema.feature_columns.tolist()]
        sources += [np.flatnonzero(row).tolist() for block in schema.derived for row in block.shares(len(of_columns))]
        return [sorted(set.intersection(*(of_columns[j] for j in columns))) for columns in sources]


CONSTRAINTS = ("monotonic_cst", "interaction_cst")
PARAMETERS = tuple(field.name for field in fields(BoostingSettings) if field.name != "hessian_unit")
