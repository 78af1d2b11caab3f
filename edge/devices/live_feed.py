"""Reads a camera without pause and keeps only the newest frame, so that slow processing adds no delay."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from edge.devices.camera import Camera, CameraError, Frame

_REOPEN_PAUSE_S = 1.0
_CLOSE_WAIT_S = 2.0

log = logging.getLogger(__name__)


class LiveFeed:
    def __init__(self, open_camera: Callable[[], Camera]) -> None:
        """A camera that is missing now is an error. One that goes missing later is reopened."""
        self._open_camera = open_camera
        self._newest: Frame | None = None
        self._arrival = threading.Condition()
        self._closed = threading.Event()
        self.fault: str | None = None
        # A daemon thread, because closing a camera can hang in the kernel.
        self._thread = threading.Thread(target=self._run, args=[open_camera()], name="camera", daemon=True)
        self._thread.start()

    def take(self, timeout_s: float) -> Frame | None:
        """Each frame is given out at most once."""
        with self._arrival:
            self._arrival.wait_for(lambda: self._newest, timeout_s)
            frame, self._newest = self._newest, None
        return frame

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_CLOSE_WAIT_S)

    def _run(self, opened: Camera | None) -> None:
        while True:
            try:
                with closing(opened or self._open_camera()) as camera:
                    self._read_until_closed(camera)
            except Exception as error:  # noqa: BLE001  (whatever a driver raises, reopening is the remedy)
                fault = str(error) if isinstance(error, CameraError) else f"the camera failed: {error!r}"
                if fault != self.fault:
                    log.warning("%s", fault)
                self.fault = fault
            opened = None
            if self._closed.wait(_REOPEN_PAUSE_S):
                return

    def _read_until_closed(self, camera: Camera) -> None:
        while not self._closed.is_set():
            frame = Frame(camera.read(), time.monotonic())
            with self._arrival:
                self._newest, self.fault = frame, None
                self._arrival.notify()
