"""Numbers and names as figures and the report write them."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

_NOTHING = "\N{EN DASH}"
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_METRICS = {
    "auc": "AUC",
    "brier": "Brier score",
    "error": "error rate",
    "f1": "F1",
    "integrated_brier": "integrated Brier score",
    "mae": "MAE",
    "map": "MAP",
    "poisson_deviance": "Poisson deviance",
    "r2": "R²",
    "rmse": "RMSE",
}


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric.replace("_", " ").replace("ndcg", "NDCG").replace("tweedie", "Tweedie"))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float, digits: int = 3) -> str:
    """To so many significant digits, but with every digit of a whole part, and no exponent at everyday sizes."""
    if not math.isfinite(value) or (value and not 1e-6 <= abs(value) < 1e15):
        return _signed(f"{value:.{digits}g}")
    if abs(value) >= 10**digits or value == 0:
        return _signed(f"{round(value):,}")
    text = np.format_float_positional(value, digits, fractional=False, trim="-")
    return _signed(f"{float(text):,.{len(text.partition('.')[2])}f}" if abs(value) >= 10_000 else text)


def written_like(values: Any) -> Callable[[float], str]:
    """A way to write numbers with equally many decimals, enough for three digits of a typical one of `values`."""
    sizes = np.abs(np.asarray(values, np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    decimals = max(0, 2 - math.floor(math.log10(np.median(sizes)))) if sizes.size else 0

    def write(value: float) -> str:
        if math.isnan(value):
            return _NOTHING
        return _signed(f"{value:z,.{decimals}f}") if decimals < 9 and abs(value) < 1e15 else number(value)

    return write


def percent(share: float) -> str:
    """Nearly all is never rounded to all, nor nearly none to none."""
    if math.isnan(share):
        return _NOTHING
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def one_line(name: Any) -> str:
    """Line ends and control characters, which no font draws and no SVG file may hold, become spaces."""
    return _CONTROLS.sub(" ", str(name))


def shortened(name: Any, most: int) -> str:
    """Long names lose their middle, since those that are alike tend to differ at the end."""
    text = one_line(name)
    return text if len(text) <= most else f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"


def _signed(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")
