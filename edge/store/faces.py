"""Aligned faces, and the cache of vectors made from them. Both are encrypted."""

import json
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.store.database import Database
from edge.store.vault import Vault
from edge.vision.face import MESH_POINTS, AlignedFace, Landmarks

FLOAT = np.dtype("<f4")
_LANDMARK_BYTES = MESH_POINTS * 3 * FLOAT.itemsize
_JPEG_QUALITY = 95


def pack(face: AlignedFace) -> bytes:
    """The landmarks, then the image as a JPEG."""
    image = cv2.cvtColor(face.image, cv2.COLOR_RGB2BGR)
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return face.landmarks.points.astype(FLOAT).tobytes() + jpeg.tobytes()


def jpeg_of(packed: bytes) -> bytes:
    return packed[_LANDMARK_BYTES:]


def unpack(packed: bytes) -> AlignedFace:
    points = np.frombuffer(packed[:_LANDMARK_BYTES], FLOAT).reshape(MESH_POINTS, 3).astype(np.float32)
    image = cv2.imdecode(np.frombuffer(jpeg_of(packed), np.uint8), cv2.IMREAD_COLOR_RGB)
    return AlignedFace(np.asarray(image, np.uint8), Landmarks(points))


class Faces:
    """The tables of faces and of their vectors."""

    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM faces"))

    def add(self, person_id: str, packed: bytes) -> int:
        sealed = self._vault.seal(packed, person_id)
        return self._database.run("INSERT INTO faces (person_id, sealed) VALUES (?, ?)", person_id, sealed)

    def get(self, face_id: int) -> AlignedFace | None:
        """None if it has been removed, or is damaged."""
        rows = list(self._database.rows("SELECT sealed, person_id FROM faces WHERE id = ?", face_id))
        packed = self._vault.open_if_sound(*rows[0]) if rows else None
        return unpack(packed) if packed else None

    def packed_of(self, person_id: str) -> dict[int, bytes]:
        """By id, without those that are damaged."""
        rows = self._database.rows("SELECT id, sealed FROM faces WHERE person_id = ? ORDER BY id", person_id)
        return {face_id: packed for face_id, sealed in rows if (packed := self._vault.open_if_sound(sealed, person_id))}

    def check(self, after: int = 0, limit: int = -1) -> dict[int, bool]:
        """Whether each of the faces after this id is sound."""
        rows = self._database.rows("SELECT id, sealed, person_id FROM faces WHERE id > ? LIMIT ?", after, limit)
        return {face_id: self._vault.open_if_sound(sealed, owner) is not None for face_id, sealed, owner in rows}

    def cached(self, face_id: int, person_id: str) -> dict[str, NDArray[np.float32]]:
        """By producer, without those that are damaged."""
        rows = self._database.rows("SELECT producer, sealed FROM vectors WHERE face_id = ?", face_id)
        opened = {name: self._vault.open_if_sound(sealed, f"{person_id}/{name}") for name, sealed in rows}
        return {name: np.frombuffer(plain, FLOAT) for name, plain in opened.items() if plain}

    def remove(self, face_id: int) -> None:
        self._database.run("DELETE FROM faces WHERE id = ?", face_id)

    def newest(self) -> int:
        """Ids only ever rise."""
        return int(self._database.value("SELECT max(id) FROM faces") or 0)

    def ids(self) -> NDArray[np.intp]:
        query = "SELECT id FROM faces INDEXED BY faces_by_person"
        return np.fromiter((face_id for (face_id,) in self._database.rows(query)), np.intp)

    def of(self, person_id: str) -> list[int]:
        query = "SELECT id FROM faces WHERE person_id = ? ORDER BY id"
        return [face_id for (face_id,) in self._database.rows(query, person_id)]

    def owners(self) -> list[tuple[int, str]]:
        """(face id, person id), oldest first."""
        return list(self._database.rows("SELECT id, person_id FROM faces ORDER BY id"))

    def owners_of(self, face_ids: list[int]) -> list[str]:
        query = "SELECT person_id FROM json_each(?) AS wanted CROSS JOIN faces ON faces.id = wanted.value"
        return [person_id for (person_id,) in self._database.rows(query, json.dumps(face_ids))]

    def producers_of(self, face_id: int) -> set[str]:
        return {name for (name,) in self._database.rows("SELECT producer FROM vectors WHERE face_id = ?", face_id)}

    def lacking(self, producers: Sequence[str], after: int = 0) -> list[list[int]]:
        """The faces after this id that lack a vector from any of the producers, person by person.

        The most recently seen people come first, and of those never seen, the most recently enrolled.
        """
        query = """SELECT json_group_array(faces.id) FROM faces INDEXED BY faces_by_person
            WHERE faces.id > ? AND json_array_length(?2) > (SELECT count(*) FROM vectors
                WHERE face_id = faces.id AND +producer IN (SELECT value FROM json_each(?2)))
            GROUP BY person_id ORDER BY (SELECT last_seen FROM people WHERE id = person_id) DESC, max(faces.id) DESC"""
        return [json.loads(ids) for (ids,) in self._database.rows(query, after, json.dumps(sorted(set(producers))))]

    def drop_vectors(self, face_ids: Sequence[int], kept_producers: Sequence[str]) -> None:
        statement = """DELETE FROM vectors WHERE face_id IN (SELECT value FROM json_each(?))
            AND producer NOT IN (SELECT value FROM json_each(?))"""
        self._database.run(statement, json.dumps(face_ids), json.dumps(kept_producers))

    def cache(self, face_id: int, producer: str, vector: NDArray[np.float32]) -> None:
        person_id = self._database.value("SELECT person_id FROM faces WHERE id = ?", face_id)
        if person_id:
            sealed = self._vault.seal(vector.astype(FLOAT).tobytes(), f"{person_id}/{producer}")
            self._database.run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", face_id, producer, sealed)

    def vectors(self, producer: str, dim: int, face_ids: list[int], owners: list[str]) -> NDArray[np.float32]:
        """A row for each face. It is zero if the vector is damaged, or the face has just been removed."""
        query = "SELECT key, sealed FROM json_each(?) CROSS JOIN vectors ON face_id = value AND producer = ?"
        zero = bytes(dim * FLOAT.itemsize)
        plain = [zero] * len(face_ids)
        for row, sealed in self._database.rows(query, json.dumps(face_ids), producer):
            plain[row] = self._vault.open_if_sound(sealed, f"{owners[row]}/{producer}") or zero
        return np.frombuffer(bytearray().join(plain), FLOAT).reshape(len(face_ids), dim)
