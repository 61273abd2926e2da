"""The types of the arrays that pass between the layers."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
IndexArray: TypeAlias = NDArray[np.intp]
# A 2-D aligned, native float32 or float64 array of any strides, or a canonical CSR or CSC matrix of those types.
Matrix: TypeAlias = NDArray[np.floating[Any]] | Any


def is_sparse(X: Any) -> bool:
    """SciPy is slow to import, and there is no sparse matrix without it."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))
