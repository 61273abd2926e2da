"""Counts and prices, several targets, ranking and survival: each library's defaults, and fits at matched settings."""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks.harness import Runner, print_table
from benchmarks.task_tables import TABLES, Table
from benchmarks.timing import megabytes

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
CONTENDERS = {
    **dict.fromkeys(POWERS, ("weald-boosting", "lightgbm", "xgboost")),
    **dict.fromkeys(("numbers", "labels"), ("weald-boosting", "xgboost", "weald-forest", "sklearn-forest")),
    "ranking": ("weald-boosting", "lightgbm", "xgboost"),
    "survival": ("weald-boosting", "xgboost", "weald-forest", "sksurv-forest"),
}
ROUNDS, TREES = 200, 50  # at matched settings, with 31 leaves, a rate of 0.1 and 255 bins for boosting


def run_weald(method: str, train: Table, test: Table, threads: int, is_matched: bool):
    """Each of these gives a function that fits, and one that then predicts."""
    import weald

    ending = {"labels": "Classifier", "ranking": "Ranker", "survival": "Survival"}.get(train.kind, "Regressor")
    name = {"boosting": f"GradientBoosting{ending}", "forest": f"RandomForest{ending}"}[method]
    model = getattr(weald, name.replace("ForestSurvival", "SurvivalForest"))(random_state=0, n_jobs=threads)
    model.set_params(**{"loss": train.kind} if train.kind in POWERS else {})
    if is_matched:
        model.set_params(**{"n_estimators": ROUNDS} if method == "boosting" else _matched_forest(train))
    offsets = [{} if rows.exposure is None else {"offset": np.log(rows.exposure)} for rows in (train, test)]
    return (
        lambda: model.fit(train.X, train.y, groups=train.groups, **offsets[0]),
        lambda: _chances(model, test.X) if train.kind == "labels" else model.predict(test.X, **offsets[1]),
    )


def run_lightgbm(train: Table, test: Table, threads: int, is_matched: bool):
    import lightgbm

    settings = {"n_jobs": threads, "verbose": -1} | ({"n_estimators": ROUNDS} if is_matched else {})
    if train.kind == "ranking":
        model, sizes = lightgbm.LGBMRanker(**settings), np.unique(train.groups, return_counts=True)[1]
        return lambda: model.fit(train.X, train.y, group=sizes), lambda: model.predict(test.X)
    model, start = lightgbm.LGBMRegressor(objective=train.kind, **settings), _starting_scores(train)
    return (
        lambda: model.fit(train.X, train.y, init_score=start(train)),
        lambda: np.exp(model.predict(test.X, raw_score=True) + start(test)),
    )


def run_xgboost(train: Table, test: Table, threads: int, is_matched: bool):
    import xgboost

    settings = {"n_jobs": threads, "enable_categorical": True}
    if is_matched:
        settings |= {"n_estimators": ROUNDS, "learning_rate": 0.1, "max_leaves": 31, "max_depth": 0}
        settings |= {"grow_policy": "lossguide", "max_bin": 255}
    if train.kind == "ranking":
        model = xgboost.XGBRanker(**settings)
        return lambda: model.fit(train.X, train.y, qid=train.groups), lambda: model.predict(test.X)
    if train.kind == "survival":
        model, signed = (
            xgboost.XGBRegressor(objective="survival:cox", **settings),
            (train.y[:, 0] + 0.5) * (2 * train.y[:, 1] - 1),
        )
        return lambda: model.fit(train.X, signed), lambda: model.predict(test.X, output_margin=True)
    if train.kind in POWERS:
        objective = "count:poisson" if train.kind == "poisson" else f"reg:{train.kind}"
        model, start = xgboost.XGBRegressor(objective=objective, **settings), _starting_scores(train)
        return (
            lambda: model.fit(train.X, train.y, base_margin=start(train)),
            lambda: model.predict(test.X, base_margin=start(test)),
        )
    kind = xgboost.XGBClassifier if train.kind == "labels" else xgboost.XGBRegressor
    return _of_several(kind(multi_strategy="multi_output_tree", **settings), *_as_codes(train, test), train)


