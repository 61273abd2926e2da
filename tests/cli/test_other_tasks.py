"""Each task from a file to a comparison, a report, a saved model and its predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import weald
from tests.tables_of_tasks import claims, labels, patients, searches, several
from weald.cli import main


def cases():
    """A table, its options, the metric, the methods and a figure of the report."""
    X, y, years = claims(400)
    yield X.assign(y=y, years=years), ["--target", "y", "--exposure", "years"], "poisson_deviance", 1, "Lift"
    for make, metric in ((several, "r2"), (labels, "log_loss")):
        X, Y = make(300)
        yield X.join(Y).rename(columns={"big": "p, q"}), ["--target", "p, q", "--target", "tiny"], metric, 4, "tiny"
    X, y, queries = searches(40)
    yield X.assign(y=y, q=queries), ["--target", "y", "--task", "ranking", "--group", "q"], "ndcg@10", 1, "NDCG by rank"
    X, y, _ = patients(300)
    yield X.join(y), ["--target", "time", "--event", "event"], "concordance", 2, "Survival by risk group"


@pytest.mark.parametrize(("table", "options", "metric", "n_methods", "shown"), list(cases()), ids=range(5))
def test_from_a_file_to_predictions(table, options, metric, n_methods, shown, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table.to_csv("data.csv", index=False)
    quick = ["data.csv", *options, "--effort", "quick"]
    outputs = ["--json", "--save", "model.weald", "--report", "report.html"]
    assert main(["compare", *quick, "--folds", "3", "--repeats", "1", *outputs]) == 0
    found = json.loads(capsys.readouterr().out)
    methods = [row for row in found["summary"] if row["standing"] != "reference"]
    assert (found["metric"], len(methods), found["failures"]) == (metric, n_methods, [])
    assert found["summary"][-1]["method"] == "baseline"
    page = (tmp_path / "report.html").read_text("utf-8")
    assert shown in page
    assert "could not be worked out" not in page

    assert main(["fit", *quick, "--set", "n_estimators=5", "--save", "model.weald"]) == 0
    assert main(["predict", "model.weald", "data.csv", "-o", "out.csv"]) == 0
    model, predicted = weald.load("model.weald"), pd.read_csv("out.csv").filter(like="prediction").squeeze(axis=1)
    expected = model.predict(table, **({"offset": np.log(table.years)} if "years" in table else {}))
    if metric == "log_loss":
        assert predicted.to_numpy().tolist() == expected.tolist()
    else:
        assert_allclose(predicted, expected)


def test_the_baseline_of_counts_knows_their_exposure():
    X, y, years = claims(400)
    result = weald.compare(X, y, exposure=years, cv=2, n_repeats=1, effort="quick")
    rows, train = result.predictions("baseline").query("fold == 0"), result.folds[0].train
    assert_allclose(rows.prediction, years[rows.row] * y[train].sum() / years[train].sum(), rtol=1e-6)
    with pytest.raises(ValueError, match="'forest' does not take an offset"):
        weald.compare(X, y, exposure=years, methods=["forest"])


def test_two_columns_are_several_targets_unless_the_task_is_survival():
    X, y, _ = patients(200)
    assert weald.compare(X, y, methods=["forest"], cv=2, n_repeats=1).metric == "r2"
    summary = weald.compare(X, y, methods=["forest"], task="survival", cv=2, n_repeats=1).summary()
    assert summary["mean"].iloc[-1] == 0.5
    assert summary.integrated_brier.is_monotonic_increasing


def test_a_missing_exposure_is_named_at_prediction(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y, years = claims(100)
    X.assign(y=y, years=years).to_csv("data.csv", index=False)
    X.to_csv("new.csv", index=False)
    assert main(["fit", "data.csv", "--target", "y", "--exposure", "years", "--save", "model.weald"]) == 0
    assert main(["predict", "model.weald", "new.csv"]) == 2
    assert "'years'" in capsys.readouterr().err.splitlines()[-1]
