"""Survival curves: a booster's from one baseline hazard, and a forest's from the training rows in its leaves."""

from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from weald import _kernel
from weald.data.training import TrainingSet
from weald.methods.quantiles import LeafTargets, find_leaf_targets
from weald.model.scorers import TreeSum
from weald.runtime.arrays import Floats
from weald.tasks import Regression
from weald.tasks.survival import LifeTable


class BaselineHazard(TypedDict):
    times: Floats  # of the events, ascending
    cumulative_hazard: Floats  # of a row whose risk is 0


class LeafHistories(LeafTargets):
    events: NDArray[np.bool_]  # of the `targets`, which are the times


def find_baseline_hazard(data: TrainingSet, log_risks: Floats) -> BaselineHazard:
    """By Breslow."""
    table = LifeTable.of(data.y, data.weights, _kernel.exp(log_risks))
    times = table.times[table.events > 0]
    return BaselineHazard(times=times, cumulative_hazard=table.cumulative_hazard(times))


def proportional_survival(baseline: BaselineHazard, log_risks: Floats, times: Floats) -> Floats:
    hazards = np.append(0, baseline["cumulative_hazard"])[baseline["times"].searchsorted(times, "right")]
    return _kernel.exp(-np.outer(_kernel.exp(log_risks), hazards)).reshape(len(log_risks), len(times))


def as_event_rates(data: TrainingSet) -> TrainingSet:
    """A regression whose leaves hold their events over the expected ones (LeBlanc and Crowley 1992).

    A row's weight is the events that were to be expected of it. A split by squared error then maximises Peto's form of
    the log-rank statistic, with those expectations taken from the whole table.
    """
    expected = LifeTable.of(data.y, data.weights).cumulative_hazard(data.y["time"])
    expected = np.maximum(expected, expected[expected > 0].min(initial=1))
    weights = expected if data.weights is None else expected * data.weights
    rates = data.y["event"] / expected
    return replace(data, task=Regression(), y=rates, weights=weights, weights_are_counts=False, cache={})


def find_leaf_histories(forest: TreeSum, data: TrainingSet, n_threads: int) -> LeafHistories:
    kept = find_leaf_targets(forest, replace(data, y=data.y["time"]), n_threads)
    return LeafHistories(**kept, events=data.y["event"][np.argsort(data.y["time"], kind="stable")])


def forest_survival(forest: TreeSum, kept: LeafHistories, leaves: NDArray[np.int32], times: Floats) -> Floats:
    """From the mean of the Nelson-Aalen curves of the leaves that each row reaches (Ishwaran et al. 2008)."""
    ascending, places = np.unique(times, return_inverse=True)
    columns, hazards, first_node = ascending.searchsorted(kept["targets"]), np.zeros((len(leaves), len(ascending))), 0
    for tree, reached in zip(forest.trees, leaves.T, strict=True):
        starts = kept["starts"][first_node : (first_node := first_node + len(tree.nodes)) + 1]
        rows, nodes = kept["rows"][starts[0] : starts[-1]], np.repeat(np.arange(len(tree.nodes)), np.diff(starts))
        steps = _hazard_steps(kept, rows, nodes, starts - starts[0])
        by_node = np.bincount(
            nodes * (len(ascending) + 1) + columns[rows], steps, len(tree.nodes) * (len(ascending) + 1)
        )
        hazards += by_node.reshape(len(tree.nodes), -1)[:, :-1].cumsum(axis=1)[reached]
    return _kernel.exp(-hazards / len(forest.trees)).reshape(hazards.shape)[:, places]


def _hazard_steps(kept: LeafHistories, rows: NDArray[Any], nodes: NDArray[Any], starts: NDArray[Any]) -> Floats:
    """What each row adds to the cumulative hazard of its leaf, in which the rows ascend in time."""
    weights, times = kept["weights"][rows], kept["targets"][rows]
    before = np.append(0, weights.cumsum())
    begins_tie = np.append(True, (np.diff(times) != 0) | (np.diff(nodes) != 0))
    at_risk = before[starts[nodes + 1]] - before[np.flatnonzero(begins_tie)[begins_tie.cumsum() - 1]]
    return np.asarray(kept["events"][rows] * weights / np.maximum(at_risk, weights))
