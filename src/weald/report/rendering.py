"""What the templates can call, and the writing of a page from one."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any

import jinja2
import matplotlib.style
from markupsafe import Markup

from weald import plot
from weald.io.writing import atomic_write, check_page_name
from weald.plot import look
from weald.runtime import words
from weald.runtime.words import counted

_RASTER_DPI = 170  # of clouds of dots, which as shapes would weigh megabytes


def write_page(template: str, path: str | PathLike[str], **context: Any) -> None:
    check_page_name(path)
    # The style is matplotlib's own whatever the user's is, and text stays text, for the reader's fonts to draw.
    style = ["default", {"svg.fonttype": "none", "svg.hashsalt": "weald"}]
    with atomic_write(path) as file, matplotlib.style.context(style):  # type: ignore[arg-type]
        file.write(render(template, **context).encode())


def render(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html.j2").render(context)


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
    plot=plot,
    written_like=words.written_like,
)
_TEMPLATES.filters.update(
    capitalised=words.capitalised,
    listed=_listed,
    code=_code,
    counted=counted,
    meaning=words.meaning_of,
    metric_name=words.metric_name,
    number=words.number,
    percent=words.percent,
    shortened=words.shortened,
    whole="{:,.0f}".format,
)
