"""Grey levels of the whole face, down-sampled or randomly projected (thesis 4.2 and 4.4)."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.features.feature import Vector, unit
from edge.vision.face import AlignedFace

BROWS_TO_CHIN = np.s_[58:162, 50:141]  # in the aligned face
_SEED = 2010


def grey(face: AlignedFace) -> Vector:
    return cv2.cvtColor(face.image, cv2.COLOR_RGB2GRAY).astype(np.float32)


def block_means(image: Vector, dim: int) -> Vector:
    """Exactly `dim` numbers, from the grid of at least that many blocks that best keeps the image's shape."""
    height, width = image.shape
    grids = [(rows, math.ceil(dim / rows)) for rows in range(1, dim + 1)]
    rows, columns = min(grids, key=lambda g: abs(math.log(g[0] / g[1] * width / height)) + 9 * (g[0] * g[1] / dim - 1))
    return np.asarray(cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA), np.float32).ravel()[:dim]


def random_projection(values: Vector, dim: int) -> Vector:
    return _random_rows(dim, values.size) @ values.ravel()


@cache
def _random_rows(count: int, length: int) -> Vector:
    # Only the legacy generator promises the same numbers in every numpy, and fitted arrays depend on them.
    return unit(np.random.RandomState(_SEED).standard_normal((count, length)).astype(np.float32))


@dataclass(frozen=True)
class DownsampledFace:
    dim: int
    centred: bool = True  # not for the sparse-error model: a scarf would shift every pixel through the mean

    @property
    def name(self) -> str:
        return f"downsample/{self.dim}{'' if self.centred else '/uncentred'}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        means = block_means(grey(face)[BROWS_TO_CHIN], self.dim)
        return unit(means - means.mean() if self.centred else means)


@dataclass(frozen=True)
class RandomFace:
    dim: int

    @property
    def name(self) -> str:
        return f"random/{self.dim}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        half = np.asarray(cv2.pyrDown(grey(face)[BROWS_TO_CHIN]), np.float32)
        return unit(random_projection(half - half.mean(), self.dim))
