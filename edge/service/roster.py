"""From the store to a recogniser: the enrolled faces' vectors, and the site's calibrations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import msgspec
import numpy as np

from edge.recognition.calibration import gallery_calibration
from edge.recognition.channel import Channel
from edge.recognition.gallery import Gallery
from edge.recognition.profile import Calibration, Description, Profile
from edge.recognition.recogniser import Recogniser
from edge.service.memory import Budget
from edge.service.state import State
from edge.store.people import DERIVED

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
        self._site_key = f"calibration/{profile.signature}"
        self._gallery_key = DERIVED + self._site_key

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
        own, site = self._stored(self._gallery_key), self._stored(self._site_key)
        samples = self.samples(self._profile.channels)
        gallery = self.gallery(samples)
        own = own or gallery_calibration(self._profile, gallery, samples.vectors)
        floors = [calibration for calibration in (site, own) if calibration]
        return Recogniser(self._profile, gallery, self._state.config.recognition.security, site, floors)

    def cache_gallery_calibration(self) -> None:
        """It would otherwise be worked out at every start."""
        revision, samples = self._state.people.revision, self.samples(self._profile.channels)
        calibration = gallery_calibration(self._profile, self.gallery(samples), samples.vectors)
        with self._state.database.transaction():
            if calibration and revision == self._state.people.revision:
                self._state.database.set(self._gallery_key, msgspec.json.encode(calibration))

    def store_site_calibration(self, calibration: Calibration) -> None:
        with self._state.people.changing():
            self._state.database.set(self._site_key, msgspec.json.encode(calibration))
        self.cache_gallery_calibration()

    def _stored(self, key: str) -> Calibration | None:
        stored = self._state.database.setting(key)
        return msgspec.json.decode(stored, type=Calibration) if stored else None

    def _vectors(self, channel: Channel, owners: dict[int, str]) -> np.typing.NDArray[np.float32]:
        rows = {face_id: row for row, face_id in enumerate(owners)}
        vectors = np.empty((len(owners), channel.dim), np.float32)
        for face_id, vector in self._state.faces.vectors(channel.producer, owners):
            vectors[rows[face_id]] = vector
        return vectors
