"""The main thread's loop, over a camera or a recording. It turns whether or not there are frames."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from edge.access.allowance import Allowance
from edge.access.events import EventType
from edge.config.settings import Config
from edge.daemon.camera_watch import CameraWatch
from edge.daemon.frame_handler import FrameHandler
from edge.daemon.health import Health
from edge.devices.camera import Frame
from edge.devices.live_feed import LiveFeed
from edge.devices.systemd import SystemdNotifier
from edge.errors import LassogateError
from edge.events.recorder import Recorder
from edge.gallery.memory import resident_mb
from edge.store.errors import StoreError

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_FRAME_WAIT_S = 0.2
_BYSTANDERS_SHARE = 0.5  # of a frame's interval; the rest is for the door
_FIRST_FRAME_WAIT_S = 10.0  # besides `stall_s`, since a camera takes time to open
_MEMORY_CHECK_INTERVAL_S = 1.0
_STORE_ALARM_INTERVAL_S = 3600.0


class FrameLoop:
    """Paces the frames, feeds systemd's watchdog, and holds the daemon to its memory limit."""

    def __init__(
        self,
        config: Config,
        handler: FrameHandler,
        health: Health,
        recorder: Recorder,
        systemd: SystemdNotifier,
        stop: threading.Event,
    ) -> None:
        self._camera, self._limit_mb = config.camera, config.memory.limit_mb
        self._handler, self._health, self._recorder = handler, health, recorder
        self._systemd, self._stop = systemd, stop
        self._camera_watch = CameraWatch(health, recorder, config.door.covered_s if config.door else math.inf)
        self._memory_checks = Allowance(1, _MEMORY_CHECK_INTERVAL_S)
        self._store_alarms = Allowance(1, _STORE_ALARM_INTERVAL_S)

    def replay(self, frames: Iterable[Frame], paced: bool) -> None:
        started = time.monotonic()
        for frame in frames:
            if self._stop.wait(max(started + frame.time_s - time.monotonic(), 0) if paced else 0):
                return
            self._process(frame, time.monotonic(), 1 / self._camera.fps if paced else math.inf)
            if not paced:  # or the events would depend on how far the frames had run ahead of the log
                self._recorder.flush()
        self._recorder.flush()

    def watch(self, feed: LiveFeed, fps: float) -> None:
        # It may run one frame ahead, or with a camera of the same rate each frame could wait a whole interval.
        due = time.monotonic() - 2 / fps
        lost_at = time.monotonic() + _FIRST_FRAME_WAIT_S + self._camera.stall_s
        while not self._stop.wait(max(due - time.monotonic(), 0)):
            if frame := feed.take(_FRAME_WAIT_S):
                due = max(due + 1 / fps, time.monotonic() - 1 / fps)
                lost_at = frame.time_s + self._camera.stall_s
                self._camera_watch.sends_frames()
                self._process(self._upright(frame), frame.time_s, 1 / fps)
                continue
            self._turn(partial(self._handler.see_nothing, time.monotonic()))
            if feed.fault or time.monotonic() > lost_at:
                self._camera_watch.lost(feed.fault)
            if feed.is_stuck:
                raise LassogateError("the camera's driver has hung, which only a restart can mend")

    def finish(self) -> None:
        self._recorder.flush()
        self._unless_store_fails(self._handler.finish)

    def _upright(self, frame: Frame) -> Frame:
        if not self._camera.rotation:
            return frame
        return replace(frame, image=np.asarray(cv2.rotate(frame.image, _ROTATIONS[self._camera.rotation]), np.uint8))

    def _process(self, frame: Frame, taken_at: float, interval_s: float) -> None:
        deadline = time.monotonic() + _BYSTANDERS_SHARE * interval_s
        self._turn(partial(self._handler.see, frame, taken_at, deadline))
        self._health.count_frame(taken_at)
        self._camera_watch.saw(frame, self._handler.sees_faces)

    def _turn(self, work: Callable[[], None]) -> None:
        self._unless_store_fails(work)
        self._systemd.feed_watchdog()
        if self._memory_checks.take(time.monotonic()):
            self._keep_to_memory_limit()

    def _unless_store_fails(self, work: Callable[[], None]) -> None:
        """A store that cannot be read lets nobody in, and is no reason to give up the pins and the alarms."""
        try:
            work()
        except StoreError as error:
            if self._store_alarms.take(time.monotonic()):
                self._recorder.report(EventType.DATA_DAMAGED, reason="store", detail=str(error))

    def _keep_to_memory_limit(self) -> None:
        used_mb = resident_mb()
        if used_mb > self._limit_mb:
            self._recorder.report(EventType.MEMORY_LIMIT, reason="limit_exceeded")
            raise LassogateError(
                f"the daemon holds {used_mb:.0f} MB, but memory.limit_mb is {self._limit_mb}; "
                "raise the limit, or use smaller frames"
            )
