"""One ONNX file, run by OpenCV."""

import hashlib
import threading
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.face import Image
from edge.vision.models import ModelError


class OnnxNetwork:
    """Feeds the model (pixel - mean) / scale, on the caller's thread. Threads take turns."""

    def __init__(self, path: Path, mean: float, scale: float) -> None:
        self._path, self._mean, self._scale = path, mean, scale
        self._lock = threading.Lock()
        try:
            with path.open("rb") as file:
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._network = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
        except OSError as error:
            raise ModelError(f"cannot read the network {path}: {error.strerror}") from error
        except cv2.error as error:
            raise ModelError(f"{path} is not an ONNX network that OpenCV can read") from error

    def __call__(self, image: Image) -> list[NDArray[np.float32]]:
        with self._lock:
            try:
                self._network.setInput(cv2.dnn.blobFromImage(image, 1 / self._scale, mean=(self._mean,) * 3))
                return [np.array(self._network.forward(), np.float32)]
            except cv2.error as error:
                height, width = image.shape[:2]
                raise ModelError(f"OpenCV cannot run {self._path} on images of {width} x {height}") from error
