"""What the daemon does with each frame, and with the lack of one."""

import json
import math
import threading
import time
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from edge.access.challenge import PROMPT_TEXTS, Prompt
from edge.access.events import EventType
from edge.config.door import DEFAULT_REACH_M
from edge.daemon.terminal import Terminal
from edge.devices.camera import Frame
from edge.devices.live_feed import LiveFeed
from edge.devices.systemd import SystemdNotifier
from edge.door.doorkeeper import Doorkeeper
from edge.enrolment.at_camera import CameraEnrolment
from edge.errors import LassogateError
from edge.gallery.engine import Engine
from edge.gallery.memory import resident_mb
from edge.gallery.updater import GalleryUpdater
from edge.pipeline.face_pipeline import FacePipeline, TrackedFace
from edge.pipeline.nearest_face import NearestFace
from edge.recognition.visit import Verdict
from edge.site.state import State
from edge.vision.blindness import is_featureless

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_FRAME_WAIT_S = 0.2
_CHECK_INTERVAL_S = 1.0
_CAMERA_EVENTS = {
    "ok": (EventType.CAMERA_RESTORED, None),
    "lost": (EventType.CAMERA_LOST, "no_frames"),
    "covered": (EventType.CAMERA_COVERED, "no_detail"),
}


class FrameLoop:
    def __init__(
        self,
        state: State,
        engine: Engine,
        roster: GalleryUpdater,
        terminal: Terminal,
        supervisor: SystemdNotifier,
        stop: threading.Event,
    ) -> None:
        config = self._config = state.config
        self._roster, self._terminal, self._supervisor, self._stop = roster, terminal, supervisor, stop
        self._reporter, self._health, self._outbox = terminal.reporter, terminal.health, terminal.outbox
        self._pipeline = FacePipeline(engine.landmarker, roster.recogniser)
        self._reach = NearestFace(config.door.reach_m if config.door else DEFAULT_REACH_M)
        self._keeper: Doorkeeper | None = None
        if config.door and terminal.entrance and terminal.claims:
            self._keeper = Doorkeeper(config.door, config.liveness, self._pipeline, terminal.entrance, terminal.claims)
        self._view, self._now, self._check_due = terminal.view, 0.0, -math.inf
        self._featureless_since = math.inf
        self.enrolment = CameraEnrolment(state, engine)
        self._note_roster()

    def replay(self, frames: Iterable[Frame], paced: bool) -> None:
        started = time.monotonic()
        for frame in frames:
            if self._stop.wait(max(started + frame.time_s - time.monotonic(), 0) if paced else 0):
                return
            self._process(frame, time.monotonic())

    def watch(self, feed: LiveFeed, fps: float) -> None:
        camera = self._config.camera
        # It may run one frame ahead, or with a camera of the same rate each frame could wait a whole interval.
        last_frame_at = time.monotonic()
        due = last_frame_at - 2 / fps
        while not self._stop.wait(max(due - time.monotonic(), 0)):
            if frame := feed.take(_FRAME_WAIT_S):
                due = max(due + 1 / fps, time.monotonic() - 1 / fps)
                if camera.rotation:
                    turned = cv2.rotate(frame.image, _ROTATIONS[camera.rotation])
                    frame = replace(frame, image=np.asarray(turned, np.uint8))
                if self._health.camera == "lost":
                    self._set_camera("ok")
                self._process(frame, frame.time_s)
                last_frame_at = frame.time_s
                continue
            now = time.monotonic()
            self._act_on(self._pipeline.see_nothing(now), now, now)
            if feed.fault or now - last_frame_at > camera.stall_s:
                self._set_camera("lost")

    def finish(self) -> None:
        self._reporter.verdicts(self._pipeline.visits.end_all())
        if self._keeper:
            self._keeper.finish(self._now)
        self._show(Prompt.NONE)

    def _process(self, frame: Frame, taken_at: float) -> None:
        self._pipeline.use(self._roster.recogniser)
        near = self._act_on(self._pipeline.see(frame), frame.time_s, taken_at)
        self._view.show(frame.image, self._pipeline.present, near)
        self._health.frame_done(taken_at)
        self._note_roster()
        self._supervisor.feed_watchdog()
        if frame.time_s >= self._check_due:
            self._check_due = frame.time_s + _CHECK_INTERVAL_S
            self._check_view(frame)
            self._keep_to_memory_limit()

    def _act_on(self, verdicts: list[Verdict], now: float, taken_at: float) -> list[TrackedFace]:
        """Returns the faces that are within reach."""
        self._now, present = now, self._pipeline.present
        self._reporter.verdicts(verdicts)
        prompt = self._keeper.step(present, now, taken_at) if self._keeper else Prompt.NONE
        near = self._reach.within_reach(present)
        self._show(Prompt.LOOK_AHEAD if self.enrolment.offer(near, now) else prompt)
        if self._config.home_assistant.snapshots:
            for face in present:
                if any(verdict.track == face.visit.number for verdict in verdicts):
                    jpeg = cv2.imencode(".jpg", face.measured.face.image[..., ::-1])[1].tobytes()
                    self._outbox.post(self._outbox.topic("snapshot"), jpeg)
        return near

    def _note_roster(self) -> None:
        self._health.people, self._health.faces_to_rebuild = self._roster.people, self._roster.faces_to_rebuild

    def _show(self, prompt: Prompt) -> None:
        if prompt is not self._view.prompt:
            self._view.prompt = prompt
            self._outbox.post(
                self._outbox.topic("prompt"), json.dumps({"prompt": prompt, "text": PROMPT_TEXTS[prompt]})
            )

    def _check_view(self, frame: Frame) -> None:
        if door := self._config.door:
            is_blind = not self._pipeline.present and is_featureless(frame.image)
            self._featureless_since = min(self._featureless_since, frame.time_s) if is_blind else math.inf
            self._set_camera("covered" if frame.time_s - self._featureless_since >= door.covered_s else "ok")

    def _keep_to_memory_limit(self) -> None:
        used_mb, limit_mb = resident_mb(), self._config.memory.limit_mb
        if used_mb > limit_mb:
            self._reporter.report(EventType.MEMORY_LIMIT, reason="limit_exceeded")
            raise LassogateError(
                f"the daemon holds {used_mb:.0f} MB, but memory.limit_mb is {limit_mb}; "
                "raise the limit, or use smaller frames"
            )

    def _set_camera(self, condition: str) -> None:
        if self._health.camera != condition:
            self._health.camera = condition
            event_type, reason = _CAMERA_EVENTS[condition]
            self._reporter.report(event_type, reason=reason)
