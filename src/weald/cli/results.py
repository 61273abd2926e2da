"""A comparison as tables for a person, or as JSON for a program."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from rich.console import RenderableType

from weald.auditing.audit import doubt_of
from weald.cli.terminal import number, table, text, width
from weald.comparison.results import Results
from weald.comparison.verdict import AS_GOOD, CANNOT_TELL, FAILED, REFERENCE, WINNER
from weald.runtime.words import counted
from weald.tasks import SeveralNumbers

_MISTAKES_SHOWN = 10
_MARKS = {WINNER: "*", AS_GOOD: "=", CANNOT_TELL: "?", FAILED: "!"}


def as_json(result: Results, account: Sequence[str], findings: pd.DataFrame) -> str:
    test = _has_test(result)
    found = {
        "task": result.task,
        "metric": result.metric,
        "greater_is_better": result.greater_is_better,
        "winner": result.winner,
        "verdict": asdict(result.verdict),
        "seed": result.random_state,
        "summary": result.summary(),
        "differences": result.differences(),
        "scores": result.scores,
        "test_scores": result.test_scores,
        "failures": result.failures,
        "left_out": result.left_out,
        "reading": account,
        "audit": findings,
        "audit_scope": findings.attrs["scope"],
        "audit_doubt": doubt_of(findings),
    }
    if isinstance(result._problem.task, SeveralNumbers):
        found["target_scores"] = result.target_scores()
    elif result.task == "regression":
        found["residual_summary"] = result.residual_summary(test=test).to_dict()
    elif result.classes is not None:
        found["classes"], found["positive"] = result.classes, result.positive
        found["confusion_matrix"] = result.confusion_matrix(test=test).to_numpy()
        found["confusion_statistics"] = result.confusion_statistics(test=test).to_dict()
    return to_json(found)


def to_json(found: dict[str, Any]) -> str:
    return json.dumps(_plain(found), indent=2, allow_nan=False)


def held_out_predictions(result: Results, row_names: pd.DataFrame) -> pd.DataFrame:
    """With where each row stands in the file. Those of the final test rows come last."""
    parts = [result.predictions(), *([result.predictions(test=True)] if _has_test(result) else [])]
    table = pd.concat(parts, ignore_index=True)
    names = row_names.iloc[table["row"]].reset_index(drop=True)
    names = names.rename(columns=lambda name: f"{name}_id" if name in table else name)
    return pd.concat([names, table], axis=1)


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity, so they are null."""
    match value:
        case pd.DataFrame():
            return _plain(value.to_dict("records"))
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list():
            return [_plain(item) for item in value]
        case float() if not math.isfinite(value):
            return None
    return value


