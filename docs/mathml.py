"""A hook for MkDocs: LaTeX becomes MathML, which a browser draws without any script."""

import html
import re

from latex2mathml.converter import convert

# As the arithmatex extension leaves it: a span for a formula in a line, and a div for one on its own.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_page_content(page_html: str, **context: object) -> str:
    return FORMULA.sub(as_mathml, page_html)


def as_mathml(formula: re.Match[str]) -> str:
    return convert(html.unescape(formula[2]), display="inline" if formula[1] == "span" else "block")
