"""A face in an image, aligned and measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from edge.vision.align import align
from edge.vision.face import AlignedFace, Image, Landmarks
from edge.vision.quality import Quality, measure

_DOMINANT_AREA = 2.5
_CENTRED, _ASIDE = 0.4, 0.6  # distances from the image's centre, in widths of that face


@dataclass(frozen=True, slots=True)
class MeasuredFace:
    face: AlignedFace
    quality: Quality

    @classmethod
    def of(cls, image: Image, landmarks: Landmarks) -> "MeasuredFace":
        face = align(image, landmarks)
        return cls(face, measure(face, landmarks, image.shape))


def off_centre(face: Landmarks, image: Image) -> float:
    return math.dist(face.box.centre, (image.shape[1] / 2, image.shape[0] / 2))


def clear_subject(faces: Sequence[Landmarks], image: Image) -> Landmarks | None:
    """Whom a photo is of: the only face, one that dwarfs the others, or the one that it is centred on.

    A row of people has somebody in the middle by chance, so being centred counts only where the others
    are smaller, or partly outside the photo.
    """
    largest, *smaller = sorted(faces, key=lambda face: -face.box.area)
    if not smaller or largest.box.area >= _DOMINANT_AREA * smaller[0].box.area:
        return largest
    middle, *others = sorted(faces, key=lambda face: off_centre(face, image))
    centred = off_centre(middle, image) < _CENTRED * middle.box.width
    return middle if centred and all(_is_bystander(other, middle, image) for other in others) else None


def _is_bystander(face: Landmarks, subject: Landmarks, image: Image) -> bool:
    x, y, width, height = face.box
    at_edge = min(x, y, image.shape[1] - x - width, image.shape[0] - y - height) < 0.05 * width
    lesser = face.box.area < (1.3 if at_edge else 0.7) * subject.box.area
    return lesser and off_centre(face, image) > _ASIDE * subject.box.width
