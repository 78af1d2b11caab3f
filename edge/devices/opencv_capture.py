"""V4L2 devices, network streams and video files, through OpenCV."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np

from edge.devices.camera import CameraError, Frame, Pixels
from edge.errors import UnusableFileError

MAX_FRAME_MEGAPIXELS = 36  # above 8K
_TOO_LARGE = f"its frames have more than {MAX_FRAME_MEGAPIXELS} megapixels"
_OPEN_TIMEOUT_MS = 10_000
_UNSTATED_FPS = 25.0
_ONE_THREAD = (cv2.CAP_PROP_N_THREADS, 1)  # each further decoding thread holds back a frame, and its memory


class OpenCvCamera:
    def __init__(self, capture: cv2.VideoCapture, label: str, stall_s: float = math.inf) -> None:
        self._capture, self._label, self._stall_s = capture, label, stall_s
        if not capture.isOpened():
            raise CameraError(f"cannot open the camera {label}; check that it is there, and not in use")
        if _is_too_large(capture):
            self.close()
            raise CameraError(f"cannot use the camera {label}: {_TOO_LARGE}")

    @classmethod
    def device(cls, path: str, size: tuple[int, int], fps: float) -> "OpenCvCamera":
        capture = cv2.VideoCapture(path, cv2.CAP_V4L2)
        # Uncompressed, USB 2 carries only a few large frames a second.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        capture.set(cv2.CAP_PROP_FPS, fps)
        return cls(capture, path.rpartition("@")[2])  # a mistyped URL can hold a password

    @classmethod
    def stream(cls, url: str, stall_s: float) -> "OpenCvCamera":
        options = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_TIMEOUT_MS),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(stall_s * 1000)),
            *_ONE_THREAD,
        ]
        # Only the host is ever shown: passwords also turn up in paths and queries.
        host = urlsplit(f"//{url.partition('://')[2].rpartition('@')[2]}").netloc
        return cls(cv2.VideoCapture(url, cv2.CAP_FFMPEG, options), f"at {host}", stall_s)

    def read(self) -> Pixels:
        asked_at = time.monotonic()
        image = _next_image(self._capture)
        # When a read times out, the decoder hands over what it still held from before the stall.
        if image is None or time.monotonic() - asked_at >= self._stall_s:
            raise CameraError(f"the camera {self._label} stopped sending frames")
        return image

    def close(self) -> None:
        self._capture.release()


class VideoFile:
    def __init__(self, path: Path, fps: float | None = None) -> None:
        try:
            with path.open("rb") as file:
                # Not by name: OpenCV crashes on one that is not UTF-8, and reads patterns and URLs into others.
                self._capture = cv2.VideoCapture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG, _ONE_THREAD)
        except OSError as error:
            raise UnusableFileError(f"cannot read the file: {error.strerror}") from error
        if _is_too_large(self._capture):
            raise UnusableFileError(_TOO_LARGE)
        self._first = _next_image(self._capture)
        if self._first is None:
            raise UnusableFileError("not a photo or video in a known format, or cut short")
        stated = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps: float = fps or (stated if 0 < stated < math.inf else _UNSTATED_FPS)
        self.frame_count = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)  # an estimate

    def __iter__(self) -> Iterator[Frame]:
        image, index = self._first, 0
        try:
            while image is not None:
                yield Frame(image, index / self.fps)
                image, index = _next_image(self._capture), index + 1
        finally:
            self._capture.release()


def _is_too_large(capture: cv2.VideoCapture) -> bool:
    pixels = capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    return pixels > MAX_FRAME_MEGAPIXELS * 10**6


def _next_image(capture: cv2.VideoCapture) -> Pixels | None:
    got, image = capture.read()
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image), np.uint8) if got else None
