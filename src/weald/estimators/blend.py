"""The general ensemble: a weighted sum of any estimators."""

from collections.abc import Iterator, Sequence
from dataclasses import field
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
from weald.methods.members import check_member, committee_of, fit_member, limited_by_members, model_of, seed_parameters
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
        "estimators": Parameter([instance_of(list | tuple, "list")], "The members, as (name, estimator) pairs."),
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
        return Bunch(**dict(zip(self._named(), self.estimators_, strict=True)))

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

    def _fit(self, data: TrainingSet, context: Context) -> Fit:
        self._check_members()
        seed, vote = context.seed, self._rule == "vote"
        weights = None if is_auto(self.weights) else self._given_weights()
        members = [fit_member(member, data) for member in self._prepared_members(seed)]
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
        kinds = [type(member) for _, member in self.estimators]
        for m, (_, member) in enumerate(self.estimators):
            is_as_alone = isinstance(self.random_state, Integral) and type(member) not in kinds[:m]
            yield self._prepared(member, int(self.random_state) if is_as_alone else seed + m)

    def _prepared(self, member: Any, seed: int) -> Any:
        """A clone that takes from the blend the seed and threads that it has not set for itself."""
        unset = {name: seed for name, value in seed_parameters(member).items() if value is None}
        if isinstance(member, Estimator) and member.n_jobs is None and self.n_jobs is not None:
            unset["n_jobs"] = self.n_jobs
        return clone(member).set_params(**unset)

    def _given_weights(self) -> Floats:
        count = len(self.estimators)
        weights = np.ones(count) if isinstance(self.weights, str) else np.asarray(self.weights)
        are_numbers = weights.shape == (count,) and weights.dtype.kind in "iuf"
        if not (are_numbers and (weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise ValueError(
                f"weights must be {count} finite numbers, one for each member, none negative and not all 0, "
                f"but is {self.weights!r}."
            )
        return np.asarray(weights / weights.sum(), np.float64)

    def _check_members(self) -> None:
        named = self._named()
        if not named or len(named) < len(self.estimators):
            raise ValueError("estimators must be a list of one or more (name, estimator) pairs, with distinct names.")
        for name, member in named.items():
            if "__" in name or name in self.get_params(deep=False):
                raise ValueError(f"A member cannot be named {name!r}, which would be read as a parameter.")
            check_member(member, self, f"The member {name!r}")

    def _named(self) -> dict[str, Any]:
        """Whatever is well formed, since parameters may be read before they are checked."""
        pairs = self.estimators if isinstance(self.estimators, list | tuple) else ()
        return {p[0]: p[1] for p in pairs if isinstance(p, list | tuple) and len(p) == 2 and isinstance(p[0], str)}

    @property
    def _rule(self) -> Rule:
        return "vote" if getattr(self, "voting", "soft") == "hard" else "mean"

    @property
    def _committee(self) -> Committee:
        committee = model_of(self).scorer
        assert isinstance(committee, Committee)
        return committee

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
