"""Single decision trees, and the parameters of growth that forests share with them."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import Bunch, Tags

from weald.data.folds import hold_out, inner_folds
from weald.data.training import TrainingSet, prepare_validation
from weald.estimators.base import Classifier, Estimator, Regressor, summarised, with_parameters
from weald.estimators.constraints import directions
from weald.estimators.parameters import (
    AUTO,
    NONE,
    NOT_NEGATIVE,
    SHARE,
    Parameter,
    count_features,
    count_rows,
    number,
    one_of,
    whole,
)
from weald.estimators.tree_view import TreeView, impurity_importances, paths_to
from weald.methods import pruning
from weald.methods.features.text import with_text_scores
from weald.methods.fit import Context, Fit
from weald.methods.members import model_of
from weald.methods.pruning import WeakestLinks
from weald.methods.tree import TreeSettings, grow_tree, on_rows
from weald.model.anatomy import alone
from weald.model.model import Model
from weald.model.scorers import TreeSum
from weald.model.tree import Tree
from weald.runtime.arrays import Floats
from weald.runtime.memory import explaining_shortage
from weald.runtime.threads import count_threads, map_in_threads

AUTO_BINS = 65_535  # the most that 16 bits hold, beside a code for missing values
_PRUNING_FOLDS = 5

CLASS_CRITERION = Parameter(
    [one_of("gini", "entropy", "log_loss")], 'The impurity that splits reduce. "log_loss" is "entropy".'
)
NUMBER_CRITERION = Parameter(
    [one_of("squared_error", "friedman_mse", "absolute_error", "poisson")],
    'What splits reduce. A leaf predicts its mean, or under "absolute_error" its median.',
)
_SYNONYMS = {
    "log_loss": "entropy",
    "friedman_mse": "squared_error",
    "log_rank": "squared_error",
}  # each pair chooses the same splits


@with_parameters
class GrowsTrees(Estimator):
    criterion: str = "gini"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: Any = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    max_bins: Any = None
    monotonic_cst: Any = None

    _takes_several_targets: ClassVar[bool] = True
    _glossary: ClassVar[dict[str, Parameter]] = {
        "criterion": CLASS_CRITERION,
        "min_samples_split": Parameter(
            [whole(2), SHARE], "The fewest rows in a node that is split: a count or a share."
        ),
        "min_weight_fraction_leaf": Parameter(
            [number("from 0 to 0.5", lambda x: 0 <= x <= 0.5)], "The least share of the total weight in a leaf."
        ),
        "min_impurity_decrease": Parameter(
            [NOT_NEGATIVE], "The least that a split must take off the weighted mean impurity of the tree's leaves."
        ),
    }

    def _settings(self, data: TrainingSet) -> TreeSettings:
        """How a member of an ensemble is grown with these parameters."""
        if data.y.ndim == 2 and self._criterion not in ("gini", "squared_error"):
            raise ValueError(f"criterion={self.criterion!r} is for one target. Several take only the default.")
        if self.criterion == "poisson" and data.y.min() < 0:
            raise ValueError(
                f"Some value(s) of y are negative, down to {data.y.min():g}, which criterion='poisson' forbids."
            )
        return TreeSettings(
            criterion=self._criterion,
            max_depth=self.max_depth,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_split=count_rows(self.min_samples_split, data.n_rows),
            min_samples_leaf=count_rows(self.min_samples_leaf, data.n_rows),
            min_weight_fraction_leaf=self.min_weight_fraction_leaf,
            min_impurity_decrease=self.min_impurity_decrease,
            max_features=self._count_features(data.schema.n_features),
            max_bins=AUTO_BINS if self.max_bins == "auto" else self.max_bins,
            monotonic_cst=directions(self.monotonic_cst, data.schema, data.task),
        )

    @property
    def _criterion(self) -> str:
        return _SYNONYMS.get(self.criterion, self.criterion)

    def _count_features(self, n_features: int) -> int:
        asked = self._auto_max_features(n_features) if self.max_features == "auto" else self.max_features
        return count_features(asked, n_features)

    def _auto_max_features(self, n_features: int) -> int:
        return n_features


@with_parameters
class DecisionTree(GrowsTrees):
    splitter: str = "best"
    pruning: str | None = None
    pruning_rule: str = "best"
    ccp_alpha: Any = "auto"
    cv: Any = "auto"
    validation_fraction: float = 0.25

    _glossary: ClassVar[dict[str, Parameter]] = {
        "splitter": Parameter([one_of("best", "random")], "Try every threshold of a feature, or one drawn at random."),
        "pruning": Parameter(
            [one_of("cost_complexity", "reduced_error"), NONE], "How held-out rows are used to cut the tree back."
        ),
        "pruning_rule": Parameter(
            [one_of("best", "one_se")],
            "Take the subtree of least held-out error, or the smallest within one standard error of it.",
        ),
        "ccp_alpha": Parameter(
            [NOT_NEGATIVE, AUTO], 'The price of a leaf in cost-complexity pruning. "auto" leaves it to `pruning`.'
        ),
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit, pruning by the validation rows if given. Rows that are split off instead obey `groups` and `time`."""
        with explaining_shortage(self, X):
            context, data = self._context(), self._prepare(X, y, sample_weight, groups, time)
            validation = prepare_validation(data, X_val, y_val, sample_weight_val, getattr(self, "class_weight", None))
            return self._keep(summarised(self._fit(data, context, validation), data, y))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Grow a tree aside, and give its nested subtrees' `ccp_alphas`, `impurities` (costs) and `n_leaves`."""
        context = self._context()
        table = self._links(with_text_scores(self._prepare(X, y, sample_weight), context.n_threads), context).table()
        return Bunch(
            ccp_alphas=np.array(table["ccp_alpha"]),
            impurities=np.array(table["cost"]),
            n_leaves=np.array(table["n_leaves"]),
        )

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches."""
        return self._scorer.leaves(model_of(self).schema.encode(X), count_threads(self.n_jobs))[:, 0]

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of the nodes that each row passes."""
        return paths_to(only_tree(self), self.apply(X))

    def get_depth(self) -> int:
        """The most splits from the root to a leaf."""
        return len(only_tree(self).levels()) - 1

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return only_tree(self).n_leaves

    @property
    def tree_(self) -> TreeView:
        """A copy of the nodes, as arrays with scikit-learn's names."""
        return TreeView._of(only_tree(self), model_of(self), self._criterion)

    @property
    def max_features_(self) -> int:
        """How many features `max_features` draws for each split."""
        return self._count_features(model_of(self).schema.n_features)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that splits removed."""
        return impurity_importances(self._scorer, model_of(self).schema, self._criterion)

    @property
    def _scorer(self) -> TreeSum:
        scorer = model_of(self).scorer
        assert isinstance(scorer, TreeSum)
        return scorer

    @property
    def _is_plain(self) -> bool:
        """Whether `_settings` says all about this tree, so that an ensemble can grow it on the ensemble's own bins."""
        prunes = self.pruning is not None or self.ccp_alpha != "auto"
        declares = not (isinstance(self.categorical_features, str | None) and isinstance(self.text_features, str))
        return not (prunes or declares)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.pruning is None and self.ccp_alpha == "auto"
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags

    @property
    def _cost(self) -> str:
        return self._criterion

    def _settings(self, data: TrainingSet) -> TreeSettings:
        return replace(super()._settings(data), random_thresholds=self.splitter == "random")

    def _fit(self, data: TrainingSet, context: Context, validation: TrainingSet | None = None) -> Fit:
        alpha_is_given = self.ccp_alpha != "auto"
        if alpha_is_given and self.pruning == "reduced_error":
            raise ValueError("ccp_alpha is for cost-complexity pruning. Leave it out with pruning='reduced_error'.")
        if validation is not None and (alpha_is_given or self.pruning is None):
            raise ValueError("X_val would go unused: it needs `pruning` to be set, and ccp_alpha to be 'auto'.")
        if (self.pruning or alpha_is_given) and not data.task.is_plain:
            raise ValueError(
                "Pruning is for one target. With several, limit the tree by min_samples_leaf or max_depth."
            )
        data = with_text_scores(data, context.n_threads)
        validation = validation and validation.as_read_by(data.schema)
        if self.pruning and not alpha_is_given:
            data = data.with_relative_weights()
        if self.pruning or alpha_is_given:
            pruning.check_scale(data)
        if self.pruning == "reduced_error":
            return Fit(self._model_from(self._prune_by_reduced_error(data, validation, context), data))
        if self.pruning == "cost_complexity" or alpha_is_given:
            return self._prune_by_cost_complexity(data, validation, context)
        return Fit(self._model_from(self._grow(data, context), data))

    def _model_from(self, tree: Tree, data: TrainingSet) -> Model:
        return Model(data.schema, data.task, self._scorer_of(tree, data))

    def _scorer_of(self, tree: Tree, data: TrainingSet) -> TreeSum:
        return alone(tree, data.schema.n_features)

    def _grow(self, data: TrainingSet, context: Context) -> Tree:
        return grow_tree(data, self._settings(data), context.seed, context.n_threads)

    def _links(self, data: TrainingSet, context: Context) -> WeakestLinks:
        return WeakestLinks.of(self._grow(data, context), self._cost)

    def _prune_by_reduced_error(self, data: TrainingSet, validation: TrainingSet | None, context: Context) -> Tree:
        if validation is None:
            fold = hold_out(data, self.cv, fraction=self.validation_fraction, seed=context.seed)
            if fold is None:
                return self._grow(data, context)
            data, validation = data.take(fold[0]), data.take(fold[1])
        cost = "misclassification" if data.task.n_classes else self._criterion
        return pruning.prune_by_reduced_error(self._grow(data, context), validation, cost)

    def _prune_by_cost_complexity(self, data: TrainingSet, validation: TrainingSet | None, context: Context) -> Fit:
        links, held_out = self._links(data, context), None
        table = links.table()
        if self.ccp_alpha != "auto":
            alpha = self.ccp_alpha
        else:
            if validation is None:
                table, row, held_out = self._cross_validate(data, table, context)
            else:
                table = pruning.held_out_table(table, [(links, validation)], self._cost)
                row = pruning.choose_subtree(table, self.pruning_rule)
            alpha = table["ccp_alpha"].iloc[row]
        tree = links.subtree(alpha)
        table = table.assign(chosen=table["n_leaves"] == tree.n_leaves)
        return Fit(self._model_from(tree, data), held_out, {"ccp_alpha_": float(alpha), "pruning_table_": table})

    def _cross_validate(
        self, data: TrainingSet, table: pd.DataFrame, context: Context
    ) -> tuple[pd.DataFrame, int, Floats | None]:
        """The table with its held-out errors, the row that they choose, and that subtree's held-out responses."""
        folds = inner_folds(data, self.cv, n_folds=_PRUNING_FOLDS, seed=context.seed)
        if not folds:
            return table, 0, None
        trials = map_in_threads(
            lambda fold: (self._links(on_rows(data, fold[0]), context), data.take(fold[1])), folds, context.n_threads
        )
        table = pruning.held_out_table(table, trials, self._cost)
        row = pruning.choose_subtree(table, self.pruning_rule)
        alpha = pruning.typical_alphas(table)[row]
        responses = np.full((data.n_rows, data.task.n_outputs), np.nan)
        for (_, test), (links, rows) in zip(folds, trials, strict=True):
            responses[test] = self._scorer_of(links.subtree(alpha), data).scores(rows.X, 1)
        return table, row, responses


