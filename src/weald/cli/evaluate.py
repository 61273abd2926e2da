"""`weald evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from weald.cli import terminal
from weald.cli.options import Data, Model, ReadingFlags, flag

_AS_BEFORE = "  [default: as in training]"


def evaluate(
    model: Model,
    data: Data,
    *,
    target: Annotated[list[str] | None, flag("COLUMN", f"The column with the truth.{_AS_BEFORE}")] = None,
    group: Annotated[
        str | None, flag("COLUMN", f"Rows that share its value count as one, or '' for none.{_AS_BEFORE}")
    ] = None,
    weight: Annotated[str | None, flag("COLUMN", f"The weight of each row, or '' for none.{_AS_BEFORE}")] = None,
    offset: Annotated[str | None, flag("COLUMN", f"For a model with an offset.{_AS_BEFORE}")] = None,
    exposure: Annotated[str | None, flag("COLUMN", "Likewise, if the offset is this column's logarithm.")] = None,
    report: Annotated[str | None, flag("FILE", "Write a report as one HTML page.")] = None,
    json: Annotated[bool, Option("--json", help="Print the results as one JSON object.")] = False,
    jobs: Annotated[int | None, flag("N", "Threads to use.  [default: every core]")] = None,
    reading: ReadingFlags,
) -> None:
    """Score a saved model on new rows that have their target."""
    from weald.auditing.missing_codes import codes_in
    from weald.cli.backend.description import describe_decision
    from weald.cli.backend.labelled import read_labelled
    from weald.cli.backend.saved import SavedModel
    from weald.cli.results import to_json
    from weald.evaluation.new_rows import in_words, predict_new_rows, score_predictions
    from weald.io.writing import check_destinations, check_page_name
    from weald.runtime.words import written_like
    from weald.tasks import Regression

    if report is not None:
        check_destinations([report], [model, data])
        check_page_name(report)
    saved = SavedModel.open(model, jobs)
    fitted = saved.estimator
    named = {"group": group, "weight": weight, "offset": offset, "exposure": exposure}
    rows = read_labelled(fitted, data, reading.options(jobs), target or (), named, terminal.note)
    if rule := describe_decision(saved):
        terminal.note(f"Predicting {rule}, as saved with the model.")
    if rows.drift:
        terminal.warn(rows.drift)
    predictions = predict_new_rows(fitted, rows.X, rows.y, positive=None, **rows.beside)
    for code in codes_in(predictions.answers.y) if type(predictions.task) is Regression else ():
        terminal.warn(f'The target has the outlying value {code:.15g}. If it means "missing", pass it as --missing.')
    scores = score_predictions(fitted, predictions, rows.X, rows.beside["groups"], random_state=0)
    sentences = in_words(fitted, scores, predictions)
    if json:
        print(to_json({"rows": len(predictions.rows), "scores": scores, "sentences": sentences, "drift": rows.drift}))
    else:
        cells = []
        for name, *figures in scores.itertuples(index=False):
            value, low, high, expected = map(written_like(figures), figures)
            cells.append([name, value, f"{low} to {high}", expected])
        table = terminal.table(["metric", "score", "95% interval", "expected at training"], cells)
        terminal.show(table, "", *map(terminal.text, sentences))
    if report is not None:
        from weald.report.evaluation import write_evaluation

        source = "standard input" if data == "-" else Path(data).name
        write_evaluation(
            predictions, scores, sentences, report, model=Path(model).name, source=source, drift=rows.drift
        )
        terminal.note(f"Wrote the report to {report!r}.")