def run_forest(train: Table, test: Table, threads: int, is_matched: bool):
    X, X_test = _as_codes(train, test)
    settings = {"n_jobs": threads, "random_state": 0} | (_matched_forest(train) if is_matched else {})
    if train.kind != "survival":
        kind = RandomForestClassifier if train.kind == "labels" else RandomForestRegressor
        return _of_several(kind(**settings), X, X_test, train)
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    # With its curves for every node and time, the default forest needs tens of gigabytes on these tables.
    model = RandomSurvivalForest(**settings, low_memory=not is_matched)
    return lambda: model.fit(X, Surv.from_arrays(train.y[:, 1] > 0, train.y[:, 0])), lambda: model.predict(X_test)


def _as_codes(*tables: Table) -> list[pd.DataFrame]:
    """Neither the peers' forests nor XGBoost's vector leaves take categories."""
    return [rows.X.apply(lambda x: x.cat.codes if x.dtype == "category" else x) for rows in tables]


def _matched_forest(train: Table) -> dict:
    return {"n_estimators": TREES, "max_features": "sqrt", "min_samples_leaf": 15 if train.kind == "survival" else 1}


def _starting_scores(train: Table):
    """The peers do not look for the best constant once they are given offsets, so it is added to those."""

    def exposure(rows: Table) -> np.ndarray:
        return np.ones(len(rows.X)) if rows.exposure is None else rows.exposure

    return lambda rows: np.log(exposure(rows) * train.y.sum() / exposure(train).sum())


def _of_several(model, X, X_test, train: Table):
    """The peers are given standardised numbers, so that they too learn the targets of small scale."""
    if train.kind == "labels":
        return lambda: model.fit(X, train.y), lambda: _chances(model, X_test)
    units = train.y.std(axis=0)
    return lambda: model.fit(X, train.y / units), lambda: model.predict(X_test) * units


def _chances(model, X) -> np.ndarray:
    chances = model.predict_proba(X)
    return np.column_stack([each[:, 1] for each in chances]) if isinstance(chances, list) else chances


def judge(test: Table, predicted: np.ndarray) -> dict:
    """The deviance, the log loss or 1 - R squared, where less is better. NDCG@10 or concordance, where more is."""
    y = test.y
    if test.kind in POWERS:
        deviance = metrics.mean_tweedie_deviance(y, predicted, power=POWERS[test.kind])
        return {"score": deviance, "predicted over actual total": predicted.sum() / y.sum()}
    if test.kind == "labels":
        return {"score": metrics.log_loss(y.ravel(), predicted.ravel().clip(1e-4, 1 - 1e-4))}
    if test.kind == "numbers":
        return {"score": 1 - metrics.r2_score(y, predicted)}
    if test.kind == "ranking":
        queries = (
            rows for rows in pd.Series(y).groupby(test.groups).indices.values() if y[rows].any() and len(rows) > 1
        )
        return {
            "score": np.mean([metrics.ndcg_score([2.0 ** y[rows] - 1], [predicted[rows]], k=10) for rows in queries])
        }
    events = y[:, 1] > 0
    is_first = (y[events, :1] < y[:, 0]) | ((y[events, :1] == y[:, 0]) & ~events)
    return {"score": (np.sign(predicted[events, None] - predicted)[is_first].mean() + 1) / 2}


def fit_task(contender: str, name: str, is_matched: bool, threads: int) -> dict:
    """One quarter of the rows says little of a total or of NDCG, so for those the defaults are tested on all four."""
    warnings.simplefilter("ignore")
    table, (library, _, method), quarters = TABLES[name](), contender.partition("-"), []
    run = {"lightgbm": run_lightgbm, "xgboost": run_xgboost}.get(library, run_forest)
    for quarter in range(4 if table.kind in (*POWERS, "ranking") and not is_matched else 1):
        train, test = table.split(quarter)
        arguments = train, test, threads, is_matched
        fit, predict = run_weald(method, *arguments) if library == "weald" else run(*arguments)
        start = time.perf_counter()
        fit()
        seconds, peak = time.perf_counter() - start, megabytes("VmHWM")
        quarters.append({"seconds": seconds, "peak MB": peak} | judge(test, predict()))
    return pd.DataFrame(quarters).mean().to_dict()


def print_section(runner: Runner) -> None:
    for is_matched, title in ((False, "defaults"), (True, "matched settings")):
        results = pd.DataFrame(
            {"table": table, "contender": contender} | figures
            for table in TABLES
            if table in runner.options.tables
            for contender in CONTENDERS[TABLES[table]().kind]
            if (figures := runner.run(fit_task, contender, table, is_matched))
        )
        for figure in results.columns[2:]:
            wide = results.pivot_table(figure, "table", "contender", sort=False)
            print_table(f"{figure.capitalize()}, {title}", wide, ".4g")
