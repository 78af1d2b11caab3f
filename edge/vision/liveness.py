"""What one more frame of a face says about its being alive."""

from collections import deque
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from edge.vision.face import Image, Landmarks
from edge.vision.face_view import FaceView
from edge.vision.measured_face import MeasuredFace
from edge.vision.movement import Movement, movement_since
from edge.vision.spoof_network import SpoofNetwork

_COMPARED_WITHIN_S = 1.3
_SMALL_EYES_PX, _DIM_HIGHLIGHT = 32, 90
_LEAST_COLOUR = 2.0  # the spread of the differences between a picture's channels, in levels


class Handicap(StrEnum):
    """A reason for which the network fails live faces too."""

    GREY = "the picture has no colour"
    DIM = "the face is too dim"
    SMALL = "the face is too small"


@dataclass(frozen=True, slots=True)
class Observation:
    """One frame's evidence."""

    live_probability: float  # by the network
    movement: Movement  # since an earlier frame
    handicap: Handicap | None = None


class LifeWatch:
    """Runs both tests on the frames of one face, and keeps the last few to compare with."""

    def __init__(self) -> None:
        self._network = SpoofNetwork()
        self._views: deque[FaceView] = deque()

    def forget(self) -> None:
        self._views.clear()

    def observe(self, image: Image, landmarks: Landmarks, measured: MeasuredFace, now: float) -> Observation:
        while self._views and now - self._views[0].time_s > _COMPARED_WITHIN_S:
            self._views.popleft()
        view = FaceView(image, landmarks, now)
        movement = movement_since(self._views, view)
        self._views.append(view)
        return Observation(self._network(image, landmarks.box), movement, _handicap_of(image, measured))


def is_colourless(image: Image) -> bool:
    """Whether a picture is grey or has one tint throughout, as from a camera in its night mode."""
    colours = cv2.cvtColor(np.ascontiguousarray(image[::8, ::8]), cv2.COLOR_RGB2YCrCb)[..., 1:]
    return bool(cv2.meanStdDev(colours)[1].max() < _LEAST_COLOUR)


def _handicap_of(image: Image, measured: MeasuredFace) -> Handicap | None:
    if measured.quality.highlight < _DIM_HIGHLIGHT:
        return Handicap.DIM
    if is_colourless(image):
        return Handicap.GREY
    return Handicap.SMALL if measured.quality.eye_distance_px < _SMALL_EYES_PX else None
