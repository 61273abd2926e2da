import html
import re

import matplotlib
import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import ShuffleSplit

import weald
from tests.plot.comparisons import MARKUP, awkward, regression, table, two_classes
from weald.plot import look
from weald.report import write_report


def as_text(markup):
    body = re.sub(r"(?s)<style>.*</style>|</?(code|b)>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The text of a report. Its figures are drawn but not rendered, which is slow and is left to one test."""

    def read(result, **keywords):
        monkeypatch.setattr(look.Sheet, "savefig", lambda *_, **__: None)
        write_report(result, tmp_path / "report.html", **keywords)
        text = as_text((tmp_path / "report.html").read_text("utf-8"))
        assert "could not be worked out" not in text
        assert not re.search(r"\bnan\b", text)
        return text

    return read


def test_the_report_has_every_figure_and_leaves_matplotlib_as_it_was(tmp_path):
    with matplotlib.rc_context({"text.usetex": True}):
        before = dict(matplotlib.rcParams.copy())
        two_classes().report(tmp_path / "report.html")
        assert dict(matplotlib.rcParams.copy()) == before
    markup = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall(r'src="data:image/svg\+xml;base64,[^"]{1000,}" alt="Figure: ([^"]*)', markup) == [
        *("Log loss over the folds", "Error rate over the folds", f"Differences from {two_classes().winner}"),
        *("Score against time", "Confusion matrix", "Calibration", "ROC", "Precision and recall"),
        *({"tree", "forest"} - {two_classes().winner}),
        *("Importance", "Effect of signal", "Effect of shop", "Two features together"),
        *("The pruned tree", "How its size was chosen"),
        *("Error against number of trees", "Score against training size", "Bias and variance"),
    ]
    text = as_text(markup)
    assert "or positive class , is churned." in text
    assert re.search(r"For 1 of 3, the harm could be chance.*any\. noise\.", text)
    assert re.search(r"weald\.compare\( X, y, .*sample_weight=sample_weight, .*random_state=0, .*\)", text)
    assert f"weald {weald.__version__}" in text


def test_a_regression_tells_of_its_failure_its_final_test_and_its_largest_error(read):
    result = regression()
    text = read(result, source="sales.csv", command="weald compare sales.csv", reading=["Skipped line 1."])
    test_score = result.summary().set_index("method")["test"][result.winner]
    for part in (
        "linear failed in 5 of its fits. ValueError",
        f"it scores {test_score:.2f}.",
        "Residuals",
        "in sales.csv",
    ):
        assert part in text
    assert "Skipped line 1." in text
    assert "weald compare sales.csv The seed was 0." in text
    rows = result.predictions().set_index("row")
    assert re.search(r"Off by signal shop noise (\d+)", text)[1] == str((rows.actual - rows.prediction).abs().idxmax())


def test_one_foreign_classifier_without_probabilities_on_one_split_of_a_sparse_table(read):
    X, y = table()
    X, split = sparse.csr_matrix(X[["signal", "noise"]]), ShuffleSplit(1, test_size=0.3, random_state=0)
    text = read(weald.compare(X, y > 0, methods=[RidgeClassifier()], metric="accuracy", cv=split, n_jobs=1))
    for part in ("rests on one split", "gives no probabilities", "relies most on x0", "no curve of error against"):
        assert part in text


def test_a_blend_that_wins_is_explained_and_its_members_are_followed(read):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 8))
    y = X[:, 1:].sum(axis=1) + 4 * np.abs(X[:, 0])
    methods = [LinearRegression(), ("forest", weald.RandomForestRegressor(n_estimators=8, max_features=8)), "blend"]
    text = read(weald.compare(X, y, methods=methods, cv=10, n_repeats=1, n_jobs=1))
    for part in ("The winner is blend", "blend relies most on x0", "Error against number of trees", "More rows would"):
        assert part in text


def test_a_tiny_table_of_coin_flips_has_no_winner(read):
    rng = np.random.default_rng(0)
    text = read(weald.compare(rng.normal(size=(12, 1)), [0, 1] * 6, methods=["tree"], cv=3, n_jobs=1))
    assert "No method clearly beats the baseline" in text
    assert "too few rows" in text


def test_a_model_that_refuses_to_be_looked_into_costs_only_its_section(tmp_path, monkeypatch):
    monkeypatch.setattr(look.Sheet, "savefig", lambda *_, **__: None)
    X, y = table()
    result = weald.compare(X[["signal"]], y, methods=[LinearRegression()], cv=2, n_repeats=1, n_jobs=1)
    result._first_fold_model().coef_ = "broken"
    result.report(tmp_path / "report.html")
    text = as_text((tmp_path / "report.html").read_text("utf-8"))
    assert text.count("could not be worked out") == 1
    assert "What does it rely on? This could not" in text


def test_the_notebook_view_warns_of_a_leak_before_it_gives_a_score():
    X, y = table()
    text = as_text(weald.compare(X.assign(total=y), y, methods=["tree"], cv=3, n_jobs=1)._repr_html_())
    assert text.index("Column 'total' alone predicts") < text.index("On rows that it had not seen")


def test_the_notebook_view_shows_markup_as_text():
    markup = awkward()._repr_html_()
    assert not re.search("<(s|img|script)[ >]", markup)
    assert MARKUP in as_text(markup)
