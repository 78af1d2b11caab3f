"""Writes a small convolutional network as a .tflite file. Tensors are (1, rows, columns, channels)."""

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

Weights = NDArray[np.float32]

_Ops = schema.BuiltinOperator
_SCHEMA_VERSION = 3
_LARGEST_BYTE = 127


@dataclass(frozen=True)
class Tensor:
    """A square image inside the network."""

    index: int
    side: int
    channels: int


class Graph:
    """A network under construction. Each method adds a layer, and returns its output."""

    def __init__(self, side: int, channels: int) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[int] = []
        self._buffers = [schema.BufferT()]  # by convention, buffer 0 is empty
        self.input = self._variable(side, channels)

    def convolve(
        self, x: Tensor, filters: Weights, biases: Weights, stride: int, padding: int, as_bytes: bool
    ) -> Tensor:
        """Filters are (out, rows, columns, in). `as_bytes` stores them in 8 bits."""
        x, mode, side = self._padded(x, filters.shape[1], stride, padding)
        weights = self._bytes_by_row(filters) if as_bytes else self._constant(filters)
        options = schema.Conv2DOptionsT(mode, stride, stride)
        return self._apply(_Ops.CONV_2D, [x.index, weights, self._constant(biases)], options, side, len(filters))

    def convolve_depthwise(self, x: Tensor, filters: Weights, biases: Weights, stride: int, padding: int) -> Tensor:
        """Filters are (channels, rows, columns, 1)."""
        x, mode, side = self._padded(x, filters.shape[1], stride, padding)
        inputs = [x.index, self._constant(filters.transpose(3, 1, 2, 0)), self._constant(biases)]
        options = schema.DepthwiseConv2DOptionsT(mode, stride, stride, depthMultiplier=1)
        return self._apply(_Ops.DEPTHWISE_CONV_2D, inputs, options, side, x.channels)

    def prelu(self, x: Tensor, slopes: Weights) -> Tensor:
        return self._apply(_Ops.PRELU, [x.index, self._constant(slopes.reshape(1, 1, -1))], None, x.side, x.channels)

    def relu(self, x: Tensor) -> Tensor:
        return self._apply(_Ops.RELU, [x.index], None, x.side, x.channels)

    def sigmoid(self, x: Tensor) -> Tensor:
        return self._apply(_Ops.LOGISTIC, [x.index], None, x.side, x.channels)

    def mean(self, x: Tensor) -> Tensor:
        """Of each channel over the whole image."""
        axes = self._constant(np.array([1, 2], np.int32))
        return self._apply(_Ops.MEAN, [x.index, axes], schema.ReducerOptionsT(keepDims=True), 1, x.channels)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return self._apply(_Ops.ADD, [x.index, y.index], schema.AddOptionsT(), x.side, x.channels)

    def multiply(self, x: Tensor, factors: Tensor) -> Tensor:
        return self._apply(_Ops.MUL, [x.index, factors.index], schema.MulOptionsT(), x.side, x.channels)

    def serialise(self, output: Tensor) -> bytes:
        subgraph = schema.SubGraphT(self._tensors, [self.input.index], [output.index], self._operators)
        codes = [schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code) for code in self._codes]
        model = schema.ModelT(_SCHEMA_VERSION, codes, [subgraph], buffers=self._buffers)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _padded(self, x: Tensor, window: int, stride: int, padding: int) -> tuple[Tensor, int, int]:
        """The input, the padding mode and the output's side, for a convolution with zeros all round.

        TFLite's own padding is lopsided unless the stride is 1, so there the zeros are a layer of their own.
        """
        side = (x.side + 2 * padding - window) // stride + 1
        if padding == 0:
            return x, schema.Padding.VALID, side
        if stride == 1 and side == x.side:
            return x, schema.Padding.SAME, side
        amounts = self._constant(np.array([[0, 0], [padding, padding], [padding, padding], [0, 0]], np.int32))
        padded = self._apply(_Ops.PAD, [x.index, amounts], schema.PadOptionsT(), x.side + 2 * padding, x.channels)
        return padded, schema.Padding.VALID, side

    def _apply(self, code: int, inputs: list[int], options: Any, side: int, channels: int) -> Tensor:
        if code not in self._codes:
            self._codes.append(code)
        output = self._variable(side, channels)
        kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")) if options else 0
        self._operators.append(schema.OperatorT(self._codes.index(code), inputs, [output.index], kind, options))
        return output

    def _variable(self, side: int, channels: int) -> Tensor:
        self._tensors.append(schema.TensorT([1, side, side, channels], schema.TensorType.FLOAT32))
        return Tensor(len(self._tensors) - 1, side, channels)

    def _bytes_by_row(self, filters: Weights) -> int:
        """A constant of 8-bit numbers, with a scale for each filter."""
        scales = np.maximum(np.abs(filters).max(axis=(1, 2, 3)), 1e-12) / _LARGEST_BYTE
        index = self._constant((filters / scales[:, None, None, None]).round().astype(np.int8))
        self._tensors[index].quantization = schema.QuantizationParametersT(
            scale=scales.tolist(), zeroPoint=[0] * len(scales)
        )
        return index

    def _constant(self, values: NDArray[Any]) -> int:
        kind = getattr(schema.TensorType, values.dtype.name.upper())
        self._tensors.append(schema.TensorT(list(values.shape), kind, len(self._buffers)))
        self._buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return len(self._tensors) - 1
