"""Makes a still portrait sway and turn its head, so that the door can be tested with no video of a person.

The network for liveness rightly refuses such scenes, so they go with its stand-in. No figure is measured on them.
"""

import math
from functools import cache

import cv2
import numpy as np

from edge.vision.face import Image, Landmarks
from edge.vision.landmarker import LiteRtLandmarker

_SWAY = (0, 1, 2, 3, 4, 3, 2, 1)  # frame by frame, in pixels of the portrait and in degrees
_MARGIN = 4

_landmarker = cache(LiteRtLandmarker)


def room(width: int = 640, height: int = 480) -> Image:
    """A background with something to see everywhere."""
    blotches = np.random.default_rng(0).integers(30, 130, (height // 14, width // 14, 3), np.uint8)
    return np.asarray(cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)


def pasted(background: Image, portrait: Image, x: int, y: int, scale: float) -> Image:
    image = background.copy()
    face = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    covered = image[y : y + face.shape[0], x : x + face.shape[1]]
    covered[:] = face[: covered.shape[0], : covered.shape[1]]
    return image


def swaying(portrait: Image) -> list[Image]:
    """One round of a head's turning and swaying before a room, at twice the portrait's size, in tiles to paste."""
    large = np.asarray(cv2.resize(portrait, None, fx=2, fy=2), np.uint8)
    face = _landmarker().find(large, thorough=True)[0]
    backdrop = room(large.shape[1] + 2 * _MARGIN, len(large))
    return [pasted(backdrop, turned(large, face, step), 2 * step, 0, 1) for step in _SWAY]


def in_room(tiles: list[Image]) -> list[Image]:
    return [pasted(room(), tile, 228, 128, 1) for tile in tiles]


def turned(image: Image, face: Landmarks, degrees: float) -> Image:
    """Towards the person's own left, with the mesh's depth for a shape."""
    weights, nearness = np.zeros((2, *image.shape[:2]), np.float32)
    x, y = face.points[:, :2].astype(int).clip(0, (image.shape[1] - 1, len(image) - 1)).T
    weights[y, x], nearness[y, x] = 1, face.points[:, 2].max() - face.points[:, 2]
    sigma = 0.07 * face.eye_distance
    depth = cv2.GaussianBlur(nearness, (0, 0), sigma) / (cv2.GaussianBlur(weights, (0, 0), sigma) + 2e-5)
    grid = np.indices(image.shape[:2], np.float32)
    rows, columns = grid[0], grid[1]
    angle, middle = math.radians(degrees), face.box.centre[0]
    moved = np.maximum.accumulate(middle + (columns - middle) * math.cos(angle) + depth * math.sin(angle), axis=1)
    origins = np.array([np.interp(columns[0], row, columns[0]) for row in moved], np.float32)
    return np.asarray(cv2.remap(image, origins, rows, cv2.INTER_LINEAR), np.uint8)