@with_parameters
class DecisionTreeClassifier(DecisionTree, Classifier):
    """A classification tree: exact and unpruned, unless told otherwise.

    Attributes
    ----------
    pruning_table_, ccp_alpha_
        After cost-complexity pruning: a row for each nested subtree, and the price of a leaf that was used.
    """

    pruning_cost: str = "impurity"
    smoothing: float = 0.0

    _glossary: ClassVar[dict[str, Parameter]] = {
        "pruning_cost": Parameter(
            [one_of("impurity", "misclassification")], "What cost-complexity pruning weighs against the leaves."
        ),
        "smoothing": Parameter(
            [number("from 0 and below 1", lambda x: 0 <= x < 1)],
            "The part of each probability that comes from the classes' shares of the whole table, not from the leaf.",
        ),
    }

    def _scorer_of(self, tree: Tree, data: TrainingSet) -> TreeSum:
        plain = super()._scorer_of(tree, data)
        return replace(plain, weights=np.array([1.0 - self.smoothing]), offset=self.smoothing * data.prior)

    @property
    def _is_plain(self) -> bool:
        return super()._is_plain and self.class_weight is None and not self.smoothing

    @property
    def _cost(self) -> str:
        return self._criterion if self.pruning_cost == "impurity" else self.pruning_cost


@with_parameters
class DecisionTreeRegressor(DecisionTree, Regressor):
    """A regression tree: exact and unpruned, unless told otherwise.

    Attributes
    ----------
    pruning_table_, ccp_alpha_
        After cost-complexity pruning: a row for each nested subtree, and the price of a leaf that was used.
    """

    criterion: str = "squared_error"

    _glossary: ClassVar[dict[str, Parameter]] = {"criterion": NUMBER_CRITERION}


def only_tree(estimator: DecisionTree) -> Tree:
    return estimator._scorer.trees[0]
