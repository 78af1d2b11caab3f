"""Turns dlib's face-recognition ResNet into a .tflite, so that it runs on LiteRT with no dlib."""

import math

import numpy as np
from numpy.typing import NDArray

from edge.vision.tflite_graph import Graph, Tensor

_INPUT_SIDE = 150
_GROUPS = ((3, 32), (4, 64), (3, 128), (3, 256), (1, 256))  # residual blocks, and their channels


class _Weights:
    """Reads the layers in file order. The file's digest has been checked, so its layout is known."""

    def __init__(self, content: bytes) -> None:
        self._content, self._at = content, 0

    def after(self, tag: bytes, skipped_integers: int = 0) -> NDArray[np.float32]:
        self._at = self._content.index(tag, self._at) + len(tag)
        header = [self._integer() for _ in range(skipped_integers + 5)]  # a version, then four dimensions
        values = np.frombuffer(self._content, "<f4", math.prod(header[-4:]), self._at)
        self._at += values.nbytes
        return values.astype(np.float32)

    def _integer(self) -> int:
        start = self._at + 1
        self._at = start + (self._content[self._at] & 0x0F)
        return int.from_bytes(self._content[start : self._at], "little")


def convert(content: bytes) -> bytes:
    weights, graph = _Weights(content), Graph(_INPUT_SIDE, 3)

    def layer(x: Tensor, channels: int, window: int, stride: int, relu: bool) -> Tensor:
        """A convolution, with the affine layer that follows it folded in."""
        filters, biases = np.split(weights.after(b"con_4"), [-channels])
        scales, shifts = np.split(weights.after(b"affine_"), 2)
        filters = filters.reshape(channels, x.channels, window, window).transpose(0, 2, 3, 1)
        return graph.convolve(x, filters * scales[:, None, None, None], biases * scales + shifts, stride, relu)

    x = graph.pool(layer(graph.input, 32, 7, 2, relu=True), 3, 2, maximum=True)
    for group, (blocks, channels) in enumerate(_GROUPS):
        for block in range(blocks):
            stride = 2 if group > 0 and block == 0 else 1
            branch = layer(layer(x, channels, 3, stride, relu=True), channels, 3, 1, relu=False)
            x = graph.add_and_relu(branch, x if stride == 1 else graph.pool(x, 2, 2))
    projection = weights.after(b"fc_2", skipped_integers=2).reshape(x.channels, -1).T
    biases = np.zeros(len(projection), np.float32)
    output = graph.convolve(graph.pool(x, x.side, 1), projection[:, None, None, :], biases, 1, relu=False)
    return graph.serialise(output)
