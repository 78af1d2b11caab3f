"""The thesis's four constraint boxes (4.5), and histograms of the gradients in them."""

import math

import cv2
import numpy as np

from edge.features.feature import Vector, remembered, unit
from edge.features.lighting import Lighting, normalise
from edge.vision.face import MOUTH_CORNERS, NOSE_WINGS, AlignedFace, Box, Landmarks

EYES, NOSE_AND_MOUTH = np.s_[:2], np.s_[2:]  # among the four
_SIDE, _MARGIN = 32, 4  # every box is resampled to this many pixels; the margin feeds the filters
_CELLS, _DIRECTIONS = 8, 8
INSIDE = np.s_[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
_CONTRAST_SIGMA, _FAINTEST_GRADIENT = 2, 0.02

_angles = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
_COMPASS = np.stack([np.cos(_angles), np.sin(_angles)], axis=1).astype(np.float32)
_cell = _SIDE / _CELLS
_offsets = np.arange(_SIDE + 2 * _MARGIN) + 0.5 - (_MARGIN + (np.arange(_CELLS)[:, None] + 0.5) * _cell)
_POOLING = np.exp(-0.5 * (_offsets / (0.4 * _cell)) ** 2).astype(np.float32)
_POOLING[_POOLING < 1e-4] = 0  # subnormal numbers are slow


def constraint_boxes(landmarks: Landmarks) -> list[Box]:
    """Left eye, right eye, nose, mouth."""
    eyes = landmarks.eye_distance
    wings, corners = landmarks.points[NOSE_WINGS, :2].tolist(), landmarks.points[MOUTH_CORNERS, :2].tolist()
    nose, (nose_x, nose_y) = math.dist(*wings), np.mean(wings, axis=0)
    mouth, (mouth_x, mouth_y) = math.dist(*corners), np.mean(corners, axis=0)
    return [
        *(Box(x - 0.3 * eyes, y - 0.4 * eyes, 0.6 * eyes, 0.6 * eyes) for x, y in landmarks.eyes.tolist()),
        Box(nose_x - 0.5 * nose, nose_y - 0.5 * nose, nose, 0.75 * nose),
        Box(mouth_x - 0.6 * mouth, mouth_y - 0.3 * mouth, 1.2 * mouth, 0.6 * mouth),
    ]


def cut_boxes(levels: Vector, landmarks: Landmarks) -> Vector:
    """(4, side, side), margins included."""
    patches = np.empty((4, _SIDE + 2 * _MARGIN, _SIDE + 2 * _MARGIN), np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for patch, box in zip(patches, constraint_boxes(landmarks), strict=True):
        across, down = box.width / _SIDE, box.height / _SIDE
        matrix = np.array(
            [
                [across, 0, box.x - (_MARGIN - 0.5) * across - 0.5],
                [0, down, box.y - (_MARGIN - 0.5) * down - 0.5],
            ]
        )
        cv2.warpAffine(levels, matrix, patch.shape, patch, flags, cv2.BORDER_REPLICATE)
    return patches


@remembered
def gradient_histograms(face: AlignedFace, lighting: Lighting) -> Vector:
    """For each box, how strong the gradients are in 8 directions around 8 x 8 points: (4, 512), unit rows."""
    patches = cut_boxes(normalise(face, lighting), face.landmarks)
    count, side, _ = patches.shape
    strip = patches.reshape(-1, side)  # one tall image; the margins keep the patches apart
    slopes = np.stack([cv2.Sobel(strip, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))])
    strength = np.sqrt(slopes[0] ** 2 + slopes[1] ** 2) + np.float32(1e-6)
    votes = np.maximum(_COMPASS @ (slopes / strength).reshape(2, -1), 0)
    votes *= votes
    votes *= votes  # the fourth power of a cosine shares a gradient among its nearest directions
    votes *= (strength / (cv2.GaussianBlur(strength, (0, 0), _CONTRAST_SIGMA) + _FAINTEST_GRADIENT)).ravel()
    pooled = _POOLING @ (votes.reshape(-1, side) @ _POOLING.T).reshape(_DIRECTIONS, count, side, _CELLS)
    return unit(np.sqrt(pooled).transpose(1, 0, 2, 3).reshape(count, -1))
