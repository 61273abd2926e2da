import inspect
import io
import math

import matplotlib
import pytest
from matplotlib import pyplot

import weald
from tests.plot.comparisons import MARKUP, NOT_MATHS, awkward, two_classes
from weald import plot
from weald.runtime import words


def test_every_figure_takes_axes_by_keyword():
    for name in plot.__all__:
        ax = inspect.signature(getattr(plot, name)).parameters["ax"]
        assert (ax.kind, ax.default) == (ax.KEYWORD_ONLY, None)


def test_without_axes_a_figure_is_made_and_no_setting_changes():
    pyplot.switch_backend("agg")
    before = dict(matplotlib.rcParams)
    ax = plot.scores(two_classes())
    assert ax.figure is pyplot.gcf()
    assert dict(matplotlib.rcParams) == before
    pyplot.close(ax.figure)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "draw",
    [
        lambda result, ax: plot.score_against_time(result, ax=ax),
        lambda result, ax: plot.confusion_matrix(result, ax=ax),
        lambda result, ax: plot.effect(result._first_fold_model(), result._problem.X, NOT_MATHS, ax=ax),
        lambda result, ax: plot.partition(result._first_fold_model(), result._problem.X, None, [MARKUP, 1], ax=ax),
    ],
)
def test_dollar_signs_and_underscores_are_drawn_as_typed(draw, ax):
    assert draw(awkward(), ax) is ax
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    assert r">_$\no$<" in svg.getvalue()


def test_the_figures_are_reached_from_the_package():
    assert weald.plot.partition is plot.partition


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.12345, "0.123"), (-2.5, "-2.5"), (2010, "2010"), (215_000.4, "215,000"), (3e-9, "3e-09"), (-0.0, "0")],
)
def test_numbers_are_written_plainly(value, text):
    assert words.number(value, 3 + (value == 2010)) == text.replace("-", "\N{MINUS SIGN}")


def test_nearly_all_is_not_rounded_to_all():
    assert list(map(words.percent, (0, 1e-5, 0.99999, 1))) == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
    assert words.percent(math.nan) == "\N{EN DASH}"


def test_long_names_that_differ_at_the_end_stay_apart():
    first, second = (words.shortened("revenue of the northern region in " + year, 20) for year in ("2023", "2024"))
    assert first != second
    assert len(first) == 20
