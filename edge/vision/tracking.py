"""Follows faces from frame to frame by position. Whose face a track shows is for recognition to check."""

import math
from dataclasses import dataclass
from itertools import count

from edge.vision.face import Image, Landmarks
from edge.vision.landmarker import Landmarker, is_new

_SEARCH_INTERVAL_S = 0.3  # for newcomers, while others are being followed
REMEMBERED_S = 2.5  # a hand or a turn of the head can hide a face for this long
_NEARBY = 1.0  # face widths


@dataclass(frozen=True, slots=True)
class Track:
    id: int
    landmarks: Landmarks
    seen_at: float


class Tracker:
    def __init__(self, landmarker: Landmarker) -> None:
        self._landmarker = landmarker
        self._ids = count(1)
        self._visible: list[Track] = []
        self._hidden: list[Track] = []
        self._searched_at = -math.inf

    def update(self, image: Image, now: float) -> list[Track]:
        """The faces in this frame."""
        visible: list[Track] = []
        for track in self._visible:
            face = self._landmarker.follow(image, track.landmarks)
            # Where two people cross, both tracks slide onto the face in front.
            if face and is_new(face.box, [other.landmarks.box for other in visible]):
                visible.append(Track(track.id, face, now))
            else:
                self._hidden.append(track)
        self._hidden = [track for track in self._hidden if now - track.seen_at <= REMEMBERED_S]
        if not visible or now - self._searched_at >= _SEARCH_INTERVAL_S:
            self._searched_at = now
            for face in self._landmarker.find(image, [track.landmarks.box for track in visible]):
                visible.append(Track(self._id_for(face), face, now))
        self._visible = visible
        return visible

    def _id_for(self, face: Landmarks) -> int:
        def distance(track: Track) -> float:
            return math.dist(track.landmarks.box.centre, face.box.centre)

        nearest = min(self._hidden, key=distance, default=None)
        if nearest is None or distance(nearest) > _NEARBY * face.box.width:
            return next(self._ids)
        self._hidden = [track for track in self._hidden if track is not nearest]
        return nearest.id
