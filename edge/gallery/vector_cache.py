"""The stored faces' vectors for one profile. Those that are missing or damaged are made again from the faces."""

from collections.abc import Sequence

import numpy as np

from edge.features.feature import Vector
from edge.recognition.channel import Channel
from edge.recognition.profile import Description, Profile
from edge.store.database import Database
from edge.store.faces import Faces


class VectorCache:
    """Reads, makes and stores the vectors of one profile's channels."""

    def __init__(self, database: Database, faces: Faces, profile: Profile) -> None:
        self._database, self._faces, self._profile = database, faces, profile
        self._producers = [channel.producer for channel in profile.channels]
        self._complete_up_to = 0  # a face's id
        self._to_mend: set[int] = set()
        self.unusable: set[int] = set()  # the faces that need a vector, but are damaged themselves

    def store(self, face_id: int, description: Description) -> None:
        with self._database.transaction():
            for channel, vector in description.items():
                self._faces.cache(face_id, channel.producer, vector)

    def fetch(self, channel: Channel, face_ids: list[int], owners: list[str]) -> Vector:
        """A row for each face, which is zero if there is neither a sound vector nor a sound face. It only reads."""
        vectors = self._faces.vectors(channel.producer, channel.dim, face_ids, owners)
        for row in np.flatnonzero(~vectors.any(axis=1)):
            if face := self._faces.get(face_ids[row]):
                vectors[row] = channel.describe(face, thorough=True)
                self._to_mend.add(face_ids[row])
        return vectors

    def mend(self) -> None:
        """Stores anew the vectors that `fetch` has found damaged."""
        while self._to_mend:
            face_id = self._to_mend.pop()
            if face := self._faces.get(face_id):
                self.store(face_id, self._profile.describe(face, thorough=True))

    def missing(self) -> list[list[int]]:
        """The faces that lack a vector, person by person, with the most recently seen people first."""
        newest = self._faces.newest()
        lacking = self._faces.lacking(self._producers, after=self._complete_up_to)
        usable = ([face_id for face_id in face_ids if face_id not in self.unusable] for face_ids in lacking)
        missing = [face_ids for face_ids in usable if face_ids]
        if not missing:
            self._complete_up_to = newest
        return missing

    def rebuild(self, face_ids: Sequence[int]) -> None:
        """Describes one person's faces, and stores all their vectors or none."""
        descriptions = {}
        for face_id in face_ids:
            if self._faces.producers_of(face_id).issuperset(self._producers):  # another process has done it
                continue
            if face := self._faces.get(face_id):
                descriptions[face_id] = self._profile.describe(face, thorough=True)
            else:
                self.unusable.add(face_id)
        with self._database.transaction():
            for face_id, description in descriptions.items():
                self.store(face_id, description)

    def rebuild_all(self) -> None:
        for face_ids in self.missing():
            self.rebuild(face_ids)

    def drop_others(self, face_ids: Sequence[int]) -> None:
        """Deletes these faces' vectors from any other profile or release."""
        self._faces.drop_vectors(face_ids, kept_producers=self._producers)
