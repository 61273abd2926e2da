"""A graph under construction, in which a tensor is known by its name."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

import weald

_ML = "ai.onnx.ml"
_RUNTIME = "com.microsoft"  # onnxruntime's own operators. The standard has none that splits a text into characters.
_DOMAINS = {"LabelEncoder": _ML, "TreeEnsemble": _ML, "Tokenizer": _RUNTIME}
_OPSETS = (helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5))
_LARGEST_MESSAGE = 2**31 - 2**20  # protobuf's limit, less room for names


class Graph:
    def __init__(self, reserved_names: Iterable[str]) -> None:
        reserved = set(reserved_names)
        self._names = (name for number in count() if (name := f"t{number}") not in reserved)
        self._graph = onnx.GraphProto(name="weald")
        self._size = 0

    def input(self, name: str, dtype: type, shape: Sequence[int] = ()) -> str:
        """`shape` is that of one row."""
        self._graph.input.append(_declaration(name, np.dtype(dtype), shape))
        return name

    def output(self, name: str, tensor: str, dtype: Any, shape: Sequence[int] = ()) -> None:
        self._graph.node.append(helper.make_node("Identity", [tensor], [name]))
        self._graph.output.append(_declaration(name, np.dtype(dtype), shape))

    def apply(self, operator: str, *arguments: Any, **attributes: Any) -> str:
        """An argument is a tensor's name, or else a constant."""
        return self.apply_for(1, operator, *arguments, **attributes)[0]

    def apply_for(self, n_results: int, operator: str, *arguments: Any, **attributes: Any) -> list[str]:
        """As `apply`, for an operator with several results."""
        inputs = [given if isinstance(given, str) else self._constant(np.asarray(given)) for given in arguments]
        results = [next(self._names) for _ in range(n_results)]
        node = self._graph.node.add(op_type=operator, input=inputs, output=results)
        node.domain = _DOMAINS.get(operator, "")
        for name, value in attributes.items():
            if isinstance(value, list):  # make_attribute would look at the type of each of millions of numbers
                node.attribute.add(name=name, type=onnx.AttributeProto.INTS, ints=value)
            else:
                plain = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(helper.make_attribute(name, plain))
            self._count(node.attribute[-1].ByteSize())
        return results

    def look_up(self, tensor: str, keys: NDArray[Any], values: NDArray[Any], default: float) -> str:
        absent = np.array([default], values.dtype)
        return self.apply("LabelEncoder", tensor, keys_tensor=keys, values_tensor=values, default_tensor=absent)

    def multiply(self, tensor: str, factor: float) -> str:
        return self._scale("Mul", tensor, float(factor))

    def divide(self, tensor: str, divisor: float) -> str:
        return self._scale("Div", tensor, float(divisor))

    def _scale(self, operator: str, tensor: str, by: float) -> str:
        """onnxruntime drops a step by what is 1 as a float32. Two steps, by twice that and by a half, stay."""
        if by == 1:
            return tensor
        if abs(by - 1) < 1e-6:
            return self.apply(operator, self.apply(operator, tensor, 2 * by), 0.5)
        return self.apply(operator, tensor, by)

    def finish(self) -> onnx.ModelProto:
        model = helper.make_model_gen_version(
            self._graph, opset_imports=_OPSETS, producer_name="weald", producer_version=weald.__version__
        )
        if any(node.domain == _RUNTIME for node in self._graph.node):
            model.opset_import.append(helper.make_opsetid(_RUNTIME, 1))
        return model

    def _constant(self, array: NDArray[Any]) -> str:
        self._count(array.nbytes)
        name = next(self._names)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def _count(self, n_bytes: int) -> None:
        self._size += n_bytes
        if self._size > _LARGEST_MESSAGE:
            raise ValueError("The model is larger than the 2 GB that an ONNX file holds. Fit fewer or smaller trees.")


def _declaration(name: str, dtype: np.dtype[Any], shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), ["rows", *shape])
