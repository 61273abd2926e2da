"""`weald predict`."""

from typing import Annotated

from typer import Option

from weald.cli import terminal
from weald.cli.options import Data, Model, ReadingFlags, flag
from weald.runtime.startup import importing


def predict(
    model: Model,
    data: Data,
    *,
    output: Annotated[
        str, flag("FILE", "A .csv, .tsv, .xlsx or .parquet file, or - for standard output.", "--output", "-o")
    ] = "-",
    keep: Annotated[list[str] | None, flag("COLUMNS", "Columns to copy to the output, such as an id.")] = None,
    threshold: Annotated[float | None, flag("P", "Predict the positive class from this probability up.")] = None,
    positive: Annotated[str | None, flag("LABEL", "The class for --threshold.  [default: as in training]")] = None,
    offset: Annotated[str | None, flag("COLUMN", "For a model with an offset.  [default: as in training]")] = None,
    exposure: Annotated[str | None, flag("COLUMN", "Likewise, if the offset is this column's logarithm.")] = None,
    reasons: Annotated[int, flag("N", "Add each row's N strongest contributions.", min=0)] = 0,
    strict: Annotated[bool, Option("--strict", help="Refuse categories that the model has not seen.")] = False,
    exact_text: Annotated[
        bool, Option("--exact-text", help="Put no apostrophe before text that a spreadsheet would run.")
    ] = False,
    jobs: Annotated[int | None, flag("N", "Threads to use.  [default: every core]")] = None,
    reading: ReadingFlags,
) -> None:
    """Predict for each row of a table, with a saved model."""
    with importing():
        from weald.cli.backend.prediction import Request, predict_file
        from weald.cli.backend.saved import SavedModel
        from weald.io.table_writer import write_table
        from weald.io.writing import check_destinations

    check_destinations([] if output == "-" else [output], [model, data])
    request = Request(keep or (), threshold, positive, reasons, strict, offset, exposure)
    frames = predict_file(SavedModel.open(model, jobs), data, reading.options(jobs), request, terminal.note)
    for note in write_table(frames, output, exact_text=exact_text):
        terminal.note(note)
    if output != "-":
        terminal.note(f"Wrote the predictions to {output!r}.")
