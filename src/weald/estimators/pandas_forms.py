"""How pandas' values are kept in a model file: the frames among fitted attributes, and some kinds of label."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.model.file.container import require
from weald.model.file.values import Form, as_iso


def _index(labels: NDArray[Any], name: Any) -> Any:
    return pd.Index(_vector(labels), name=name, tupleize_cols=False)


def _series(index: Any, values: NDArray[Any], name: Any) -> Any:
    return pd.Series(_vector(values), index, name=name)


def _frame(index: Any, names: Any, *columns: NDArray[Any]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(map(_vector, columns))), index).set_axis(names, axis=1)


def _vector(values: Any) -> Any:
    require(isinstance(values, np.ndarray) and values.ndim == 1, "a table's column is not a vector")
    return values


PANDAS_FORMS = {
    "timestamp": Form(pd.Timestamp, as_iso, pd.Timestamp),
    "duration": Form(pd.Timedelta, lambda x: [x.to_timedelta64()], pd.Timedelta),
    "period": Form(pd.Period, lambda x: [str(x.start_time), x.freqstr], pd.Period),
    "interval": Form(pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "index": Form(pd.Index, lambda x: [x.to_numpy(), x.name], _index),
    "series": Form(pd.Series, lambda x: [x.index, x.to_numpy(), x.name], _series),
    "frame": Form(pd.DataFrame, lambda x: [x.index, x.columns, *(c.to_numpy() for _, c in x.items())], _frame),
}
