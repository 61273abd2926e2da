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
from weald.tasks import Classification, Regression, SeveralLabels, Task

_OF_CLASSES = ["label", "probabilities"]


def export(member: Member) -> ModelProto:
    model = _own(member)
    task = model.task
    outputs = list(task.outputs) if isinstance(task, Regression) and task.name != "classification" else _OF_CLASSES
    names = input_names(model.schema, [*outputs, *["offset"] * model.needs_offset])
    graph = Graph(names)
    scores = _scores(graph, model, Inputs(graph, model.schema, names), range(len(names)))
    if model.needs_offset:
        n_scores = model.scorer.n_scores
        offsets = graph.input("offset", float, [n_scores] * (n_scores > 1))
        scores = graph.apply("Sum", scores, graph.apply("Reshape", offsets, [-1, n_scores]))
    responses = _linked(graph, model.task, scores)
    if isinstance(task, SeveralLabels):
        labels = _as_labels(task.decode(np.repeat([[0], [1]], task.n_outputs, axis=1)))
        places = graph.apply("Cast", graph.apply("Greater", responses, 0.5), to=TensorProto.INT64)
        places = graph.apply("Add", graph.apply("Mul", places, task.n_outputs), np.arange(task.n_outputs))
        graph.output("label", graph.apply("Gather", labels.ravel(), places), labels.dtype, [task.n_outputs])
        graph.output("probabilities", responses, float, [task.n_outputs])
    elif isinstance(task, Regression):
        for name, columns in task.outputs.items():
            positions = np.arange(task.n_outputs)[columns]
            graph.output(name, graph.apply("Gather", responses, positions, axis=1), float, positions.shape)
    elif isinstance(task, Classification):
        labels = _as_labels(task.classes)
        graph.output("label", graph.apply("Gather", labels, _decided(graph, task, responses)), labels.dtype)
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


def _linked(graph: Graph, task: Task, scores: str) -> str:
    match task.link:
        case "identity" | "score":
            return scores
        case "sigmoid":  # the runtime's own is coarser than a double
            return graph.apply("Reciprocal", graph.apply("Sum", graph.apply("Exp", graph.apply("Neg", scores)), 1.0))
        case "logit":
            return graph.apply("Softmax", graph.apply("Pad", scores, [0, 1, 0, 0]))  # of 0 and the log-odds
        case "softmax":
            return graph.apply("Softmax", scores)
        case "log":
            return graph.apply("Exp", graph.apply("Clip", scores, -708.0, 708.0))  # the kernel's exp saturates
        case "sorted":
            return graph.apply_for(2, "TopK", scores, [task.n_outputs], largest=0)[0]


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
        responses = _linked(graph, member.task, _scores(graph, member, inputs, its_positions))
        answers.append(_answer(graph, committee, member.task, responses))
    weights = committee.weights[answered]
    if committee.rule == "median":
        return _weighted_median(graph, graph.apply("Concat", *answers, axis=1), weights)
    terms = [graph.multiply(answer, weight) for answer, weight in zip(answers, weights, strict=True)]
    return graph.divide(graph.apply("Sum", *terms), committee.divisor or weights.cumsum()[-1])


def _answer(graph: Graph, committee: Committee, member: Task, responses: str) -> str:
    """As `Task.adopt`."""
    if isinstance(committee.task, SeveralLabels):
        is_yes = graph.apply("Cast", graph.apply("Greater", responses, 0.5), to=TensorProto.DOUBLE)
        return is_yes if committee.rule == "vote" else responses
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


def _decided(graph: Graph, task: Classification, probabilities: str) -> str:
    """As `Classification.choose`."""
    if task.decision is None or task.decision.threshold is None:
        return _choices(graph, probabilities)
    positive, threshold = task.decision
    chances = graph.apply("Gather", probabilities, positive, axis=1)
    is_second = graph.apply("GreaterOrEqual" if positive else "Less", chances, threshold)
    return graph.apply("Cast", is_second, to=TensorProto.INT64)


def _choices(graph: Graph, probabilities: str) -> str:
    return graph.apply("ArgMax", probabilities, axis=1, keepdims=0)


def _as_labels(classes: NDArray[Any]) -> NDArray[Any]:
    """Numbers and booleans keep their type. Any other label becomes its text."""
    if classes.dtype.kind in "biuf":
        return classes
    return np.array([label if isinstance(label, bytes) else str(label) for label in classes.ravel()], object)
