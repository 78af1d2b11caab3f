"""Aligned faces, and the cache of vectors made from them. Both are encrypted."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.store.database import Database
from edge.store.vault import Vault
from edge.vision.face import MESH_POINTS, AlignedFace, Landmarks

_FLOAT = np.dtype("<f4")
_LANDMARK_BYTES = MESH_POINTS * 3 * _FLOAT.itemsize
_JPEG_QUALITY = 95


def pack(face: AlignedFace) -> bytes:
    """The landmarks, then the image as a JPEG."""
    image = cv2.cvtColor(face.image, cv2.COLOR_RGB2BGR)
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return face.landmarks.points.astype(_FLOAT).tobytes() + jpeg.tobytes()


def unpack(packed: bytes) -> AlignedFace:
    points = np.frombuffer(packed[:_LANDMARK_BYTES], _FLOAT).reshape(MESH_POINTS, 3).astype(np.float32)
    image = cv2.imdecode(np.frombuffer(packed[_LANDMARK_BYTES:], np.uint8), cv2.IMREAD_COLOR_RGB)
    return AlignedFace(np.asarray(image, np.uint8), Landmarks(points))


class Faces:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM faces"))

    def add(self, person_id: str, packed: bytes) -> int:
        sealed = self._vault.seal(packed, person_id)
        return self._database.run("INSERT INTO faces (person_id, sealed) VALUES (?, ?)", person_id, sealed)

    def get(self, face_id: int) -> AlignedFace | None:
        rows = list(self._database.rows("SELECT sealed, person_id FROM faces WHERE id = ?", face_id))
        return unpack(self._vault.open(*rows[0])) if rows else None

    def remove(self, face_id: int) -> None:
        self._database.run("DELETE FROM faces WHERE id = ?", face_id)

    def owners(self) -> list[tuple[int, str]]:
        """(face id, person id) of every face, oldest first."""
        return sorted(self._database.rows("SELECT id, person_id FROM faces INDEXED BY faces_by_person"))

    def lacking(self, producer: str) -> list[int]:
        query = "SELECT id FROM faces EXCEPT SELECT face_id FROM vectors WHERE producer = ?"
        return [face_id for (face_id,) in self._database.rows(query, producer)]

    def cache(self, face_id: int, producer: str, vector: NDArray[np.float32]) -> None:
        person_id = self._database.value("SELECT person_id FROM faces WHERE id = ?", face_id)
        if person_id:
            sealed = self._vault.seal(vector.astype(_FLOAT).tobytes(), f"{person_id}/{producer}")
            self._database.run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", face_id, producer, sealed)

    def vectors(self, producer: str, owners: dict[int, str]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """(face id, vector) for the faces in `owners` that have one from this producer."""
        query = "SELECT face_id, sealed FROM vectors WHERE producer = ?"
        for face_id, sealed in self._database.rows(query, producer):
            if face_id in owners:
                yield (
                    face_id,
                    np.frombuffer(self._vault.open(sealed, f"{owners[face_id]}/{producer}"), _FLOAT),
                )
