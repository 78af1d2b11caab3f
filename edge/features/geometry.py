"""The face's shape (thesis 4.6): 105 landmarks, with the eyes level and a fixed distance apart."""

import numpy as np

from edge.features.feature import Vector
from edge.vision.face import MESH_POINTS, AlignedFace
from edge.vision.warp import as_complex

_POINTS = np.linspace(0, MESH_POINTS - 1, 105).round().astype(int)


class Geometry:
    name = "geometry"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        left, right = as_complex(face.landmarks.eyes)
        points = (as_complex(face.landmarks.points[_POINTS]) - (left + right) / 2) / (right - left)
        return np.concatenate([points.real, points.imag]).astype(np.float32)
