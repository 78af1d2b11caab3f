"""What the `status` topic reports. It holds no names."""

import json
import statistics
import time
from collections import deque
from datetime import UTC, datetime

from edge import __version__
from edge.access.events import SCHEMA, rfc3339
from edge.gallery.memory import resident_mb

_RECENT_FRAMES = 100
_RECENT_S = 10.0


class Health:
    def __init__(self, limit_mb: int) -> None:
        self.camera, self.people, self.faces_to_rebuild = "ok", 0, 0
        self._limit_mb, self._frames = limit_mb, 0
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT_FRAMES)

    def frame_done(self, taken_at: float) -> None:
        self._frames += 1
        self._recent.append((taken_at, time.monotonic()))

    def to_json(self, **more: object) -> str:
        recent = [times for times in self._recent.copy() if time.monotonic() - times[1] < _RECENT_S]
        span_s = recent[-1][1] - recent[0][1] if recent else 0
        latency_s = statistics.median(done - taken for taken, done in recent) if recent else None
        return json.dumps(
            {
                "schema": SCHEMA,
                "time": rfc3339(datetime.now(UTC)),
                "version": __version__,
                "camera": self.camera,
                "frames": self._frames,
                "fps": round((len(recent) - 1) / span_s, 1) if span_s else 0,
                "latency_ms": latency_s and round(1000 * latency_s, 1),
                "memory_mb": round(resident_mb()),
                "memory_limit_mb": self._limit_mb,
                "people": self.people,
                "faces_to_rebuild": self.faces_to_rebuild,
                **more,
            }
        )
