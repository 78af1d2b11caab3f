"""Landmarks from the `mediapipe` package: the reference for our own decoding and cropping."""

import importlib.metadata
import threading
from collections.abc import Sequence

import cv2
import numpy as np

from edge.errors import UsageError
from edge.vision.face import Box, Image, Landmarks
from edge.vision.landmarker import MAX_FACES, is_new
from edge.vision.mesh import Mesh
from edge.vision.warp import Crop

# Later releases report usage to Google, and kill the process on a Pi 4 as they load.
_SAFE_VERSIONS = ("0.10.18", "0.10.20", "0.10.21")
_FOLLOW_MARGIN, _FOLLOW_SIDE = 2.5, 320


class MediaPipeLandmarker:
    def __init__(self) -> None:
        installed = next(iter(importlib.metadata.distributions(name="mediapipe")), None)
        if installed is None or installed.version not in _SAFE_VERSIONS:
            found = installed.version if installed else "none"
            raise UsageError(
                f'landmarks.backend = "mediapipe" needs mediapipe 0.10.18 to 0.10.21 (found: {found}); '
                "install the extra `[mediapipe]` on Python 3.11 or 3.12"
            )
        from mediapipe.python.solutions.face_mesh import FaceMesh

        self._mesh = FaceMesh(static_image_mode=True, max_num_faces=MAX_FACES)
        self._lock = threading.Lock()
        self._judge = Mesh()  # the package keeps the network's confidence to itself

    def find(self, image: Image, known: Sequence[Box] = (), thorough: bool = False) -> list[Landmarks]:
        height, width = image.shape[:2]
        scale = np.array([width, height, width], np.float32)
        with self._lock:
            meshes = self._mesh.process(np.ascontiguousarray(image)).multi_face_landmarks or []
        faces = [
            Landmarks(np.array([(point.x, point.y, point.z) for point in mesh.landmark], np.float32) * scale)
            for mesh in meshes
        ]
        new = (face for face in faces if is_new(face.box, known))
        return [Landmarks(face.points, self._judge.refit(image, face).confidence) for face in new]

    def follow(self, image: Image, earlier: Landmarks) -> Landmarks | None:
        box = earlier.box
        crop = Crop.around(complex(*box.centre), _FOLLOW_MARGIN * max(box.width, box.height), 0, _FOLLOW_SIDE)
        nearby = self.find(crop.cut(image, cv2.BORDER_REPLICATE))
        faces = (Landmarks(crop.to_image(face.points), face.confidence) for face in nearby)
        return next((face for face in faces if not is_new(face.box, [box])), None)
