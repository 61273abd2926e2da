import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import weald
from weald.cli import main
from weald.cli.options import METHOD_NAMES
from weald.evaluation.catalogue import METHODS
from weald.tasks import TASKS


def start(arguments):
    command = [sys.executable, "-m", "weald", *arguments.split()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_help_imports_no_numeric_library():
    program = "import sys, weald.cli; weald.cli.main(['--help']); weald.cli.main(['fit', '-h']); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"compare", "--target", "typer"} <= set(words)
    assert not {"numpy", "pandas", "pyarrow", "scipy", "sklearn"} & set(words)


def test_help_names_every_method_and_metric(run):
    assert METHOD_NAMES.split(", ") == list(METHODS)
    shown = run("compare --help").out
    assert all(name in shown for task in TASKS.values() for name in task.metrics)


def test_the_version_is_the_librarys(run):
    assert run("--version").out == f"weald {weald.__version__}\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("compare absent.csv --target churn", "'absent.csv': No such file"),
        ("compare shop.csv --target chrun", "Did you mean 'churn'?"),
        ("compare shop.csv --target churn --drop city,incme", "Did you mean 'income'?"),
        ("compare shop.csv --target churn --group City", "Did you mean 'city'?"),
        ("compare shop.csv --target churn --time city", "must hold dates or numbers"),
        ("compare shop.csv --target churn --weight income", "must be 0 or more"),
        ("compare shop.csv --target churn --group churn", "also the target"),
        ("compare shop.csv --target churn --drop churn", "cannot be dropped"),
        ("compare shop.csv --target churn --drop city,income,spend", "No column is left"),
        ("compare shop.csv --target churn --positive gone", "'left', 'stayed'"),
        ("compare shop.csv --target churn --task regression", "'churn' holds"),
        ("compare shop.csv --target churn --methods tree,frest", "no method 'frest'"),
        ("compare shop.csv --target churn --folds 1", "--folds"),
        ("compare shop.csv --target churn --fold 3", "--folds"),
        ("compare shop.csv", "--target"),
        ("compare empty.csv --target a", "empty"),
        ("compare constant.csv --target b", "'b' has only one value"),
        ("compare shop.csv --target churn --save absent/m.weald", "Cannot write"),
        ("compare shop.csv --target churn --report .", "must name a file"),
        ("compare shop.csv --target churn --save out --report out", "would overwrite"),
        ("fit shop.csv --target churn --method tree --set max_dept=3 --save m", "Did you mean 'max_depth'?"),
        ("fit shop.csv --target churn --method tree --set max_depth=deep --save m", "'max_depth'"),
        ("fit shop.csv --target churn --method tree --set max_depth --save m", "name=value"),
        ("fit shop.csv --target churn --method tree --interval 0.9 --save m", "target of numbers"),
        ("show shop.csv", "'shop.csv' is not"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(refusal, command, cause):
    Path("empty.csv").touch()
    Path("constant.csv").write_text("a,b\n1,x\n2,x\n")
    assert cause in refusal(command)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_output_never_overwrites_an_input(refusal, forest, link):
    link("shop.csv", "table")
    link(forest, "model")
    before = Path("shop.csv").read_bytes(), forest.read_bytes()
    for command in (
        "compare shop.csv --target churn --report table",
        "fit table --target churn --save ./shop.csv",
        "predict forest.weald shop.csv -o table",
        "predict forest.weald shop.csv -o model",
        "export forest.weald -o model",
    ):
        assert "would overwrite" in refusal(command)
    assert (Path("shop.csv").read_bytes(), forest.read_bytes()) == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It stands for a full disk.")
def test_on_a_full_disk_each_output_is_tried_and_the_one_that_failed_is_named(run, forest):
    Path("full").symlink_to("/dev/full")
    message = "Error: Cannot write 'full': No space left on device.\n"
    compare = "compare shop.csv --target churn --methods tree --folds 2 --repeats 1"
    assert run(f"{compare} --save full --report page.html", status=2).err.endswith(message)
    assert Path("page.html").exists()
    for command in ("fit shop.csv --target churn --method tree --save", "predict forest.weald shop.csv -o"):
        assert run(f"{command} full", status=2).err.endswith(message)


def test_standard_output_by_name_is_appended_to(forest):
    Path("log.csv").write_text("earlier\n")
    with Path("log.csv").open("ab") as log:
        command = [sys.executable, "-m", "weald", "predict", "forest.weald", "shop.csv", "-o", "/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
    assert Path("log.csv").read_text().startswith("earlier\nprediction,")


def test_a_damaged_model_is_refused(refusal, forest):
    forest.write_bytes(forest.read_bytes()[:-9])
    assert "damaged" in refusal("predict forest.weald shop.csv")


def test_running_out_of_memory_is_one_line(refusal, monkeypatch):
    monkeypatch.setattr(weald, "load", lambda path: bytearray(2**60))
    assert "Out of memory" in refusal("export any.weald -o any.onnx")


def test_a_users_markup_and_escape_codes_stay_text(run, shop):
    name, label = "[red]pay\x1b[2J", ":smile:[/b]\x1b]0;x\x07"
    shop.assign(**{name: 1}).replace("left", label).to_csv("odd.csv", index=False)
    compared = run("compare odd.csv --target churn --methods tree --folds 2 --repeats 1 --save m")
    shown, refused = run("show m"), run("show m '--\x1b[2J'", status=2)
    assert r":smile:[/b]\x1b]0;x\x07" in compared.out
    assert r"[red]pay\x1b[2J" in compared.err
    assert r"[red]pay\x1b[2J" in shown.out
    assert "\x1b" not in "".join([*compared[1:], *shown[1:], refused.err])


def test_ctrl_c_ends_quietly_and_leaves_no_file(shop):
    with start("compare shop.csv --target churn --methods forest --repeats 200 --save m") as process:
        next(line for line in process.stderr if line.startswith("Comparing"))
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 130)
    assert [path.name for path in Path().iterdir()] == ["shop.csv"]


def test_a_closed_pipe_ends_quietly(forest):
    with start("predict forest.weald shop.csv") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 1)


def test_a_program_that_runs_a_command_can_still_collect_its_garbage():
    n_frozen = gc.get_freeze_count()
    assert main(["predict", "absent.weald", "absent.csv"]) == 2
    assert gc.get_freeze_count() <= n_frozen
