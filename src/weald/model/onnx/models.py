"""A whole model: its scorer, its link and its labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto

from weald.data.target import encode_labels
from weald.model.committee import Committee, as_votes
from weald.model.linear import LinearSum
from weald.model.model import Model
from weald.model.onnx.features import Inputs, input_names
from weald.model.onnx.graph import Graph
from weald.model.onnx.trees import tree_answers, tree_sum
from weald.model.scorers import TreeMedian, TreeSum
from weald.runtime.arrays import Floats

_MEDIAN, _ENDS = 1, [0, 2]  # among the responses of an IntervalRegressor


def export(estimator: Any) -> ModelProto:
    model = _model_of(estimator)
    numbers = ["prediction", "interval"] if _gives_intervals(estimator) else ["prediction"]
    names = input_names(model.schema, numbers if model.classes is None else ["label", "probabilities"])
    graph = Graph(names)
    responses = _responses(graph, model, Inputs(graph, model.schema, names), range(len(names)))
    if model.classes is not None:
        labels = _as_labels(model.classes)
        graph.output("label", graph.apply("Gather", labels, _choices(graph, responses)), labels.dtype)
        graph.output("probabilities", responses, float, [len(labels)])
    elif _gives_intervals(estimator):
        graph.output("prediction", graph.apply("Gather", responses, _MEDIAN, axis=1), float)
        graph.output("interval", graph.apply("Gather", responses, _ENDS, axis=1), float, [2])
    elif (n_scores := _count_scores(model)) == 1:
        graph.output("prediction", graph.apply("Squeeze", responses, [1]), float)
    else:
        graph.output("prediction", responses, float, [n_scores])
    return graph.finish()


def _model_of(estimator: Any) -> Model:
    # A user's subclass may predict in its own way.
    if not type(estimator).__module__.startswith("weald.") or not hasattr(type(estimator), "_fitted_model"):
        raise ValueError(
            f"Cannot export {type(estimator).__name__} to ONNX: only weald's trees and ensembles, and ensembles whose "
            "members are all of those, can be exported."
        )
    model: Model = estimator._fitted_model
    return model


def _gives_intervals(estimator: Any) -> bool:
    return hasattr(estimator, "predict_interval")


def _responses(graph: Graph, model: Model, inputs: Inputs, positions: Sequence[int]) -> str:
    """As `Model.respond`, but always a matrix."""
    scores = _scores(graph, model, inputs, positions)
    match model.link:
        case "identity":
            return scores
        case "logit":
            return graph.apply("Softmax", graph.apply("Pad", scores, [0, 1, 0, 0]))  # of 0 and the log-odds
        case "softmax":
            return graph.apply("Softmax", scores)
        case "log":
            return graph.apply("Exp", graph.apply("Clip", scores, -708.0, 708.0))  # the kernel's exp saturates
        case "sorted":
            return graph.apply_for(2, "TopK", scores, [_count_scores(model)], largest=0)[0]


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
    centred = graph.apply("Where", is_missing, 0.0, graph.apply("Sub", features, linear.means))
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
        member = _model_of(committee.members[m])
        responses = _responses(graph, member, inputs, its_positions)
        if _gives_intervals(committee.members[m]):
            responses = graph.apply("Gather", responses, [_MEDIAN], axis=1)
        answers.append(_answer(graph, committee, member, responses))
    weights = committee.weights[answered]
    if committee.rule == "median":
        return _weighted_median(graph, graph.apply("Concat", *answers, axis=1), weights)
    terms = [graph.apply("Mul", answer, weight) for answer, weight in zip(answers, weights, strict=True)]
    return graph.apply("Div", graph.apply("Sum", *terms), float(committee.divisor or weights.cumsum()[-1]))


def _answer(graph: Graph, committee: Committee, member: Model, responses: str) -> str:
    """A member's responses by the committee's classes, some of which it may never have seen."""
    if committee.classes is None or member.classes is None:
        return responses
    places = as_votes(encode_labels(member.classes, committee.classes), len(committee.classes))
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


def _count_scores(regressor: Model) -> int:
    match regressor.scorer:
        case TreeSum(offset=offset):
            return len(offset)
        case LinearSum(offsets=offsets):
            return int(offsets.shape[1])
    return 1


def _as_labels(classes: NDArray[Any]) -> NDArray[Any]:
    """Numbers and booleans keep their type. Any other label becomes its text."""
    if classes.dtype.kind in "biuf":
        return classes
    return np.array([label if isinstance(label, bytes) else str(label) for label in classes], object)
