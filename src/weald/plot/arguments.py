"""What the figures are drawn from."""

from typing import Any

from weald.comparison.results import Results
from weald.evaluation.new_rows import predict_new_rows
from weald.evaluation.predictions import Predictions

_ROW_KEYWORDS = ("X", "sample_weight", "groups", "offset", "positive")


def check_comparison(comparison: object) -> None:
    if not isinstance(comparison, Results):
        raise ValueError(f"This figure is drawn from what `weald.compare` returns, not a {type(comparison).__name__}.")


def predictions_of(task: str, source: Any, method: Any, y: Any, rows: dict[str, Any]) -> Predictions:
    """Of a comparison and a method's name, or of a fitted model and X, which then stands in the method's place."""
    if strangers := rows.keys() - _ROW_KEYWORDS:
        raise TypeError(f"This figure takes no argument {min(strangers)!r}.")
    X = rows.pop("X", method)
    if isinstance(source, Predictions):
        found = source
    elif isinstance(source, Results):
        if y is not None or rows or not isinstance(X, str | None):
            raise ValueError("A comparison has its own rows. To draw others, pass a fitted model in its place.")
        found = source._held_out(method)
    elif hasattr(source, "predict") and X is not None and y is not None:
        found = predict_new_rows(source, X, y, **{"positive": None} | rows)
    else:
        raise ValueError(
            "This figure is drawn from what `weald.compare` returns, or from a fitted model, X and y. "
            f"It was given only a {type(source).__name__}."
        )
    if (own := found.task.description) != task:
        whose = "the comparison" if isinstance(source, Results) else "the model"
        raise ValueError(f"This figure is for a {task}, but {whose} is of a {own}.")
    return found
