"""Filling the templates, which hold all of the report's sentences."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any

import jinja2
import matplotlib.style
import pandas as pd
from markupsafe import Markup

from weald import plot
from weald.auditing.audit import audit
from weald.comparison.results import Results
from weald.data.schema import expecting_unseen
from weald.io.reading.options import counted
from weald.io.writing import atomic_write, check_page_name
from weald.methods.samples import Samples
from weald.plot import growth, held_out, look, trees, words
from weald.report import inspection, provenance, tables
from weald.report.verdict import Verdict
from weald.tasks.regression import power_of

_RASTER_DPI = 170  # of clouds of dots, which as shapes would weigh megabytes


@expecting_unseen()  # by the first fold's models
def write_report(
    results: Results,
    path: str | PathLike[str],
    *,
    source: str | None = None,
    command: str | None = None,
    reading: Sequence[str] = (),
    findings: pd.DataFrame | None = None,
) -> None:
    """`source` names the table's file, `reading` says how it was read, and `findings` is its audit, if that was run."""
    check_page_name(path)
    rows, answers = held_out.each_row_once(results, None, results._problem.task.description)
    # The style is matplotlib's own whatever the user's is, and text stays text, for the reader's fonts to draw.
    style = ["default", {"svg.fonttype": "none", "svg.hashsalt": "weald"}]
    with atomic_write(path) as file, matplotlib.style.context(style):  # type: ignore[arg-type]
        page = _TEMPLATES.get_template("page.html.j2").render(
            _opening(results, findings),
            source=source,
            command=command,
            reading=reading,
            rows=rows,
            answers=answers,
        )
        file.write(page.encode())


def notebook_view(results: Results) -> str:
    return _TEMPLATES.get_template("notebook.html.j2").render(_opening(results, None))


def _opening(results: Results, findings: pd.DataFrame | None) -> dict[str, Any]:
    if findings is None:
        problem, n_folds = results._problem, max(fold.number for fold in results.folds) + 1
        is_table = not isinstance(problem.data, Samples)
        X = problem.X if is_table else problem.data.X
        findings = audit(X, problem.y, cv=max(2, n_folds), groups=problem.data.groups, task=results.task)
        findings = findings if is_table else findings[findings["kind"].isin(["rare_class", "wild_target"])]
    return {
        "results": results,
        "verdict": Verdict.of(results),
        "findings": findings,
        "metric": words.metric_name(results.metric),
        "side_metrics": [name for name in results._problem.task.usual_metrics if name != results.metric],
        "task": results._problem.task,
        "is_of_amounts": power_of(results.metric) is not None,
    }


def _chart(draw: Callable[..., object], *arguments: Any, **keywords: Any) -> str:
    """A figure as the address of an image. As an image, an SVG file can run nothing and restyle nothing."""
    sheet, svg = look.Sheet(layout="constrained"), io.BytesIO()
    draw(*arguments, **keywords, ax=sheet.add_subplot())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        sheet.savefig(svg, format="svg", dpi=_RASTER_DPI, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def _attempt(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, str | None]:
    """A result, or why there is none. Another library's model may refuse anything, and must not cost the whole page."""
    try:
        return work(*arguments, **keywords), None
    except Exception as error:
        return None, f"{type(error).__name__}: {error}"


def _code(name: Any) -> Markup:
    """A user's name for something, set off from the sentence around it."""
    return Markup("<code>{}</code>").format(words.shortened(name, 80))


def _listed(items: Iterable[Any], most: int = 12) -> Markup:
    shown = list(items)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return Markup(" and ").join(filter(None, [Markup(", ").join(shown[:-1]), *shown[-1:]]))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("weald.report"),
    autoescape=True,
    finalize=lambda value: value if isinstance(value, Markup) else words.one_line(value),
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.globals.update(
    attempt=_attempt,
    chart=_chart,
    growth=growth,
    inspection=inspection,
    plot=plot,
    provenance=provenance,
    tables=tables,
    trees=trees,
    written_like=words.written_like,
)
_TEMPLATES.filters.update(
    capitalised=words.capitalised,
    listed=_listed,
    code=_code,
    counted=counted,
    metric_name=words.metric_name,
    number=words.number,
    percent=words.percent,
    shortened=words.shortened,
    whole="{:,.0f}".format,
)
