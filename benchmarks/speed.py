"""weald beside its peers on matched work. A ratio is the fastest peer's time over weald's."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd
from scipy.stats import gmean

from benchmarks import replay, same_loss, speed_tables
from benchmarks.harness import Runner, parse_options, print_table, verdict
from benchmarks.matched import BOOSTERS, LOSSES, PEERS, VARIANTS, Case
from benchmarks.timing import (
    gain_from_threads,
    time_comparison,
    time_default,
    time_explanation,
    time_model,
    time_model_when_busy,
)

FORESTS = {
    "spam": Case("forest", "spam", 500),
    "flights": Case("forest", "flights", 50),
    "fashion": Case("forest", "fashion", 50),
    "dense": Case("forest", "dense", 10),
}
BOOSTING = {
    "spam": Case("boosting", "spam", 300),
    "flights": Case("boosting", "flights", 300),
    "fashion": Case("boosting", "fashion", 10, n_rows=20_000),
    "dense": Case("boosting", "dense", 200),
}
SPARSE = [Case("boosting", "tweets", 100), Case("boosting", "scattered", 100)]
TITLES = {
    "fit": "Seconds to fit",
    "batch": "Seconds to predict the test rows",
    "first batch": "Seconds to predict the test rows, first call",
    "row": "Seconds to predict one row",
    "explain": "Seconds to explain half the test rows",
    "memory": "Peak MB added by the fit",
    "score": "Test accuracy, or R squared",
}
Targets = dict[str, tuple[float, float]]  # for a figure, the least geometric mean and the least worst ratio


def measure_all(runner: Runner, measure: Callable, cases: list[Case], peers: list[str] | None = None) -> pd.DataFrame:
    """A row a case, and a column for each figure and contender."""
    rows = {}
    for case in cases:
        if case.table in runner.options.tables:
            speed_tables.cache(case.table)
            contenders = ["weald", *(PEERS[case.method] if peers is None else peers)]
            best = runner.in_turns({name: partial(runner.run, measure, name, case) for name in contenders})
            rows[str(case)] = {(figure, name): value for name in best for figure, value in best[name].items()}
    return pd.DataFrame(rows).T


def print_beside_peers(results: pd.DataFrame, targets: Targets) -> None:
    checks = {}
    for figure in results.columns.unique(0):
        table = results[figure].copy()
        peers = table.drop(columns="weald", errors="ignore")
        if "weald" in table and not peers.empty:
            if figure == "score":
                table["over the median"] = table["weald"] - peers.median(axis=1)
                slack = [0.006 if "spam" in case else 0.003 for case in table.index]
                table["verdict"] = (table["over the median"] + slack >= 0).map(verdict)
            else:
                table["ratio"] = ratios = peers.min(axis=1) / table["weald"]
                if figure in targets:
                    mean, worst = targets[figure]
                    met = gmean(ratios) >= mean and ratios.min() >= worst
                    checks[TITLES[figure]] = gmean(ratios), mean, ratios.min(), worst, verdict(met)
        print_table(TITLES[figure], table, ".4f" if figure == "score" else ".3g")
    columns = ["geometric mean", "target", "worst", "target for the worst", "verdict"]
    print_table("Ratios and targets", pd.DataFrame(checks.values(), list(checks), columns))


def matched(cases: list[Case], targets: Targets, runner: Runner) -> None:
    print_beside_peers(measure_all(runner, time_model, cases), targets)


def extras(plain: Case, runner: Runner) -> None:
    """Other kinds of input, on flights. Its regression, called delays, predicts the minutes late."""
    cases = [plain, replace(plain, table="delays"), *(replace(plain, variant=name) for name in VARIANTS)]
    matched(cases, {"fit": (1, 1), "batch": (1, 1), "row": (1, 1)}, runner)


def sparse_tables(runner: Runner) -> None:
    matched(SPARSE, {"fit": (1.5, 1)}, runner)
    matched([replace(case, method="tree", n_trees=1) for case in SPARSE], {"fit": (1, 1)}, runner)
    # LightGBM takes minutes on this one.
    print_beside_peers(measure_all(runner, time_model, [Case("boosting", "scattered-100k", 10)], peers=[]), {})


def defaults(runner: Runner) -> None:
    rows = {}
    for table in (name for name in ("flights", "dense") if name in runner.options.tables):
        speed_tables.cache(table)
        ours = runner.run(time_default, "weald", table, "auto")
        row = rows[table] = {"log loss": ours["loss"], "weald": ours["fit"]}
        limit = same_loss.MOST_TIMES_OURS * ours["fit"]
        for peer in same_loss.PEERS:
            if found := runner.run(same_loss.time_to_reach, peer, table, ours["loss"], limit):
                row[peer], limit = found["fit"], min(limit, found["fit"])
        row["ratio, at least"] = limit / ours["fit"]
    print_table(
        "Seconds to reach the test loss of weald's default (aim: 4, and 2.5 at worst)", pd.DataFrame(rows).T, ".4g"
    )


def many_classes(runner: Runner) -> None:
    if "letter" in runner.options.tables:
        speed_tables.cache("letter")
        runs = {
            f"vector_leaves={flag}": partial(runner.run, time_default, "weald", "letter", flag)
            for flag in (False, "auto")
        }
        print_table("The default booster on letter: seconds and test log loss", pd.DataFrame(runner.in_turns(runs)).T)


def losses_on_threads(runner: Runner) -> None:
    cases = [
        replace(BOOSTING[table], n_trees=n, loss=loss)
        for table, n in (("flights", 100), ("dense", 40))
        for loss in LOSSES
    ]
    gains = {}
    for case in (case for case in cases if case.table in runner.options.tables):
        speed_tables.cache(case.table)
        gains.setdefault(case.table, {})[case.loss] = runner.run(gain_from_threads, "weald", case).get("gain")
    print_table(f"Speed on {runner.options.threads} threads over one (aim: 1.8 on two)", pd.DataFrame(gains))


def many_cores(runner: Runner) -> None:
    speed_tables.cache("dense")
    cases = {
        "1,000,000 rows, 200 rounds": BOOSTING["dense"],
        "20,000 rows, the default": Case("default", "dense", 0, n_rows=20_000),
    }
    rows = {name: runner.run(replay.estimate_speed_up, "weald", case) for name, case in cases.items()}
    print_table(
        "An estimate, by replay, of the speed-up on dense (aims for 16 cores: 12, and 10)", pd.DataFrame(rows).T
    )


def explanations(runner: Runner) -> None:
    cases = [BOOSTING["spam"], replace(FORESTS["spam"], n_trees=100)]
    print_beside_peers(measure_all(runner, time_explanation, cases, ["xgboost", "shap"]), {"explain": (3, 3)})


def scaling(runner: Runner) -> None:
    for cases in (FORESTS, BOOSTING):
        flights, fashion, dense = cases["flights"], cases["fashion"], cases["dense"]
        series = {
            "rows": [replace(dense, table="dense-10m", n_rows=10**power) for power in (5, 6, 7)],
            "features": [replace(fashion, feature_step=10), fashion],
            "trees": [replace(flights, n_trees=flights.n_trees // 5), replace(flights, n_trees=flights.n_trees * 2)],
        }
        for name, steps in series.items():
            results = measure_all(runner, time_model, steps, peers=[])
            if not results.empty:
                table = results.droplevel(1, axis=1)[["fit", "memory"]]
                table = table.rename(columns=TITLES).join((table / table.shift()).add_suffix(", times the last"))
                print_table(f"Ten times the {name}", table)


def threads(runner: Runner) -> None:
    many = 4 * os.cpu_count()
    settings = {f"threads: {n}": (time_model, n) for n in (1, 2, many)} | {"2, when busy": (time_model_when_busy, 2)}
    cases = [case for cases in (FORESTS, BOOSTING) for case in cases.values() if case.table in runner.options.tables]
    seconds = []
    for case in cases:
        speed_tables.cache(case.table)
        runs = {name: partial(runner.run, how, "weald", case, threads=n) for name, (how, n) in settings.items()}
        seconds.append([figures.get("fit", math.nan) for figures in runner.in_turns(runs).values()])
    table = pd.DataFrame(seconds, map(str, cases), list(settings))
    one, two, crowded, busy = (table[column] for column in table)
    table["gain from 2 (target 1.8 on large tables)"], table["crowded over 2"] = one / two, crowded / two
    table["busy over 2"] = busy / two
    print_table("Seconds to fit", table)


def comparison(runner: Runner) -> None:
    speed_tables.cache("spam")
    ours, theirs = runner.run(time_comparison, "weald"), runner.run(time_model, "sklearn", FORESTS["spam"])
    if ours and theirs:
        seconds, limit = ours["compare"], 30 * theirs["fit"]
        row = {"weald.compare": seconds, "30 times scikit-learn's forest": limit, "verdict": verdict(seconds < limit)}
        print_table("Seconds", pd.DataFrame(row, ["spam"]))


LEANEST = {"memory": (1, 1)}
SECTIONS = {
    "forest": partial(matched, [*FORESTS.values()], {"fit": (5, 3), "batch": (3, 1.5), "row": (10, 5)} | LEANEST),
    "boosting": partial(matched, [*BOOSTING.values()], {"fit": (2.5, 1.5), "batch": (8, 3), "row": (5, 3)} | LEANEST),
    "adaboost": partial(matched, [Case("adaboost", "spam", 300)], {"fit": (20, 20)}),
    "tree": partial(matched, [Case("tree", "flights", 1)], {"fit": (3, 3)}),
    "sparse": sparse_tables,
    "defaults": defaults,
    "classes": many_classes,
    "forest-extras": partial(extras, FORESTS["flights"]),
    "boosting-extras": partial(extras, BOOSTING["flights"]),
    "shap": explanations,
    "compare": comparison,
    "threads": threads,
    "losses": losses_on_threads,
    "cores": many_cores,
    "scaling": scaling,
}


def main() -> None:
    libraries = ["weald", *PEERS["forest"], *BOOSTERS, "shap"]
    options = parse_options(
        __doc__, takes_turns=True, sections=SECTIONS, tables=speed_tables.MAKERS, libraries=libraries
    )
    runner = Runner(options)
    for name in options.sections:
        print(f"## {name}\n")
        SECTIONS[name](runner)
    runner.print_notes()


if __name__ == "__main__":
    main()
