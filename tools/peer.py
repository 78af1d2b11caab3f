"""The peer: OpenCV's YuNet detector and SFace, with the nearest enrolled face by cosine."""

import math
from pathlib import Path

import cv2
import numpy as np

from edge.features.feature import Vector, unit
from edge.vision import models
from edge.vision.face import Image
from tools.research_models import yunet_in

_DETECTION_SCORE = 0.6


class YunetAndSface:
    def __init__(self, scratch: Path) -> None:
        self._detector = cv2.FaceDetectorYN.create(str(yunet_in(scratch)), "", (320, 320), _DETECTION_SCORE)
        self._recogniser = cv2.FaceRecognizerSF.create(str(models.checked_path(models.ORIGINALS[models.SFACE])), "")

    def central_vector(self, bgr: Image) -> Vector | None:
        """Of the face nearest the centre."""
        height, width = bgr.shape[:2]
        self._detector.setInputSize((width, height))
        _, faces = self._detector.detect(bgr)
        if faces is None:
            return None
        face = min(faces, key=lambda face: math.dist(face[:2] + face[2:4] / 2, (width / 2, height / 2)))
        vector = self._recogniser.feature(self._recogniser.alignCrop(bgr, face))
        return unit(np.asarray(vector, np.float32).ravel())
