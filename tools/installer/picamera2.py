"""Stands in for Pi OS's python3-picamera2 in a Debian root. It shows the frames in /srv/camera, over and over."""

import subprocess
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

_SYSTEM_NUMPY = subprocess.getoutput("dpkg-query -Wf '${source:Upstream-Version}' python3-numpy").partition("+")[0]
if np.__version__ != _SYSTEM_NUMPY:  # as the real one's compiled parts fail
    raise ValueError("numpy.dtype size changed, may indicate binary incompatibility")


class Picamera2:
    def __init__(self) -> None:
        self._frames = sorted(Path("/srv/camera").glob("*.png"))
        if not self._frames:
            raise RuntimeError("No camera number 0 found")

    def capture_array(self, _stream: str, wait: float) -> Any:
        time.sleep(min(1 / 15, wait))
        if not self._frames[0].exists():  # unplugged
            raise TimeoutError
        return cv2.imread(str(self._frames[int(8 * time.monotonic()) % len(self._frames)]), cv2.IMREAD_COLOR_RGB)

    def _accept(self, *_: Any, **__: Any) -> None:
        pass

    create_video_configuration = configure = start = cancel_all_and_flush = close = _accept
