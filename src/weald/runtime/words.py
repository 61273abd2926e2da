"""Numbers and names as verdicts, figures and the report write them."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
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

_MEANINGS = {
    "accuracy": "the share of the rows that get the right class",
    "auc": "how often a row of a class gets a higher probability of it than another row does, so guessing gives 0.5",
    "balanced_accuracy": "the share of a class's rows that are found, as a mean over the classes",
    "brier": "the mean squared error of the probabilities",
    "concordance": "how often, of two rows, the one whose event came first has the higher risk",
    "deviance": "an error that allows for large amounts varying more than small ones",
    "f1": "a score that is high only if most cases are found and most alarms are true",
    "integrated_brier": "the mean squared error of the predicted chances of survival",
    "kappa": "accuracy on a scale from 0 for guessing to 1 for no mistakes",
    "log_loss": "a penalty on the probabilities, which is heavy for being sure and wrong",
    "mae": "the mean size of an error",
    "map": "the share of relevant rows above each relevant row, on average",
    "ndcg": "the worth of a query's first places, as a share of the most that they could be worth",
    "r2": "the share of the target's variance that is accounted for",
    "rmse": "the size of a typical error, where large errors count for more",
}


def meaning_of(metric: str) -> str | None:
    """Of one of weald's own."""
    name = metric.partition("@")[0]
    return _MEANINGS.get("deviance" if name.endswith("_deviance") and not name.startswith("neg_") else name)


def joined(items: Iterable[str], most: int = 12) -> str:
    """As in "a, b and c"."""
    shown = list(items)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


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


def quoted(text: str) -> str:
    """The user's text, made short and safe for a terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
