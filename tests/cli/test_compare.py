import json
import re
from contextlib import nullcontext
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest

import weald
from weald.cli import results, terminal

QUICK = "--methods tree --folds 3 --repeats 1"


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_scores_are_those_of_the_library_and_special_columns_are_no_features(run, shop):
    shop = shop.assign(home=np.arange(120) // 3, day=np.arange(120), size=np.arange(120) % 4, twin=shop["income"])
    shop.to_csv("all.csv", index=False)
    flags = "--group home --time day --weight size --drop spend --drop-correlated 0.9 --test-size 24 --seed 7"
    ran = run(f"compare all.csv --target churn {QUICK} {flags} --metric f1 --positive stayed --json --save m")
    expected = weald.compare(
        shop[["city", "income", "twin"]],
        shop["churn"],
        methods="tree",
        cv=3,
        groups=shop["home"],
        time=shop["day"],
        sample_weight=shop["size"],
        drop_correlated=0.9,
        test_size=24,
        random_state=7,
        metric="f1",
        positive="stayed",
    )
    found = [(row["method"], row["mean"], row["test"]) for row in strict_json(ran.out)["summary"]]
    assert found == list(expected.summary()[["method", "mean", "test"]].itertuples(index=False))
    assert weald.load("m").feature_names_in_.tolist() == ["city", "income"]
    assert re.search("Dropped +'twin'", run("show m").out)


def test_results_go_to_standard_output_and_the_account_to_standard_error(run, shop):
    shop.assign(customer=np.arange(120), churn=shop["churn"].mask(shop.index < 2)).to_csv("id.csv", index=False)
    _, out, err = run(f"compare id.csv --target churn {QUICK}")
    assert all(part in out for part in ("* tree", "baseline", "Confusion matrix", "'left' as positive"))
    assert all(part in err for part in ("Read 118 rows", "2 rows with no target", "as 2 classes", "'customer' looks"))
    counts = [int(n) for row in re.findall(r"^(?:left|stayed) +(\d+) +(\d+)", out, re.MULTILINE) for n in row]
    assert sum(counts) == 118


def test_the_task_is_told_and_can_be_overridden(run, shop):
    shop.assign(stars=(shop["spend"] / 10).round().clip(-1, 1)).to_csv("stars.csv", index=False)
    assert "pass --task regression" in run(f"compare stars.csv --target stars {QUICK}").err
    assert "Residuals of tree" in run(f"compare stars.csv --target stars {QUICK} --task regression").out


def test_an_undefined_score_is_null_in_json(run, shop):
    shop.assign(churn=["rare", *["usual"] * 119]).to_csv("rare.csv", index=False)
    scores = strict_json(run(f"compare rare.csv --target churn {QUICK} --json").out)["scores"]
    assert None in [row["value"] for row in scores]


def test_the_search_stops_at_what_is_good_enough(run):
    out = run("compare shop.csv --target churn --methods forest,tree --metric accuracy --good-enough 0.6").out
    assert "reaches 0.6" in out
    assert "forest" not in out


def test_tables_fit_eighty_columns_with_many_long_classes(run, shop, monkeypatch):
    monkeypatch.setattr(results, "width", lambda: 80)
    shop.assign(kind=[f"a long name for class {n % 12}" for n in range(120)]).to_csv("many.csv", index=False)
    out = run(f"compare many.csv --target kind {QUICK} --metric balanced_accuracy --test-size 0.2").out
    assert "Commonest mistakes" in out
    assert max(map(len, re.findall("─+", out))) <= 80


def test_the_report_tells_how_the_table_was_read_and_the_command(run):
    run(command := f"compare shop.csv --target churn {QUICK} --report out.html")
    page = Path("out.html").read_text(encoding="utf-8")
    assert "Read 120 rows" in page
    assert f"weald {command}" in page


def test_a_report_under_the_name_of_another_format_is_refused_before_the_work(refusal):
    assert "End the name in .html" in refusal("compare shop.csv --target churn --report out.PDF")


def test_the_demo_compares_on_spam(run):
    found = strict_json(run("demo --methods tree --folds 2 --repeats 1 --json").out)
    assert np.sum(found["confusion_matrix"], axis=1).tolist() == [2788, 1813]


def test_a_cluster_does_the_fits_and_gives_the_same_scores(run):
    from distributed import LocalCluster

    from tests.dask.clusters import PRIVATE

    command = f"compare shop.csv --target spend {QUICK} --json"
    local = strict_json(run(command).out)
    with LocalCluster(n_workers=1, protocol="tcp", processes=False, **PRIVATE) as cluster:
        spread = strict_json(run(f"{command} --scheduler {cluster.scheduler_address}").out)
        assert cluster.workers[0].state.executed_count > 0
    assert spread["scores"] == local["scores"]


def test_a_time_limit_says_what_it_left_out(run, clock, monkeypatch):
    monkeypatch.setattr("weald.cli.terminal.progress", lambda activity: nullcontext(clock.tick))
    command = "compare shop.csv --target churn --methods tree --jobs 1 --time-limit 20.5"
    assert "left out: 3 of the 10 folds" in run(command).out
    assert len(json.loads(run(f"{command} --json").out)["left_out"]) == 3 * 3


def test_ctrl_c_prints_the_folds_that_finished(run, monkeypatch):
    def interrupt(done, total):
        if done == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr("weald.cli.terminal.progress", lambda activity: nullcontext(interrupt))
    printed = run("compare shop.csv --target churn --methods tree --jobs 1 --save model.weald", status=130).out
    assert "over 3 folds" in printed
    assert "interrupted, so these were left out: 7 of the 10 folds" in printed
    assert not Path("model.weald").exists()
    assert (
        "The best candidates"
        in run("fit shop.csv --target spend --method tree --tune --jobs 1 --save m.weald", status=130).out
    )


def test_off_a_terminal_progress_is_logged_while_a_fit_runs(monkeypatch):
    lines = SimpleQueue()
    monkeypatch.setattr(terminal, "_FIRST_LOG_SECONDS", 0.01)
    monkeypatch.setattr(terminal, "note", lines.put)
    with terminal.progress("Comparing") as advance:
        advance(3, 70)
        assert lines.get() == "Comparing..."
        assert any(lines.get(timeout=60).startswith("Comparing: 3 of 70 fits done") for _ in range(20))


def test_fit_hands_its_time_limit_to_the_method_or_refuses(run, refusal):
    run("fit shop.csv --target churn --time-limit 1e-9 --save model.weald")
    assert weald.load("model.weald").n_estimators_ == 1
    assert "--time-limit" in refusal("fit shop.csv --target churn --method blend --time-limit 5 --save model.weald")
    assert "--time-limit" in refusal("compare shop.csv --target churn --time-limit 0")
