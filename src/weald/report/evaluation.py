"""The report of a saved model on new rows."""

from os import PathLike

import pandas as pd

from weald.evaluation.predictions import Predictions
from weald.report import costs
from weald.report.rendering import write_page


def write_evaluation(
    predictions: Predictions,
    scores: pd.DataFrame,
    sentences: list[str],
    path: str | PathLike[str],
    *,
    model: str,
    source: str,
    drift: str | None,
) -> None:
    """`model` and `source` name the two files, and `drift` says how the rows are unlike those of training."""
    found = {"predictions": predictions, "scores": scores, "sentences": sentences}
    write_page("evaluation", path, **found, model=model, source=source, drift=drift, costs=costs)
