"""What gradient boosting minimises. Derive from `Loss` for one of your own."""

from weald.losses.base import Loss
from weald.losses.classification import Exponential, LogLoss
from weald.losses.regression import AbsoluteError, Huber, Poisson, Quantile, SquaredError
from weald.losses.tweedie import Gamma, Tweedie

__all__ = [
    "AbsoluteError",
    "Exponential",
    "Gamma",
    "Huber",
    "LogLoss",
    "Loss",
    "Poisson",
    "Quantile",
    "SquaredError",
    "Tweedie",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # where a pickle looks for it
