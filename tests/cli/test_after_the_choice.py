import html
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import weald

COMPARE = "compare shop.csv --target churn --drop spend --methods tree,forest --folds 3 --repeats 1"


def flat(text):
    return " ".join(text.split())


def page_text(path):
    return flat(html.unescape(re.sub(r"<[^>]*>", " ", Path(path).read_text("utf-8"))))


def test_the_terminal_the_json_and_the_report_give_one_verdict(run):
    printed = flat(run(f"{COMPARE} --report out.html").out)
    verdict = json.loads(run(f"{COMPARE} --json").out)["verdict"]
    assert len(verdict["sentences"]) > 3
    for sentence in (verdict["headline"], *verdict["sentences"]):
        assert sentence in printed
        assert sentence in page_text("out.html")


def test_held_out_predictions_and_the_worst_rows_go_by_line_and_id(run, shop):
    shop = shop.assign(code=[f"00{n}" for n in range(120)], churn=shop["churn"].mask(shop.index < 2))
    Path("shop.csv").write_text("Exported today\n\n" + shop.to_csv(index=False))
    run(f"{COMPARE} --id code --predictions held.csv --report out.html")
    held, lines = pd.read_csv("held.csv", dtype={"code": str}), Path("shop.csv").read_text().splitlines()
    assert len(held) == 118
    for row in held.itertuples():
        assert re.search(f",{row.actual},.*,{row.code}$", lines[row.file_line - 1])
    wrong = held[held.actual != held.prediction]
    worst = wrong[wrong.filter(like="probability").max(axis=1) == wrong.filter(like="probability").max().max()]
    assert any(f"{row.file_line} {row.code}" in page_text("out.html") for row in worst.itertuples())


def test_show_has_the_importance_of_the_report_or_names_its_own(run, forest, shop):
    run(f"{COMPARE} --save best.weald")
    out = flat(run("show best.weald").out)
    result = weald.compare(shop[["city", "income"]], shop["churn"], methods=["tree", "forest"], cv=3, n_repeats=1)
    assert "by permutation" in out
    shown = float(re.search(r"income number (\S+)", out)[1])
    assert shown == pytest.approx(result._reliance().table["importance"].iloc[0], abs=1e-3)
    assert "by impurity" in flat(run("show forest.weald").out)


def test_show_prints_the_rules_of_a_tree_and_of_nothing_else(run, refusal, forest):
    run("fit shop.csv --target churn --drop spend --method tree --save tree.weald")
    assert flat(run("show tree.weald --rules").out) == flat(weald.export_text(weald.load("tree.weald")))
    assert "--method tree" in refusal("show forest.weald --rules")


def test_evaluate_sets_new_rows_beside_what_was_expected(run, refusal, shop):
    run(f"{COMPARE} --save best.weald")
    shop.assign(churn=shop["churn"].to_numpy()[::-1]).to_csv("later.csv", index=False)
    found = json.loads(run("evaluate best.weald later.csv --json --report new.html").out)
    expected = weald.evaluate(weald.load("best.weald"), shop[["city", "income"]], shop["churn"].to_numpy()[::-1])
    pd.testing.assert_frame_equal(pd.DataFrame(found["scores"]), expected)
    assert "worse than" in found["sentences"][1]
    for view in (flat(run("evaluate best.weald later.csv").out), page_text("new.html")):
        assert all(sentence in view for sentence in found["sentences"])
    shop.drop(columns="churn").to_csv("unlabelled.csv", index=False)
    assert "'churn'" in refusal("evaluate best.weald unlabelled.csv")


def test_predict_warns_once_of_rows_unlike_the_training_rows(run, forest, shop):
    assert "unlike" not in run("predict forest.weald shop.csv").err
    shop.assign(income=np.nan).to_csv("later.csv", index=False)
    assert flat(run("predict forest.weald later.csv").err).count("unlike the training rows") == 1


def test_predict_applies_a_saved_threshold_and_says_so(run):
    run("fit shop.csv --target churn --drop spend --method forest --threshold 0.1 --save m.weald")
    for flags, threshold in (("", 0.1), ("--threshold 0.9", 0.9)):
        said = run(f"predict m.weald shop.csv -o out.csv {flags}").err
        out = pd.read_csv("out.csv")
        assert f"Predicting 'left' where its probability is at least {threshold}" in said
        assert ((out.prediction == "left") == (out.probability_left >= threshold)).all()


def test_text_stays_text_in_a_workbook(run, forest, shop):
    notes = ["=1+1", "007", "<r>a&b</r>", "http://example.org", "1e5", "12345678901234567890"] * 20
    shop.assign(note=notes).to_csv("notes.csv", index=False)
    run("predict forest.weald notes.csv --keep note -o out.xlsx")
    rows = list(openpyxl.load_workbook("out.xlsx").active.iter_rows(min_row=2))
    assert [(row[0].value, row[0].data_type) for row in rows] == [(note, "s") for note in notes]
    np.testing.assert_allclose(
        [row[2].value for row in rows], weald.load(forest).predict_proba(shop[["city", "income"]])[:, 0]
    )
