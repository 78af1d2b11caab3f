"""Reads a camera without pause and keeps only the newest frame, so that slow processing adds no delay."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing

from edge.devices.camera import Camera, CameraError, Frame

_REOPEN_PAUSE_S = 1.0
_STUCK_S = 300.0  # far longer than any timeout of an adapter

log = logging.getLogger(__name__)


class LiveFeed:
    """A camera, whether or not it is there now. It is opened by `run`, and again whenever it fails."""

    def __init__(self, open_camera: Callable[[], Camera]) -> None:
        self.open_camera = open_camera
        self._newest: Frame | None = None
        self._arrival = threading.Condition()
        self._active_at = math.inf
        self.fault: str | None = None

    @property
    def is_stuck(self) -> bool:
        """Whether a call to the driver has never returned, as closing a Pi camera is known to."""
        return time.monotonic() - self._active_at > _STUCK_S

    def take(self, timeout_s: float) -> Frame | None:
        """Each frame is given out at most once."""
        with self._arrival:
            self._arrival.wait_for(lambda: self._newest, timeout_s)
            frame = self._newest
            self._newest = None
        return frame

    def run(self, finished: threading.Event) -> None:
        while not finished.is_set():
            self._active_at = time.monotonic()
            try:
                with closing(self.open_camera()) as camera:
                    self._read(camera, finished)
            except Exception as error:  # noqa: BLE001  (whatever a driver raises, reopening is the remedy)
                fault = str(error) if isinstance(error, CameraError) else f"the camera failed: {type(error).__name__}"
                if fault != self.fault:
                    log.warning("%s", fault)
                self.fault = fault
            finished.wait(_REOPEN_PAUSE_S)

    def _read(self, camera: Camera, finished: threading.Event) -> None:
        while not finished.is_set():
            frame = Frame(camera.read(), time.monotonic())
            self._active_at = frame.time_s
            self.fault = None
            with self._arrival:
                self._newest = frame
                self._arrival.notify()
