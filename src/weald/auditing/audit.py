"""Looking for what would make a model's score too good to be true."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy import stats
from sklearn.model_selection import check_cv

from weald.auditing.missing_codes import codes_of_columns, codes_of_target
from weald.auditing.probe import FEWEST_ROWS
from weald.auditing.subject import Finding, Subject
from weald.auditing.table_faults import duplicates, idle_columns, rare_classes
from weald.auditing.telling_columns import telling_columns
from weald.auditing.trials import with_trials
from weald.data.containers import column_named
from weald.data.training import TrainingSet, prepare
from weald.data.wild_targets import describe_wild
from weald.evaluation.arguments import check_jobs
from weald.evaluation.problem import Problem
from weald.runtime.words import joined, quoted
from weald.tasks import TASKS, SeveralNumbers, Survival, task_named

QUESTIONS = ("dominant",)  # the kinds that ask, and do not warn
_MISLEADING = ("leak", "coded_target", "identifier", "repeated_key", "time_order", "duplicates")
_BY_GRAVITY = (*_MISLEADING, *QUESTIONS, "missing_code", "rare_class", "wild_target", "empty", "constant")
_TARGETS_ON_TRIAL = 2


def audit(
    X: Any, y: Any, *, cv: Any = 5, groups: Any = None, time: Any = None, task: str = "auto", n_jobs: int | None = None
) -> pd.DataFrame:
    """Look for leaks and other faults in a table, before any model is trusted. Finding none is no proof of none.

    Returns a row for each finding, gravest first: its `kind`, its `column` if it has one, and a `message`. The kinds
    are "leak", "coded_target", "identifier", "repeated_key", "time_order", "duplicates", "dominant" (a question, and no
    warning), "missing_code", "rare_class", "wild_target", "empty" and "constant". The frame's `attrs["scope"]` says
    what was checked, and what cannot be seen. The arguments are as in `compare`.
    """
    time, n_threads = column_named(X, time, "time") if isinstance(time, str) else time, check_jobs(n_jobs)
    data = prepare(X, y, task_named(task, y), groups=groups, time=time)
    findings: dict[tuple[str, str], Finding] = {}
    for position, (name, subject) in enumerate(_subjects(data)):
        found = list(telling_columns(subject))
        if position < (1 if isinstance(data.task, Survival) else _TARGETS_ON_TRIAL):
            found = with_trials(subject, found, n_threads)
        for each in [*found, *_of_target(subject, cv)]:
            findings.setdefault((each.kind, each.column or each.message), each._replace(message=name + each.message))
    of_table = [
        *codes_of_columns(subject),
        *duplicates(subject.matrix, subject.y, data.groups),
        *idle_columns(subject.matrix, subject.columns),
    ]
    ranked = sorted([*findings.values(), *of_table], key=lambda finding: _BY_GRAVITY.index(finding.kind))
    table = pd.DataFrame(ranked, columns=list(Finding._fields))
    table.attrs["scope"] = _scope(data)
    return table


def doubt_of(findings: pd.DataFrame) -> str | None:
    """What is said beside the scores, if the findings put them in doubt."""
    grave = findings[findings["kind"].isin(_MISLEADING)]
    if grave.empty:
        return None
    names = [quoted(name) for name in grave["column"].dropna().unique()]
    about = f" about {joined(names, 5)}" * (len(names) == len(grave))
    return f"Settle the audit's {'warning' if len(grave) == 1 else 'warnings'}{about} before you trust these scores."


def _subjects(data: TrainingSet) -> Iterator[tuple[str, Subject]]:
    """Each target, with how a message about it begins. A time goes by its rank, since a long one is not wild."""
    if data.task.is_plain:
        yield "", Subject(Problem(data))
        return
    targets = [("", data.task.decode(data.y), "regression")]
    if isinstance(data.task, Survival):
        targets = [("For the event. ", data.y["event"], "classification")]
        targets.append(("For the rank of the time. ", stats.rankdata(data.y["time"]), "regression"))
    elif isinstance(data.task, SeveralNumbers):
        named = zip(data.task.names, data.task.decode(data.y).T, strict=True)
        targets = [(f"For the target {name!r}. ", column, data.task.name) for name, column in named]
    for opening, values, name in targets:
        task, y = TASKS[name].learn(values, data.n_rows)
        yield opening, Subject(Problem(replace(data, task=task, y=y, cache={})))


def _of_target(subject: Subject, cv: Any) -> Iterator[Finding]:
    yield from (codes := list(codes_of_target(subject)))
    if subject.has_classes:
        n_folds = check_cv(cv).get_n_splits(subject.matrix, subject.y, subject.problem.data.groups)
        yield from rare_classes(subject.problem.y, n_folds)
    elif not codes and (wild := describe_wild(subject.y)):
        yield Finding("wild_target", None, wild)


def _scope(data: TrainingSet) -> str:
    checks = "single columns that give the target away, identifiers, codes for missing values and copied rows"
    unseen = (
        "when a value becomes known, a leak through several columns together, or whether later rows will be like these"
    )
    trials = "for one column that the score rests on, repeated keys and an effect of date order"
    if data.n_rows < FEWEST_ROWS:
        looked = f"The audit looked for {checks}, but so few rows show little. They are too few to look {trials}."
    else:
        some = f" for the first {_TARGETS_ON_TRIAL} targets" if isinstance(data.task, SeveralNumbers) else ""
        looked = f"The audit looked for {checks}. With a quick model{some}, it looked {trials}."
    return f"{looked} It cannot see {unseen}."
