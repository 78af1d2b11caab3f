"""Grey levels of the whole face, down-sampled or randomly projected (thesis 4.2 and 4.4)."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.features.feature import Vector, unit
from edge.features.lighting import Lighting, grey, normalise
from edge.vision.face import AlignedFace

BROWS_TO_CHIN = np.s_[58:162, 50:141]  # in the aligned face
SMALL_SHAPE = (52, 46)  # that, at half the size
_SEED = 2010


def face_levels(face: AlignedFace, lighting: Lighting) -> Vector:
    return (grey(face) if lighting == "none" else normalise(face, lighting))[BROWS_TO_CHIN]


def small_face(face: AlignedFace, lighting: Lighting) -> Vector:
    """Half-size pixels as a vector of unit length: what the fitted methods start from."""
    return unit(np.asarray(cv2.pyrDown(face_levels(face, lighting)), np.float32).ravel())


def on_grid(image: Vector, dim: int, decimate: bool) -> Vector:
    """Exactly `dim` numbers: the means of blocks or, to `decimate`, each block's middle pixel."""
    rows, columns = _grid(*image.shape, dim)
    method = cv2.INTER_NEAREST_EXACT if decimate else cv2.INTER_AREA
    return np.asarray(cv2.resize(image, (columns, rows), interpolation=method), np.float32).ravel()[:dim]


@cache
def _grid(height: int, width: int, dim: int) -> tuple[int, int]:
    """Of at least `dim` blocks, the one that best keeps the image's shape."""
    grids = [(rows, math.ceil(dim / rows)) for rows in range(1, dim + 1)]
    return min(grids, key=lambda g: abs(math.log(g[0] / g[1] * width / height)) + 9 * (g[0] * g[1] / dim - 1))


def random_projection(values: Vector, dim: int) -> Vector:
    return _random_rows(dim, values.size) @ values.ravel()


@cache
def _random_rows(count: int, length: int) -> Vector:
    # Only the legacy generator promises the same numbers in every numpy, and fitted arrays depend on them.
    return unit(np.random.RandomState(_SEED).standard_normal((count, length)).astype(np.float32))


def _suffix(lighting: Lighting) -> str:
    return "" if lighting == "none" else f"/{lighting}"


@dataclass(frozen=True)
class DownsampledFace:
    dim: int
    centred: bool = True  # not for the sparse-error model: a scarf would shift every pixel through the mean
    decimate: bool = False
    lighting: Lighting = "none"

    @property
    def name(self) -> str:
        kind = "decimate" if self.decimate else "downsample"
        return f"{kind}/{self.dim}{'' if self.centred else '/uncentred'}{_suffix(self.lighting)}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        means = on_grid(face_levels(face, self.lighting), self.dim, self.decimate)
        return unit(means - means.mean() if self.centred else means)


@dataclass(frozen=True)
class RandomFace:
    dim: int
    lighting: Lighting = "none"

    @property
    def name(self) -> str:
        return f"random/{self.dim}{_suffix(self.lighting)}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        half = np.asarray(cv2.pyrDown(face_levels(face, self.lighting)), np.float32)
        return unit(random_projection(half - half.mean(), self.dim))
