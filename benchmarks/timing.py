"""The measurements of speed and memory. Each is meant for a new process, on Linux."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sklearn.metrics import accuracy_score, log_loss, r2_score
from sklearn.utils import _safe_indexing as take_rows

from benchmarks.matched import Case, make_model


def time_model(contender: str, case: Case, threads: int) -> dict:
    """Seconds to fit and to predict, the megabytes that the first fit adds at its peak, and accuracy or R squared."""
    split = case.load(contender)
    weights = {} if split.weights is None else {"sample_weight": split.weights}
    new_model = partial(make_model, contender, classify=split.classify, threads=threads)

    # A tiny fit first, so that loading the library counts as neither time nor memory.
    few = slice(None, None, len(split.y) // 500)
    new_model(replace(case, n_trees=2)).fit(take_rows(split.X, few), split.y[few])

    model = new_model(case)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = megabytes("VmRSS")
    first_fit = _seconds(partial(model.fit, split.X, split.y, **weights))
    memory = megabytes("VmHWM") - before
    fit = _best(lambda: new_model(case).fit(split.X, split.y, **weights), first_fit)

    predict = model.predict_proba if split.classify else model.predict
    first_batch = _seconds(partial(predict, split.X_test))
    batch = min(_timings([partial(predict, split.X_test)] * 20, within=1))
    rows = [take_rows(split.X_test, slice(i, i + 1)) for i in range(300)]
    row = statistics.median(_timings((partial(predict, row) for row in rows), within=0.5))
    score = (accuracy_score if split.classify else r2_score)(split.y_test, model.predict(split.X_test))
    return {"fit": fit, "batch": batch, "first batch": first_batch, "row": row, "memory": memory, "score": score}


def time_model_when_busy(contender: str, case: Case, threads: int) -> dict:
    """Beside as many processes that never rest as there are cores, so that a fit's fair share is about half."""
    rivals = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        return time_model(contender, case, threads)
    finally:
        for rival in rivals:
            rival.kill()


def time_default(contender: str, table: str, vector_leaves: bool | str, threads: int) -> dict:
    case = Case("default", table, 0)
    split, model = (
        case.load(contender),
        make_model(contender, case, True, threads).set_params(vector_leaves=vector_leaves),
    )
    seconds = _best(fit := partial(model.fit, split.X, split.y), _seconds(fit))
    return {"fit": seconds, "loss": log_loss(split.y_test, model.predict_proba(split.X_test))}


def gain_from_threads(contender: str, case: Case, threads: int) -> dict:
    """One thread and several take three turns, and each keeps its best."""
    split = case.load(contender)
    models = [make_model(contender, case, split.classify, n) for n in (1, threads)]
    turns = [[_seconds(partial(model.fit, split.X, split.y)) for model in models] for _ in range(3)]
    one, several = map(min, zip(*turns, strict=True))
    return {"gain": one / several}


def time_explanation(contender: str, case: Case, threads: int) -> dict:
    """Seconds to explain half the test rows. The shap package is given scikit-learn's forest, and LightGBM."""
    split = case.load(contender)
    rows = split.X_test[::2]
    library = {"forest": "sklearn", "boosting": "lightgbm"}[case.method] if contender == "shap" else contender
    model = make_model(library, case, split.classify, threads).fit(split.X, split.y)
    if contender == "weald":
        import weald

        explain = partial(weald.explain, model, rows, n_jobs=threads)
    elif contender == "shap":
        import shap

        explain = partial(shap.TreeExplainer(model), rows, check_additivity=False)
    else:
        import xgboost

        def explain():
            return model.get_booster().predict(xgboost.DMatrix(rows), pred_contribs=True)

    return {"explain": _best(explain, _seconds(explain))}


def time_comparison(_contender: str, threads: int) -> dict:
    import weald

    return {"compare": _seconds(partial(weald.compare, *weald.datasets.load_spam(), n_jobs=threads))}


def _seconds(call: Callable) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _timings(calls: Iterable[Callable], within: float) -> list[float]:
    timings = []
    for call in calls:
        timings.append(_seconds(call))
        if sum(timings) > within:
            break
    return timings


def _best(call: Callable, first: float) -> float:
    """A slow call is timed once, and a quick one is the best of a few."""
    return first if first > 2 else min(first, *_timings([call] * 4, within=2))


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
