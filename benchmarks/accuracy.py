"""Every library's defaults on real tables: log loss or RMSE, and the time of a fit, beside CatBoost's."""

import pickle
import time
from importlib import import_module

import pandas as pd
from scipy.stats import gmean
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks import arena, real_tables, speed_tables, task_tables, tasks
from benchmarks.harness import Runner, parse_options, print_table, verdict
from benchmarks.speed_tables import Split

PEERS = {  # a module, and a class in it less its ending
    "catboost": ("catboost", "CatBoost"),
    "lightgbm": ("lightgbm", "LGBM"),
    "xgboost": ("xgboost", "XGB"),
    "sklearn-forest": ("sklearn.ensemble", "RandomForest"),
    "sklearn-adaboost": ("sklearn.ensemble", "AdaBoost"),
}
CONTENDERS = [*PEERS, "weald-quick", "weald-boosting", "weald-best", "weald-forest", "weald-adaboost", "weald-blend"]
GROUPS = {name: list(tables.index) for name, tables in real_tables.CATALOGUE.groupby("group", sort=False)}
GROUPS["large"] = ["flights", "dense"]
ON_LARGE_TABLES = ["catboost", "weald-quick", "weald-boosting"]


def default_model(contender: str, split: Split, threads: int):
    if contender not in PEERS:
        from weald.evaluation.catalogue import make_estimator

        method = "boosting" if contender in arena.EFFORTS else contender.removeprefix("weald-")
        task = "classification" if split.classify else "regression"
        model = make_estimator(method, task, arena.EFFORTS.get(contender, "normal"))
        return model.set_params(random_state=0, n_jobs=threads)
    module, stem = PEERS[contender]
    settings = {"n_jobs": threads}
    if contender == "catboost":
        settings = {"thread_count": threads, "verbose": 0, "allow_writing_files": False}
        settings["cat_features"] = _categorical_columns(split.X)
    elif contender == "lightgbm":
        settings["verbose"] = -1
    elif contender == "xgboost":
        settings["enable_categorical"] = True
    elif contender == "sklearn-adaboost":
        settings = {}
    kind = "Classifier" if split.classify else "Regressor"
    return getattr(import_module(module), stem + kind)(random_state=0, **settings)


def in_accepted_form(contender: str, split: Split) -> Split:
    """CatBoost refuses a missing category, scikit-learn any category, and its AdaBoost any gap."""
    names = _categorical_columns(split.X)
    if contender == "catboost" and names:
        return split.with_features(lambda X: X.assign(**{name: X[name].astype(object).map(str) for name in names}))
    if contender.startswith("sklearn"):
        split = split.with_features(lambda X: X.assign(**{name: X[name].cat.codes for name in names}))
    if contender == "sklearn-adaboost":
        split = split.with_features(SimpleImputer(strategy="median").fit(split.X).transform)
    return split


def _categorical_columns(X) -> list[str]:
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []


def score_defaults(contender: str, table: str, threads: int) -> dict:
    """The mean over the folds."""
    rows = []
    for given in [speed_tables.load(table)] if table in GROUPS["large"] else real_tables.folds(table):
        split = in_accepted_form(contender, given)
        model = default_model(contender, given, threads)
        start = time.perf_counter()
        model.fit(split.X, split.y)
        fitted = time.perf_counter()
        answers = model.predict_proba(split.X_test) if split.classify else model.predict(split.X_test)
        row = {"seconds": fitted - start, "ms to predict": 1000 * (time.perf_counter() - fitted)}
        loss = (log_loss if split.classify else root_mean_squared_error)(split.y_test, answers)
        rows.append(row | {"loss": loss, "pickle, MB": len(pickle.dumps(model)) / 1e6})
    return pd.DataFrame(rows).mean().to_dict()


def print_group(group: str, losses: pd.DataFrame, seconds: pd.DataFrame) -> None:
    """Both have a row a table and a column a contender."""
    print_table(f"Log loss or RMSE, {group} tables", losses, ".5g")
    print_table(f"Seconds a fit, {group} tables", seconds)
    if "catboost" not in losses:
        return
    ratios = losses.div(losses["catboost"], axis=0)
    summary = ratios.agg([gmean, "max"]).T.set_axis(["loss", "worst table"], axis=1)
    summary["tables better"] = (ratios < 1).sum()
    summary["time"] = seconds.div(seconds["catboost"], axis=0).agg(gmean)
    print_table(f"Loss over CatBoost's, {group} tables", ratios.drop(columns="catboost"), ".3f")
    print_table(f"Geometric means over CatBoost's, {group} tables", summary, ".4g")
    print_table(f"Targets, {group} tables", targets(group, summary, seconds), ".3f")


def targets(group: str, summary: pd.DataFrame, seconds: pd.DataFrame) -> pd.DataFrame:
    """Each figure is to be at most its target."""
    loss, rows = summary["loss"], {}
    if "weald-boosting" in loss:
        ours = summary.loc["weald-boosting"]
        if group == "large":
            rows["boosting's worst loss"] = ours["worst table"], 1
            rows["boosting's worst time"] = (seconds["weald-boosting"] / seconds["catboost"]).max(), 1
        else:
            rows["boosting's loss"] = ours["loss"], 0.955 if group == "main" else 0.96
            rows["boosting's worst loss"] = ours["worst table"], 1.1
            rows["share of tables where boosting is not better"] = 1 - ours["tables better"] / len(seconds), 5 / 16
            rows["boosting's time"] = ours["time"], 0.5
    for method in ("forest", "adaboost"):
        if {f"weald-{method}", f"sklearn-{method}"} <= set(loss.index):
            rows[f"{method}'s loss over scikit-learn's"] = loss[f"weald-{method}"] / loss[f"sklearn-{method}"], 1
    singles = loss.filter(regex="weald-(?!blend|best)")
    if "weald-blend" in loss and len(singles):
        rows["blend's loss over the best single method's"] = loss["weald-blend"] / singles.min(), 1
    table = pd.DataFrame(rows.values(), list(rows), ["figure", "at most"])
    return table.assign(verdict=(table["figure"] <= table["at most"]).map(verdict))


def main() -> None:
    every_table = [table for tables in GROUPS.values() for table in tables]
    choices = {"sections": [*GROUPS, "text", "arena", "tasks"], "tables": [*every_table, *task_tables.TABLES]}
    choices["libraries"] = [*CONTENDERS, "sksurv-forest"]
    options = parse_options(__doc__, folder_help="of tables with published errors: see benchmarks/arena.py", **choices)
    runner = Runner(options)
    for group in options.sections:
        if group not in GROUPS:
            tasks.print_section(runner) if group == "tasks" else arena.print_section(group, runner, options.folder)
            continue
        contenders = ON_LARGE_TABLES if group == "large" else CONTENDERS
        results = pd.DataFrame(
            {"table": table, "contender": contender} | figures
            for table in GROUPS[group]
            for contender in contenders
            if table in options.tables and (figures := runner.run(score_defaults, contender, table))
        )
        if len(results):
            wide = results.pivot_table(["loss", "seconds"], "table", "contender", sort=False)
            print_group(group, wide["loss"], wide["seconds"])
            costs = results.groupby("contender", sort=False)[["pickle, MB", "ms to predict"]].agg(gmean)
            print_table(f"Size, and a first prediction of the test rows, geometric means, {group} tables", costs)
    runner.print_notes()


if __name__ == "__main__":
    main()
