"""What bagging and the forests share: bags, out-of-bag estimates and warm starts."""

import zlib
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from weald.data.training import TrainingSet
from weald.estimators.base import with_parameters
from weald.estimators.parameters import (
    AUTO,
    BOOLEAN,
    CALLABLE,
    NONE,
    Parameter,
    number,
    one_of,
    whole,
)
from weald.estimators.tree_models import TreeEnsemble
from weald.methods.bagging import AnyLearner, Bagger, Learner, OutOfBag, TreeLearner
from weald.methods.bags import Bags
from weald.methods.features.text import with_text_scores
from weald.methods.fit import Context, Fit
from weald.methods.members import model_of
from weald.methods.tree import TreeSettings
from weald.methods.weights import capped, share_of_average_row
from weald.model.committee import Committee
from weald.model.model import Model
from weald.runtime.arrays import Floats
from weald.runtime.notices import warn
from weald.runtime.threads import count_threads

# Without it, one row on which all trees agree and are wrong makes the log loss infinite.
PRIOR_VOTE = 0.25
_SAVED_OF_BAGS = ("seed", "n_rows", "n_draws", "with_replacement")


@with_parameters
class Bagged(TreeEnsemble):
    """A subclass says what is bagged, in `_learner`."""

    n_estimators: Any = "auto"
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: Any = False
    warm_start: bool = False

    _level: ClassVar[float] = 0.02
    _takes_several_targets: ClassVar[bool] = True
    _glossary: ClassVar[dict[str, Parameter]] = {
        "n_estimators": Parameter(
            [whole(1), AUTO], 'The number of members. "auto" adds them until the out-of-bag error levels off.'
        ),
        "bootstrap": Parameter([BOOLEAN], "Whether a member's rows are drawn with replacement."),
        "max_samples": Parameter(
            [whole(1), number("with a point, above 0", lambda x: not isinstance(x, Integral) and 0 < x < 2**31), NONE],
            "How many rows are drawn for a member: a count or a share. With `bootstrap` it may be more than all.",
        ),
        "oob_score": Parameter(
            [BOOLEAN, CALLABLE],
            "Whether to set the `oob_` attributes. A function of (y, predictions) replaces accuracy or R squared.",
        ),
        "warm_start": Parameter([BOOLEAN], "Whether a further fit on the same rows adds to the members."),
        "voting": Parameter([one_of("soft", "hard")], "Whether members give their probabilities, or one vote each."),
    }

    @property
    def n_estimators_(self) -> int:
        """The number of members."""
        return len(self._members())

    @property
    def in_bag_counts_(self) -> NDArray[np.uint32]:
        """How often each member (a row here) drew each row of the training table (a column here)."""
        n_members, draws = self.n_estimators_, self.draws_
        bags = Bags(**draws["bags"], chances=draws.get("chances"))
        counts = np.zeros((n_members, draws["n_given_rows"]), np.uint32)
        for of_member, seed in zip(counts, bags.seeds(n_members).tolist(), strict=True):
            of_member[slice(None) if draws["kept"] is None else draws["kept"]] = bags.counts(seed)
        return counts

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """The positions of each member's rows, with their repeats."""
        return [np.repeat(np.arange(len(counts)), counts) for counts in self.in_bag_counts_]

    def _learner(self, data: TrainingSet, bags: Bags) -> Learner:
        raise NotImplementedError

    def _tree_learner(self, data: TrainingSet, bags: Bags, settings: TreeSettings) -> TreeLearner:
        if self._votes and not data.task.is_plain:
            raise ValueError("voting='hard' is for one target. Several labels take the mean of the probabilities.")
        if self.n_estimators == "auto" or bags.leave_rows_out:
            data = data.with_relative_weights()
        # With pure leaves, weight would only make the trees fence in the heavy class more tightly.
        steers_classes = data.task.n_classes and (data.class_factors is not None or not data.weights_are_counts)
        is_open = not bags.with_replacement and not settings.min_weight_fraction_leaf
        if steers_classes and is_open and data.weights is not None:
            settings = replace(settings, min_weight_fraction_leaf=share_of_average_row(data.weights))
        return TreeLearner(data, bags, settings, self._votes, self._prior_vote(data), count_threads(self.n_jobs))

    def _rows_to_grow_on(self, data: TrainingSet) -> TrainingSet:
        return data

    def _chances(self, weights: Floats) -> Floats:
        return capped(weights)

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        like: Model | None = None,
        offset: Any = None,
    ) -> TrainingSet:
        """A model of format 1 may have read the same columns by older rules, and a warm start keeps to those."""
        data = super()._prepare(X, y, sample_weight, groups, time, like)
        if (
            self.warm_start
            and self.__sklearn_is_fitted__()
            and (model := model_of(self)).schema.deriving() != data.schema
        ):
            kinds = [
                [(c.name, c.kind.replace("text", "category")) for c in each.schema.columns] for each in (model, data)
            ]
            if kinds[0] == kinds[1] and np.array_equal(np.asarray(model.task.labels), np.asarray(data.task.labels)):
                return super()._prepare(X, y, sample_weight, groups, time, model)
        return data

    @property
    def _votes(self) -> bool:
        return getattr(self, "voting", None) == "hard"

    def _prior_vote(self, data: TrainingSet) -> float:
        return PRIOR_VOTE if is_classifier(self) else 0.0

    def _members(self) -> list[Any]:
        """In the form that the learner gives them."""
        scorer = model_of(self).scorer
        if isinstance(scorer, Committee):
            return list(zip(self._fitted_estimators, scorer.columns or (), strict=True))
        return list(self._trees.trees)

    def _fit(self, data: TrainingSet, context: Context) -> Fit:
        data, resumes = with_text_scores(data, context.n_threads), self.warm_start and self.__sklearn_is_fitted__()
        if resumes and not hasattr(self, "draws_"):
            raise ValueError("warm_start needs the rows that each member drew, which a converted model does not have.")
        bags = self._bags(data, self.draws_["bags"]["seed"] if resumes else context.seed)
        draws = {
            "bags": {name: getattr(bags, name) for name in _SAVED_OF_BAGS},
            "fingerprint": fingerprint(data),
            "n_given_rows": data.n_given_rows,
        }
        if resumes and all(self.draws_[name] == value for name, value in draws.items()):
            bags = replace(bags, chances=self.draws_.get("chances"))  # format 1 has none
        grown_on = self._rows_to_grow_on(data)
        learner = self._learner(grown_on, bags)
        members = self._members_to_resume(data, draws, learner) if resumes else []

        is_auto = self.n_estimators == "auto"
        out_of_bag = None
        if self.oob_score or (is_auto and bags.leave_rows_out):
            out_of_bag = OutOfBag(grown_on, self._prior_vote(data), keeps_curve=bool(self.oob_score))
        bagger = Bagger(learner, bags, members, out_of_bag, context)
        if is_auto:
            bagger.bag_until_level(self._level)
        else:
            bagger.bag(self.n_estimators)

        attributes: dict[str, Any] = {"draws_": draws | {"kept": data.kept, "chances": bags.chances}}
        if out_of_bag is not None and self.oob_score:
            attributes |= self._out_of_bag_attributes(data, out_of_bag)
        held_out = out_of_bag.responses() if out_of_bag is not None and data.rows_are_independent else None
        estimators = [estimator for estimator, _ in members] if isinstance(learner, AnyLearner) else ()
        return Fit(Model(data.schema, data.task, learner.combine(members)), held_out, attributes, estimators)

    def _bags(self, data: TrainingSet, seed: int) -> Bags:
        asked = 1.0 if self.max_samples is None else self.max_samples
        n_draws = int(asked) if isinstance(asked, int | np.integer) else max(1, round(asked * data.n_rows))
        if n_draws >= 2**31:
            raise ValueError(f"max_samples asks for {n_draws:,} rows a member, which is more than can be drawn.")
        if n_draws > data.n_rows and not self.bootstrap:
            raise ValueError(f"max_samples is {n_draws}, but without bootstrap there are only {data.n_rows} to draw.")
        weights = data.weights
        chances = self._chances(weights) if self.bootstrap and weights is not None and np.ptp(weights) else None
        bags = Bags(seed, data.n_rows, n_draws, bool(self.bootstrap), chances)
        if self.oob_score and not bags.leave_rows_out:
            raise ValueError("oob_score needs rows that are left out: set bootstrap=True, or a lower max_samples.")
        return bags

    def _members_to_resume(self, data: TrainingSet, draws: dict[str, Any], learner: Learner) -> list[Any]:
        model, members = model_of(self), self._members()
        same_kind = bool(self._fitted_estimators) == isinstance(learner, AnyLearner)
        same_table = model.schema == data.schema and np.array_equal(
            np.asarray(model.task.labels), np.asarray(data.task.labels)
        )
        if not (same_kind and same_table and all(self.draws_[name] == value for name, value in draws.items())):
            raise ValueError(
                "warm_start adds members to the last fit, so the rows, the estimator, bootstrap and max_samples must "
                "be the same. Set warm_start=False to start afresh."
            )
        if self.n_estimators != "auto" and self.n_estimators < len(members):
            raise ValueError(f"n_estimators is {self.n_estimators}, but warm_start keeps all {len(members)} members.")
        return members

    def _out_of_bag_attributes(self, data: TrainingSet, out_of_bag: OutOfBag) -> dict[str, Any]:
        if data.groups is not None:
            warn("Bags split groups, so oob_score_ flatters the model on new groups.")
        if data.times is not None:
            warn("Bags ignore time, so oob_score_ flatters the model on later rows.")
        responses = out_of_bag.responses()
        if n_unknown := np.count_nonzero(np.isnan(responses[:, 0])):
            warn(
                f"Some inputs do not have OOB scores: {n_unknown:,} of the {data.n_rows:,} rows were in every bag, so "
                "their predictions are NaN and oob_score_ leaves them out. Raise n_estimators, or lower max_samples."
            )
        by_given_row = np.full((data.n_given_rows, data.task.n_outputs), np.nan)
        by_given_row[slice(None) if data.kept is None else data.kept] = responses
        figures = {"oob_curve_": np.array(out_of_bag.curve), "oob_score_": self._score_out_of_bag(data, responses)}
        if is_classifier(self):
            return {"oob_decision_function_": by_given_row} | figures
        return {"oob_prediction_": data.task.predict(by_given_row)} | figures

    def _score_out_of_bag(self, data: TrainingSet, responses: Floats) -> float:
        task, known = data.task, ~np.isnan(responses[:, 0])
        if known.sum() < (1 if is_classifier(self) else 2):  # R squared needs two
            return np.nan
        y, predicted = data.y[known], task.choose(responses[known])
        if callable(self.oob_score):
            return float(self.oob_score(task.decode(y), task.decode(predicted)))
        weights = None if data.weights is None else data.weights[known]
        return self._score_encoded(task, y, responses[known], weights)


def fingerprint(data: TrainingSet) -> int:
    """Of the target, the weights and a few rows: enough to tell another table, at no cost beside a fit."""
    some = data.X[:: 1 + data.n_rows // 16, : data.schema.n_own_features]
    checksum = 0
    for part in (
        data.y,
        data.weights,
        np.asarray(some if isinstance(some, np.ndarray) else some.toarray(), np.float64),
    ):
        if part is not None:
            checksum = zlib.crc32(np.ascontiguousarray(part).view(np.uint8).data, checksum)
    return checksum
