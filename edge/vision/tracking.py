"""Follows faces from frame to frame by position. Whose face a track shows is for recognition to check."""

import math
from dataclasses import dataclass
from itertools import count

from edge.vision.anchor import Anchor
from edge.vision.face import Image, Landmarks
from edge.vision.landmarker import MAX_FACES, Landmarker, is_new
from edge.vision.motion import MotionGate

_SEARCH_INTERVAL_S = 0.3  # for newcomers, while others are being followed
REMEMBERED_S = 2.5  # a hand or a turn of the head can hide a face for this long
_LONGEST_CARRY_S = 0.3
_NEARBY = 1.0  # face widths

Zone = tuple[float, float, float, float]  # its left, top, right and bottom, as shares of the picture
WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True, slots=True)
class Track:
    id: int
    landmarks: Landmarks
    seen_at: float
    anchor: Anchor


class Tracker:
    """The largest faces whose middles are in the zone, each with an id that lasts while it is followed."""

    def __init__(self, landmarker: Landmarker, zone: Zone = WHOLE_PICTURE) -> None:
        self._landmarker, self._zone = landmarker, zone
        self._ids = count(1)
        self._visible: list[Track] = []
        self._hidden: list[Track] = []
        self._searched_at = -math.inf
        self._motion = MotionGate()

    def update(self, image: Image, now: float) -> list[Track]:
        """The faces in this frame."""
        visible: list[Track] = []
        for track in self._visible:
            followed = self.follow(track, image, now)
            # Where two people cross, both tracks slide onto the face in front.
            if followed and is_new(followed.landmarks.box, [other.landmarks.box for other in visible]):
                visible.append(followed)
            else:
                self._hidden.append(track)
                self._searched_at = -math.inf
        self._hidden = [track for track in self._hidden if now - track.seen_at <= REMEMBERED_S]
        if visible or self._hidden:
            self._motion.forget()
        is_due = now - self._searched_at >= _SEARCH_INTERVAL_S if visible else self._motion.is_open(image, now)
        if is_due:
            self._searched_at = now
            for face in self._landmarker.find(image, [track.landmarks.box for track in visible]):
                visible.append(Track(self._id_for(face), face, now, Anchor(image, face, now)))
        in_zone = [track for track in visible if self._is_in_zone(track.landmarks, image)]
        largest = {track.id for track in sorted(in_zone, key=lambda track: -track.landmarks.box.area)[:MAX_FACES]}
        self._visible = [track for track in in_zone if track.id in largest]
        return self._visible

    def follow(self, track: Track, image: Image, now: float) -> Track | None:
        if now - track.anchor.time_s <= _LONGEST_CARRY_S and (carried := track.anchor.carried_to(image)):
            return Track(track.id, carried, now, track.anchor)
        face = self._landmarker.follow(image, track.landmarks)
        return Track(track.id, face, now, Anchor(image, face, now)) if face else None

    def _is_in_zone(self, face: Landmarks, image: Image) -> bool:
        x, y = face.box.centre
        left, top, right, bottom = self._zone
        across, down = min(max(x / image.shape[1], 0), 1), min(max(y / image.shape[0], 0), 1)
        return left <= across <= right and top <= down <= bottom

    def _id_for(self, face: Landmarks) -> int:
        def distance(track: Track) -> float:
            return math.dist(track.landmarks.box.centre, face.box.centre)

        nearest = min(self._hidden, key=distance, default=None)
        if nearest is None or distance(nearest) > _NEARBY * face.box.width:
            return next(self._ids)
        self._hidden = [track for track in self._hidden if track is not nearest]
        return nearest.id
