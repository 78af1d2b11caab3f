"""The models that a configuration asks for, loaded."""

from dataclasses import dataclass

import cv2

from edge.recognition.profile import Profile
from edge.service.config import Config
from edge.vision.landmarker import Landmarker, LiteRtLandmarker
from edge.vision.mediapipe_landmarker import MediaPipeLandmarker


@dataclass(frozen=True, slots=True)
class Engine:
    landmarker: Landmarker
    profile: Profile

    @classmethod
    def load(cls, config: Config, aligned: bool = False) -> "Engine":
        """`aligned` is for images that are cropped already, which the fitted arrays would not suit."""
        cv2.setNumThreads(1)  # the images are small, and waking threads costs more than it saves
        landmarker = MediaPipeLandmarker() if config.landmarks.backend == "mediapipe" else LiteRtLandmarker()
        return cls(landmarker, Profile(config.recognition.chosen_channels, fitted=not aligned))
