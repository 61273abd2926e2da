"""The general ensemble: a weighted sum of any estimators."""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch, Tags

from weald.data.folds import is_auto
from weald.data.training import TrainingSet
from weald.estimators.base import Classifier, Estimator, Regressor, with_parameters
from weald.estimators.parameters import ARRAY, Parameter, instance_of, one_of
from weald.methods.blending import held_out_responses, learn_weights
from weald.methods.fit import Context, Fit
from weald.methods.members import (
    are_foreign,
    check_member,
    committee_of,
    fit_member,
    limited_by_members,
    model_of,
    seeded_clone,
)
from weald.methods.samples import SAMPLE_SCHEMA, is_of_samples, table_or_samples
from weald.model.committee import Committee, Rule
from weald.model.model import Model
from weald.runtime.arrays import Floats

_N_FOLDS = 5


@with_parameters
class _WeightedEnsemble(Estimator):
    estimators: Sequence[tuple[str, Any]] = field(kw_only=False)
    weights: Any = "auto"
    cv: Any = "auto"

    _glossary: ClassVar[dict[str, Parameter]] = {
        "estimators": Parameter(
            [instance_of(list | tuple, "list")], 'The members, as (name, estimator) pairs. "drop" leaves one out.'
        ),
        "weights": Parameter(
            [one_of("auto", "equal"), ARRAY],
            'A number for each member, or "equal", or "auto" to learn them from out-of-fold predictions.',
        ),
        "voting": Parameter([one_of("soft", "hard")], "Whether members give their probabilities, or one vote each."),
    }

    @property
    def estimators_(self) -> list[Any]:
        return list(self._fitted_estimators)

    @property
    def named_estimators_(self) -> Bunch:
        return Bunch(**dict(zip(self._kept(), self.estimators_, strict=True)))

    @property
    def weights_(self) -> Floats:
        return self._committee.weights.copy()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also each member by its name, and its parameters as `name__parameter`."""
        parameters: dict[str, Any] = super().get_params(deep=deep)
        for name, member in self._named().items() if deep else ():
            inner = member.get_params() if hasattr(member, "get_params") and not isinstance(member, type) else {}
            parameters |= {name: member} | {f"{name}__{key}": value for key, value in inner.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """A member's name replaces that member, and `name__parameter` sets one of its parameters."""
        self.estimators = parameters.pop("estimators", self.estimators)
        if self._named().keys() & parameters.keys():
            self.estimators = [(name, parameters.pop(name, member)) for name, member in self.estimators]
        super().set_params(**parameters)
        return self

    @classmethod
    def _of_fitted(cls, members: Sequence[tuple[str, Any]], weights: Floats, data: TrainingSet) -> Self:
        """A fitted blend of members that are already fitted on `data`."""
        blend = cls([(name, clone(member)) for name, member in members], weights=np.asarray(weights).tolist())
        return blend._keep(blend._combine([member for _, member in members], blend._given_weights(), data))

    @property
    def _hands_table_on(self) -> bool:
        return is_auto(self.categorical_features) and are_foreign(self._kept().values())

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
        prepare = partial(super()._prepare, y=y, sample_weight=sample_weight, groups=groups, time=time, like=like)
        return table_or_samples(prepare, X, self._hands_table_on and not isinstance(time, str))

    def _fit(self, data: TrainingSet, context: Context) -> Fit:
        self._check_members()
        seed, vote = context.seed, self._rule == "vote"
        weights = None if is_auto(self.weights) else self._given_weights()
        members = [fit_member(member, data, fold_seed=seed) for member in self._prepared_members(seed)]
        if weights is None:
            held_out = [
                held_out_responses(each, data, self.cv, n_folds=_N_FOLDS, seed=seed, vote=vote) for each in members
            ]
            weights = learn_weights(members, held_out, data)
        return self._combine(members, weights, data)

    def _combine(self, members: list[Any], weights: Floats, data: TrainingSet) -> Fit:
        committee = committee_of(members, weights, self._rule, data.task)
        return Fit(Model(data.schema, data.task, committee), estimators=members)

    def _prepared_members(self, seed: int) -> Iterator[Any]:
        """Each is the model that it would be alone with this `random_state`, but a second of its class must differ."""
        kinds = list(map(type, self._kept().values()))
        for m, member in enumerate(self._kept().values()):
            is_as_alone = isinstance(self.random_state, Integral) and type(member) not in kinds[:m]
            yield self._prepared(member, int(self.random_state) if is_as_alone else seed + m)

    def _prepared(self, member: Any, seed: int) -> Any:
        """A clone that takes from the blend the seed and threads that it has not set for itself."""
        member = seeded_clone(member, seed)
        if isinstance(member, Estimator) and member.n_jobs is None:
            member.n_jobs = self.n_jobs  # a subclass need not have it as a parameter
        return member

    def _given_weights(self) -> Floats:
        count = len(self.estimators)
        weights = np.ones(count) if isinstance(self.weights, str) else np.asarray(self.weights)
        are_numbers = weights.shape == (count,) and weights.dtype.kind in "iuf"
        is_kept = [name in self._kept() for name, _ in self.estimators]
        if not (are_numbers and (weights >= 0).all() and 0 < weights[is_kept].sum() < np.inf):
            raise ValueError(
                f"weights must be {count} finite numbers, one for each member, none negative and not all 0, "
                f"but is {self.weights!r}."
            )
        return np.asarray(weights[is_kept] / weights[is_kept].sum(), np.float64)

    def _check_members(self) -> None:
        named = self._named()
        if not self._kept() or len(named) < len(self.estimators):
            raise ValueError("estimators must be a list of one or more (name, estimator) pairs, with distinct names.")
        for name in named:
            if "__" in name or name in self.get_params(deep=False):
                raise ValueError(f"A member cannot be named {name!r}, which would be read as a parameter.")
        for name, member in self._kept().items():
            check_member(member, self, f"The member {name!r}")

    def _named(self) -> dict[str, Any]:
        """Whatever is well formed, since parameters may be read before they are checked."""
        pairs = self.estimators if isinstance(self.estimators, list | tuple) else ()
        return {p[0]: p[1] for p in pairs if isinstance(p, list | tuple) and len(p) == 2 and isinstance(p[0], str)}

    def _kept(self) -> dict[str, Any]:
        return {name: each for name, each in self._named().items() if not (isinstance(each, str) and each == "drop")}

    @property
    def _rule(self) -> Rule:
        return "vote" if getattr(self, "voting", "soft") == "hard" else "mean"

    @property
    def _committee(self) -> Committee:
        committee = model_of(self).scorer
        assert isinstance(committee, Committee)
        return committee

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__() and is_of_samples(self._model.schema):
            self._model = replace(self._model, schema=SAMPLE_SCHEMA)

    def __sklearn_tags__(self) -> Tags:
        return limited_by_members(super().__sklearn_tags__(), self._named().values())


@with_parameters
class WeightedEnsembleClassifier(_WeightedEnsemble, Classifier):
    """A weighted mean of any classifiers' probabilities or votes.

    Attributes
    ----------
    weights_ : array
        The weight of each member. They are non-negative and sum to 1.
    estimators_, named_estimators_ : list, Bunch
        The members, fitted on all the rows.
    """

    voting: str = "soft"


@with_parameters
class WeightedEnsembleRegressor(_WeightedEnsemble, Regressor):
    """A weighted mean of any regressors' predictions.

    Attributes
    ----------
    weights_ : array
        The weight of each member. They are non-negative and sum to 1.
    estimators_, named_estimators_ : list, Bunch
        The members, fitted on all the rows.
    """
