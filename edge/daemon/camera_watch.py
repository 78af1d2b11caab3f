"""The alarms about the camera itself."""

import math

from edge.access.events import EventType
from edge.daemon.health import Health
from edge.devices.camera import Frame
from edge.events.recorder import Recorder
from edge.vision.blindness import is_featureless

_CHECK_INTERVAL_S = 1.0
_EVENTS = {
    "ok": (EventType.CAMERA_RESTORED, None),
    "lost": (EventType.CAMERA_LOST, "no_frames"),
    "covered": (EventType.CAMERA_COVERED, "no_detail"),
}


class CameraWatch:
    """Whether the camera is lost, covered or in order. Each change is an event."""

    def __init__(self, health: Health, recorder: Recorder, covered_s: float) -> None:
        self._health, self._recorder, self._covered_s = health, recorder, covered_s
        self._check_due = -math.inf
        self._featureless_since = math.inf

    def saw(self, frame: Frame, has_faces: bool) -> None:
        if frame.time_s < self._check_due or self._covered_s == math.inf:
            return
        self._check_due = frame.time_s + _CHECK_INTERVAL_S
        is_blind = not has_faces and is_featureless(frame.image)
        self._featureless_since = min(self._featureless_since, frame.time_s) if is_blind else math.inf
        self._become("covered" if frame.time_s - self._featureless_since >= self._covered_s else "ok")

    def lost(self, fault: str | None) -> None:
        self._become("lost", fault)

    def sends_frames(self) -> None:
        if self._health.camera == "lost":
            self._become("ok")

    def _become(self, condition: str, detail: str | None = None) -> None:
        if self._health.camera != condition:
            self._health.camera = condition
            event_type, reason = _EVENTS[condition]
            self._recorder.report(event_type, reason=reason, detail=detail)
