"""From a model's raw scores to its predictions."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from weald import _kernel
from weald.runtime.arrays import Floats

Link: TypeAlias = Literal["identity", "logit", "softmax", "log", "sorted", "score", "sigmoid"]

# Each takes and gives a row a case. "logit" turns one score into two probabilities; "sorted" uncrosses quantiles.
# A "score" is left as it is, but is a logarithm. "sigmoid" turns each score into a probability of its own.
INVERSE_LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "identity": lambda raw: raw,
    "logit": _kernel.logistic,
    "softmax": _kernel.softmax,
    "log": lambda raw: _kernel.exp(raw).reshape(raw.shape),
    "sorted": np.sort,
    "score": lambda raw: raw,
    "sigmoid": lambda raw: _kernel.logistic(raw)[:, 1].reshape(raw.shape),
}
