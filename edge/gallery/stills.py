"""Recognising the faces in a photo."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.errors import UnusableFileError
from edge.features.fitted import average_face
from edge.features.pixels import BROWS_TO_CHIN
from edge.gallery.engine import Engine
from edge.recognition.probe import Probe
from edge.vision.align import FACE_SIDE, align
from edge.vision.face import AlignedFace
from edge.vision.landmarker import Landmarker
from edge.vision.measured_face import MeasuredFace, clear_subject, off_centre
from edge.vision.photos import Photo, read_photo
from edge.vision.quality import TO_RECOGNISE, Flaw
from edge.vision.still_search import find_in_still


@dataclass(frozen=True, slots=True)
class StillFace:
    """A face that was found in a photo."""

    box: list[int]  # x, y, width and height, in pixels of the upright photo
    probe: Probe
    flaw: Flaw | None
    is_subject: bool


def faces_in(path: Path, engine: Engine) -> list[StillFace]:
    return faces_of(read_photo(path), engine)


def faces_of(photo: Photo, engine: Engine) -> list[StillFace]:
    """The face nearest the centre comes first."""
    height, width = photo.image.shape[:2]
    found = sorted(find_in_still(engine.landmarker, photo.image), key=lambda face: off_centre(face, photo.image))
    subject = clear_subject(found, photo.image) if found else None
    faces = []
    for landmarks in found:
        measured, box = MeasuredFace.of(photo.image, landmarks), landmarks.box
        left, top = max(box.x, 0), max(box.y, 0)
        inside = (left, top, min(box.x + box.width, width) - left, min(box.y + box.height, height) - top)
        probe, flaw = Probe(engine.profile, measured.face), measured.quality.flaw(TO_RECOGNISE)
        faces.append(StillFace([int(value * photo.scale) for value in inside], probe, flaw, landmarks is subject))
    return faces


def central_face(path: Path, landmarker: Landmarker | None) -> AlignedFace:
    """Without a landmarker, the whole image is the face, from the brows to the chin."""
    image = read_photo(path).image
    if landmarker is None:
        rows, columns = BROWS_TO_CHIN
        face = cv2.resize(image, (columns.stop - columns.start, rows.stop - rows.start), interpolation=cv2.INTER_AREA)
        margins = ((rows.start, FACE_SIDE - rows.stop), (columns.start, FACE_SIDE - columns.stop), (0, 0))
        return average_face(np.pad(face, margins, mode="edge").astype(np.uint8))
    if found := find_in_still(landmarker, image):
        return align(image, min(found, key=lambda face: off_centre(face, image)))
    raise UnusableFileError("no face found")
