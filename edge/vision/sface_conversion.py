"""Turns SFace's ONNX file into a .tflite that is a quarter of its size, and runs on LiteRT.

The file's digest has been checked, so its layout is known: a MobileNet of 27 convolutions, each followed by a batch
norm and a PReLU; then a batch norm, a dense layer and a last batch norm.
"""

import numpy as np
import onnx

from edge.vision.tflite_graph import Graph, Weights

_INPUT_SIDE = 112
# Layers on larger images than this have few weights, and rounding those would change the vector the most.
_WIDEST_IN_BYTES = 28


class _Layers:
    """The file's layers by kind, each kind in order."""

    def __init__(self, content: bytes) -> None:
        graph = onnx.load_from_string(content).graph
        self._nodes = list(graph.node)
        self._arrays = {array.name: onnx.numpy_helper.to_array(array) for array in graph.initializer}

    def of_kind(self, kind: str) -> list[onnx.NodeProto]:
        return [node for node in self._nodes if node.op_type == kind]

    def arrays(self, node: onnx.NodeProto) -> list[Weights]:
        return [self._arrays[name] for name in node.input[1:]]

    def scales_and_shifts(self, batch_norm: onnx.NodeProto) -> tuple[Weights, Weights]:
        gains, offsets, means, variances = self.arrays(batch_norm)
        scales = gains / np.sqrt(variances + np.float32(onnx.helper.get_node_attr_value(batch_norm, "epsilon")))
        return scales, offsets - means * scales


def convert(content: bytes) -> bytes:
    """Every batch norm is folded into the layer beside it. The result takes (RGB - 127.5) / 128."""
    layers, graph = _Layers(content), Graph(_INPUT_SIDE, 3)
    *norms, norm_before_dense, last_norm = layers.of_kind("BatchNormalization")

    x = graph.input
    for convolution, norm, prelu in zip(layers.of_kind("Conv"), norms, layers.of_kind("PRelu"), strict=True):
        scales, shifts = layers.scales_and_shifts(norm)
        filters = layers.arrays(convolution)[0].transpose(0, 2, 3, 1) * scales[:, None, None, None]
        stride = onnx.helper.get_node_attr_value(convolution, "strides")[0]
        padding = onnx.helper.get_node_attr_value(convolution, "pads")[0]
        if onnx.helper.get_node_attr_value(convolution, "group") > 1:
            x = graph.convolve_depthwise(x, filters, shifts, stride, padding)
        else:
            x = graph.convolve(x, filters, shifts, stride, padding, as_bytes=x.side <= _WIDEST_IN_BYTES)
        x = graph.prelu(x, layers.arrays(prelu)[0])

    # The dense layer is a convolution whose window is the whole image.
    weights, biases = layers.arrays(layers.of_kind("Gemm")[0])
    filters = weights.reshape(len(biases), x.channels, x.side, x.side).transpose(0, 2, 3, 1)
    input_scales, input_shifts = layers.scales_and_shifts(norm_before_dense)
    scales, shifts = layers.scales_and_shifts(last_norm)
    biases = (biases + filters.sum(axis=(1, 2)) @ input_shifts) * scales + shifts
    filters = filters * input_scales * scales[:, None, None, None]
    return graph.serialise(graph.convolve(x, filters, biases, stride=1, padding=0, as_bytes=True))
