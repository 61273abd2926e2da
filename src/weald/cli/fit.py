"""`weald fit`."""

import ast
from typing import Annotated, Any

from weald.cli import terminal
from weald.cli.options import METHOD_NAMES, ColumnFlags, Data, FittingFlags, ReadingFlags, flag

_WORDS = {"true": True, "false": False, "none": None}


def fit(
    data: Data,
    columns: ColumnFlags,
    *,
    save: Annotated[str, flag("MODEL", "The .weald file to write.")],
    method: Annotated[str, flag("NAME", f"One of {METHOD_NAMES}.")] = "boosting",
    settings: Annotated[list[str] | None, flag("NAME=VALUE", "A parameter, such as max_depth=4.", "--set")] = None,
    interval: Annotated[
        float | None, flag("COVERAGE", "Also predict bounds that hold this share, such as 0.9.")
    ] = None,
    threshold: Annotated[float | None, flag("P", "Predict the positive class from this probability up.")] = None,
    metric: Annotated[str | None, flag("NAME", "The score that --tune goes by.  [default: log_loss or rmse]")] = None,
    fitting: FittingFlags,
    reading: ReadingFlags,
) -> None:
    """Fit one method on a whole table, and save it."""
    from weald.cli.backend.dataset import open_dataset
    from weald.cli.backend.methods import choose_method, settle_loss
    from weald.cli.backend.saved import SavedModel
    from weald.cli.models import facts_about
    from weald.comparison.entrants import fit_method
    from weald.io.writing import check_destinations
    from weald.tasks.regression import power_of

    parameters = dict(map(_setting, settings or ()))
    check_destinations([save], [data])
    dataset = open_dataset(data, reading.options(fitting.jobs), metric, parameters.get("loss"), **vars(columns))
    if threshold is not None and (dataset.usual_positive is None or not 0 <= threshold <= 1):
        raise ValueError("--threshold must be a probability from 0 to 1, and needs a target with two classes.")
    if parameters and method == "boosting" and interval is None and (columns.exposure is not None or power_of(metric)):
        parameters = settle_loss(parameters, metric or "poisson_deviance")
    chosen = choose_method(
        method,
        dataset.task,
        parameters,
        interval,
        tune=fitting.tune,
        effort=fitting.effort,
        time_limit=fitting.time_limit,
    )
    terminal.introduce(dataset.account, dataset.audit(fitting.jobs))
    with terminal.telling_of_interrupt(), terminal.progress("Fitting") as advance:
        model = fit_method(
            chosen, dataset.X, dataset.y, metric=metric, progress=advance, **fitting.keywords(), **dataset.keywords
        )
    if interval is not None:
        model.predict_interval(dataset.X[:1])  # warns now if the rows were too few for finite bounds
    model = model._deciding(None if threshold is None else dataset.usual_positive, threshold)
    dataset.save_model(model, save)
    terminal.show(facts_about(SavedModel.of(model)))
    terminal.note(f"Saved the model to {save!r}.")


def _setting(given: str) -> tuple[str, Any]:
    """The value is a Python literal, or else plain text."""
    name, equals, value = map(str.strip, given.partition("="))
    if not equals:
        raise ValueError(f"--set takes name=value, not {given!r}.")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError):
        return name, _WORDS.get(value.lower(), value)
