"""From a model's raw scores to its predictions."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from weald import _kernel
from weald.runtime.arrays import Floats

Link: TypeAlias = Literal["identity", "logit", "softmax", "log", "sorted"]

# Each takes and gives a row a case. "logit" turns one score into two probabilities; "sorted" uncrosses quantiles.
INVERSE_LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "identity": lambda raw: raw,
    "logit": _kernel.logistic,
    "softmax": _kernel.softmax,
    "log": lambda raw: _kernel.exp(raw).reshape(raw.shape),
    "sorted": np.sort,
}
