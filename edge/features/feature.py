"""What every method of describing a face provides."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge.vision.face import AlignedFace

Vector = NDArray[np.float32]


class Feature(Protocol):
    @property
    def name(self) -> str:
        """Holds every setting that alters the vector, since fitted arrays and cached vectors go by it."""

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        """`thorough` may spend more time on a steadier vector, comparable with the quick one."""


def unit(vectors: Vector) -> Vector:
    """Along the last axis. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
