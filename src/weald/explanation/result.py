"""What `explain` returns, and how it passes for a `shap.Explanation`."""

import sys
from dataclasses import dataclass, fields
from functools import cached_property
from importlib import import_module
from typing import Any

from numpy.typing import NDArray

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

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Explanation(shape={self.shape}, scale={self.scale!r}, output_names={self.output_names})"

    def __getitem__(self, key: Any) -> Any:
        return self._in_shap[key]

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
        return import_module("shap").Explanation(
            self.values, self.base_values, self.data, feature_names=self.feature_names, output_names=outputs
        )
