"""Ways to take the light out of a face's grey levels."""

from typing import Literal

import cv2
import numpy as np

from edge.features.feature import Vector
from edge.features.fitted import fitted
from edge.vision.face import AlignedFace

Lighting = Literal["none", "log", "quotient", "local"]

LIT_REGION = np.s_[48:176, 32:160]  # in the aligned face; it holds all four constraint boxes
SHADING_SIDE = 32
_FINEST = 1.0  # pixels
_NOISE_FLOOR = 4.0  # grey levels; it keeps the noise in deep shadow from being magnified


def grey(face: AlignedFace) -> Vector:
    return cv2.cvtColor(face.image, cv2.COLOR_RGB2GRAY).astype(np.float32)


def normalise(face: AlignedFace, method: Lighting) -> Vector:
    levels: Vector = grey(face) + np.float32(_NOISE_FLOOR)
    if method == "none":
        return levels / float(levels[LIT_REGION].mean())
    if method == "local":
        return _local_contrast(np.log(levels))
    if method == "quotient":
        levels = _quotient(levels)
    return np.log(levels)


def _local_contrast(logs: Vector) -> Vector:
    """Fine detail, over how much of it there is nearby. Light changes little of either."""
    detail = cv2.GaussianBlur(logs, (0, 0), _FINEST) - cv2.GaussianBlur(logs, (0, 0), 2 * _FINEST)
    return np.asarray(detail / (cv2.GaussianBlur(np.abs(detail), (0, 0), 4 * _FINEST) + 0.002), np.float32)


def shading(levels: Vector) -> Vector:
    small = cv2.resize(levels[LIT_REGION], (SHADING_SIDE, SHADING_SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32).ravel()


def _quotient(levels: Vector) -> Vector:
    """The improved quotient image: the face over its projection on a subspace of other faces in many lights."""
    basis = fitted("lighting")["basis"]
    similarly_lit = (basis @ shading(levels) @ basis).reshape(SHADING_SIDE, SHADING_SIDE)
    rows, columns = LIT_REGION
    divisor = cv2.resize(similarly_lit, (columns.stop - columns.start, rows.stop - rows.start))
    margins = ((rows.start, levels.shape[0] - rows.stop), (columns.start, levels.shape[1] - columns.stop))
    floor = 0.1 * float(divisor.mean())  # a projection can dip below zero in a cast shadow
    return np.asarray(levels / np.pad(np.maximum(divisor, floor), margins, mode="edge"), np.float32)
