"""A face's grey levels in a subspace that `lassogate fit` has learned. It needs only the fitted arrays."""

import hashlib
from collections.abc import Mapping

import numpy as np

from edge.features.feature import Vector, unit
from edge.features.lighting import Lighting
from edge.features.pixels import small_face
from edge.vision.face import AlignedFace

Arrays = Mapping[str, Vector]


def digest_of(arrays: Arrays) -> str:
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()[:8]


def kernel_values(pixels: Vector, anchors: Vector, gamma: float) -> Vector:
    """Gaussian, between vectors of unit length."""
    return np.asarray(np.exp(2 * gamma * (pixels @ anchors.T - 1)), np.float32)


class Subspace:
    """(x - mean) @ projection, where x is the pixels or, with `anchors`, their likeness to those."""

    def __init__(self, key: str, lighting: Lighting, arrays: Arrays) -> None:
        self.name, self._lighting, self._arrays = f"{key}/{digest_of(arrays)}", lighting, arrays

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        return self.transform(small_face(face, self._lighting))

    def transform(self, pixels: Vector) -> Vector:
        arrays = self._arrays
        if "anchors" in arrays:
            pixels = kernel_values(pixels, arrays["anchors"], float(arrays["gamma"]))
        return unit((pixels - arrays["mean"]) @ arrays["projection"])
