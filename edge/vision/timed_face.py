"""A tracked face at one instant, and what has become of a patch of it at another."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import CHEEKS, CHIN, FOREHEAD, NOSE_BASE, AlignedFace
from edge.vision.measured_face import MeasuredFace

_NOSE_BRIDGE, _INNER_LIPS = 168, [13, 14]
_BLACK_LEVEL = 16  # keeps the logarithm from magnifying the noise in shadows


class Patch(NamedTuple):
    """In pixels of the aligned face, around the mean of some mesh points."""

    points: tuple[int, ...]
    width: int
    height: int
    lowered: int = 0


class Comparison(NamedTuple):
    likeness: float  # correlation, at the shift that gives the most
    change: float  # root mean square difference, at the shift that gives the least
    shift: complex


@dataclass(frozen=True)
class TimedFace:
    time_s: float
    measured: MeasuredFace
    eyes_open: tuple[float, float]

    @property
    def face(self) -> AlignedFace:
        return self.measured.face

    @cached_property
    def lip_gap(self) -> float:
        """Over the length of the nose."""
        points = self.face.landmarks.points[:, :2]
        return math.dist(*points[_INNER_LIPS]) / math.dist(*points[[_NOSE_BRIDGE, NOSE_BASE]])

    @cached_property
    def yaw(self) -> float:
        """Degrees towards the person's own left, as the mesh guesses them. A tilted print can fool it."""
        left, right, top, bottom = self.face.landmarks.points[[*CHEEKS, FOREHEAD, CHIN]]
        x, _, z = np.cross(right - left, bottom - top).tolist()
        return -math.degrees(math.atan2(x, z))

    @cached_property
    def detail(self) -> NDArray[np.float32]:
        """A band of the log image, which exposure and soft shadows leave nearly alone."""
        grey = cv2.log(cv2.cvtColor(self.face.image, cv2.COLOR_RGB2GRAY).astype(np.float32) + _BLACK_LEVEL)
        return np.asarray(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 4), np.float32)

    def place(self, patch: Patch) -> complex:
        x, y = self.face.landmarks.points[list(patch.points), :2].mean(axis=0).tolist()
        return complex(x, y + patch.lowered)

    def echo(self, patch: Patch, aside: int, reach: int) -> float:
        """The most that anything this far to its left or right, and within reach of its height, looks like a patch."""
        place = self.place(patch)
        sought = cv2.getRectSubPix(self.detail, (patch.width, patch.height), (place.real, place.imag))
        size = (patch.width + 8, patch.height + 2 * reach)
        sides = (cv2.getRectSubPix(self.detail, size, (place.real + step, place.imag)) for step in (-aside, aside))
        return max(float(cv2.matchTemplate(side, sought, cv2.TM_CCOEFF_NORMED).max()) for side in sides)

    def compare(self, other: "TimedFace", patch: Patch, reach: int = 4) -> Comparison:
        """The mesh only says where to search: the pixels say whether, and how far, the patch has moved."""
        start = self.place(patch)
        guess = (start + other.place(patch)) / 2
        sought = cv2.getRectSubPix(self.detail, (patch.width, patch.height), (start.real, start.imag))
        size = (patch.width + 2 * reach, patch.height + 2 * reach)
        searched = cv2.getRectSubPix(other.detail, size, (guess.real, guess.imag))
        _, likeness, _, best = cv2.minMaxLoc(cv2.matchTemplate(searched, sought, cv2.TM_CCOEFF_NORMED))
        squared = max(float(cv2.matchTemplate(searched, sought, cv2.TM_SQDIFF).min()), 0)
        shift = guess - start + complex(best[0] - reach, best[1] - reach)
        return Comparison(likeness, math.sqrt(squared / sought.size), shift)
