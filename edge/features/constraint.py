"""Constraint sampling (thesis 4.5): only the eyes, nose and mouth, wherever the landmarks put them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge.features.boxes import INSIDE, cut_boxes, gradient_histograms
from edge.features.feature import Vector, unit
from edge.features.lighting import Lighting, normalise
from edge.features.occlusion import discount_covered
from edge.features.pixels import on_grid, random_projection
from edge.vision.face import AlignedFace


@dataclass(frozen=True)
class ConstraintGradients:
    lighting: Lighting

    @property
    def name(self) -> str:
        return f"constraint/gradients/{self.lighting}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        return discount_covered(gradient_histograms(face, self.lighting)).ravel()


class Conditions:
    """The same gradients, for a space of their coarsest patterns: the light, the pose and the expression."""

    name = "constraint/conditions"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        return ConstraintGradients("log")(face)


@dataclass(frozen=True)
class ConstraintGreys:
    sampling: Literal["downsample", "decimate", "random"]
    lighting: Lighting
    dim: int

    @property
    def name(self) -> str:
        return f"constraint/{self.sampling}/{self.lighting}/{self.dim}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        patches = cut_boxes(normalise(face, self.lighting), face.landmarks)[INSIDE]
        patches = patches - patches.mean(axis=(1, 2), keepdims=True)
        if self.sampling == "random":
            return unit(random_projection(patches, self.dim))
        shares = [(self.dim + box) // len(patches) for box in range(len(patches))]
        decimate = self.sampling == "decimate"
        return unit(np.concatenate([on_grid(*pair, decimate) for pair in zip(patches, shares, strict=True)]))
