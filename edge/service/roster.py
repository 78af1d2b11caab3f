"""From the store to a recogniser: the enrolled faces' vectors, and the site's calibrations."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec

from edge.features.feature import Vector
from edge.recognition.calibration import gallery_calibration
from edge.recognition.channel import Channel
from edge.recognition.evidence import AnyGallery
from edge.recognition.gallery import Gallery
from edge.recognition.large_gallery import LargeGallery
from edge.recognition.profile import Calibration, Description, Profile
from edge.recognition.recogniser import Recogniser
from edge.service.memory import Budget
from edge.service.state import State
from edge.store.people import DERIVED

Progress = Callable[[list[int]], Iterable[int]]
_BATCH = 1000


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
        self._large: LargeGallery | None = None
        self._described_up_to = 0  # a face's id

    @property
    def is_calibrated(self) -> bool:
        return bool(self._profile.calibration or self._stored(self._site_key))

    def check_fit(self) -> None:
        self.budget.check(self._state.faces.count(), self._state.people.count_with_faces())

    def refresh_vectors(self, progress: Progress = iter) -> None:
        """Describe the stored faces that this profile has not seen, as after a change of profile."""
        lacking = self._lacking()
        for face_id in progress(lacking) if lacking else ():
            if face := self._state.faces.get(face_id):
                self.cache(face_id, self._profile.describe_for_gallery(face))

    def cache(self, face_id: int, description: Description) -> None:
        with self._state.database.transaction():
            for channel, vector in description.items():
                self._state.faces.cache(face_id, channel.producer, vector)

    def batches(self, channels: Sequence[Channel], after: int = 0, size: int = _BATCH) -> Iterator[Samples]:
        """The faces whose ids follow `after`, in order. All are of one moment, so use them up without a pause."""
        while True:
            with self._state.database.transaction(writing=False):
                if not self._lacking():
                    while owned := self._state.faces.owners(after, size):
                        face_ids, owners = [face_id for face_id, _ in owned], [owner for _, owner in owned]
                        yield Samples(face_ids, owners, {each: self.fetch(each, face_ids, owners) for each in channels})
                        after = face_ids[-1]
                    return
            self.refresh_vectors()

    def fetch(self, channel: Channel, face_ids: list[int], owners: list[str]) -> Vector:
        return self._state.faces.vectors(channel.producer, channel.dim, face_ids, owners)

    def gallery(self) -> AnyGallery | None:
        """A large one is brought up to date in place, so the recognisers that hold it follow too."""
        people = self._state.people.count_with_faces()
        self.check_fit()
        if not self.budget.is_large(people):
            self._large = None
            everything = [*self.batches(self._profile.channels, size=-1)]
            return Gallery(self._profile, everything[0].owners, everything[0].vectors) if everything else None
        large = self._large or LargeGallery(self._profile, self.fetch)
        for batch in self.batches(large.held_channels, after=int(large.face_ids.max(initial=0))):
            large.add(batch.face_ids, batch.owners, batch.vectors)
        if self._large:
            large.keep_only(self._state.faces.ids())
        self._large = large
        return large

    def recogniser(self) -> Recogniser:
        own, site = self._stored(self._gallery_key), self._stored(self._site_key)
        gallery = self.gallery()
        own = own or gallery_calibration(self._profile, gallery)
        floors = [calibration for calibration in (site, own) if calibration]
        return Recogniser(self._profile, gallery, self._state.config.recognition.security, site, floors)

    def cache_gallery_calibration(self) -> None:
        """It would otherwise be worked out at every start."""
        revision = self._state.people.revision
        calibration = gallery_calibration(self._profile, self.gallery())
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

    def _lacking(self) -> list[int]:
        faces = self._state.faces
        newest, after = faces.newest(), self._described_up_to
        lacking = sorted(
            {face for channel in self._profile.channels for face in faces.lacking(channel.producer, after)}
        )
        self._described_up_to = after if lacking else newest
        return lacking
