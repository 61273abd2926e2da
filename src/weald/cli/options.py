"""The options that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from weald.io.reading import ReadOptions

METHOD_NAMES = "tree, bagging, forest, extra_trees, adaboost, boosting, blend"


def flag(metavar: str, meaning: str, *names: str, **checks: Any) -> Any:
    return Option(*names, metavar=metavar, help=meaning, **checks)


Data = Annotated[str, Argument(metavar="DATA", help="A CSV, TSV, Excel or Parquet file, or - for standard input.")]
Model = Annotated[str, Argument(metavar="MODEL", help="A .weald file.")]


@dataclass(kw_only=True)
class ColumnFlags:
    target: Annotated[list[str], flag("COLUMN", "The column to predict. Repeat it for several.")]
    task: Annotated[
        Literal["auto", "classification", "regression", "ranking", "survival"], Option(help="What the target holds.")
    ] = "auto"
    positive: Annotated[str | None, flag("LABEL", "The positive one of two classes.  [default: the rarer]")] = None
    drop: Annotated[list[str] | None, flag("COLUMNS", "Columns to leave out.")] = None
    id: Annotated[str | None, flag("COLUMN", "Names the rows in the report and the predictions. It is no feature.")] = (
        None
    )
    group: Annotated[
        str | None, flag("COLUMN", "Rows that share its value stay on one side of every split. A ranking's query.")
    ] = None
    time: Annotated[str | None, flag("COLUMN", "Every split tests on later rows than it trains on.")] = None
    weight: Annotated[str | None, flag("COLUMN", "The weight of each row.")] = None
    event: Annotated[str | None, flag("COLUMN", "For survival: whether the target's time ended in the event.")] = None
    offset: Annotated[str | None, flag("COLUMN", "What is added to each row's raw score.")] = None
    exposure: Annotated[str | None, flag("COLUMN", "The time or size that each row's count is over.")] = None


@dataclass
class FittingFlags:
    tune: Annotated[bool, Option("--tune", help="Search for the best parameters, on training rows only.")] = False
    effort: Annotated[Literal["quick", "normal", "best"], Option(help="How much time boosting spends on accuracy.")] = (
        "normal"
    )
    drop_correlated: Annotated[
        float | None, flag("CUTOFF", "Drop columns until no two correlate above this, such as 0.9.", min=0, max=1)
    ] = None
    seed: Annotated[int, flag("N", "The same seed gives the same results.", min=0, max=2**32 - 1)] = 0
    jobs: Annotated[int | None, flag("N", "Threads to use.  [default: every core]")] = None
    time_limit: Annotated[float | None, flag("SECONDS", "Keep what has been fitted by then.")] = None

    def __post_init__(self) -> None:
        if self.time_limit is not None and not self.time_limit > 0:
            raise ValueError(f"--time-limit must be a number of seconds above 0, not {self.time_limit:g}.")

    def keywords(self) -> dict[str, Any]:
        return {
            "tune": self.tune,
            "effort": self.effort,
            "drop_correlated": self.drop_correlated,
            "random_state": self.seed,
            "n_jobs": self.jobs,
            "time_limit": self.time_limit,
        }


@dataclass
class ReadingFlags:
    separator: Annotated[str | None, flag("CHARACTER", "Between cells: one character, or 'tab'.")] = None
    encoding: Annotated[str | None, flag("NAME", "Of the text, such as cp1250.")] = None
    decimal: Annotated[str | None, flag("MARK", "The decimal mark: '.' or ','.")] = None
    date_order: Annotated[str | None, flag("ORDER", "For dates like 01/02/24: dmy, mdy or ymd.")] = None
    sheet: Annotated[str | None, flag("NAME", "The workbook's sheet to read.")] = None
    header_line: Annotated[int | None, flag("N", "The line with the column names, or 0 for none.")] = None
    missing: Annotated[list[str] | None, flag("CELLS", "Cells that mark a gap. '' keeps NA as a category.")] = None
    categories: Annotated[list[str] | None, flag("COLUMNS", "Columns to take as categories.")] = None
    time_zone: Annotated[str | None, flag("ZONE", "For times with offsets, such as Europe/Paris.")] = None
    skip_bad_lines: Annotated[
        bool, Option("--skip-bad-lines", help="Leave out lines that do not split into the table's columns.")
    ] = False

    def options(self, jobs: int | None) -> "ReadOptions":
        from weald.io.reading import ReadOptions

        markers = self.missing and [marker for given in self.missing for marker in _markers(given)]
        given: dict[str, Any] = vars(self) | {"missing": markers, "categories": self.categories or ()}
        return ReadOptions(**given, n_jobs=jobs)


def _markers(given: str) -> list[str]:
    """Commas part markers, but -999,0 is one."""
    return [given] if re.fullmatch(r"-?\d+,0+", given) else [marker.strip() for marker in given.split(",")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and hand them to the command as one object."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [p.replace(kind=p.KEYWORD_ONLY) for name in own for p in fields.get(name, {name: own[name]}).values()]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        grouped = {name: group(**{field: given.pop(field) for field in fields[name]}) for name, group in groups.items()}
        command(**grouped, **given)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
