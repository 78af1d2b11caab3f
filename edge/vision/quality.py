"""Whether a face is good enough to judge, or to enrol, and if not, why."""

import math
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from edge.vision.face import MOUTH_CORNERS, AlignedFace, Landmarks

_EYES_TO_MOUTH = np.s_[62:158, 48:144]  # in the aligned face
_ROUNDING_LEVELS = 1.5  # noise that compression has smoothed away still cost the detail beneath it


class Flaw(StrEnum):
    CUT_OFF = "cut_off"
    TOO_SMALL = "too_small"
    TOO_DARK = "too_dark"
    TOO_BRIGHT = "too_bright"
    LOW_CONTRAST = "low_contrast"
    TURNED_AWAY = "turned_away"
    BLURRED = "blurred"
    NOISY = "noisy"
    POORLY_FITTED = "poorly_fitted"
    COVERED = "covered"


@dataclass(frozen=True, slots=True)
class Limits:
    eye_distance_px: float
    highlight: float  # the grey level that the brightest twentieth of the face must reach
    shadow: float  # and that the darkest twentieth must not pass
    contrast: float  # standard deviation of the grey levels
    turn_degrees: float
    sharpness: float
    grain: float = math.inf
    fit: float = -math.inf  # the mesh's confidence


TO_RECOGNISE = Limits(eye_distance_px=16, highlight=16, shadow=215, contrast=4, turn_degrees=50, sharpness=0.41)
# A poor sample resembles everybody a little, for as long as it stays enrolled.
TO_ENROL = Limits(
    eye_distance_px=22, highlight=40, shadow=190, contrast=9, turn_degrees=45, sharpness=0.44, grain=0.28, fit=7
)


@dataclass(frozen=True, slots=True)
class Quality:
    in_frame: bool
    eye_distance_px: float
    highlight: float
    shadow: float
    contrast: float
    turn_degrees: float
    sharpness: float
    grain: float
    fit: float

    def flaw(self, limits: Limits) -> Flaw | None:
        """The first that applies, since the earlier ones cause the later."""
        failed = {
            Flaw.CUT_OFF: not self.in_frame,
            Flaw.TOO_SMALL: self.eye_distance_px < limits.eye_distance_px,
            Flaw.TOO_DARK: self.highlight < limits.highlight,
            Flaw.TOO_BRIGHT: self.shadow > limits.shadow,
            Flaw.LOW_CONTRAST: self.contrast < limits.contrast,
            Flaw.TURNED_AWAY: self.turn_degrees > limits.turn_degrees,
            Flaw.BLURRED: self.sharpness < limits.sharpness,
            Flaw.NOISY: self.grain > limits.grain,
            Flaw.POORLY_FITTED: self.fit < limits.fit,
        }
        return next((flaw for flaw, applies in failed.items() if applies), None)


def measure(face: AlignedFace, in_image: Landmarks, image_shape: tuple[int, ...]) -> Quality:
    grey = cv2.cvtColor(face.image[_EYES_TO_MOUTH], cv2.COLOR_RGB2GRAY).astype(np.float32)
    levels = np.sort(grey[::2, ::2], axis=None)
    features = np.vstack([in_image.eyes, in_image.points[MOUTH_CORNERS, :2]])
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 2, 4))
    return Quality(
        in_frame=bool(((features >= 0) & (features <= image_shape[1::-1])).all()),
        eye_distance_px=in_image.eye_distance,
        highlight=float(levels[-len(levels) // 20]),
        shadow=float(levels[len(levels) // 20]),
        contrast=float(levels.std()),
        turn_degrees=_turn_degrees(in_image),
        # Fine detail over coarse detail, a ratio that exposure and skin tone leave alone.
        sharpness=float(np.std(fine - middle) / (np.std(middle - coarse) + 1e-3)),
        grain=float((np.median(np.abs(grey - middle)[::2, ::2]) + _ROUNDING_LEVELS) / (levels.std() + 1e-3)),
        fit=in_image.confidence,
    )


def _turn_degrees(landmarks: Landmarks) -> float:
    """Between the camera's axis and the way the face points."""
    x, y, z = landmarks.normal
    return math.degrees(math.atan2(math.hypot(x, y), z))
