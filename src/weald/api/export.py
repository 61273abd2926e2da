"""Models for use outside Python."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any) -> "ModelProto":
    """A fitted estimator as an ONNX model, with the outputs `label` and `probabilities`, or `prediction`.

    A model that was fitted on an array of numbers takes one matrix of doubles, `X`. Any other takes a vector for each
    column: strings for a column of text, and doubles for the rest. A search exports its best estimator. What cannot be
    exported raises a ValueError.
    """
    if find_spec("onnx") is None:
        raise ModuleNotFoundError('Export to ONNX needs an extra: pip install "weald[onnx]"', name="onnx")
    from weald.explanation.wrappers import advice_on, unwrap
    from weald.methods.members import as_member
    from weald.model.onnx.models import export

    inner = unwrap(model)
    extras = {"transforms the rows": inner.steps, "calibrates": inner.is_calibrated, "decides": inner.has_threshold}
    if extra := next((what for what, is_there in extras.items() if is_there), None):
        raise ValueError(
            f"Cannot export this {type(model).__name__} whole, because it also {extra} outside weald. To export the "
            f"estimator alone, pass {inner.path}."
        )
    if advice := advice_on(inner):
        raise ValueError(f"Cannot export {type(inner.estimator).__name__} to ONNX.{advice}")
    return export(as_member(inner.estimator))
