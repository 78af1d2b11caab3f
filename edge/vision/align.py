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

# The aligned face is what the store keeps, so it has room for any channel: it takes in the forehead and the ears.
# Stored faces depend on these figures.
FACE_SIDE = 192
_ANCHORS = [*OUTER_EYE_CORNERS, *INNER_EYE_CORNERS, NOSE_BASE]
_TARGETS = np.array([56.8 + 81.9j, 134.3 + 82.4j, 80.6 + 83.2j, 110.3 + 83.6j, 95.2 + 122.3j])


def fit_crop(anchors: Points, targets: NDArray[np.complex128], size: int) -> Crop:
    """The turn, scale and shift that bring the anchors nearest to their targets, by least squares."""
    found, centred = as_complex(anchors), targets - targets.mean()
    step = complex(np.vdot(centred, found - found.mean()) / np.vdot(centred, centred))
    return Crop(complex(found.mean() - step * targets.mean()), step, size)


def align(image: Image, landmarks: Landmarks) -> AlignedFace:
    crop = fit_crop(landmarks.points[_ANCHORS], _TARGETS, FACE_SIDE)
    return AlignedFace(crop.cut(image, cv2.BORDER_REPLICATE), Landmarks(crop.from_image(landmarks.points)))
