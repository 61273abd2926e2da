"""A whole model: its scorer, its link and its labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto

from weald.model.committee import Committee, Member
from weald.model.linear import LinearSum
from weald.model.model import Model
from weald.model.onnx.features import Inputs, input_names
from weald.model.onnx.graph import Graph
from weald.model.onnx.trees import tree_answers, tree_sum
from weald.model.scorers import TreeMedian, TreeSum
from weald.runtime.arrays import Floats
from weald.tasks import Classification, Regression, Task


def export(member: Member) -> ModelProto:
    model = _own(member)
    task = model.task
    names = input_names(
        model.schema, list(task.outputs) if isinstance(task, Regression) else ["label", "probabilities"]
    )
    graph = Graph(names)
    responses = _responses(graph, model, Inputs(graph, model.schema, names), range(len(names)))
    if isinstance(task, Regression):
        for name, columns in task.outputs.items():
            positions = np.arange(task.n_outputs)[columns]
            graph.output(name, graph.apply("Gather", responses, positions, axis=1), float, positions.shape)
    elif isinstance(task, Classification):
        labels = _as_labels(task.classes)
        graph.output("label", graph.apply("Gather", labels, _choices(graph, responses)), labels.dtype)
        graph.output("probabilities", responses, float, [len(labels)])
    else:
        raise ValueError(f"Cannot export a model for {task.name} to ONNX.")
    return graph.finish()


def _own(member: Member) -> Model:
    if not isinstance(member, Model):
        raise ValueError(
            f"Cannot export {type(member.estimator).__name__} to ONNX: only weald's trees and ensembles, and ensembles "
            "whose members are all of those, can be exported."
        )
    return member


def _responses(graph: Graph, model: Model, inputs: Inputs, positions: Sequence[int]) -> str:
    scores = _scores(graph, model, inputs, positions)
    match model.task.link:
        case "identity":
            return scores
        case "logit":
            return graph.apply("Softmax", graph.apply("Pad", scores, [0, 1, 0, 0]))  # of 0 and the log-odds
        case "softmax":
            return graph.apply("Softmax", scores)
        case "log":
            return graph.apply("Exp", graph.apply("Clip", scores, -708.0, 708.0))  # the kernel's exp saturates
        case "sorted":
            return graph.apply_for(2, "TopK", scores, [model.task.n_outputs], largest=0)[0]


def _scores(graph: Graph, model: Model, inputs: Inputs, positions: Sequence[int]) -> str:
    match model.scorer:
        case Committee() as committee:
            return _committee_scores(graph, committee, inputs, positions)
        case TreeSum() as trees:
            return tree_sum(graph, trees, inputs.features(model.schema, positions))
        case TreeMedian(members):
            answers = tree_answers(graph, members.trees, inputs.features(model.schema, positions))
            return _weighted_median(graph, answers, members.weights)
        case LinearSum() as linear:
            return _linear_scores(graph, linear, inputs.features(model.schema, positions))
    raise ValueError(f"Cannot export a {type(model.scorer).__name__} to ONNX.")


def _linear_scores(graph: Graph, linear: LinearSum, features: str) -> str:
    by_feature = linear.coefficients_by_feature()
    is_missing = graph.apply("IsNaN", features)
    centred = graph.apply("Where", is_missing, 0.0, graph.apply("Sum", features, -linear.means))
    slopes = np.where(linear.n_levels[:, None], 0.0, [coefficients[0] for coefficients in by_feature])
    terms = [graph.apply("MatMul", centred, slopes), linear.offsets[-1]]
    codes = graph.apply("Where", is_missing, -1.0, features)
    for feature in np.flatnonzero(linear.n_levels).tolist():
        effects = np.pad(by_feature[feature], [(0, 1), (0, 0)])  # a missing value takes the last row
        levels = graph.apply("Cast", graph.apply("Gather", codes, feature, axis=1), to=TensorProto.INT64)
        terms.append(graph.apply("Gather", effects, levels))
    return graph.apply("Sum", *terms)


def _committee_scores(graph: Graph, committee: Committee, inputs: Inputs, positions: Sequence[int]) -> str:
    answered = np.flatnonzero(committee.weights)
    answers = []
    for m in answered.tolist():
        its_positions = positions if committee.columns is None else [positions[j] for j in committee.columns[m]]
        member = _own(committee.members[m])
        answers.append(_answer(graph, committee, member.task, _responses(graph, member, inputs, its_positions)))
    weights = committee.weights[answered]
    if committee.rule == "median":
        return _weighted_median(graph, graph.apply("Concat", *answers, axis=1), weights)
    terms = [graph.multiply(answer, weight) for answer, weight in zip(answers, weights, strict=True)]
    return graph.divide(graph.apply("Sum", *terms), committee.divisor or weights.cumsum()[-1])


def _answer(graph: Graph, committee: Committee, member: Task, responses: str) -> str:
    """As `Task.adopt`."""
    if not isinstance(committee.task, Classification):
        columns = member.choose(np.arange(member.n_outputs, dtype=float)[None]).ravel()
        return graph.apply("Gather", responses, columns.astype(np.intp), axis=1)
    places = committee.task.as_responses(committee.task.places_of(member))
    if committee.rule == "vote":
        return graph.apply("Gather", places, _choices(graph, responses))
    return graph.apply("MatMul", responses, places)


def _weighted_median(graph: Graph, answers: str, weights: Floats) -> str:
    ascending, order = graph.apply_for(2, "TopK", answers, [len(weights)], largest=0)
    below = graph.apply("CumSum", graph.apply("Gather", weights, order), 1)
    half = graph.apply("Div", graph.apply("Gather", below, [-1], axis=1), 2.0)
    is_past_half = graph.apply("Cast", graph.apply("GreaterOrEqual", below, half), to=TensorProto.INT32)
    return graph.apply("GatherElements", ascending, graph.apply("ArgMax", is_past_half, axis=1), axis=1)


def _choices(graph: Graph, probabilities: str) -> str:
    return graph.apply("ArgMax", probabilities, axis=1, keepdims=0)


def _as_labels(classes: NDArray[Any]) -> NDArray[Any]:
    """Numbers and booleans keep their type. Any other label becomes its text."""
    if classes.dtype.kind in "biuf":
        return classes
    return np.array([label if isinstance(label, bytes) else str(label) for label in classes], object)
