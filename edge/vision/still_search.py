"""Finding the faces in a photo that may lie on its side or upside down, as scans and stripped phone photos do."""

import math
from dataclasses import replace

import cv2
import numpy as np

from edge.vision.face import Image, Landmarks
from edge.vision.landmarker import Landmarker, is_new
from edge.vision.warp import Crop

# The mesh fits an upside-down face as a garbled upright one, with a confidence that is seldom above 7 and has
# not been seen above 15. For an upright face it is usually above 20.
_PROBABLY_UPRIGHT, _SURELY_UPRIGHT = 10, 16
_MOST_ROLL = math.radians(60)
_CLEARLY_SURER = 5  # two sound fits to one face differ by less


def find_in_still(landmarker: Landmarker, image: Image) -> list[Landmarks]:
    """Every face, in the image's own coordinates. Turned copies are searched only until one face is beyond doubt."""
    faces = landmarker.find(image, thorough=True)
    for rotation in (cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE):
        if any(face.confidence >= _SURELY_UPRIGHT for face in faces):
            break
        for turned in _find_turned(landmarker, image, rotation):
            others = [face for face in faces if is_new(turned.box, [face.box])]
            rivals = [face for face in faces if not is_new(turned.box, [face.box])]
            if all(turned.confidence >= rival.confidence + _CLEARLY_SURER for rival in rivals):
                faces = [*others, turned]
    return faces


def _find_turned(landmarker: Landmarker, image: Image, rotation: int) -> list[Landmarks]:
    """Only good fits that are upright in the copy count. A turned copy of an upright photo gives poorer ones."""
    height, width = image.shape[:2]
    origin, step = {
        cv2.ROTATE_180: (complex(width, height), -1 + 0j),
        cv2.ROTATE_90_CLOCKWISE: (complex(0, height), -1j),
        cv2.ROTATE_90_COUNTERCLOCKWISE: (complex(width, 0), 1j),
    }[rotation]
    turn = Crop(origin, step, max(width, height))
    faces = landmarker.find(np.asarray(cv2.rotate(image, rotation), np.uint8), thorough=True)
    upright = (face for face in faces if face.confidence >= _PROBABLY_UPRIGHT and abs(face.roll) <= _MOST_ROLL)
    return [replace(face, points=turn.to_image(face.points)) for face in upright]
