"""Writes a small convolutional network as a .tflite file. Tensors are (1, rows, columns, channels)."""

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

_Ops, _Activation = schema.BuiltinOperator, schema.ActivationFunctionType
_SCHEMA_VERSION = 3


@dataclass(frozen=True)
class Tensor:
    index: int
    side: int
    channels: int


class Graph:
    def __init__(self, side: int, channels: int) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[int] = []
        self._buffers = [schema.BufferT()]  # by convention, buffer 0 is empty
        self.input = self._variable(side, channels)

    def convolve(
        self, x: Tensor, filters: NDArray[np.float32], biases: NDArray[np.float32], stride: int, relu: bool
    ) -> Tensor:
        """Filters are (out, rows, columns, in). Stride 1 keeps the size; a longer stride is unpadded."""
        padding = schema.Padding.SAME if stride == 1 else schema.Padding.VALID
        side = x.side if stride == 1 else (x.side - filters.shape[1]) // stride + 1
        options = schema.Conv2DOptionsT(padding, stride, stride, _Activation.RELU if relu else _Activation.NONE)
        inputs = [x.index, self._constant(filters), self._constant(biases)]
        return self._apply(_Ops.CONV_2D, inputs, options, side, len(filters))

    def pool(self, x: Tensor, window: int, stride: int, maximum: bool = False) -> Tensor:
        options = schema.Pool2DOptionsT(schema.Padding.VALID, stride, stride, window, window)
        code = _Ops.MAX_POOL_2D if maximum else _Ops.AVERAGE_POOL_2D
        return self._apply(code, [x.index], options, (x.side - window) // stride + 1, x.channels)

    def add_and_relu(self, left: Tensor, right: Tensor) -> Tensor:
        """The smaller summand is padded with zeros at the end of each axis."""
        side, channels = max(left.side, right.side), max(left.channels, right.channels)
        inputs = [self._pad(x, side, channels).index for x in (left, right)]
        return self._apply(_Ops.ADD, inputs, schema.AddOptionsT(_Activation.RELU), side, channels)

    def serialise(self, output: Tensor) -> bytes:
        subgraph = schema.SubGraphT(self._tensors, [self.input.index], [output.index], self._operators)
        codes = [schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code) for code in self._codes]
        model = schema.ModelT(_SCHEMA_VERSION, codes, [subgraph], buffers=self._buffers)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _pad(self, x: Tensor, side: int, channels: int) -> Tensor:
        if (x.side, x.channels) == (side, channels):
            return x
        amounts = np.array([[0, 0], [0, side - x.side], [0, side - x.side], [0, channels - x.channels]], np.int32)
        return self._apply(_Ops.PAD, [x.index, self._constant(amounts)], schema.PadOptionsT(), side, channels)

    def _apply(self, code: int, inputs: list[int], options: Any, side: int, channels: int) -> Tensor:
        if code not in self._codes:
            self._codes.append(code)
        output = self._variable(side, channels)
        kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self._operators.append(schema.OperatorT(self._codes.index(code), inputs, [output.index], kind, options))
        return output

    def _variable(self, side: int, channels: int) -> Tensor:
        self._tensors.append(schema.TensorT([1, side, side, channels], schema.TensorType.FLOAT32))
        return Tensor(len(self._tensors) - 1, side, channels)

    def _constant(self, values: NDArray[Any]) -> int:
        kind = getattr(schema.TensorType, values.dtype.name.upper())
        self._tensors.append(schema.TensorT(list(values.shape), kind, len(self._buffers)))
        self._buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return len(self._tensors) - 1
