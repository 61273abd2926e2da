"""Models for use outside Python."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any) -> "ModelProto":
    """A fitted estimator as an ONNX model, with the outputs `label` and `probabilities`, or `prediction`.

    A model that was fitted on an array of numbers takes one matrix of doubles, `X`. Any other takes a vector for each
    column: strings for a column of text, and doubles for the rest. What cannot be exported raises a ValueError.
    """
    if find_spec("onnx") is None:
        raise ModuleNotFoundError('Export to ONNX needs an extra: pip install "weald[onnx]"', name="onnx")
    from weald.methods.members import as_member
    from weald.model.onnx.models import export

    return export(as_member(model))
