import os
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import weald

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=os.path.basename
)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, names = page.read_text("utf-8"), {"__name__": "example"}
    try:
        for example in EXAMPLE.finditer(text):
            lines_above = "\n" * text.count("\n", 0, example.start(1))  # so that a traceback points into the page
            exec(compile(lines_above + example[1], page, "exec"), names)
    finally:
        plt.close("all")


def test_the_reference_has_every_public_name():
    reference = "".join(page.read_text("utf-8") for page in PAGES if page.parent.name == "reference")
    assert set(re.findall(r"^::: weald\.(\w+)", reference, re.MULTILINE)) == {*weald.__all__, "dask"}


def test_the_readme_links_to_every_page_and_to_nothing_absent():
    linked = {ROOT / path for path in re.findall(r"\]\(([^):#]+)[#)]", PAGES[0].read_text("utf-8"))}
    assert set((ROOT / "docs").glob("*.md")) <= linked
    assert [path for path in linked if not path.exists()] == []
