"""128 numbers from dlib's face-recognition network."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from edge.features.feature import Vector, remembered, unit
from edge.features.occlusion import View
from edge.vision import models
from edge.vision.align import CHIP
from edge.vision.face import AlignedFace, Image
from edge.vision.light import lift_shadows
from edge.vision.network import Network

# The region of the chip that a partial view leaves out, and the grey that replaces it. Enrolled faces get
# the same paint, so that whatever covers a visitor's face takes no part in the comparison.
_PAINT = {View.ABOVE_MASK: (np.s_[60:, :], 128), View.AROUND_EYES: (np.s_[27:66, 12:138], 20)}


@cache
def _network() -> Network:
    return Network(models.LEARNED, mean=(122.782, 117.001, 104.298), scale=256)


@dataclass(frozen=True)
class Learned:
    view: View = View.WHOLE

    def __post_init__(self) -> None:
        _network()  # a missing model is reported now, not at the first face

    @property
    def name(self) -> str:
        return f"learned/{self.view}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        vector = _as_it_is(face, self.view)
        return unit(vector + _network()(_chip(face, self.view)[:, ::-1])[0].ravel() if thorough else vector)


@remembered
def _as_it_is(face: AlignedFace, view: View) -> Vector:
    return _network()(_chip(face, view))[0].ravel()


def _chip(face: AlignedFace, view: View) -> Image:
    if view is View.WHOLE:
        return lift_shadows(face.image[CHIP])
    chip, (region, level) = face.image[CHIP].copy(), _PAINT[view]
    chip[region] = level
    return chip
