"""Who is at the door: the nearest face, if it is near enough."""

import math
from collections.abc import Sequence

from edge.pipeline.face_pipeline import TrackedFace
from edge.vision.tracking import REMEMBERED_S

# The distance between the eyes, as a share of the frame's longer side, at 1 m from a 62-degree lens.
_EYES_AT_ONE_METRE = 0.063 / (2 * math.tan(math.radians(31)))
_CLEARLY_NEARER = 1.15


class NearestFace:
    def __init__(self, reach_m: float) -> None:
        self._least_size = _EYES_AT_ONE_METRE / reach_m
        self._track: int | None = None
        self._size, self._seen_at = 0.0, -math.inf

    def within_reach(self, faces: Sequence[TrackedFace]) -> list[TrackedFace]:
        return [face for face in faces if face.size >= self._least_size]

    def choose(self, faces: Sequence[TrackedFace], now: float) -> TrackedFace | None:
        """Somebody who looks away for a moment does not hand their place to a face behind them."""
        nearest = max(self.within_reach(faces), key=lambda face: face.size, default=None)
        if nearest is None:
            return None
        current = next((face for face in faces if face.track == self._track), None)
        if current and current.size * _CLEARLY_NEARER >= nearest.size:
            nearest = current
        elif not current and now - self._seen_at <= REMEMBERED_S and nearest.size * _CLEARLY_NEARER < self._size:
            return None
        self._track, self._size, self._seen_at = nearest.track, nearest.size, now
        return nearest
