"""The report in Chromium, opened as a local file."""

import shutil
from base64 import b64decode
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

from tests.plot.comparisons import MARKUP, NOT_MATHS, awkward, regression, two_classes
from weald.report import write_report

SOURCE = f"</title>{MARKUP}{'F' * 150}.csv"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need Debian's chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    paths = {make: tmp_path_factory.mktemp("report") / "report.html" for make in (two_classes, regression, awkward)}
    for make, path in paths.items():
        write_report(make(), path, source=SOURCE, command=f"weald compare '{SOURCE}'", reading=[f"Read {SOURCE}."])
    return paths


def visit(browser, path, width=1200):
    """The page with everything unfolded, and what it logged and asked for."""
    page = browser.new_context(viewport={"width": width, "height": 800}, offline=True).new_page()
    errors, requests = [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    page.evaluate("Promise.all([...document.images].map(image => image.decode()))")
    return page, errors, requests


@pytest.mark.parametrize("make", [two_classes, regression, awkward])
def test_the_report_logs_nothing_asks_for_nothing_and_fits_a_phone(browser, reports, make):
    page, errors, requests = visit(browser, reports[make], width=320)
    assert errors == []
    assert requests == [reports[make].as_uri()]
    assert page.locator("figure img").count() >= 12
    assert page.locator(".unavailable, script").count() == 0
    for width in (320, 375, 720, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_markup_in_column_names_labels_and_file_names_is_shown_as_text(browser, reports):
    page, _, _ = visit(browser, reports[awkward])
    assert page.locator("script, i, u, s, img:not([src^='data:'])").count() == 0
    assert page.title().startswith(SOURCE)
    for part, texts in {
        "header": (SOURCE, "<u>target</u>", "<s>one</s>", f"{MARKUP} constant"),
        "#features": (MARKUP, NOT_MATHS),
        "#table": (SOURCE, MARKUP, "<i>low</i>"),
        "#repeat": (SOURCE,),
    }.items():
        for text in texts:
            assert text in page.inner_text(part)
    image = page.get_by_alt_text("Confusion matrix").get_attribute("src")
    assert "<i>low</i>" in ElementTree.fromstring(b64decode(image.partition(",")[2])).itertext()
