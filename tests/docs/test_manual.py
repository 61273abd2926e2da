import os
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import weald
from weald.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("weald ")]


@pytest.mark.filterwarnings("default::UserWarning")
def test_the_tutorial_prints_what_it_shows_and_has_the_commands_of_the_readme(capsys):
    tutorial = ROOT / "docs" / "index.md"
    assert all(command in commands(tutorial) for command in commands(ROOT / "README.md"))
    assert [main(command) for command in commands(tutorial)] == [0] * 4
    printed = " ".join(" ".join(capsys.readouterr()).split())
    for line in "".join(blocks(tutorial, "text")).splitlines():
        if not re.search(r"─|\d to \d", line):  # the table has times, and digits that depend on the linear algebra
            assert " ".join(line.split()) in printed
    assert Path("predictions.csv").read_text().startswith(blocks(tutorial, "csv")[-1])


@pytest.mark.filterwarnings("default:Skipped 1 line above the header")  # the tutorial's file has a title
@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=os.path.basename
)
def test_a_pages_examples_run_in_order(page):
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
