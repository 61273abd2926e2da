"""The report of a comparison. The verdict comes ready worded, and the templates hold all the other sentences."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import pandas as pd

from weald.auditing.audit import QUESTIONS, doubt_of
from weald.comparison.results import Results
from weald.data.schema import expecting_unseen
from weald.plot import growth, trees
from weald.report import costs, inspection, provenance, segments, tables
from weald.report.rendering import render, write_page
from weald.runtime.words import metric_name
from weald.tasks.regression import power_of


@expecting_unseen()  # by the first fold's models
def write_report(
    results: Results,
    path: str | PathLike[str],
    *,
    source: str | None = None,
    command: str | None = None,
    reading: Sequence[str] = (),
    findings: pd.DataFrame | None = None,
    row_names: pd.DataFrame | None = None,
) -> None:
    """`source` names the table's file, `reading` says how it was read, and `findings` is its audit, if that was run.

    `row_names` has a row for each of the table's, with what the reader can find it by.
    """
    opening, held_out = _opening(results, findings), results._held_out()
    write_page(
        "page",
        path,
        **opening,
        source=source,
        command=command,
        reading=reading,
        rows=held_out.rows,
        answers=held_out.answers,
        row_names=tables.name_rows(results._problem, row_names, opening["findings"]),
        **{
            module.__name__.rpartition(".")[2]: module
            for module in (costs, growth, inspection, provenance, segments, tables, trees)
        },
    )


def notebook_view(results: Results) -> str:
    return render("notebook", **_opening(results, None))


def _opening(results: Results, findings: pd.DataFrame | None) -> dict[str, Any]:
    findings = results._findings if findings is None else findings
    return {
        "results": results,
        "verdict": results.verdict,
        "summary": results.summary().to_dict("records"),
        "failures": results.failures.groupby("method", sort=False)["error"].agg(["size", "first"]),
        "findings": findings,
        "questions": QUESTIONS,
        "doubt": doubt_of(findings),
        "metric": metric_name(results.metric),
        "side_metrics": [name for name in results._problem.task.usual_metrics if name != results.metric],
        "task": results._problem.task,
        "is_of_amounts": power_of(results.metric) is not None,
    }
