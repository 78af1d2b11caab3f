"""Who is at the door: the nearest face within reach, among those with the best claim to it."""

import math
from collections.abc import Callable, Sequence

from edge.pipeline.face_pipeline import TrackedFace
from edge.vision.tracking import REMEMBERED_S

# The distance between the eyes, as a share of the frame's longer side, at 1 m from a 62-degree lens.
_EYES_AT_ONE_METRE = 0.063 / (2 * math.tan(math.radians(31)))
_CLEARLY_NEARER = 1.15

Rank = tuple[int, ...]  # a face with a lower one comes first, however near the others are


class NearestFace:
    """The face that has the place at the door."""

    def __init__(self, reach_m: float) -> None:
        self._least_size = _EYES_AT_ONE_METRE / reach_m
        self._size = 0.0
        self._rank: Rank = ()
        self._seen_at = -math.inf
        self.track: int | None = None

    def within_reach(self, faces: Sequence[TrackedFace]) -> list[TrackedFace]:
        return [face for face in faces if face.size >= self._least_size]

    def choose(
        self, faces: Sequence[TrackedFace], rank_of: Callable[[TrackedFace], Rank], now: float
    ) -> TrackedFace | None:
        """Somebody who looks away for a moment does not hand their place to a face behind them."""
        best = min(self.within_reach(faces), key=lambda face: (rank_of(face), -face.size), default=None)
        if best is None:
            return None
        current = next((face for face in faces if face.track == self.track), None)
        is_place_kept = current is None and now - self._seen_at <= REMEMBERED_S and self._rank <= rank_of(best)
        if is_place_kept and best.size * _CLEARLY_NEARER < self._size:
            return None
        if current and rank_of(current) <= rank_of(best) and current.size * _CLEARLY_NEARER >= best.size:
            best = current
        self.track, self._size, self._rank = best.track, best.size, rank_of(best)
        self._seen_at = now
        return best
