"""What `explain` returns, and how it passes for a `shap.Explanation`."""

import sys
from dataclasses import dataclass, fields
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weald.data.schema import listing
from weald.runtime.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A row's base value plus its values is the model's answer, on the stated scale.

    The axis of outputs is absent where there is one. With shap installed, this is sliced and plotted as its own are.
    """

    values: Floats  # rows x columns x outputs
    base_values: Floats  # rows x outputs
    data: NDArray[Any]  # rows x columns, as the model read them
    feature_names: list[str]
    output_names: list[str]
    scale: str
    interaction_values: Floats | None = None  # rows x columns x columns x outputs
    _index: Any = None  # of the caller's data frame

    def to_frame(self, output: str | None = None) -> pd.DataFrame:
        """The values, with a column for each of the table's. Several outputs get a level, unless one is named."""
        if output is not None or self.values.ndim == 2:
            values = self.values if output is None else np.atleast_3d(self.values)[:, :, self._position_of(output)]
            return pd.DataFrame(values, self._index, self.feature_names)
        columns = pd.MultiIndex.from_product([self.output_names, self.feature_names], names=["output", "feature"])
        return pd.DataFrame(self.values.swapaxes(1, 2).reshape(len(self), -1), self._index, columns)

    def reasons(self, count: int = 3, output: str | None = None) -> pd.DataFrame:
        """Each row's strongest contributions, as the columns `reason_1`, `reason_1_value`, `reason_1_effect` and so on.

        With several classes, the effects are on each row's most probable class, unless `output` names one.
        """
        if not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"count must be a whole number, 1 or more, not {count!r}.")
        if output is not None or self.values.ndim == 2:
            effects = self.to_frame(output).to_numpy()
        elif self.scale in ("probability", "softmax score"):
            effects = self.values[np.arange(len(self)), :, (self.base_values + self.values.sum(axis=1)).argmax(axis=1)]
        else:
            raise ValueError(f"This model has several outputs. Name one as output: {listing(self.output_names)}.")
        return pd.DataFrame(strongest(effects, self.feature_names, self.data, count), self._index)

    def _position_of(self, output: Any) -> int:
        if str(output) not in self.output_names:
            raise ValueError(f"output must be one of {listing(self.output_names)}, not {output!r}.")
        return self.output_names.index(str(output))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Explanation(shape={self.shape}, scale={self.scale!r}, output_names={self.output_names})"

    def __getitem__(self, key: Any) -> Any:
        return self._in_shap[key]

    def __getattribute__(self, name: str) -> Any:
        # shap's plots need numbers as `data`, and find what those stand for in `display_data`.
        if name == "data" and sys._getframe(1).f_globals.get("__name__", "").startswith("shap."):
            return self._in_shap.data
        return object.__getattribute__(self, name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "shap" not in sys.modules:
            raise AttributeError(f"An explanation has no attribute {name!r}.")
        return getattr(self._in_shap, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # shap's plots ask isinstance, which believes this. A real subclass would need shap, which is slow to import.
        return getattr(sys.modules.get("shap"), "Explanation", Explanation)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Explanation, tuple(getattr(self, field.name) for field in fields(Explanation))

    @cached_property
    def _in_shap(self) -> Any:
        outputs = self.output_names if self.values.ndim == 3 else None
        data, shown = self.data, None
        if data.dtype == object:
            data, shown = (np.column_stack(each) for each in zip(*map(_as_numbers, data.T), strict=True))
        return import_module("shap").Explanation(
            self.values, self.base_values, data, shown, feature_names=self.feature_names, output_names=outputs
        )


def _as_numbers(cells: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """With what is shown for each. Among words, a gap is one more."""
    if not any(isinstance(cell, str | bool) for cell in cells):
        return cells.astype(np.float64), cells
    words = np.array(["(missing)" if cell != cell else str(cell) for cell in cells], object)
    return np.unique(words, return_inverse=True)[1].astype(np.float64), words


def strongest(effects: Floats, names: list[str], cells: NDArray[Any], count: int) -> dict[str, Any]:
    """For each rank: the column's name, the row's value in it, and its effect. No effect is no reason."""
    rows, columns = np.arange(len(effects)), {}
    for rank, at in enumerate(np.argsort(-np.abs(effects), axis=1, kind="stable").T[:count], start=1):
        found = {"": np.array(names, object)[at], "_value": cells[rows, at], "_effect": effects[rows, at]}
        for suffix, values in found.items():
            values[effects[rows, at] == 0] = None
            columns[f"reason_{rank}{suffix}"] = values
    return columns
