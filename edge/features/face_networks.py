"""The networks that turn a face into a vector: SFace, or a user's own. All that differs between them is here."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.features.feature import Vector
from edge.vision import models
from edge.vision.face import Image
from edge.vision.models import ModelError
from edge.vision.network import Network
from edge.vision.onnx_network import OnnxNetwork

_SHORTEST_VECTOR, _LONGEST_VECTOR = 16, 4096
_OPENCV_MB, _OPENCV_COPIES = 10, 5  # of the file's weights, while it loads them


@dataclass(frozen=True, eq=False)
class Template:
    """The square image that a network takes, and where in it the eyes, the nose's tip and the mouth's corners go."""

    side: int
    points: NDArray[np.complex128]


ARCFACE = Template(
    side=112,
    points=np.array([38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j]) + (0.5 + 0.5j),
)


@dataclass(frozen=True, eq=False)
class FaceNetwork:
    """A recognition network, loaded."""

    name: str  # differs whenever its vectors would
    run: Callable[[Image], list[Vector]]  # on RGB from 0 to 255
    template: Template
    memory_mb: int


@cache
def sface() -> FaceNetwork:
    return FaceNetwork("sface", Network(models.SFACE, mean=127.5, scale=128), ARCFACE, memory_mb=25)


def own_network(path: Path, centred: bool) -> FaceNetwork:
    """An ArcFace-style ONNX file, which takes RGB from -1 to 1 if `centred`, and otherwise from 0 to 255."""
    network = OnnxNetwork(path, mean=127.5, scale=127.5) if centred else OnnxNetwork(path, mean=0, scale=1)
    (trial,) = network(np.full((ARCFACE.side, ARCFACE.side, 3), 100, np.uint8))
    if not (_SHORTEST_VECTOR <= trial.size <= _LONGEST_VECTOR and np.isfinite(trial).all()):
        raise ModelError(
            f"{path} does not give a face's vector: {_SHORTEST_VECTOR} to {_LONGEST_VECTOR:,} finite numbers"
        )
    name = f"onnx/{network.digest[:16]}/{'centred' if centred else 'bytes'}"
    return FaceNetwork(name, network, ARCFACE, _OPENCV_MB + math.ceil(_OPENCV_COPIES * path.stat().st_size / 2**20))
