"""Noticing several rows for each person or thing, where no `groups` were given.

Shuffled folds then test on entities that the model has seen, so it is rewarded for learning them by heart.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.data.copies import split_units
from weald.data.schema import listing
from weald.data.training import TrainingSet
from weald.methods.boosting.pilot import fly_pilot
from weald.methods.boosting.views import View
from weald.methods.features.cross_fits import targets_of, with_signals
from weald.methods.fit import Context
from weald.runtime.arrays import IndexArray
from weald.runtime.notices import warn

_FEWEST_ROWS, _MOST_ROWS = 200, 40_000
_MOST_COLUMNS = 200
_FEWEST_ENTITIES = 30
_LARGEST_ENTITY = 50  # rows, on average
_FEWEST_STEADY = 3  # columns
_N_KEYS = 6
_LEAST_GAP = 0.03  # between the losses on known and on new entities


class _RepeatedEntityWarning(UserWarning):
    matter = "repeated entities"  # so that a command says it once, though each fold may name other columns


def warn_of_entities(data: TrainingSet, context: Context) -> None:
    """Columns that keep their values together are the sign. Two pilots then measure whether it matters."""
    if not data.rows_are_independent or not isinstance(data.X, np.ndarray) or data.n_rows < _FEWEST_ROWS:
        return
    rows = np.arange(min(data.n_rows, _MOST_ROWS))
    if (units := split_units(data)) is not None:  # copies are kept together already
        rows = rows[units[rows] == rows]
    features = data.schema.first_features[:_MOST_COLUMNS]
    codes = np.array([pd.factorize(data.X[rows, j], use_na_sentinel=False)[0] for j in features])
    rng = np.random.default_rng(context.seed)
    found = [(steady, _entities(codes[steady])) for steady in _steady_columns(codes, rng)]
    found = [(steady, entities) for steady, entities in found if _are_entities(entities)]
    if not found or context.deadline.has_passed:
        return
    steady, entities = max(found, key=lambda each: len(each[0]))
    if _are_learned_by_heart(data.take(rows), entities, rng, context):
        by_variety = steady[np.argsort(-codes[steady].max(axis=1), kind="stable")]
        shared = listing([data.schema.names[j] for j in by_variety])
        warn(
            f"Several rows seem to belong to one person or thing: they share {shared}. "
            "The model learns those by heart, and will do worse on new ones than its held-out loss says. If it is "
            "meant for new ones, pass groups (--group in a command) with an identifier for each. If those columns "
            "follow the date, pass time instead.",
            _RepeatedEntityWarning,
        )


def _steady_columns(codes: NDArray[np.intp], rng: np.random.Generator) -> Iterator[IndexArray]:
    """Those that hardly change between neighbouring rows, or between rows that share a value of a varied column."""
    n_rows, n_values = codes.shape[1], codes.max(axis=1) + 1
    by_chance = np.array([np.square(np.bincount(column) / n_rows).sum() for column in codes])

    def steady(first: IndexArray, second: IndexArray, least: float) -> IndexArray:
        agreement = (codes[:, first] == codes[:, second]).mean(axis=1)
        return np.flatnonzero((by_chance < 0.95) & (agreement - by_chance >= least * (1 - by_chance)))

    yield steady(np.arange(n_rows - 1), np.arange(1, n_rows), 0.45)  # two rows an entity make half the neighbours
    keys = np.flatnonzero((n_values >= _FEWEST_ENTITIES) & (n_values <= 0.75 * n_rows))
    shuffled = rng.permutation(n_rows)
    for key in keys[np.argsort(-n_values[keys], kind="stable")[:_N_KEYS]]:
        order = shuffled[np.argsort(codes[key, shuffled], kind="stable")]
        order = order[np.bincount(codes[key])[codes[key, order]] <= _LARGEST_ENTITY]  # a common value marks no one
        if len(pairs := np.flatnonzero(np.diff(codes[key, order]) == 0)) >= _FEWEST_ENTITIES:
            yield steady(order[pairs], order[pairs + 1], 0.8)


def _entities(codes: NDArray[np.intp]) -> IndexArray:
    entities = np.arange(codes.shape[1]) * (len(codes) < _FEWEST_STEADY)
    for column in codes:
        entities = pd.factorize(entities * (column.max() + 1) + column)[0]
    return entities


def _are_entities(entities: IndexArray) -> bool:
    return bool(max(_FEWEST_ENTITIES, len(entities) / _LARGEST_ENTITY) <= entities.max() + 1 <= 0.75 * len(entities))


def _are_learned_by_heart(data: TrainingSet, entities: IndexArray, rng: np.random.Generator, context: Context) -> bool:
    """The same rows are tested by a pilot that saw their entities' other rows, and by one that saw strangers."""
    data = data if data.task.n_classes else with_signals(data, targets_of(data, by_rank=True))
    third, is_heads = rng.integers(3, size=entities.max() + 1)[entities], rng.random(data.n_rows) < 1 / 3
    tested, is_shared = np.flatnonzero((third == 0) & is_heads), third == 1
    if len(tested) < 10:
        return False
    known, new = (
        fly_pilot(View([data]), (np.flatnonzero(is_shared | (~is_heads & (third == side))), tested), context).loss
        for side in (0, 2)
    )
    return bool(known < 1 and new > known * (1 + max(_LEAST_GAP, 2 / np.sqrt(len(tested)))))
