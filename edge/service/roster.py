"""From the store to a recogniser: the enrolled faces' vectors, and the site's calibrations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

from edge.recognition.calibration import gallery_calibration
from edge.recognition.channel import Channel
from edge.recognition.gallery import Gallery
from edge.recognition.profile import Calibration, Description, Profile
from edge.recognition.recogniser import Recogniser
from edge.service.memory import Budget
from edge.service.state import State

# The first is redone at each enrolment. The second is `lassogate calibrate`'s.
CalibrationKind = Literal["gallery", "site"]
Progress = Callable[[list[int]], Iterable[int]]


@dataclass(frozen=True, slots=True)
class Samples:
    face_ids: list[int]
    owners: list[str]
    vectors: Description


class Roster:
    def __init__(self, state: State, profile: Profile) -> None:
        self._state, self._profile = state, profile
        self.budget = Budget(state.config.memory.limit_mb, profile)

    def refresh_vectors(self, progress: Progress = iter) -> None:
        """Describe the stored faces that this profile has not seen, as after a change of profile."""
        faces = self._state.faces
        lacking = sorted({face for channel in self._profile.channels for face in faces.lacking(channel.producer)})
        for face_id in progress(lacking) if lacking else ():
            if face := faces.get(face_id):
                self.cache(face_id, self._profile.describe_for_gallery(face))

    def cache(self, face_id: int, description: Description) -> None:
        with self._state.database.transaction():
            for channel, vector in description.items():
                self._state.faces.cache(face_id, channel.producer, vector)

    def samples(self, channels: Iterable[Channel]) -> Samples:
        channels = list(channels)
        while True:
            with self._state.database.transaction(writing=False):
                owners = dict(self._state.faces.owners())
                self.budget.cache_mb(len(owners))
                if not any(self._state.faces.lacking(channel.producer) for channel in channels):
                    vectors = {channel: self._vectors(channel, owners) for channel in channels}
                    return Samples(list(owners), list(owners.values()), vectors)
            self.refresh_vectors()

    def gallery(self, samples: Samples) -> Gallery | None:
        cache_mb = self.budget.cache_mb(len(samples.owners))
        return Gallery(self._profile, samples.owners, samples.vectors, cache_mb) if samples.owners else None

    def recogniser(self) -> Recogniser:
        samples = self.samples(self._profile.channels)
        gallery = self.gallery(samples)
        site, own = self.calibration("site"), self.calibration("gallery")
        own = own or gallery_calibration(self._profile, gallery, samples.vectors)
        floors = [calibration for calibration in (site, own) if calibration]
        return Recogniser(self._profile, gallery, self._state.config.recognition.security, site, floors)

    def recalibrate(self) -> None:
        """Store the gallery's own calibration, which would otherwise be worked out at every start."""
        samples = self.samples(self._profile.channels)
        if calibration := gallery_calibration(self._profile, self.gallery(samples), samples.vectors):
            self.store_calibration("gallery", calibration)

    def calibration(self, kind: CalibrationKind) -> Calibration | None:
        stored = self._state.database.setting(f"calibration/{kind}/{self._profile.signature}")
        return msgspec.json.decode(stored, type=Calibration) if stored else None

    def store_calibration(self, kind: CalibrationKind, calibration: Calibration) -> None:
        with self._state.people.changing():
            self._state.database.set(f"calibration/{kind}/{self._profile.signature}", msgspec.json.encode(calibration))

    def _vectors(self, channel: Channel, owners: dict[int, str]) -> np.typing.NDArray[np.float32]:
        rows = {face_id: row for row, face_id in enumerate(owners)}
        vectors = np.empty((len(owners), channel.dim), np.float32)
        for face_id, vector in self._state.faces.vectors(channel.producer, owners):
            vectors[rows[face_id]] = vector
        return vectors
