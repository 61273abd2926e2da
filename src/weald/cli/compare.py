"""`weald compare` and `weald demo`."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

import weald
from weald.cli import terminal
from weald.cli.options import METHOD_NAMES, ColumnFlags, Data, FittingFlags, ReadingFlags, flag

if TYPE_CHECKING:
    from weald.comparison.results import Results

_METRICS = (
    "log_loss, accuracy, balanced_accuracy, kappa, f1, auc, brier; rmse, mae, r2, poisson_deviance, tweedie_deviance, "
    "gamma_deviance; ndcg@10, ndcg@3, map; concordance, integrated_brier"
)


@dataclass
class ContestFlags:
    methods: Annotated[list[str] | None, flag("NAMES", f"Any of {METHOD_NAMES}.  [default: all but extra_trees]")] = (
        None
    )
    metric: Annotated[str | None, flag("NAME", f"Ranks the methods: {_METRICS}.  [default: log_loss or rmse]")] = None
    folds: Annotated[int, flag("N", "Folds of cross-validation.", min=2)] = 5
    repeats: Annotated[int, flag("N", "How often the folds are drawn afresh.", min=1)] = 2
    test_size: Annotated[float | None, flag("SHARE", "A share or count of rows to hold out for a final test.")] = None
    good_enough: Annotated[float | None, flag("SCORE", "Stop at the simplest method that reaches this.")] = None
    scheduler: Annotated[str | None, flag("ADDRESS", "Run the fits on this Dask cluster.")] = None


@dataclass
class OutputFlags:
    save: Annotated[str | None, flag("MODEL", "Fit the winner on all rows, and save it.")] = None
    report: Annotated[str | None, flag("FILE", "Write a report as one HTML page.")] = None
    predictions: Annotated[str | None, flag("FILE", "Write the winner's held-out predictions as a table.")] = None
    json: Annotated[bool, Option("--json", help="Print the results as one JSON object.")] = False


def compare(
    context: Context,
    data: Data,
    columns: ColumnFlags,
    contest: ContestFlags,
    fitting: FittingFlags,
    outputs: OutputFlags,
    reading: ReadingFlags,
) -> None:
    """Score the methods on the same folds of a table."""
    from weald.cli import results
    from weald.cli.backend.cluster import on_cluster
    from weald.cli.backend.dataset import open_dataset
    from weald.evaluation.catalogue import make_estimator
    from weald.io.table_writer import check_table_name, write_table
    from weald.io.writing import check_destinations, check_page_name, naming_failures

    check_destinations(
        [path for path in (outputs.save, outputs.report, outputs.predictions) if path is not None], [data]
    )
    if outputs.report is not None:
        check_page_name(outputs.report)
    if outputs.predictions is not None:
        check_table_name(outputs.predictions)
    methods = contest.methods and [name.strip() for names in contest.methods for name in names.split(",")]
    dataset = open_dataset(data, reading.options(fitting.jobs), contest.metric, **vars(columns))
    for name in methods or ():
        make_estimator(name, dataset.task)  # so that a slip is all that is said
    findings = dataset.audit(fitting.jobs, contest.folds)
    terminal.introduce(dataset.account, findings)
    size = contest.test_size
    cluster = nullcontext() if contest.scheduler is None else on_cluster(contest.scheduler)

    def show(result: "Results") -> None:
        if outputs.json:
            print(results.as_json(result, dataset.account, findings), flush=True)
        else:
            terminal.show(*results.as_tables(result, findings))

    try:
        with cluster, terminal.progress("Comparing") as advance:
            result = weald.compare(
                dataset.X,
                dataset.y,
                methods=methods,
                metric=contest.metric,
                cv=contest.folds,
                n_repeats=contest.repeats,
                test_size=int(size) if size and size > 1 and size.is_integer() else size,
                good_enough=contest.good_enough,
                progress=advance,
                **fitting.keywords(),
                **dataset.keywords,
            )
    except KeyboardInterrupt as interrupt:
        so_far = getattr(interrupt, "comparison", None)
        if so_far and so_far._n_failed(so_far.winner) < len(so_far.folds):
            show(so_far)
        raise

    def save(path: str) -> None:
        with terminal.progress("Fitting the winner on all rows"):
            dataset.save_model(result.refit(), path)
        terminal.note(f"Saved {result.winner} to {path!r}.")

    def report(path: str) -> None:
        from weald.report import write_report

        source, command = "standard input" if data == "-" else Path(data).name, shlex.join(["weald", *context.obj])
        with terminal.progress("Drawing the report"):
            write_report(
                result,
                path,
                source=source,
                command=command,
                reading=dataset.account,
                findings=findings,
                row_names=dataset.row_names,
            )
        terminal.note(f"Wrote the report to {path!r}.")

    def predictions(path: str) -> None:
        for note in write_table([results.held_out_predictions(result, dataset.row_names)], path):
            terminal.note(note)
        terminal.note(f"Wrote the held-out predictions of {result.winner} to {path!r}.")

    try:
        with naming_failures("to standard output"):
            show(result)
    finally:  # a pager that was closed early is no reason to lose the files
        _write_each([(save, outputs.save), (predictions, outputs.predictions), (report, outputs.report)])


def _write_each(outputs: Sequence[tuple[Callable[[str], None], str | None]]) -> None:
    """One that fails must not cost the others, after all that work."""
    failures = []
    for write, path in outputs:
        if path is None:
            continue
        try:
            write(path)
        except (ValueError, OSError, MemoryError) as error:
            reason = "Out of memory." if isinstance(error, MemoryError) else terminal.describe_error(error)
            failures.append(reason if repr(path) in reason else f"Cannot write {path!r}: {reason}")
    if failures:
        raise ValueError(" ".join(failures))


def demo(context: Context, contest: ContestFlags, fitting: FittingFlags, outputs: OutputFlags) -> None:
    """Run compare on the bundled table of spam."""
    terminal.note("Spambase: 4,601 emails, from Hopkins, Reeber, Forman and Suermondt (UCI, CC BY 4.0).")
    spam = str(files("weald.datasets") / "spam.csv")
    compare(context, spam, ColumnFlags(target=["type"]), contest, fitting, outputs, ReadingFlags())
