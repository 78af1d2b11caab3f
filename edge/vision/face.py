"""What the stages of vision hand to each other."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]  # (height, width, 3), RGB
Points = NDArray[np.float32]

# Mesh points. Each pair is (image left, image right).
OUTER_EYE_CORNERS = [33, 263]
INNER_EYE_CORNERS = [133, 362]
NOSE_WINGS = [129, 358]
MOUTH_CORNERS = [61, 291]
CHEEKS = [234, 454]
NOSE_TIP, NOSE_BASE, FOREHEAD, CHIN = 1, 2, 10, 152
MESH_POINTS = 468


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> float:
        return self.width * self.height

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that lies inside the other."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return width * height / min(self.area, other.area) if width > 0 and height > 0 else 0.0


@dataclass(frozen=True)
class Landmarks:
    """The face mesh, (468, 3), in pixels. Depth grows away from the camera and is a guess from one image."""

    points: Points
    confidence: float = math.inf  # the log-odds that they lie on a face; a stored face is past that doubt

    @cached_property
    def box(self) -> Box:
        x, y = self.points[:, 0], self.points[:, 1]
        left, top = float(x.min()), float(y.min())
        return Box(left, top, float(x.max()) - left, float(y.max()) - top)

    @property
    def eyes(self) -> Points:
        """Midway between each eye's corners: where the pupils are, but unmoved by the gaze."""
        return (self.points[OUTER_EYE_CORNERS, :2] + self.points[INNER_EYE_CORNERS, :2]) / np.float32(2)

    @property
    def roll(self) -> float:
        """The angle of the line through the eyes, in radians."""
        left, right = self.points[OUTER_EYE_CORNERS, :2].tolist()
        return math.atan2(right[1] - left[1], right[0] - left[0])

    @property
    def normal(self) -> tuple[float, float, float]:
        """A vector at right angles to the face. It lies along the camera's axis when the face looks straight at it."""
        left, right, top, bottom = self.points[[*CHEEKS, FOREHEAD, CHIN]]
        x, y, z = np.cross(right - left, bottom - top).tolist()
        return x, y, z

    @property
    def yaw(self) -> float:
        """Degrees towards the person's own left, as the mesh guesses them. A tilted print can fool it."""
        x, _, z = self.normal
        return -math.degrees(math.atan2(x, z))

    @property
    def eye_distance(self) -> float:
        left, right = self.eyes
        return float(np.hypot(*(right - left)))

    @property
    def eye_span(self) -> float:
        """Like `eye_distance`, but with the mesh's depth, so that a turn of the head hardly changes it."""
        left, right = self.points[OUTER_EYE_CORNERS] + self.points[INNER_EYE_CORNERS]
        return float(np.linalg.norm(right - left)) / 2


@dataclass(frozen=True, eq=False)
class AlignedFace:
    """An upright face at a fixed place and scale in a square image, with its landmarks there."""

    image: Image
    landmarks: Landmarks
