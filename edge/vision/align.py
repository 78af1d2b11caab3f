"""Alignment: the same five points of every face go to the same places."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import (
    INNER_EYE_CORNERS,
    NOSE_BASE,
    OUTER_EYE_CORNERS,
    AlignedFace,
    Image,
    Landmarks,
    Points,
)
from edge.vision.warp import Crop, as_complex

# The aligned face is what the store keeps, so it has room for any channel: the 150 x 150 chip that the
# learned network was trained on, with margins that take in the forehead and the ears.
FACE_SIDE = 192
CHIP = np.s_[36:186, 21:171]

_ANCHORS = [*OUTER_EYE_CORNERS, *INNER_EYE_CORNERS, NOSE_BASE]
_IN_CHIP = np.array([35.3 + 45.4j, 112.8 + 45.9j, 59.1 + 46.7j, 88.8 + 47.1j, 73.7 + 85.8j])
_TARGETS = _IN_CHIP + complex(CHIP[1].start, CHIP[0].start) + (0.5 + 0.5j)


def fit_crop(anchors: Points, targets: NDArray[np.complex128], size: int) -> Crop:
    """The turn, scale and shift that bring the anchors nearest to their targets, by least squares."""
    found, centred = as_complex(anchors), targets - targets.mean()
    step = complex(np.vdot(centred, found - found.mean()) / np.vdot(centred, centred))
    return Crop(complex(found.mean() - step * targets.mean()), step, size)


def align(image: Image, landmarks: Landmarks) -> AlignedFace:
    crop = fit_crop(landmarks.points[_ANCHORS], _TARGETS, FACE_SIDE)
    return AlignedFace(crop.cut(image, cv2.BORDER_REPLICATE), Landmarks(crop.from_image(landmarks.points)))
