"""The models that a configuration asks for, loaded."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2

from edge.config.settings import Config
from edge.features.subspace import Arrays
from edge.recognition.profile import Profile
from edge.recognition.settings import ChannelSettings
from edge.site.state import State
from edge.vision.landmarker import Landmarker, LiteRtLandmarker
from edge.vision.mediapipe_landmarker import MediaPipeLandmarker


@dataclass(frozen=True, slots=True)
class Engine:
    """What turns an image into vectors: the landmarker, and the profile's channels."""

    landmarker: Landmarker
    profile: Profile

    @classmethod
    def load(cls, config: Config, aligned: bool = False, fits: Mapping[str, Arrays] | None = None) -> "Engine":
        """`aligned` is for images that are cropped already, which the shipped arrays would not suit."""
        recognition = config.recognition
        return cls(landmarker_for(config), Profile(recognition.chosen_channels, not aligned, fits, recognition.fusion))

    @classmethod
    def of(cls, state: State) -> "Engine":
        keys = filter(None, (channel.fit_key for channel in state.config.recognition.chosen_channels))
        return cls.load(state.config, fits=state.fits.load(keys))

    @classmethod
    def naming_nobody(cls, config: Config) -> "Engine":
        """One that still finds and follows faces. Its one channel needs no fit, and ships with no threshold."""
        return cls(landmarker_for(config), Profile([ChannelSettings(feature="geometry")]))


def landmarker_for(config: Config) -> Landmarker:
    cv2.setNumThreads(1)  # the images are small, and waking threads costs more than it saves
    return MediaPipeLandmarker() if config.landmarks.backend == "mediapipe" else LiteRtLandmarker()
