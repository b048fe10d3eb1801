"""Write an ONNX graph as NumPy is written. All its arithmetic is in double precision."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rankone._core.messages import InputError

OPSETS = {"": 18, "ai.onnx.ml": 3}
IR_VERSION = 8
PRODUCER = "rankone"
# An ONNX file holds under 2 GB.
MOST_BYTES = 2_000_000_000


class NotExportableError(InputError):
    def __init__(self, what: str) -> None:
        super().__init__("{what} cannot be exported. The model still works with `rankone predict`.", what=what)


class Tensor:
    """A value in a graph. Its first axis runs over the rows that are predicted."""

    # So that NumPy leaves `array * tensor` to this class.
    __array_ufunc__ = None

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph = graph
        self.name = name

    def apply(self, operator: str, *others: Any, **attributes: Any) -> Tensor:
        """Apply one of ONNX's operators, with this as its first input."""
        return self.graph.node(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> Tensor:
        return self.apply("Add", _real(other))

    def __sub__(self, other: Any) -> Tensor:
        return self.apply("Sub", _real(other))

    def __rsub__(self, other: Any) -> Tensor:
        return self.graph.node("Sub", _real(other), self)

    def __mul__(self, other: Any) -> Tensor:
        return self.apply("Mul", _real(other))

    def __truediv__(self, other: Any) -> Tensor:
        return self.apply("Div", _real(other))

    def __matmul__(self, other: Any) -> Tensor:
        return self.apply("MatMul", _real(other))

    def __gt__(self, other: Any) -> Tensor:
        return self.apply("Greater", _real(other))

    def __abs__(self) -> Tensor:
        return self.apply("Abs")

    __radd__ = __add__
    __rmul__ = __mul__

    def exp(self) -> Tensor:
        return self.apply("Exp")

    def squared(self) -> Tensor:
        return self * self

    def at_least(self, floor: Any) -> Tensor:
        return self.apply("Max", _real(floor))

    def at_most(self, ceiling: Any) -> Tensor:
        return self.apply("Min", _real(ceiling))

    def real(self) -> Tensor:
        """Turn truth values, or numbers of another type, into doubles."""
        return self.apply("Cast", to=_element_type(np.float64))

    def choose(self, if_true: Any, if_false: Any) -> Tensor:
        return self.apply("Where", _real(if_true), _real(if_false))

    def take(self, places: Any) -> Tensor:
        """Take these columns."""
        return self.apply("Gather", np.asarray(places, np.int64), axis=1)

    def with_axis(self, axis: int) -> Tensor:
        return self.apply("Unsqueeze", [axis])

    def reduced(self, how: str, axis: int = 1) -> Tensor:
        """Take the "Sum", "Mean", "Min" or "Max" along an axis. Only the second axis is kept, with a length of 1."""
        return self.apply(f"Reduce{how}", [axis], keepdims=int(axis == 1))


def side_by_side(tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0].apply("Concat", *tensors[1:], axis=1)


class Graph:
    """A graph that is being written. It counts the most training rows that it holds, as `n_rows_held`."""

    def __init__(self) -> None:
        self.n_rows_held = 0
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: dict[str, Any] = {}
        self._names = {""}

    @property
    def largest_constant(self) -> int:
        """How many entries its largest array has. No step takes much more memory than that for one row."""
        return max((array.size for array in self._constants.values()), default=1)

    def holds_rows(self, count: int) -> None:
        self.n_rows_held = max(self.n_rows_held, count)

    def reserve(self, *names: str) -> None:
        """Keep these names for outputs."""
        self._names.update(names)

    def input(self, name: str, dtype: Any, width: int | str) -> Tensor:
        """Add an input of (rows, width). It has this name, with a _ after it if that is taken."""
        from onnx import helper

        name = self._new_name(name.encode(errors="replace").decode().replace("\0", ""))
        self._inputs.append(helper.make_tensor_value_info(name, _element_type(dtype), ["rows", width]))
        return Tensor(self, name)

    def output(self, name: str, tensor: Tensor, dtype: Any, *shape: int) -> None:
        """Add an output, under a name that was reserved. `shape` is that of one row."""
        from onnx import helper

        self._nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _element_type(dtype), ["rows", *shape]))

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Tensor:
        """Apply an operator to tensors and arrays."""
        from onnx import helper

        names = [(given if isinstance(given, Tensor) else self._constant(given)).name for given in inputs]
        name = self._new_name(f"{operator}:{len(self._nodes)}")
        self._nodes.append(helper.make_node(operator, names, [name], **attributes))
        return Tensor(self, name)

    def serialised(self, metadata: Mapping[str, str]) -> bytes:
        from onnx import helper, numpy_helper

        if sum(array.nbytes for array in self._constants.values()) + sum(map(len, metadata.values())) > MOST_BYTES:
            raise NotExportableError("a model of over 2 GB")
        constants = [numpy_helper.from_array(array, name) for name, array in self._constants.items()]
        graph = helper.make_graph(self._nodes, "model", self._inputs, self._outputs, constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name=PRODUCER)
        helper.set_model_props(model, dict(metadata))
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> Tensor:
        name = self._new_name(f"constant:{len(self._constants)}")
        self._constants[name] = np.asarray(value)
        return Tensor(self, name)

    def _new_name(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name


def _real(value: Any) -> Any:
    return value if isinstance(value, Tensor) else np.asarray(value, np.float64)


def _element_type(dtype: Any) -> int:
    from onnx import helper

    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
