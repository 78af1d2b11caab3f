"""Where a face has lately been: whether it has stopped before the camera, and whether it is a fixed picture."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from edge.vision.face import Landmarks

_INTERVAL_S, _MOST_PLACES = 0.19, 40
_STOPPED_FOR_S = 0.3
_WALKING_SPEED = 1.5  # in eye distances a second, across the picture; a slow walk is about ten
_FACING_DEGREES = 35
_SHORTEST_REST_S = 1.0
# In eye distances. A noisy picture's landmarks wander by up to 0.01, and a person who keeps still by 0.02 or more.
_MOTIONLESS, _SAME_SPOT = 0.012, 0.7
_MOSTLY = 0.8  # whatever passes in front of a face drags its landmarks along for a moment


class _Place(NamedTuple):
    time_s: float
    x: float
    y: float
    is_facing: bool


class Whereabouts:
    """A face's places over its last eight seconds in view."""

    def __init__(self) -> None:
        self._places: deque[_Place] = deque(maxlen=_MOST_PLACES)
        self._usual_place = (math.inf, math.inf)
        self._eye_span = 0.0
        self.has_stopped = False  # at any time, while facing the camera
        self.is_motionless = False
        self.keeps_its_spot = False

    @property
    def seconds_seen(self) -> float:
        """Up to about eight."""
        return self._places[-1].time_s - self._places[0].time_s if self._places else 0.0

    def add(self, face: Landmarks, now: float) -> None:
        if self._places and now - self._places[-1].time_s < _INTERVAL_S:
            return
        self._eye_span = face.eye_span
        self._places.append(_Place(now, *_middle_of(face), abs(face.yaw) <= _FACING_DEGREES))
        self.has_stopped = self.has_stopped or self._is_standing()
        self._usual_place = median(place.x for place in self._places), median(place.y for place in self._places)
        self.is_motionless = self._stays_within(_MOTIONLESS)
        self.keeps_its_spot = self._stays_within(_SAME_SPOT)

    def is_usual_spot_of(self, face: Landmarks) -> bool:
        return math.dist(_middle_of(face), self._usual_place) <= _SAME_SPOT * self._eye_span

    def _is_standing(self) -> bool:
        latest = self._places[-1]
        earlier = next((each for each in reversed(self._places) if latest.time_s - each.time_s >= _STOPPED_FOR_S), None)
        if earlier is None or not (earlier.is_facing and latest.is_facing):
            return False
        distance = math.dist((earlier.x, earlier.y), (latest.x, latest.y)) / self._eye_span
        return distance / (latest.time_s - earlier.time_s) < _WALKING_SPEED

    def _stays_within(self, eye_distances: float) -> bool:
        limit = eye_distances * self._eye_span
        near = sum(math.dist((place.x, place.y), self._usual_place) <= limit for place in self._places)
        return self.seconds_seen >= _SHORTEST_REST_S and near >= _MOSTLY * len(self._places)


def _middle_of(face: Landmarks) -> tuple[float, float]:
    x, y = face.points[:, :2].mean(axis=0).tolist()
    return x, y