def as_tables(result: Results, findings: pd.DataFrame) -> list[RenderableType]:
    summary = result.summary().set_index("method")
    repeats = result.folds[-1].repeat + 1
    repeats = 1 if result._omission else repeats  # of which the last may be unfinished
    folds = counted(len(result.folds) // repeats, "fold") + (f", drawn {repeats} times" if repeats > 1 else "")
    direction = "higher" if result.greater_is_better else "lower"
    rows = "the final test rows" if _has_test(result) else "held-out rows"
    rows += ", first draw" * (result.folds[-1].repeat > 0 and not _has_test(result))
    return [
        text(f"Methods by {result.metric} ({direction} is better), over {folds}", "bold"),
        "",
        _ranking(result, summary),
        "",
        text(f"{result.verdict.headline}.", "bold"),
        *map(text, result.verdict.sentences),
        *[text(doubt, "bold yellow") for doubt in filter(None, [doubt_of(findings)])],
        *_details(result, f"{result.winner} on {rows}"),
    ]


def _details(result: Results, subject: str) -> list[RenderableType]:
    if result._problem.task.is_plain:
        return ["", *(_residuals if result.classes is None else _confusions)(result, subject)]
    if not isinstance(result._problem.task, SeveralNumbers):
        return []
    scores = result.target_scores()
    rows = ([_short(name), *(f"{value:.4g}" for value in values)] for name, *values in scores.itertuples(index=False))
    return ["", text(f"Each target, by {result.winner} on held-out rows", "bold"), "", table(list(scores), rows)]


def _ranking(result: Results, summary: pd.DataFrame) -> RenderableType:
    def cells(column: str, scale: str | None = None) -> list[str]:
        return [number(value, _decimals(summary[scale or column])) for value in summary[column]]

    ends = zip(cells("low", "mean"), cells("high", "mean"), strict=True)
    columns = {
        "method": [f"{_MARKS.get(standing, ' ')} {name}" for name, standing in summary["standing"].items()],
        result.metric: cells("mean"),
        "95% interval": [f"{low} to {high}" if low != "-" else "-" for low, high in ends],
        **({"test": cells("test", "mean")} if "test" in summary else {}),
        **{metric: cells(metric) for metric in result._problem.task.usual_metrics if metric in summary},
        "seconds": [number(seconds, 1) for seconds in summary["seconds"]],
        "standing": list(summary["standing"]),
    }
    for side in (
        "standing",
        *reversed(result._problem.task.usual_metrics),
    ):  # they give way before any number is folded
        if side != result.metric and sum(max(map(len, [k, *v])) + 2 for k, v in columns.items()) > width():
            del columns[side]
    styles = [{WINNER: "bold green", REFERENCE: "dim"}.get(standing, "") for standing in summary["standing"]]
    rows = ([text(cell, style) for cell in row] for style, *row in zip(styles, *columns.values(), strict=True))
    return table(["  method", *list(columns)[1:]], rows)


def _confusions(result: Results, subject: str) -> list[RenderableType]:
    matrix = result.confusion_matrix(test=_has_test(result))
    facts = result.confusion_statistics(test=_has_test(result))
    labels, counts = [_short(label) for label in matrix.index], matrix.to_numpy()
    widths = [max(len(label), len(f"{counts.max():,}")) + 3 for label in labels]
    if sum(widths) + max(*widths, 9) <= width():
        title = f"Confusion matrix of {subject} (predicted across)"
        rows = [[text(f"{n:,}", "bold" if i == j else "") for j, n in enumerate(row)] for i, row in enumerate(counts)]
        shown = table(["actual", *labels], ([label, *row] for label, row in zip(labels, rows, strict=True)))
    else:
        title = f"Commonest mistakes of {subject}"
        pairs = sorted((-counts[i, j], i, j) for i, j in np.argwhere(counts) if i != j)[:_MISTAKES_SHOWN]
        shown = table(["actual", "predicted", "rows"], ([labels[i], labels[j], f"{-n:,}"] for n, i, j in pairs), left=2)
    accuracy, low, high, chance, sensitivity, specificity = (
        f"{number(100 * facts[name], 1)}%"
        for name in ("accuracy", "accuracy_low", "accuracy_high", "no_information_rate", "sensitivity", "specificity")
    )
    whose = "as means over the classes" if result.positive is None else f"with {str(result.positive)!r} as positive"
    return [
        text(title, "bold"),
        "",
        shown,
        "",
        text(f"Accuracy {accuracy} (95% interval {low} to {high}); no-information rate {chance}."),
        text(f"Sensitivity {sensitivity} and specificity {specificity}, {whose}."),
    ]


def _residuals(result: Results, subject: str) -> list[RenderableType]:
    spread = result.residual_summary(test=_has_test(result))[
        ["min", "5%", "25%", "median", "75%", "95%", "max", "mean"]
    ]
    cells = [number(value, _decimals(spread[["5%", "95%"]])) for value in spread]
    return [
        text(f"Residuals of {subject} (actual less predicted)", "bold"),
        "",
        table(list(spread.index), [cells], left=0),
    ]


def _has_test(result: Results) -> bool:
    return result.winner in result.test_scores["method"].tolist()


def _decimals(values: "pd.Series[float]") -> int:
    """For four digits in a typical value, but no more than four decimals unless all are small."""
    sizes = values.abs()[np.isfinite(values) & (values != 0)]
    if sizes.empty:
        return 0
    return max(0, min(3 - math.floor(math.log10(sizes.median())), max(4, 2 - math.floor(math.log10(sizes.max())))))


def _short(label: object) -> str:
    return str(label) if len(str(label)) <= 30 else f"{str(label)[:14]}...{str(label)[-13:]}"
