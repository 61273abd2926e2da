"""From a method's name and settings, as typed, to what is fitted."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import weald
from weald.evaluation.catalogue import AMOUNT_LOSSES, BLEND, loss_for, make_estimator


def choose_method(
    name: str,
    task: str,
    parameters: Mapping[str, Any],
    coverage: float | None,
    *,
    tune: bool,
    effort: str,
    time_limit: float | None,
) -> Any:
    """An estimator whose parameters are checked or, if nothing is set, the name: so it is fitted as in `compare`."""
    estimator = make_estimator(name, task, effort)
    asked = "--interval" if coverage else f"--method {name}"
    if effort != "normal" and (coverage is not None or name not in ("boosting", BLEND)):
        raise ValueError(f"--effort is for boosting, so it does not go with {asked}.")
    if time_limit is not None:
        if coverage is not None or name == BLEND or not (tune or hasattr(estimator, "time_limit")):
            raise ValueError(f"--time-limit does not go with {asked}, whose fit cannot be cut short.")
        parameters = parameters if tune else {**parameters, "time_limit": time_limit}
    if coverage is None and not parameters:
        return name
    if tune:
        raise ValueError("--tune chooses the parameters itself, so it goes with neither --set nor --interval.")
    if coverage is not None:
        if task != "regression":
            raise ValueError("--interval needs a target of numbers. If these are numbers, pass --task regression.")
        if name != "boosting":
            raise ValueError(f"--interval fits boosted quantiles, so it does not go with --method {name}.")
        estimator = weald.IntervalRegressor(coverage=coverage)
    known = estimator.get_params()
    if stranger := next((given for given in parameters if given not in known), None):
        close = get_close_matches(stranger, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(estimator.get_params(deep=False))}."
        raise ValueError(f"{type(estimator).__name__} has no parameter {stranger!r}. {hint}")
    estimator.set_params(**parameters)._check_parameters()
    return estimator


def settle_loss(parameters: Mapping[str, Any], deviance: str) -> dict[str, Any]:
    """A booster's parameters where it is to fit counts or amounts."""
    if parameters.get("loss", "poisson") not in AMOUNT_LOSSES:
        raise ValueError(f"An exposure or a deviance needs one of the losses {', '.join(AMOUNT_LOSSES)}.")
    return dict(parameters) if "loss" in parameters else {**loss_for(deviance), **parameters}
