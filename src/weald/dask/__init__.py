"""Fitting and predicting on Dask arrays and frames."""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ModuleNotFoundError('A Dask cluster needs an extra: pip install "weald[dask]"', name="distributed")

from weald.dask.fitting import fit
from weald.dask.prediction import predict

__all__ = ["fit", "predict"]
