"""What the `status` topic reports. It holds no names."""

import json
import statistics
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

from edge import __version__
from edge.access.events import SCHEMA, rfc3339
from edge.events.recorder import Recorder
from edge.gallery.memory import resident_mb
from edge.gallery.updater import GalleryUpdater
from edge.remote.sharing.keys import CONDITION
from edge.site.clock import Clock
from edge.store.database import Database
from edge.store.errors import StoreError
from edge.store.event_log import EventLog

_RECENT_FRAMES = 100
_RECENT_S = 10.0


class Health:
    """The daemon's counters, and the status that is made of them and of its parts' conditions."""

    def __init__(
        self,
        limit_mb: int,
        gallery: GalleryUpdater,
        recorder: Recorder,
        events: EventLog,
        clock: Clock,
        store: Database,
    ) -> None:
        self._limit_mb, self._gallery, self._recorder = limit_mb, gallery, recorder
        self._events, self._clock, self._store = events, clock, store
        self._frames = self._commands_refused = 0
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT_FRAMES)  # when each was taken, and done
        self.camera = "ok"

    def count_frame(self, taken_at: float) -> None:
        self._frames += 1
        self._recent.append((taken_at, time.monotonic()))

    def count_refused_command(self) -> None:
        self._commands_refused += 1

    def status(self) -> str:
        recent = [times for times in self._recent.copy() if time.monotonic() - times[1] < _RECENT_S]
        span_s = recent[-1][1] - recent[0][1] if recent else 0
        latency_s = statistics.median(done - taken for taken, done in recent) if recent else None
        status = {
            "schema": SCHEMA,
            "time": rfc3339(datetime.now(UTC)),
            "version": __version__,
            "camera": self.camera,
            "frames": self._frames,
            "fps": round((len(recent) - 1) / span_s, 1) if span_s else 0,
            "latency_ms": latency_s and round(1000 * latency_s, 1),
            "memory_mb": round(resident_mb()),
            "memory_limit_mb": self._limit_mb,
            "people": self._gallery.people,
            "faces_to_rebuild": self._gallery.faces_to_rebuild,
            "backlog": 0,
            "log": "failed" if self._recorder.failure else "ok",
            "clock": self._clock.condition(),
            "commands_refused": self._commands_refused,
            "roster": None,
        }
        with suppress(StoreError):  # a status is needed most when the disk is failing
            status["roster"] = self._store.setting(CONDITION)
            status["backlog"] = self._events.backlog("log")
        return json.dumps(status)
