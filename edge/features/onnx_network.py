"""A user's own ArcFace-style network, 112 x 112, from an ONNX file through OpenCV."""

import hashlib
import threading
from pathlib import Path

import cv2
import numpy as np

from edge.features.feature import Vector, unit
from edge.vision.align import fit_crop
from edge.vision.face import MOUTH_CORNERS, NOSE_TIP, AlignedFace, Image
from edge.vision.light import lift_shadows
from edge.vision.models import ModelError

_SIDE = 112
# Where ArcFace puts the eyes, the tip of the nose and the corners of the mouth.
_TEMPLATE = np.array([38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j]) + (0.5 + 0.5j)


class OnnxNetwork:
    """The network gets RGB, from -1 to 1 if `centred`, else from 0 to 255."""

    def __init__(self, path: Path, centred: bool) -> None:
        self._mean, self._scale = (127.5, 1 / 127.5) if centred else (0.0, 1.0)
        self._lock = threading.Lock()
        try:
            content = path.read_bytes()
            self._network = cv2.dnn.readNetFromONNX(np.frombuffer(content, np.uint8))
            trial = self._run(np.full((_SIDE, _SIDE, 3), 100, np.uint8))
        except OSError as error:
            raise ModelError(f"cannot read the network {path}: {error.strerror}") from error
        except cv2.error as error:
            raise ModelError(f"{path} is not an ONNX network that OpenCV can run on 112 x 112 images") from error
        if not (16 <= trial.size <= 4096 and np.isfinite(trial).all()):
            raise ModelError(f"{path} does not give a face's vector: 16 to 4,096 finite numbers")
        self.name = f"onnx/{hashlib.sha256(content).hexdigest()[:16]}/{'centred' if centred else 'bytes'}"

    def __call__(self, face: AlignedFace, thorough: bool = False) -> Vector:
        anchors = np.vstack([face.landmarks.eyes, face.landmarks.points[[NOSE_TIP, *MOUTH_CORNERS], :2]])
        chip = lift_shadows(fit_crop(anchors, _TEMPLATE, _SIDE).cut(face.image, cv2.BORDER_REPLICATE))
        vector = self._run(chip)
        return unit(vector + self._run(np.ascontiguousarray(chip[:, ::-1])) if thorough else vector)

    def _run(self, chip: Image) -> Vector:
        with self._lock:
            self._network.setInput(cv2.dnn.blobFromImage(chip, self._scale, mean=(self._mean,) * 3))
            return np.array(self._network.forward(), np.float32).ravel()
