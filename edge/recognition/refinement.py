"""Alignment refinement (thesis A.3): move the face until a candidate's atoms explain it with the least l1 error."""

from dataclasses import replace

import cv2
import numpy as np

from edge.features.feature import Vector
from edge.recognition.channel import Channel
from edge.recognition.evidence import Evidence
from edge.recognition.gallery import Gallery
from edge.sparse.algebra import Floats
from edge.vision.align import FACE_SIDE
from edge.vision.face import AlignedFace
from edge.vision.warp import Crop

_CANDIDATES, _STEPS, _REWEIGHTINGS = 5, 6, 6
_NUDGE, _LONGEST_STEP, _SETTLED = 1.0, 4.0, 0.1  # pixels
_RADIUS = 50  # at which turning and scaling are counted in pixels too


def moved(face: AlignedFace, by: np.typing.ArrayLike) -> AlignedFace:
    """Shifted, scaled and turned by four numbers of pixels. The landmarks stay, as it is they that were wrong."""
    right, down, larger, turned = np.asarray(by, float).tolist()
    step, middle = 1 + complex(larger, turned) / _RADIUS, complex(FACE_SIDE, FACE_SIDE) / 2
    crop = Crop(middle + complex(right, down) - step * middle, step, FACE_SIDE)
    return replace(face, image=crop.cut(face.image, cv2.BORDER_REPLICATE))


def refined(face: AlignedFace, channel: Channel, gallery: Gallery, evidence: Evidence) -> AlignedFace:
    """Against each of the likeliest people in turn. The alignment that leaves the least error wins."""
    likeliest = np.argsort(-evidence.ranking)[:_CANDIDATES]
    fits = [_against(face, channel, gallery.vectors_of(evidence.people[place], channel)) for place in likeliest]
    return min(fits, key=lambda fit: fit[0])[1]


def _against(face: AlignedFace, channel: Channel, atoms: Vector) -> tuple[float, AlignedFace]:
    motion, best = np.zeros(4), (np.inf, face)
    for _ in range(_STEPS):
        current = moved(face, motion)
        y = channel.describe(current)
        best = min(best, (_least_absolute(atoms.T, y)[1], current), key=lambda fit: fit[0])
        slopes = [(channel.describe(moved(face, motion + nudge)) - y) / _NUDGE for nudge in _NUDGE * np.eye(4)]
        step = -_least_absolute(np.vstack([slopes, atoms]).T, y)[0][:4].clip(-_LONGEST_STEP, _LONGEST_STEP)
        if np.abs(step).max() < _SETTLED:
            break
        motion += step
    return best


def _least_absolute(columns: Vector, y: Vector) -> tuple[Floats, float]:
    """By reweighted least squares: the weights, and the l1 norm of what they leave."""
    wide, emphasis = columns.astype(np.float64), np.ones(len(y))
    for _ in range(_REWEIGHTINGS):
        weighted = wide.T * emphasis
        weights = np.linalg.solve(weighted @ wide + 1e-9 * np.eye(wide.shape[1]), weighted @ y)
        errors = np.abs(y - wide @ weights)
        emphasis = 1 / np.maximum(errors, 0.1 * errors.mean() + 1e-9)
    return weights, float(errors.sum())
