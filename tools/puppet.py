"""Makes a still portrait blink and turn its head, so that the door can be tested with no video of a person.

It is the kind of animation that only a second factor stops. No liveness figure is measured on it.
"""

import math

import cv2
import numpy as np

from edge.vision.face import Image, Landmarks, Points

_EYES = ((33, 133, 159, 145), (362, 263, 386, 374))  # corners, upper lid, lower lid


def _grid(image: Image) -> tuple[Points, Points]:
    grid = np.indices(image.shape[:2], np.float32)
    return grid[0], grid[1]


def eyes_shut(image: Image, face: Landmarks) -> Image:
    """Draws the skin of each upper lid down over the eye."""
    rows, columns = _grid(image)
    for eye in _EYES:
        (left, _), (right, _), (_, upper), (_, lower) = face.points[list(eye), :2]
        width = right - left
        across = np.clip(1.6 * (1 - ((columns - (left + right) / 2) / (0.62 * width)) ** 2), 0, 1)
        heights = [upper - 0.3 * width, lower - 0.06 * width, lower + 0.02 * width, lower + 0.08 * width]
        drop = lower - upper
        rows = rows - across * np.interp(rows, heights, [0, drop + 0.12 * width, drop, 0]).astype(np.float32)
    return np.asarray(cv2.remap(image, columns, rows, cv2.INTER_LINEAR), np.uint8)


def turned(image: Image, face: Landmarks, degrees: float) -> Image:
    """Towards the person's own left, with the mesh's depth for a shape."""
    weights, nearness = np.zeros((2, *image.shape[:2]), np.float32)
    x, y = face.points[:, :2].astype(int).T
    weights[y, x], nearness[y, x] = 1, face.points[:, 2].max() - face.points[:, 2]
    sigma = 0.07 * face.eye_distance
    depth = cv2.GaussianBlur(nearness, (0, 0), sigma) / (cv2.GaussianBlur(weights, (0, 0), sigma) + 2e-5)
    rows, columns = _grid(image)
    angle, middle = math.radians(degrees), face.box.centre[0]
    moved = np.maximum.accumulate(middle + (columns - middle) * math.cos(angle) + depth * math.sin(angle), axis=1)
    origins = np.array([np.interp(columns[0], row, columns[0]) for row in moved], np.float32)
    return np.asarray(cv2.remap(image, origins, rows, cv2.INTER_LINEAR), np.uint8)
