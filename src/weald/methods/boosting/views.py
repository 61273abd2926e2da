"""The features that a booster sees. Those that learn from the target differ from fold to fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from weald.data.folds import Fold
from weald.data.schema import Schema
from weald.data.training import TrainingSet
from weald.losses import Loss, SquaredError
from weald.losses.communicator import ALONE
from weald.losses.joint import JointLoss
from weald.losses.objective import Objective
from weald.methods.features.cross_fits import Learned, targets_of, with_signals
from weald.methods.features.proposal import Proposal
from weald.methods.features.text import learn_texts
from weald.model.linear import LinearSum
from weald.model.model import Model
from weald.runtime.arrays import Floats, Matrix

_MANY_LEVELS = 100  # trees overfit such a category, so where it has statistics they stand in for it


@dataclass(frozen=True, eq=False)
class View:
    tables: Sequence[TrainingSet]  # one for each fold, or one for them all
    validation: TrainingSet | None = None
    unblanked: Matrix | None = None  # the rows as a frozen model reads them, if the tables hide some of its features

    @property
    def schema(self) -> Schema:
        return self.tables[0].schema

    def table(self, fold: int) -> TrainingSet:
        return self.tables[fold % len(self.tables)]

    def extended(self, learned: Sequence[Learned], blanked: Sequence[int] = ()) -> "View":
        """Its features keep their places, so that a tree of the narrower view is also one of the wider."""
        if not learned:
            return self
        schema, tables = self.schema.deriving(*self.schema.derived, *(each.block for each in learned)), []
        for fold in range(max(len(self.tables), *(len(each.values) for each in learned))):
            narrow = self.table(fold)
            X = np.empty((narrow.n_rows, schema.n_features), order="F")
            np.concatenate([narrow.X, *(each.values[fold % len(each.values)] for each in learned)], axis=1, out=X)
            X[:, list(blanked)] = np.nan
            tables.append(replace(narrow, schema=schema, X=X, cache={}))
        return View(tables, self.validation and self.validation.as_read_by(schema))


@dataclass(frozen=True, eq=False)
class Deriver:
    """It makes the views of one table and its folds."""

    data: TrainingSet
    folds: Sequence[Fold]
    validation: TrainingSet | None
    loss: Loss
    n_threads: int

    @cached_property
    def stand_in(self) -> TrainingSet:
        """The rows with a target that features and pilots can learn: classes, or numbers without an offset."""
        data = self.data
        if data.offsets is not None:  # what the offsets leave to be learned
            objective = Objective.of(self.loss, data, ALONE)
            signals = -objective.gradients(objective.first_scores(objective.start(self.n_threads)))
        elif data.task.n_classes:
            return data
        else:  # a loss that shrugs off wild targets goes by their ranks
            fits_mean = self.loss.link != "identity" or isinstance(self.loss, SquaredError | JointLoss)
            signals = targets_of(data, by_rank=not fits_mean)
        return with_signals(data, signals)

    @property
    def targets(self) -> Floats:
        return targets_of(self.stand_in)

    def plain_view(self, frozen: Model | None = None) -> View:
        """The columns' own features and the scores of any text, after those of a model that is built on."""
        own = View([self.data], self.validation)
        if not (self.data.schema.text_columns or (frozen and frozen.schema.derived)):
            return own
        texts = learn_texts(self.data, self.targets, self.folds, self.n_threads)
        if frozen is None or frozen.schema.derived == tuple(each.block for each in texts):  # so of the same rows
            return own.extended(texts)
        # The earlier features may have seen these rows' targets, so new trees must not lean on them.
        shape = 1, self.data.n_rows
        hidden = [Learned(block, np.full((*shape, block.n_features), np.nan)) for block in frozen.schema.derived]
        view = own.extended(hidden + ([] if isinstance(frozen.scorer, LinearSum) else texts))
        return replace(view, unblanked=self.data.as_read_by(view.schema).X)

    def derived_view(self, plain: View, proposal: Proposal) -> View:
        schema = self.data.schema
        replaced = [j for j, k in proposal.pairs if j == k and len(schema.columns[j].levels) > _MANY_LEVELS]
        learned = proposal.learn(self.data, self.targets, self.folds, self.n_threads)
        return plain.extended(learned, schema.first_features[replaced].tolist())
