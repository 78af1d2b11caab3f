"""Turns a MiniFASNet's PyTorch file into a .tflite. The file's digest has been checked, so its layout is known."""

import numpy as np

from edge.vision.tflite_graph import Graph, Tensor, Weights
from edge.vision.torch_file import read_weights

INPUT_SIDE = 80
_EPSILON = np.float32(1e-5)
# The block that halves the image, and the residual blocks that follow it, with their number.
_STAGES = (("conv_23", "conv_3", 4), ("conv_34", "conv_4", 6), ("conv_45", "conv_5", 2))


class _Builder:
    """Adds the file's layers to a graph by name, with each batch norm folded into the layer before it."""

    def __init__(self, content: bytes) -> None:
        self._weights = {name.removeprefix("module."): array for name, array in read_weights(content).items()}
        self.graph = Graph(INPUT_SIDE, 3)

    def unit(self, x: Tensor, name: str, stride: int = 1) -> Tensor:
        x = self._convolve(x, f"{name}.conv", f"{name}.bn", stride)
        slopes = self._weights.get(f"{name}.prelu.weight")
        return x if slopes is None else self.graph.prelu(x, slopes)

    def block(self, x: Tensor, name: str, stride: int = 1) -> Tensor:
        x = self.unit(self.unit(self.unit(x, f"{name}.conv"), f"{name}.conv_dw", stride), f"{name}.project")
        return self._excite(x, f"{name}.se_module") if f"{name}.se_module.fc1.weight" in self._weights else x

    def classify(self, x: Tensor) -> Tensor:
        """Two dense layers with only a batch norm between them, which together are one."""
        scales, shifts = self._scales_and_shifts("bn")
        last = self._weights["prob.weight"]
        filters = last @ (self._weights["linear.weight"] * scales[:, None])
        return self.graph.convolve(x, filters[:, None, None], last @ shifts, stride=1, padding=0, as_bytes=False)

    def _excite(self, x: Tensor, name: str) -> Tensor:
        gate = self._convolve(self.graph.mean(x), f"{name}.fc1", f"{name}.bn1")
        gate = self._convolve(self.graph.relu(gate), f"{name}.fc2", f"{name}.bn2")
        return self.graph.multiply(x, self.graph.sigmoid(gate))

    def _convolve(self, x: Tensor, name: str, norm: str, stride: int = 1) -> Tensor:
        scales, shifts = self._scales_and_shifts(norm)
        filters = self._weights[f"{name}.weight"].transpose(0, 2, 3, 1) * scales[:, None, None, None]
        padding = 1 if filters.shape[1] == 3 else 0
        if filters.shape[3] < x.channels:
            return self.graph.convolve_depthwise(x, filters, shifts, stride, padding)
        return self.graph.convolve(x, filters, shifts, stride, padding, as_bytes=False)

    def _scales_and_shifts(self, norm: str) -> tuple[Weights, Weights]:
        scales = self._weights[f"{norm}.weight"] / np.sqrt(self._weights[f"{norm}.running_var"] + _EPSILON)
        return scales, self._weights[f"{norm}.bias"] - self._weights[f"{norm}.running_mean"] * scales


def convert(content: bytes) -> bytes:
    """The result takes BGR from 0 to 255, and gives three logits, of which the second is for a live face."""
    builder = _Builder(content)
    graph = builder.graph
    x = builder.unit(builder.unit(graph.input, "conv1", stride=2), "conv2_dw")
    for halving, residual, count in _STAGES:
        x = builder.block(x, halving, stride=2)
        for number in range(count):
            x = graph.add(x, builder.block(x, f"{residual}.model.{number}"))
    x = builder.unit(builder.unit(x, "conv_6_sep"), "conv_6_dw")
    return graph.serialise(builder.classify(x))
