"""The stored faces' vectors for one profile. Those that are missing, as after an upgrade, are made again."""

from collections.abc import Sequence

from edge.features.feature import Vector
from edge.recognition.channel import Channel
from edge.recognition.profile import Description, Profile
from edge.store.database import Database
from edge.store.faces import Faces


class VectorCache:
    def __init__(self, database: Database, faces: Faces, profile: Profile) -> None:
        self._database, self._faces, self._profile = database, faces, profile
        self._producers = [channel.producer for channel in profile.channels]
        self._complete_up_to = 0  # a face's id

    def store(self, face_id: int, description: Description) -> None:
        with self._database.transaction():
            for channel, vector in description.items():
                self._faces.cache(face_id, channel.producer, vector)

    def fetch(self, channel: Channel, face_ids: list[int], owners: list[str]) -> Vector:
        return self._faces.vectors(channel.producer, channel.dim, face_ids, owners)

    def missing(self) -> list[list[int]]:
        """The faces that lack a vector, person by person, with the most recently seen people first."""
        newest = self._faces.newest()
        missing = self._faces.lacking(self._producers, after=self._complete_up_to)
        if not missing:
            self._complete_up_to = newest
        return missing

    def rebuild(self, face_ids: Sequence[int]) -> None:
        """Describes one person's faces, and stores all their vectors or none."""
        descriptions = {}
        for face_id in face_ids:
            is_done = self._faces.producers_of(face_id).issuperset(self._producers)  # by another process
            if not is_done and (face := self._faces.get(face_id)):
                descriptions[face_id] = self._profile.describe(face, thorough=True)
        with self._database.transaction():
            for face_id, description in descriptions.items():
                self.store(face_id, description)

    def rebuild_all(self) -> None:
        for face_ids in self.missing():
            self.rebuild(face_ids)

    def drop_others(self, face_ids: Sequence[int]) -> None:
        """Deletes these faces' vectors from any other profile or release."""
        self._faces.drop_vectors(face_ids, kept_producers=self._producers)
