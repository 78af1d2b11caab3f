"""Finding faces and following them, with MediaPipe's detector and mesh on LiteRT."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from edge.vision import models
from edge.vision.detector import MIN_SCORE, Detection, Detector
from edge.vision.face import Box, Image, Landmarks
from edge.vision.mesh import Mesh

MAX_FACES = 16
SAME_FACE_OVERLAP = 0.6
_CLEARLY_LARGER = 1.6  # by area
_PADDED_VIEW = 1.8
_SETTLED = 0.02  # mean movement of the points, in eye distances
_MOST_REFITS = 4
# The mesh doubts a masked face, though it fits it well. So the surer the detector is, the more doubt is forgiven.
_DOUBT_FORGIVEN = 33  # in the mesh's log-odds, for each unit of the detector's score
_LARGEST_UNTILED, _TILE = 800, 0.57


class Landmarker(Protocol):
    def find(self, image: Image, known: Sequence[Box] = (), thorough: bool = False) -> list[Landmarks]:
        """Faces other than the `known`. `thorough` is for a still, which gets no second chance."""

    def follow(self, image: Image, earlier: Landmarks) -> Landmarks | None:
        """The face that was at `earlier` a moment ago, if it is still there."""


class LiteRtLandmarker:
    def __init__(self) -> None:
        self._near, self._far = Detector(models.NEAR_DETECTOR), Detector(models.FAR_DETECTOR)
        self._mesh = Mesh()
        self._searches = 0

    def find(self, image: Image, known: Sequence[Box] = (), thorough: bool = False) -> list[Landmarks]:
        height, width = image.shape[:2]
        whole = Box(0, 0, width, height)
        found: list[Landmarks] = []
        doubtful: list[Landmarks] = []  # a masked face, or a nose that passes for a face

        def search(detector: Detector, view: Box) -> None:
            for face in self._search(image, detector, view, [*known, *_boxes(found)]):
                (found if face.confidence > 0 else doubtful).append(face)

        search(self._far, whole)
        # The far detector misses a face that fills the frame. There is none if another has the middle.
        middle = Box(width / 2, height / 2, 1, 1)
        is_near_due = not (found or known) or (thorough and is_new(middle, _boxes(found)))
        if is_near_due or (known and self._searches % 2):  # somebody may step right up in front of others
            search(self._near, whole)
        tiles = _tiles(width, height)
        self._searches += 1
        for index, tile in enumerate(tiles):
            if thorough or index == self._searches % len(tiles):  # in video, one a frame
                search(self._far, tile)
        if thorough and not found:  # and both can miss a crop that has no margin
            margin = (_PADDED_VIEW - 1) / 2
            search(self._near, Box(-margin * width, -margin * height, _PADDED_VIEW * width, _PADDED_VIEW * height))
        for face in sorted(doubtful, key=lambda face: -face.confidence):
            if has_room_for(face.box, [*known, *_boxes(found)]) and is_new(face.box, _boxes(found)):
                found.append(face)
        return found

    def follow(self, image: Image, earlier: Landmarks) -> Landmarks | None:
        face = self._mesh.refit(image, earlier)
        return face if face.confidence > 0 else None

    def _search(self, image: Image, detector: Detector, view: Box, known: Sequence[Box]) -> list[Landmarks]:
        taken, found = list(known), []
        for detection in sorted(detector(image, view), key=lambda detection: -detection.box.area):
            if not (has_room_for(detection.box, taken) and is_new(detection.box, taken)):
                continue
            face = self._settle(image, detection)
            if face and is_new(face.box, taken):
                found.append(face)
                if face.confidence > 0:
                    taken.append(face.box)
        return found

    def _settle(self, image: Image, detection: Detection) -> Landmarks | None:
        """Fit again and again, on the crop that the last fit placed, until the points are where tracking would put
        them. None if the mesh finds no face there. A fit that was once in doubt stays so, since fitting again can talk
        the mesh into a garbled one."""
        least_confidence = -_DOUBT_FORGIVEN * (detection.score - MIN_SCORE)
        face = self._mesh.fit(image, detection.box, detection.angle)
        lowest = face.confidence
        for _ in range(_MOST_REFITS):
            if face.confidence <= least_confidence:
                break
            earlier = face
            face = self._mesh.refit(image, earlier)
            lowest = min(lowest, face.confidence)
            if np.abs(face.points[:, :2] - earlier.points[:, :2]).mean() < _SETTLED * face.eye_distance:
                break
        if face.confidence <= least_confidence:
            return None
        return face if lowest > 0 else replace(face, confidence=lowest)


def _tiles(width: int, height: int) -> list[Box]:
    """Overlapping squares, for an image so large that a usable face can be too small to detect in the whole."""
    if max(width, height) <= _LARGEST_UNTILED:
        return []
    side = _TILE * max(width, height)
    lefts, tops = ([0, length - side] if length > side else [(length - side) / 2] for length in (width, height))
    return [Box(left, top, side, side) for top in tops for left in lefts]


def _boxes(faces: Sequence[Landmarks]) -> list[Box]:
    return [face.box for face in faces]


def has_room_for(box: Box, taken: Sequence[Box]) -> bool:
    """Whether a face is among those that count. In a crowd, a newcomer must be clearly larger than one of them."""
    return sum(other.area * _CLEARLY_LARGER > box.area for other in taken) < MAX_FACES


def is_new(box: Box, taken: Sequence[Box]) -> bool:
    return all(box.overlap(other) < SAME_FACE_OVERLAP for other in taken)
