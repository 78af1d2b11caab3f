"""From the store to a recogniser: the enrolled faces' vectors, and the site's calibrations."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import msgspec
import numpy as np

from edge.config.settings import Config
from edge.gallery.memory import Budget
from edge.gallery.vector_cache import VectorCache
from edge.recognition.calibration import gallery_calibration
from edge.recognition.channel import Channel
from edge.recognition.evidence import AnyGallery
from edge.recognition.gallery import Gallery
from edge.recognition.large_gallery import LargeGallery
from edge.recognition.profile import Description, Profile
from edge.recognition.recogniser import Recogniser
from edge.recognition.thresholds import Calibration
from edge.sparse.algebra import Indices
from edge.store.people import DERIVED
from edge.store.store import Store

_BATCH = 1000
_CALIBRATIONS = "calibration/"  # and then a profile's signature, so that none is applied to other scores


@dataclass(frozen=True, slots=True)
class Samples:
    """Some faces, with their owners and their vectors."""

    face_ids: list[int]
    owners: list[str]
    vectors: Description


class GalleryLoader:
    """Loads the enrolled faces for one profile, within the memory budget."""

    def __init__(self, store: Store, config: Config, profile: Profile) -> None:
        self._store, self._profile, self._security = store, profile, config.recognition.security
        self.budget = Budget(config.memory.limit_mb, profile)
        self.vectors = VectorCache(store.database, store.faces, profile)
        self._site_key = _CALIBRATIONS + profile.signature
        self._gallery_key = DERIVED + self._site_key
        self._large: LargeGallery | None = None

    @property
    def is_calibrated(self) -> bool:
        return bool(self._profile.calibration or self._stored(self._site_key))

    @property
    def has_outdated_calibration(self) -> bool:
        """Whether the site was calibrated, but only for other channels or an earlier network."""
        keys = self._store.database.setting_keys(_CALIBRATIONS)
        return bool(keys) and self._site_key not in keys

    def check_fit(self) -> None:
        self.budget.check(self._store.faces.count(), self._store.people.count_with_faces())

    def batches(self, channels: Sequence[Channel], size: int = _BATCH) -> Iterator[Samples]:
        """The faces that have their vectors, oldest first. All are of one moment, so use them up without a pause."""
        with self._store.database.snapshot():
            yield from self._batches_of(self._described_faces(), channels, size)

    def gallery(self) -> AnyGallery | None:
        """The faces that have their vectors. A large gallery is brought up to date in place, so the recognisers
        that hold it follow too."""
        self.check_fit()
        if self.budget.is_large(self._store.people.count_with_faces()):
            return self._updated_large_gallery()
        self._large = None
        everything = list(self.batches(self._profile.channels, size=sys.maxsize))
        return Gallery(self._profile, everything[0].owners, everything[0].vectors) if everything else None

    def recogniser(self) -> Recogniser:
        own, site = self._stored(self._gallery_key), self._stored(self._site_key)
        gallery = self.gallery()
        own = own or gallery_calibration(self._profile, gallery)
        floors = [calibration for calibration in (site, own) if calibration]
        return Recogniser(self._profile, gallery, self._security, site, floors)

    def empty_recogniser(self) -> Recogniser:
        return Recogniser(self._profile, None)

    def cache_gallery_calibration(self) -> None:
        """It would otherwise be worked out at every start."""
        revision = self._store.people.revision
        if self.vectors.missing():
            return
        calibration = gallery_calibration(self._profile, self.gallery())
        with self._store.database.transaction():
            if calibration and revision == self._store.people.revision:
                self._store.database.set(self._gallery_key, msgspec.json.encode(calibration))

    def store_site_calibration(self, calibration: Calibration) -> None:
        with self._store.people.changing():
            self._store.database.set(self._site_key, msgspec.json.encode(calibration))
        self.cache_gallery_calibration()

    def _updated_large_gallery(self) -> LargeGallery | None:
        large, main = self._large or LargeGallery(self._profile, self.vectors.fetch), self._profile.main_channel
        with self._store.database.snapshot():
            described = self._described_faces()
            for batch in self._batches_of(described[~np.isin(described, large.face_ids)], [main], _BATCH):
                large.add(batch.face_ids, batch.owners, batch.vectors[main])
        large.keep_only(described)
        self._large = large
        return large if large.people else None

    def _described_faces(self) -> Indices:
        face_ids = np.sort(self._store.faces.ids())
        return face_ids[~np.isin(face_ids, [*chain.from_iterable(self.vectors.missing()), *self.vectors.unusable])]

    def _batches_of(self, faces: Indices, channels: Sequence[Channel], size: int) -> Iterator[Samples]:
        for start in range(0, len(faces), size):
            face_ids = faces[start : start + size].tolist()
            owners = self._store.faces.owners_of(face_ids)
            vectors = {channel: self.vectors.fetch(channel, face_ids, owners) for channel in channels}
            is_sound = np.all([rows.any(axis=1) for rows in vectors.values()], axis=0)
            if is_sound.all():
                yield Samples(face_ids, owners, vectors)
            elif is_sound.any():
                sound_vectors = {channel: rows[is_sound] for channel, rows in vectors.items()}
                yield Samples(list(compress(face_ids, is_sound)), list(compress(owners, is_sound)), sound_vectors)

    def _stored(self, key: str) -> Calibration | None:
        stored = self._store.database.setting(key)
        return msgspec.json.decode(stored, type=Calibration) if stored else None
